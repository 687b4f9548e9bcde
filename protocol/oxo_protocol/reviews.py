"""The messages that ask for `best`'s opinion of a stored game, and their answers.

They are questions, like those in `queries`, but a house bot answers them. Every `score` is seat 0's
expected result, from 0 for a loss to 1 for a win.
"""

from oxo_protocol.fields import Message, Offset, Part, Text, Word

MAX_TRIED_MOVES = 300


class GetReview(Message, frozen=True, tag="review"):
    """Asks for the evaluation of a stored game's positions, from the one after `offset` moves."""

    game_id: Word
    offset: Offset = 0


class ReviewedPosition(Part, frozen=True):
    """One position of a game, and what became of it."""

    score: float
    line: list[str]
    """The best line, up to the next roll. It is empty if a roll is due, or the game is over."""
    cost: float | None = None
    """How much worse the next move was for its player than the best, if it was clearly worse."""


class Review(Message, frozen=True):
    """A page of a game's positions."""

    game_id: str
    positions: list[ReviewedPosition]
    next: int | None = None


class GetEvaluation(Message, frozen=True, tag="evaluation"):
    """Asks about the position after a stored game's first `ply` moves, and then `moves`."""

    game_id: Word
    ply: Offset = 0
    moves: Text = ""
    """Moves and rolls, with spaces between them."""


class Evaluation(Message, frozen=True):
    """The expected result of one position, and its best line."""

    score: float
    line: list[str]


ReviewQuery = GetReview | GetEvaluation
ReviewAnswer = Review | Evaluation
