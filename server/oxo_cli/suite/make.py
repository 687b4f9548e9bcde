"""`oxo make-suite`: test positions with proven answers, or from the losses of one bot."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated, NamedTuple

from cyclopts import Group, Parameter
from msgspec.structs import replace

from oxo_bots.best.options import Settings
from oxo_bots.house import NESTED_GAMES, require_game
from oxo_cli.output import print_json
from oxo_cli.progress import progress_bar
from oxo_cli.records import read_stored
from oxo_cli.search import notify
from oxo_cli.values import MAX_COUNT, read_game, within
from oxo_engine import Game, GameRecord, InputError, MoveError, get_game
from oxo_engine.errors import format_path, quote
from oxo_engine.notations import position_after
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.model.suite_file import MAX_POSITIONS, SuitePosition, suite_lines
from oxo_server.referee.seat import is_fault
from oxo_server.seeds import checked_seed, derive
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.game_filter import GameFilter, exported_games
from oxo_server.storage.roster import Roster

if TYPE_CHECKING:  # `oxo suite` shares this package, and must not wait for Numba.
    from oxo_bots.suites.mistakes import Mistake

_DEFAULT_POSITIONS = 150
_NESTED_NODES, _DICE_NODES = 20_000, 2000  # A dice game has ten times as many legal moves.
_DEFAULT_SWING = 0.15
_LOSSES = Group("From a bot's losses", sort_key=1)


class _Made(NamedTuple):
    """A new suite, and the comment that tells where it came from."""

    game: Game
    about: list[str]
    items: list[SuitePosition]


class _Loss(NamedTuple):
    record: GameRecord
    seat: int


def make_suite(
    out: Path,
    /,
    *,
    game: str | None = None,
    positions: int = _DEFAULT_POSITIONS,
    seed: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    overwrite: bool = False,
    json: bool = False,
    player: Annotated[str | None, Parameter(group=_LOSSES)] = None,
    opponent: Annotated[str | None, Parameter(group=_LOSSES)] = None,
    db: Annotated[Path | None, Parameter(group=_LOSSES)] = None,
    event: Annotated[int | None, Parameter(group=_LOSSES)] = None,
    nodes: Annotated[int | None, Parameter(group=_LOSSES)] = None,
    swing: Annotated[float | None, Parameter(group=_LOSSES)] = None,
) -> None:
    """Make a graded suite with proven answers. With --player, make one from that bot's losses.

    Parameters
    ----------
    out
        The file to write.
    game
        The game. Default: oxomium, or the one game that the player has lost.
    positions
        How many positions to make. Losses may give fewer.
    seed
        Decides the proven positions. Default: 1.
    overwrite
        Replace the file if it exists.
    json
        Print one JSON object and nothing else.
    player
        Whose mistakes become the positions: NAME for all its versions, or "NAME [VERSION]".
    opponent
        Only its losses to this player.
    db
        The database. Default: oxo.db.
    event
        Only this event's games.
    nodes
        The nodes of each search by `best`. Default: 20000, or 2000 in a dice game.
    swing
        How much of the expected result, from 0.01 to 1, a mistake costs at least. Default: 0.15.
    """
    within("positions", positions, 1, MAX_POSITIONS)
    _require_writable(out, overwrite)
    if player is None:
        if any(flag is not None for flag in (opponent, db, event, nodes, swing)):
            raise InputError("to make a suite from losses, say whose they are with --player")
        seed = checked_seed("1" if seed is None else seed)
        made = _proven(read_game(game, None), positions, seed)
    else:
        if seed is not None:
            raise InputError("a suite from losses takes no --seed")
        if nodes is not None:
            within("nodes", nodes, 1, MAX_COUNT)
        swing = within("swing", _DEFAULT_SWING if swing is None else swing, 0.01, 1)
        losses = _select_losses(db or DEFAULT_PATH, player, opponent, event)
        made = _from_losses(_of_one_game(losses, game), positions, nodes, swing)
    _write(out, made)
    grades = Counter(item.grade for item in made.items)
    if json:
        rows = [{"grade": grade, "total": total} for grade, total in grades.items()]
        facts = {"file": format_path(out), "game": made.game.name, "total": grades.total()}
        print_json(facts | {"grades": rows})
    else:
        counts = ", ".join(f"{total:,} of grade {grade}" for grade, total in grades.items())
        print(f"{format_path(out)} has {grades.total():,} positions of {made.game.name}: {counts}.")


def _require_writable(out: Path, overwrite: bool) -> None:
    """Refuse now what would otherwise fail after minutes of searching."""
    if os.path.isdir(out) or not os.access(out.parent, os.W_OK):  # noqa: PTH112
        raise InputError(f"cannot write a file {format_path(out)}")
    if os.path.lexists(out) and not overwrite:
        raise InputError(f"{format_path(out)} exists; to replace it, add --overwrite")


def _write(out: Path, made: _Made) -> None:
    try:
        out.write_text("".join(f"{line}\n" for line in suite_lines(*made)), encoding="utf-8")
    except OSError as error:
        raise JobError(f"cannot write {format_path(out)}: {error.strerror}") from None


def _proven(game: Game, count: int, seed: str) -> _Made:
    if game.name not in NESTED_GAMES:
        raise InputError(f"only the nested games can be proven; for {game.name}, give --player")
    from oxo_bots.best.engine import Engine
    from oxo_bots.suites.proven import GRADES, PositionFinder

    finder = PositionFinder(Engine(notify), game, Random(derive(seed, f"suite {game.name}")))
    counts = Counter(GRADES[number % len(GRADES)] for number in range(count))
    graded: dict[int, list[SuitePosition]] = {grade: [] for grade in GRADES}
    with progress_bar("positions", count) as advance:
        for moves, best, grade, result in finder.positions(counts):
            item = SuitePosition(
                *(position_after(moves, game.start()), moves, best),
                id=f"{grade}.{len(graded[grade]) + 1}",
                grade=str(grade),
                comment="wins" if result == 1 else "draws",
            )
            graded[grade].append(item)
            advance()
    flags = ["--game", game.name, "--positions", str(count), "--seed", seed]
    about = [
        f"Made by: oxo make-suite FILE {shlex.join(flags)}",
        "Each `best` move is proven to keep the best result, and each other move to be worse.",
    ]
    return _Made(game, about, [item for items in graded.values() for item in items])


def _select_losses(db: Path, player: str, opponent: str | None, event: int | None) -> list[_Loss]:
    """Return the games that the player lost over the board, the latest first."""
    losses = []
    with closing(Database(db)) as database:
        chosen = GameFilter.read(
            Roster(database),
            players=[player],
            opponents=[] if opponent is None else [opponent],
            events=[] if event is None else [event],
            results=["loss"],
        )
        for line in exported_games(database, chosen):
            record = read_stored(line, db)
            if record.winner is not None and not is_fault(record.reason, record.cause):
                # The `info` of every move is most of a record's size, and is not needed.
                losses.append(_Loss(replace(record, info=None), 1 - record.winner))
    if not losses:
        who = printable(str(chosen.players[0]))
        raise JobError(f"{who} has lost none of these games, unless by a fault")
    return losses[::-1]


def _of_one_game(losses: Sequence[_Loss], name: str | None) -> list[_Loss]:
    """Keep one game's losses on its standard boards, and only one of each that was repeated."""
    lost = sorted({loss.record.game for loss in losses})
    if name is None and len(lost) > 1:
        raise InputError(f"a suite is for one game; give --game one of: {', '.join(lost)}")
    game = get_game(name or lost[0])
    of_game = [loss for loss in losses if loss.record.game == game.name]
    standard = [loss for loss in of_game if loss.record.layout in (None, game.layout)]
    if len(standard) < len(of_game):
        notify(f"Losses on boards of your own are left out: {len(of_game) - len(standard):,}.")
    if not standard:
        raise JobError(f"there is no loss at {game.name} to use; it has lost at {', '.join(lost)}")
    distinct: dict[tuple[str, ...], _Loss] = {}
    for loss in standard:
        distinct.setdefault(tuple(loss.record.moves), loss)
    return list(distinct.values())


def _from_losses(losses: Sequence[_Loss], count: int, nodes: int | None, swing: float) -> _Made:
    game = get_game(losses[0].record.game)
    require_game("best", game)
    nodes = nodes or (_DICE_NODES if game.has_dice else _NESTED_NODES)
    found: dict[str, SuitePosition] = {}
    with progress_bar("positions", count) as advance:
        for record, mistake in _mistakes(losses, game, nodes, swing):
            if (key := mistake.position.symmetry_key()) not in found:
                found[key] = _test_of(record, mistake)
                advance()
            if len(found) == count:
                break
    record, seat = losses[0]
    name = printable(record.players[seat])
    if not found:
        raise JobError(
            f"no single move of {name} cost {swing:.0%} in its {len(losses):,} losses;"
            " try a smaller --swing"
        )
    about = [
        f"Positions from the losses of {name}, where its move cost at least {swing:.0%}.",
        "In grade `proven`, the result of every legal move is proven.",
        f"Grade `judged` is the opinion of the bot `best` at {nodes:,} nodes, and may be wrong:",
        f"it lists each move that it puts within {swing / 2:.1%} of its own choice.",
    ]
    return _Made(game, about, sorted(found.values(), key=lambda item: item.grade != "proven"))


def _mistakes(
    losses: Sequence[_Loss], game: Game, nodes: int, swing: float
) -> Iterator[tuple[GameRecord, Mistake]]:
    from oxo_bots.best.analysis import Analyser, SearchLimits
    from oxo_bots.best.engine import Engine
    from oxo_bots.suites.mistakes import find_mistakes

    analyser = Analyser(Engine(notify), game, Settings(), SearchLimits(nodes=nodes))
    for record, seat in losses:
        try:
            position_after(record.moves, game.start())
        except MoveError as error:
            raise JobError(f"game {quote(record.game_id)} does not hold: {error}") from None
        for mistake in find_mistakes(analyser, game, record.moves, seat, record.opening, swing):
            yield record, mistake


def _test_of(record: GameRecord, mistake: Mistake) -> SuitePosition:
    played, top = mistake.played, mistake.top
    return SuitePosition(
        *(mistake.position, mistake.moves, mistake.good),
        id=f"game {record.game_id} ply {len(mistake.moves) + 1}",
        grade="proven" if mistake.proven else "judged",
        comment=f"played {played.move} for {played.score:.0%}; {top.move} gives {top.score:.0%}",
    )
