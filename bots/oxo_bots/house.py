"""The house bots by name, and how to start one."""

import sys
from importlib import import_module

# Modules are imported only when their bot runs, so `random` does not wait for Numba.
_CLASSES = {
    "random": ("oxo_bots.random_bot", "RandomBot"),
    "greedy": ("oxo_bots.greedy", "GreedyBot"),
    "mcts": ("oxo_bots.mcts.bot", "MctsBot"),
    "best": ("oxo_bots.best.bot", "BestBot"),
}

HOUSE_BOTS: tuple[str, ...] = tuple(_CLASSES)


def house_command(name: str) -> tuple[str, ...]:
    # -P: a file in the working directory, say random.py, must not shadow a library.
    return (sys.executable, "-P", "-m", "oxo_bots", name)


def run_house_bot(name: str) -> None:
    """Play on standard input and output."""
    from oxo_clients import run_bot

    module, class_name = _CLASSES[name]
    run_bot(getattr(import_module(module), class_name)(), name=name, author="OXO Arena", argv=[])
