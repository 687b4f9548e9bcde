"""`python -m oxo_server` is another name for the `oxo` command, promised since release 0.1.0."""

import runpy

# The command line sits above this package, so it is run by name and never imported.
runpy.run_module("oxo_cli", run_name="__main__")
