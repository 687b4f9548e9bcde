"""Test positions: `oxo suite` runs a bot on a file of them, and `oxo make-suite` makes one."""

from oxo_cli.suite.make import make_suite
from oxo_cli.suite.run import suite

__all__ = ["make_suite", "suite"]
