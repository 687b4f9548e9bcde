"""The house bots by name, the games that each one plays, and how to start one.

A bot's games are declared here and nowhere else. The declaration goes into the bot's `id`, and it
decides what the bot loads. So a game that is added to the engine's catalog affects only `random`,
until another bot is given the code for it and declares it.

The `oxo` command imports this module at every start, so it must import nothing heavy.
"""

import contextlib
import gc
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from oxo_engine import GAMES, Game, InputError

if TYPE_CHECKING:
    from oxo_clients import Bot

# The games whose rules the kernels implement, by family.
NESTED_GAMES = ("oxomium", "ultimate", "ultimate-count")
OXO_GAMES = ("oxo-a", "oxo-b", "oxo-c", "oxo-d", "oxo-all")


class _HouseBot(NamedTuple):
    module: str
    """It is imported only when its bot runs, so that `random` does not wait for Numba."""
    class_name: str
    games: tuple[str, ...]


_BOTS = {
    "random": _HouseBot("oxo_bots.random_bot", "RandomBot", GAMES),
    "greedy": _HouseBot("oxo_bots.greedy", "GreedyBot", NESTED_GAMES + OXO_GAMES),
    "mcts": _HouseBot("oxo_bots.mcts.bot", "MctsBot", NESTED_GAMES + OXO_GAMES),
    "best": _HouseBot("oxo_bots.best.bot", "BestBot", NESTED_GAMES + OXO_GAMES),
}

HOUSE_BOTS: tuple[str, ...] = tuple(_BOTS)
ANALYST = "analyst"
"""The program that a server starts to review games. It is not offered as an opponent."""
_BOTS[ANALYST] = _HouseBot("oxo_bots.best.analyst", "Analyst", _BOTS["best"].games)


class UnsupportedGameError(InputError):
    """A house bot was asked for a game that it does not declare."""


def games_of(name: str) -> tuple[str, ...]:
    return _BOTS[name].games


def require_game(name: str, game: Game) -> None:
    """Raise an UnsupportedGameError unless this house bot plays the game."""
    if game.name not in games_of(name):
        played = ", ".join(games_of(name))
        raise UnsupportedGameError(f"{name} does not play {game.name}; it plays {played}")


def new_house_bot(name: str) -> "Bot":
    module, class_name, _ = _BOTS[name]
    bot: Bot = getattr(import_module(module), class_name)()
    return bot


def run_house_bot(name: str) -> None:
    """Run a house bot in this process, on standard input and output."""
    from oxo_clients import run_bot

    try:
        run_bot(new_house_bot(name), name=name, author="OXO Arena", games=games_of(name), argv=[])
    except UnsupportedGameError as error:  # The referee ignored the games in our `id`.
        sys.exit(str(error))


@contextlib.contextmanager
def frozen_gc() -> Iterator[None]:
    """Pause the garbage collector, and then hide from it every object that exists.

    A bot loads Numba inside this block. Numba makes so many objects that collections over them
    would slow its import, and could later take longer than a move may.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
