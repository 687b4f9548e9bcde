"""`greedy`: plays the move that looks best one move ahead, and breaks ties at random."""

from collections.abc import Callable, Sequence
from functools import partial

from oxo_bots.house import require_game
from oxo_clients import Bot, Turn
from oxo_engine import Game, Position
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition

Rank = tuple[int, ...]
"""Ranks are compared item by item, and the higher one is the better move."""

# This orders OXO moves that leave the same number of completions. A free roll is best, because it
# may still score.
_TIE_BREAK = {"roll": 2, "end": 1}


class GreedyBot(Bot):
    """Plays one of `greedy_moves`, chosen at random."""

    def new_game(self, game: Game) -> None:
        require_game("greedy", game)

    def choose(self, position: Position, turn: Turn) -> str:
        return turn.random.choice(greedy_moves(position))


def greedy_moves(position: Position) -> list[str]:
    """The moves that tie for best."""
    if isinstance(position, OxoPosition):
        return _best(_oxo_candidates(position), partial(_rank_oxo, position))
    if isinstance(position, NestedPosition):
        return _best(position.legal_moves(), partial(_rank_nested, position))
    raise TypeError(f"greedy does not know {position.game.name}")


def _best(moves: Sequence[str], rank: Callable[[str], Rank]) -> list[str]:
    ranks = [rank(move) for move in moves]
    top = max(ranks)
    return [move for move, move_rank in zip(moves, ranks, strict=True) if move_rank == top]


def _rank_nested(position: NestedPosition, move: str) -> Rank:
    """Prefer to win the game or not to lose it, then to win a board, then to deny a free choice."""
    after = position.play(move)
    winner = after.outcome.winner if after.outcome else None
    result = 0 if winner is None else 1 if winner == position.seat else -1
    return result, after.won[position.seat].bit_count(), after.target is not None


def _oxo_candidates(position: OxoPosition) -> list[str]:
    """The first that exist of: strikes, scoring marks, scoring picks, moves that spend no card."""
    read_move = position.game.sheet.notation.read_move
    moves = [read_move(text) for text in position.legal_moves()]
    scoring = [move for move in moves if move.mark & position.scoring]
    candidates = (
        [move for move in moves if move.kind == "strike"]
        or [move for move in scoring if move.kind == "mark"]
        or scoring
        or [move for move in moves if move.kind in ("mark", "roll", "end")]
    )
    return [move.text for move in candidates]


def _rank_oxo(position: OxoPosition, move: str) -> Rank:
    """Prefer to form the most OXOs, and then to leave the fewest completions."""
    after = position.play(move)
    return len(after.new_lines), -after.scoring.bit_count(), _TIE_BREAK.get(move, 0)
