"""`oxo league`: renaming, merging, retiring, pinning and hiding, and the log that undoes them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from cyclopts import App, Parameter

from oxo_bots.house import HOUSE_BOTS
from oxo_cli import output
from oxo_cli.filters import read_pin
from oxo_cli.league.listing import DEFAULT_LIST, Layout, ListFlags, short_time
from oxo_engine import get_game
from oxo_engine.errors import InputError, quote
from oxo_protocol import ProtocolError
from oxo_protocol.text import checked_name, printable
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.league import LogEntry, Selector, read_log, undone_by
from oxo_server.storage.league_editor import LeagueEditor, editing
from oxo_server.storage.roster import parse_selector

_MAX_SUMMARY_CHARS = 500

league = App(
    name="league",
    help="Rename, merge, retire, pin or hide, and undo it. No stored game is changed.\n\n"
    'A player is NAME for all its versions, or "NAME [VERSION]".',
    version_flags=(),
)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ChangeFlags:
    """The flags of every change. A field's docstring is its help text."""

    db: Path = DEFAULT_PATH
    """The database. A server may be using it."""
    json: bool = False
    """Print one JSON object."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TableFlags:
    """The flags that narrow a pin to some of the tables of ratings."""

    game: str | None = None
    """Only in this game's tables."""
    conditions: str | None = None
    """Only in the tables at these limits, as `oxo ratings` prints them."""

    def read(self) -> tuple[str | None, str | None]:
        return None if self.game is None else get_game(self.game).name, self.conditions


class ListedChange(msgspec.Struct, frozen=True):
    """A line of the log. Its fields are keys of `--json`."""

    number: int
    made: str
    action: str
    summary: str
    undone_by: int | None


_DEFAULTS, _ALL_TABLES = ChangeFlags(), TableFlags()


@league.command(sort_key=0)
def rename(old: str, new: str, /, *, force: bool = False, flags: ChangeFlags = _DEFAULTS) -> None:
    """Give a player or a version a new name. Later games under the old one count for it too.

    Parameters
    ----------
    old
        The player.
    new
        A name that no player has.
    force
        Do it even though a name is registered, or a house bot's.
    """
    name, version = parse_selector(new)
    try:
        target = Selector(checked_name(name), version)
    except ProtocolError as error:
        raise InputError(f"{quote(name)} cannot name a player: {error}") from None
    with _changing(flags) as editor:
        editor.rename(old, target, None if force else HOUSE_BOTS)


@league.command(sort_key=1)
def merge(
    player: str, into: str, /, *, force: bool = False, flags: ChangeFlags = _DEFAULTS
) -> None:
    """Count a player's games, past and future, as another's.

    Parameters
    ----------
    player
        The player that goes.
    into
        The player that stays. Two names are merged version by version.
    force
        Do it even though a name is registered, or a house bot's.
    """
    with _changing(flags) as editor:
        editor.merge(player, into, None if force else HOUSE_BOTS)


@league.command(sort_key=2)
def unmerge(player: str, /, *, flags: ChangeFlags = _DEFAULTS) -> None:
    """Give a player that was merged into another its own games back."""
    with _changing(flags) as editor:
        editor.unmerge(player)


@league.command(sort_key=3)
def retire(*players: str, flags: ChangeFlags = _DEFAULTS) -> None:
    """Take players out of the standings and the pairing. Their games still inform the fit."""
    with _changing(flags) as editor:
        for player in players:
            editor.retire(player, is_retired=True)


@league.command(sort_key=4)
def unretire(*players: str, flags: ChangeFlags = _DEFAULTS) -> None:
    """Bring retired players back."""
    with _changing(flags) as editor:
        for player in players:
            editor.retire(player, is_retired=False)


@league.command(sort_key=5)
def pin(*pins: str, tables: TableFlags = _ALL_TABLES, flags: ChangeFlags = _DEFAULTS) -> None:
    """Fix ratings at given values, and fit the others around them.

    Parameters
    ----------
    pins
        Each is PLAYER=ELO.
    """
    if len(pins) == 2 and pins[1].lstrip("+-").replace(".", "").isdecimal():
        pins = ("=".join(pins),)
    with _changing(flags) as editor:
        for text in pins:
            editor.pin(*read_pin(text), *tables.read())


@league.command(sort_key=6)
def unpin(*players: str, tables: TableFlags = _ALL_TABLES, flags: ChangeFlags = _DEFAULTS) -> None:
    """Have pinned ratings fitted again."""
    with _changing(flags) as editor:
        for player in players:
            editor.unpin(player, *tables.read())


@league.command(sort_key=7)
def hide(*events: int, flags: ChangeFlags = _DEFAULTS) -> None:
    """Leave events out of the ratings, the lists and a server's pages."""
    with _changing(flags) as editor:
        for event in events:
            editor.hide(event, is_hidden=True)


@league.command(sort_key=8)
def unhide(*events: int, flags: ChangeFlags = _DEFAULTS) -> None:
    """Bring hidden events back."""
    with _changing(flags) as editor:
        for event in events:
            editor.hide(event, is_hidden=False)


@league.command(sort_key=9)
def log(*, flags: ListFlags = DEFAULT_LIST) -> None:
    """List the changes by number, the latest first."""
    limit = flags.checked_limit()
    with closing(Database(flags.db)) as database:
        rows = _listed(read_log(database))
    _LOG.print(flags, rows[::-1][:limit], len(rows))


@league.command(sort_key=10)
def undo(*numbers: int, flags: ChangeFlags = _DEFAULTS) -> None:
    """Undo changes. Undoing an undo restores its change.

    Parameters
    ----------
    numbers
        Their numbers in the log. Default: the latest change that is in force.
    """
    with _changing(flags) as editor:
        for number in sorted(set(numbers), reverse=True):
            editor.undo(number)
        if not numbers:
            editor.undo(None)


@contextmanager
def _changing(flags: ChangeFlags) -> Iterator[LeagueEditor]:
    """Make the block's changes, all or none, and print them once they are stored."""
    with closing(Database(flags.db)) as database, editing(database) as editor:
        yield editor
        if not editor.added:
            raise InputError("say what to change; --help shows how")
    if flags.json:
        output.print_json({"changes": _listed(editor.added)})
        return
    for entry in editor.added:
        print(f"Change {entry.number}: {printable(entry.summary, _MAX_SUMMARY_CHARS)}")


def _listed(entries: Sequence[LogEntry]) -> list[ListedChange]:
    undone = undone_by({entry.number: entry.change for entry in entries})
    return [
        ListedChange(number, made, summary.split()[0], summary, undone.get(number))
        for number, made, summary, _ in entries
    ]


_LOG = Layout[ListedChange](
    noun="changes",
    headings=("", "Made (UTC)", "Change", ""),
    align="><",
    cells=lambda row: (
        *(row.number, short_time(row.made), printable(row.summary, _MAX_SUMMARY_CHARS)),
        f"undone by {row.undone_by}" if row.undone_by else "",
    ),
    csv_columns=ListedChange.__struct_fields__,
    csv_row=msgspec.structs.asdict,
)
