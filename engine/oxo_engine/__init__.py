"""The rules of OXOmium, Ultimate Tic-Tac-Toe and OXO, with dice, notation and game records.

>>> position = get_game("oxomium").start().play("e5").play("d4")
>>> position.legal_moves()[:3]
('a1', 'b1', 'c1')
"""

from oxo_engine.catalog import GAMES, get_game
from oxo_engine.clock import Limit
from oxo_engine.errors import (
    IllegalMoveError,
    InputError,
    MoveError,
    RecordError,
    UnreadableMoveError,
)
from oxo_engine.game import Game, Outcome, Position
from oxo_engine.oxo.boards import read_boards
from oxo_engine.perft import perft
from oxo_engine.playthrough import Playthrough
from oxo_engine.record import GameRecord
from oxo_engine.verify import verify

__all__ = [
    "GAMES",
    "Game",
    "GameRecord",
    "IllegalMoveError",
    "InputError",
    "Limit",
    "MoveError",
    "Outcome",
    "Playthrough",
    "Position",
    "RecordError",
    "UnreadableMoveError",
    "get_game",
    "perft",
    "read_boards",
    "verify",
]
