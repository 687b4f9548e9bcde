"""What `best` thinks of a given move, and the mistakes that it finds in a player's game."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oxo_bots.best.analysis import Analyser, Choice, review_game
from oxo_bots.kernels.moves import WIN
from oxo_engine import Game, Position


class Mistake(NamedTuple):
    """A move that cost much of the expected result, and the position in which it was made."""

    moves: tuple[str, ...]
    position: Position
    played: Choice
    top: Choice
    good: tuple[str, ...]
    """Every move that costs less than half of what a mistake does."""
    proven: bool
    """Whether the result of every legal move is proven."""


def judge_move(analyser: Analyser, position: Position, moves: Sequence[str], move: str) -> Choice:
    """Search the position after a move. A search before it would hardly look at a bad move."""
    after = position.play(move)
    replies = len(after.legal_moves())
    score, _, choices = analyser.analyse(after, [*moves, move], max(replies, 1))
    is_won = bool(choices) and choices[0].proven and choices[0].score == WIN
    proven = is_won or sum(choice.proven for choice in choices) == replies
    if after.seat != position.seat:
        score = round(WIN - score, 4)
    return Choice(move, score, proven, [move, *(choices[0].line if choices else ())])


def find_mistakes(
    analyser: Analyser, game: Game, moves: Sequence[str], seat: int, opening: int, swing: float
) -> Iterator[Mistake]:
    """Yield the turning points of one seat's moves that a search of every legal move confirms."""
    position = game.start()
    # The review comes to its end first, since the other searches would replace its tree.
    for review in list(review_game(analyser, game, moves)):
        is_own = review.seat == seat and review.ply > opening and not position.awaits_roll
        if is_own and review.is_turning_point(swing):
            before = tuple(moves[: review.ply - 1])
            judged = {
                move: judge_move(analyser, position, before, move)
                for move in position.legal_moves()
            }
            played, top = judged[review.move], max(judged.values(), key=lambda each: each.score)
            if top.score - played.score >= swing:
                good = [move for move, each in judged.items() if top.score - each.score < swing / 2]
                proven = all(each.proven for each in judged.values())
                yield Mistake(before, position, played, top, tuple(sorted(good)), proven)
        position = position.play(review.move)
