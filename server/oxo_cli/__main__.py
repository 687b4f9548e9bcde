"""`python -m oxo_cli` runs the `oxo` command."""

from oxo_cli import main

main()
