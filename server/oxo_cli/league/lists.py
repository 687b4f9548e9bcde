"""`oxo events`, `oxo players`, `oxo games` and `oxo versus`, which read a database."""

from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import asdict

from oxo_cli import output
from oxo_cli.filters import NO_FILTERS, NO_SCOPE, FilterFlags, ScopeFlags, hidden_note
from oxo_cli.league.listing import DEFAULT_LIST, Layout, ListFlags, short_time
from oxo_protocol.text import listed, name_with_version, printable
from oxo_server.ratings.versus import Pairing, compare
from oxo_server.storage import listings
from oxo_server.storage.database import Database
from oxo_server.storage.listings import ListedEvent, ListedGame, ListedPin, ListedPlayer
from oxo_server.storage.roster import ALL_KINDS, Roster


def events(*, flags: ListFlags = DEFAULT_LIST, filters: FilterFlags = NO_FILTERS) -> None:
    """List the stored events, the latest first. With filters, each counts the games they pick."""
    limit = flags.checked_limit()
    with closing(Database(flags.db)) as database:
        chosen = filters.read(database, ALL_KINDS)
        rows, total = listings.list_events(database, chosen, limit)
        _EVENTS.print(flags, rows, total, hidden_note(database, chosen))


def players(*, flags: ListFlags = DEFAULT_LIST, filters: FilterFlags = NO_FILTERS) -> None:
    """List each version of each player, with its results in the games that the filters pick."""
    limit = flags.checked_limit()
    with closing(Database(flags.db)) as database:
        chosen = filters.read(database)
        rows = listings.list_players(database, chosen)
        _PLAYERS.print(flags, rows[:limit], len(rows), hidden_note(database, chosen))


def games(*, flags: ListFlags = DEFAULT_LIST, filters: FilterFlags = NO_FILTERS) -> None:
    """List the stored games, the latest first. `oxo show` steps through one."""
    limit = flags.checked_limit()
    with closing(Database(flags.db)) as database:
        chosen = filters.read(database, ALL_KINDS)
        rows, total = listings.list_games(database, chosen, limit)
        _GAMES.print(flags, rows, total, hidden_note(database, chosen))


def versus(
    player: str, opponent: str, /, *, flags: ListFlags = DEFAULT_LIST, scope: ScopeFlags = NO_SCOPE
) -> None:
    """Show two players' results against each other, across events.

    Each game, limit and pair of versions has a row and an Elo of its own.

    Parameters
    ----------
    player
        NAME for all its versions, or "NAME [VERSION]". The results are from its side.
    opponent
        The other player.
    """
    limit = flags.checked_limit()
    with closing(Database(flags.db)) as database:
        chosen, sides = scope.read(database), map(Roster(database).find, (player, opponent))
        one, other = sides
        rows, warnings = compare(database, one, other, chosen)
        note = hidden_note(database, chosen)
    counts = ("games", "wins", "draws", "losses", "forfeits", "opponent_forfeits", "aborted")
    totals = {name: sum(getattr(row, name) for row in rows) for name in counts}
    if not (flags.json or flags.csv):
        score = "+{wins:,} ={draws:,} -{losses:,}".format(**totals)
        print(printable(f"{one} against {other}: {score}", 400))
    _PAIRINGS.print(
        *(flags, rows[:limit], len(rows), note),
        warnings=warnings,
        player=str(one),
        opponent=str(other),
        totals=totals,
    )


def _title(name: str, version: str | None) -> str:
    return printable(name_with_version(name, version))


def _remarks(*remarks: object) -> str:
    return ", ".join(str(remark) for remark in remarks if remark)


def _event_cells(row: ListedEvent) -> Sequence[object]:
    kind = row.format if row.kind == "tournament" else row.kind
    where = (", ".join(row.rules), row.limits or "")
    remark = _remarks(row.finished is False and "unfinished", row.hidden and "hidden")
    names = listed(list(map(printable, row.players)))
    return (row.event, short_time(row.started), kind, *where, f"{row.games:,}", names, remark)


def _describe_pin(pin: ListedPin) -> str:
    where = (
        f" in {pin.game}" if pin.game else "",
        f" at {pin.conditions}" if pin.conditions else "",
    )
    return f"{pin.elo:g}{''.join(where)}"


def _player_cells(row: ListedPlayer) -> Sequence[object]:
    remark = _remarks(
        row.retired and "retired",
        *(f"pinned to {_describe_pin(pin)}" for pin in row.pins),
        row.forfeits and f"{row.forfeits:,} forfeited",
        row.aborted and f"{row.aborted:,} aborted",
        row.played_as and f"played as {listed([_title(*each) for each in row.played_as])}",
    )
    counts = (f"{count:,}" for count in (row.games, row.wins, row.draws, row.losses))
    return (_title(row.name, row.version), *counts, ", ".join(row.rules), remark)


def _player_csv(row: ListedPlayer) -> dict[str, object]:
    return asdict(row) | {
        "rules": "; ".join(row.rules),
        "pins": "; ".join(map(_describe_pin, row.pins)),
        "played_as": "; ".join(name_with_version(*each) for each in row.played_as),
    }


def _game_cells(row: ListedGame) -> Sequence[object]:
    first, second = map(_title, row.players, row.versions)
    result = {0: "1-0", 1: "0-1", None: "1/2-1/2"}[row.winner]
    if row.reason == "aborted":
        result = "0-0" if row.forfeit else "*"
    score = row.score and f"{row.score[0]} to {row.score[1]}"
    ending = _remarks(printable(row.cause or row.reason), "forfeit" if row.forfeit else score)
    return (row.game_id, short_time(row.started), row.game, first, result, second, ending)


def _game_csv(row: ListedGame) -> dict[str, object]:
    by_seat = {"player": row.players, "version": row.versions, "score": row.score or ()}
    return asdict(row) | {
        f"{column}{seat}": value
        for column, values in by_seat.items()
        for seat, value in enumerate(values)
    }


def _pairing_cells(row: Pairing) -> Sequence[object]:
    remark = _remarks(
        row.repeats and f"{row.repeats:,} repeated",
        row.forfeits and f"{row.forfeits:,} forfeited",
        row.opponent_forfeits and f"{row.opponent_forfeits:,} forfeited by the opponent",
        row.aborted and f"{row.aborted:,} aborted",
    )
    return (
        f"{row.game} at {row.conditions}" if row.conditions else f"{row.game}, unrated",
        *(_title(row.player, row.version), _title(row.opponent, row.opponent_version)),
        *(f"{count:,}" for count in (row.games, row.wins, row.draws, row.losses)),
        *(output.signed(row.elo), output.plus_minus(row.error95)),
        "" if row.los is None else output.chance(row.los),
        listed([str(event) for event in reversed(row.events)]),
        remark,
    )


_EVENTS = Layout(
    noun="events",
    headings=("Event", "Started (UTC)", "Kind", "Game", "Limit", "Games", "Players", ""),
    align="><<<<><<",
    cells=_event_cells,
    csv_columns=ListedEvent.__struct_fields__,
    csv_row=lambda row: (
        asdict(row) | {"rules": "; ".join(row.rules), "players": "; ".join(row.players)}
    ),
)
_PLAYERS = Layout(
    noun="players",
    headings=("Player", "Games", "Won", "Drawn", "Lost", "Plays", ""),
    align="<>>>><<",
    cells=_player_cells,
    csv_columns=ListedPlayer.__struct_fields__,
    csv_row=_player_csv,
)
_GAMES = Layout(
    noun="games",
    headings=("Id", "Started (UTC)", "Game", "First", "Result", "Second", "Ending"),
    align="<",
    cells=_game_cells,
    csv_columns=(
        *("game_id", "event", "game", "conditions", "player0", "version0", "player1", "version1"),
        *("winner", "reason", "cause", "forfeit", "score0", "score1", "started"),
    ),
    csv_row=_game_csv,
)
_PAIRINGS = Layout(
    noun="pairings",
    headings=(
        *("Table", "Player", "Opponent", "Games", "Won", "Drawn", "Lost"),
        *("Elo", "", "Stronger", "Events", ""),
    ),
    align="<<<>>>>><><<",
    cells=_pairing_cells,
    csv_columns=Pairing.__struct_fields__,
    csv_row=lambda row: asdict(row) | {"events": " ".join(map(str, row.events))},
)
