"""Writing each entrant's private page, which is one file that needs no other.

A page holds what is public, and its own entrant's private things. It never holds an opponent's.
"""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from oxo_cli.report import folders, pages
from oxo_cli.report.model import ListedGame, Player, Recipient, Results
from oxo_cli.report.privacy import Redactor
from oxo_engine import GameRecord
from oxo_server.errors import StorageError
from oxo_server.model.time_use import TimedMove, TimeUse, replayed_seats, timed_moves
from oxo_server.storage.database import Database
from oxo_server.storage.feedback import read_feedback

MAX_FAULTS = 20
MAX_LOSSES = 200
MAX_REPLAYS = 20
# Finding who made each move takes a replay, so the entrants share this many games between them.
MAX_TIMED_GAMES = 10_000
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
# Windows keeps these names for devices, and a web server would show index.html unasked.
_RESERVED_NAME = re.compile(r"con|prn|aux|nul|com[0-9]|lpt[0-9]|index", re.IGNORECASE)


class _Appearance(NamedTuple):
    """A game, as one of its players sees it."""

    game: ListedGame
    seat: int
    opponent: Player


class _Fault(NamedTuple):
    """The games that were lost by one fault, with the private parts of their records."""

    losses: list[_Appearance]
    detail: str | None
    stderr: tuple[str, ...]


def page_paths(folder: Path, recipients: Sequence[Recipient]) -> dict[str, Path]:
    """Return each recipient's file, or raise an InputError if one of them is somebody else's."""
    uses = Counter(recipient.name.casefold() for recipient in recipients)
    paths = {}
    for name in (recipient.name for recipient in recipients):
        paths[name] = folder / file_name(name, has_namesake=uses[name.casefold()] > 1)
        folders.check_replaceable(paths[name], folders.PRIVATE_GENERATOR)
    return paths


def file_name(name: str, *, has_namesake: bool = False) -> str:
    """Return a name in ASCII that no other entrant gets, even where case makes no difference."""
    if _PLAIN_NAME.fullmatch(name) and not (has_namesake or _RESERVED_NAME.fullmatch(name)):
        return f"{name}.html"
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[A-Za-z0-9]+", letters))[:40] or "entrant"
    return f"{stem}+{hashlib.sha256(name.encode()).hexdigest()[:10]}.html"


def write_private_pages(
    folder: Path, paths: dict[str, Path], database: Database, results: Results
) -> None:
    # This comes first, since a file system that ignores case has `Ann.html` under `ann.html` too.
    folders.remove_stale_private_pages(folder, set(paths.values()))
    feedback, redactor = read_feedback(database, results.event_id), Redactor(results.event)
    appearances = _appearances(results)
    time_uses = _time_uses(database, appearances)
    for recipient, games, time_use in zip(results.recipients, appearances, time_uses, strict=True):
        losses = [each for each in games if each.game.is_lost_by(each.seat)]
        played = [loss for loss in losses if not loss.game.forfeit]
        # A failed build has a section of its own.
        by_fault = [loss for loss in losses if loss.game.is_fault and loss.game.cause != "build"]
        faults = _distinct_faults(database, by_fault[:MAX_LOSSES])[:MAX_FAULTS]
        # The replays of faults come first, since they have the most to teach.
        examples = [fault.losses[0] for fault in faults if not fault.losses[0].game.forfeit]
        replayed = list(dict.fromkeys([*examples, *played]))[:MAX_REPLAYS]
        page = pages.render(
            "private.html",
            "report/private.js",
            folders.PRIVATE_GENERATOR,
            results=results,
            entrant=recipient,
            feedback=feedback.get(recipient.name),
            played_count=sum(not each.game.forfeit for each in games),
            time_use=time_use,
            faults=faults,
            fault_count=len(by_fault),
            forfeit_count=len(losses) - len(played),
            losses=played[:MAX_LOSSES],
            loss_count=len(played),
            data={loss.game.game_id: _replay(database, loss, redactor) for loss in replayed},
        )
        folders.replace_file(paths[recipient.name], page)


def _appearances(results: Results) -> list[list[_Appearance]]:
    """Return each recipient's games, the latest first."""
    found: list[list[_Appearance]] = [[] for _ in results.recipients]
    # Two entrants that the league has merged are one player.
    games_of = defaultdict(list)
    for recipient, games in zip(results.recipients, found, strict=True):
        for player in recipient.players:
            games_of[player].append(games)
    for game in results.games:
        for seat, player in enumerate(game.seats):
            for games in games_of.get(player, ()):
                opponent = results.players[game.seats[1 - seat]]
                games.append(_Appearance(game, seat, opponent))
    return found


def _time_uses(database: Database, appearances: list[list[_Appearance]]) -> list[TimeUse]:
    """Measure each recipient's latest games. A game is read once for both of its players."""
    uses = [TimeUse() for _ in appearances]
    wanted: dict[str, list[tuple[int, TimeUse]]] = {}
    for games, use in zip(appearances, uses, strict=True):
        played = [each for each in games if not each.game.forfeit]
        for each in played[: MAX_TIMED_GAMES // len(appearances)]:
            wanted.setdefault(each.game.game_id, []).append((each.seat, use))
    for game_id, seats in wanted.items():
        record = pages.stored_record(database, game_id)
        moves = list(_moves_of(record))
        for seat, use in seats:
            limit = record.clock[seat] if record.clock else None
            use.add_game([move for move in moves if move.seat == seat], limit)
    return uses


def _moves_of(record: GameRecord) -> Iterator[TimedMove]:
    try:
        # Replaying the moves keeps a damaged game from being published.
        yield from timed_moves(record, replayed_seats(record))
    except ValueError as error:
        raise StorageError(f"game {record.game_id} is damaged: {error}") from None


def _distinct_faults(database: Database, losses: list[_Appearance]) -> list[_Fault]:
    """Group the losses that ended in the same words, so that one bug does not hide the others."""
    groups: dict[tuple[str | None, tuple[str, ...]], list[_Appearance]] = {}
    for loss in losses:
        # The game has a winner, so its stderr is the loser's alone. An aborted game's may be mixed.
        record = pages.stored_record(database, loss.game.game_id)
        groups.setdefault((record.detail, tuple(record.stderr or ())), []).append(loss)
    return [_Fault(group, detail, stderr) for (detail, stderr), group in groups.items()]


def _replay(database: Database, loss: _Appearance, redactor: Redactor) -> str:
    record = pages.stored_record(database, loss.game.game_id)
    own = {move.ply for move in _moves_of(record) if move.seat == loss.seat} if record.info else ()
    return pages.packed_replay(redactor.record(record, own))
