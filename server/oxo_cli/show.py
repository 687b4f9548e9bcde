"""`oxo show`: stepping through a stored or exported game."""

import re
from pathlib import Path
from typing import Annotated

import trio

from oxo_cli.records import game_in_database, game_in_export
from oxo_cli.signals import until_signal
from oxo_cli.values import ANY_CASE, within
from oxo_clients.terminal.replay import Replay, ReplayViewer, replay_as_text
from oxo_clients.terminal.window import has_terminal
from oxo_engine import GameRecord, RecordError, get_game, verify
from oxo_engine.errors import quote
from oxo_engine.notations import (
    Notation,
    position_after,
    require_notation,
    write_moves,
    write_position,
)
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.storage.database import DEFAULT_PATH


def show(
    source: str | None = None,
    game_id: str | None = None,
    /,
    *,
    db: Path = DEFAULT_PATH,
    move: int | None = None,
    notation: Annotated[Notation | None, ANY_CASE] = None,
) -> None:
    """Step through a stored game with the arrow keys. In a pipe, print it.

    Parameters
    ----------
    source
        A game's id, such as 3-1, or a file that `oxo export` wrote. The default is the latest game.
    game_id
        Which of the file's games to show. The default is its last.
    db
        The database.
    move
        Start after this many moves and rolls; in a pipe, stop there.
    notation
        Print only two lines in this notation: the moves, and the position after them.
    """
    if source is None or (game_id is None and re.fullmatch(r"\s*[0-9]+(-[0-9]+)?\s*", source)):
        record = game_in_database(db, source)
    else:
        record = game_in_export(Path(source), game_id)
    try:
        verify(record)
    except RecordError as error:
        cause = printable(str(error), 400)
        raise JobError(f"game {quote(record.game_id)} does not hold: {cause}") from None
    replay = Replay(record)
    if move is not None:
        within("in this game, move", move, 0, replay.last_ply)
    if notation is not None:
        _print_in(notation, record, record.moves[:move])
    elif has_terminal():
        trio.run(_view, ReplayViewer(replay, move or 0))
    else:
        print(replay_as_text(replay, replay.last_ply if move is None else move))


def _print_in(notation: Notation, record: GameRecord, moves: list[str]) -> None:
    game = get_game(record.game, layout=record.layout)
    require_notation(game, notation)
    print(write_moves([game.spell(move) for move in moves], notation))
    print(write_position(position_after(moves, game.start()), notation))


async def _view(viewer: ReplayViewer) -> None:
    async with until_signal():
        await viewer.run()
