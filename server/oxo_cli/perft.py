"""`oxo perft`: counting move sequences, to test another implementation of the rules."""

from pathlib import Path
from typing import Annotated

import oxo_engine
from oxo_cli.values import ANY_CASE
from oxo_engine import get_game, read_boards
from oxo_engine.notations import Notation, read_position, require_notation, write_move


def perft(
    game: str,
    depth: int,
    /,
    *,
    fen: str | None = None,
    divide: bool = False,
    boards: Path | None = None,
    notation: Annotated[Notation, ANY_CASE] = "oxo",
) -> None:
    """Count move sequences, each distinct roll once. The count is the last line.

    Parameters
    ----------
    game
        The game.
    depth
        How many moves each sequence has.
    fen
        Start from this position.
    divide
        Also give the count after each first move.
    boards
        A file of your own OXO boards.
    notation
        The notation of --fen, and of the moves that --divide prints.
    """
    rules = get_game(game, boards=read_boards(boards) if boards else None)
    require_notation(rules, notation)
    position = rules.start() if fen is None else read_position(fen, rules, notation)
    if not (divide and depth > 0):
        print(oxo_engine.perft(position, depth))
        return
    total = 0
    for move in position.legal_moves():
        count = oxo_engine.perft(position.play(move), depth - 1)
        total += count
        print(f"{write_move(move, notation)}: {count}", flush=True)
    print(total)
