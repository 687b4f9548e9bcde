"""A folder of two modules. The contest finds the one to run."""

from tactics import choose

from oxo_clients import run_bot

run_bot(choose)
