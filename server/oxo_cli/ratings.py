"""`oxo ratings`, and the leaderboard tables that `oxo ladder` prints too."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from oxo_cli import one_blas_thread, output  # noqa: F401 - the first must precede NumPy
from oxo_cli.filters import NO_FILTERS, FilterFlags, Texts, hidden_note, read_pin
from oxo_engine import GAMES, InputError
from oxo_engine.errors import unknown_name_message
from oxo_protocol.queries import ResultWarning, Standing
from oxo_protocol.text import listed, name_key, name_with_version, printable
from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.storage import results, totals
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.game_filter import GameFilter
from oxo_server.storage.league import League, league_of
from oxo_server.storage.players import EVENT, LADDER, Player
from oxo_server.storage.roster import Roster, parse_selector

_COLUMNS = (
    *("game", "name", "version", "elo", "error95", "provisional"),
    *("games", "wins", "draws", "losses", "conditions", "repeats"),
)
_FIELD_COLUMNS = ("faults", "causes", "status")
_LAST_COLUMNS = ("los", "pinned", "retired")
_UNRATED: dict[str, Any] = {"rank": None, "elo": None, "error95": None, "provisional": True}
_UNRATED |= dict.fromkeys(("games", "wins", "draws", "losses", "repeats"), 0)
_UNRATED |= {"los": None, "pinned": False, "retired": False}
_BIASED = ResultWarning(
    "biased",
    "These games were chosen by their result or cause, so the ratings are biased. They describe"
    " those games, and do not measure strength.",
)


class RatingTable(NamedTuple):
    """The ratings of one game under one set of conditions."""

    game: str
    conditions: str
    leaderboard: Leaderboard
    builds: dict[Player, int]
    """How many builds have played as each player that has had several."""


class Field(NamedTuple):
    """The bots that have just been entered in one table of a ladder. Some may have no rating."""

    game: str
    conditions: str
    status: dict[Player, str]
    causes: dict[Player, Mapping[str, int]]
    """The games that each has lost on this ladder by its own fault."""


def ratings(
    *,
    db: Path = DEFAULT_PATH,
    ladder: bool = False,
    anchor: str | None = None,
    pin: Texts = None,
    retired: bool = False,
    json: bool = False,
    csv: bool = False,
    filters: FilterFlags = NO_FILTERS,
) -> None:
    """Rate the bots from the matches, tournaments and ladders in a database.

    Each game has a table for each limit that it was played at. With filters, only the games that
    they pick are fitted.

    Parameters
    ----------
    db
        The database.
    ladder
        Only the ladder's games, as a server shows them.
    anchor
        The bot that is rated 0. Default: greedy, else random, else the one with the most games.
    pin
        PLAYER=ELO: fix this rating, in place of the league's pins. Give it once for each player.
    retired
        Show the retired versions too.
    json
        Print one JSON object.
    csv
        Print CSV.
    """
    if pin and anchor is not None:
        raise InputError("--anchor pins a rating to 0; with --pin, write that as --pin NAME=0")
    with closing(Database(db)) as database:
        chosen = filters.read(database)
        pins = _read_pins(pin, Roster(database, (EVENT, LADDER))) if pin else None
        wanted = [chosen.game] if chosen.game else GAMES
        tables = read_tables(
            database, wanted, ladder_only=ladder, chosen=chosen, anchor=anchor, pins=pins
        )
        note = hidden_note(database, chosen)
    warnings = [_BIASED] if tables and chosen.is_by_outcome else []
    warnings += [warning for table in tables for warning in warnings_of(table)]
    print_tables(tables, warnings, json=json, csv=csv, retired=retired)
    if note:
        print(note, file=sys.stderr if json or csv else sys.stdout)


def _read_pins(texts: Sequence[str], roster: Roster) -> dict[Player, float]:
    pins: dict[Player, float] = {}
    for text, elo in map(read_pin, texts):
        name, version = selector = roster.one_version(roster.find(text))
        if pins.setdefault(Player(name, version or "").key, elo) != elo:
            raise InputError(f"{selector} is pinned to two ratings")
    return pins


def read_tables(
    database: Database,
    games: Sequence[str],
    *,
    ladder_only: bool,
    chosen: GameFilter = totals.ALL_VISIBLE,
    anchor: str | None = None,
    pins: Mapping[Player, float] | None = None,
) -> list[RatingTable]:
    """Fit the ratings of each game, under each set of conditions that it was played under.

    An `anchor` or `pins` take the place of the league's pins.
    """
    league, met, builds = league_of(database), {}, {}
    for game in games:
        for conditions in results.rating_tables(
            database, game, ladder_only=ladder_only, hidden=not chosen.is_default
        ):
            rows = totals.table_rows(database, game, conditions, ladder_only=ladder_only)
            if meetings := totals.meetings_among(database, rows, chosen):
                met[game, conditions] = meetings
                builds[game, conditions] = totals.mixed_builds(database, rows, chosen)
    players = {player for rows in met.values() for row in rows for player in row[:2]}
    if pins and (absent := pins.keys() - {player.key for player in players}):
        raise InputError(f"{name_with_version(*min(absent))} has no rating to pin in these games")
    origin = None
    if anchor is not None:
        origin, pins = _find_anchor(anchor, players, league), {}
    tables = []
    for table, meetings in met.items():
        given = league.pins_in(*table) if pins is None else pins
        leaderboard = Leaderboard(
            meetings, origin, league=league, pins=given, is_biased=chosen.is_by_outcome
        )
        tables.append(RatingTable(*table, leaderboard, builds[table]))
    return tables


def print_tables(
    tables: Sequence[RatingTable],
    warnings: Sequence[ResultWarning],
    *,
    json: bool,
    csv: bool,
    field: Field | None = None,
    retired: bool = False,
    **extra_json: object,
) -> None:
    rows: list[dict[str, Any]] = [
        {"game": table.game, **msgspec.structs.asdict(row), "conditions": table.conditions}
        | {"rank": row.rank or None}
        for table in tables
        for row in _rows_of(table, retired).values()
    ]
    if field:
        rows = _with_field(rows, field)
    if json:
        about = [
            {
                "game": game,
                "conditions": conditions,
                "anchor": leaderboard.anchor and leaderboard.anchor.name,
                "first_seat_advantage": leaderboard.first_seat_advantage,
                "exact_intervals": leaderboard.summary.interval_excess is None,
            }
            for game, conditions, leaderboard, _ in tables
        ]
        games: dict[object, object] = {}
        for table in about:
            games.setdefault(table["game"], table)
        fields = {"ratings": rows, "games": games, "tables": about, "warnings": warnings}
        output.print_json(fields | extra_json)
        return
    if csv:
        rows = [row | output.fault_cells(row["causes"]) if "causes" in row else row for row in rows]
        output.print_csv(rows, (*_COLUMNS, *(_FIELD_COLUMNS if field else ()), *_LAST_COLUMNS))
    else:
        texts = ("\n".join(_lines(table, retired)) for table in tables)
        print("\n\n".join(texts) or "No rated games.")
        for line in _fault_lines(field) if field else ():
            print(line)
    output.print_warnings(warnings, to_stderr=csv)


def _rows_of(table: RatingTable, retired: bool) -> Mapping[Player, Standing]:
    board = table.leaderboard
    return (
        {key: entry.standing for key, entry in board.fitted.items()} if retired else board.standings
    )


def _with_field(rows: list[dict[str, Any]], field: Field) -> list[dict[str, Any]]:
    """Add each entrant's status and faults to its row. One that cannot play may need a row too."""
    own = {
        Player(row["name"], row["version"] or "").key: row
        for row in rows
        if (row["game"], row["conditions"]) == field[:2]
    }
    for player, status in field.status.items():
        if player.key not in own and status != "ok":
            own[player.key] = _UNRATED | {"game": field.game, "conditions": field.conditions}
            own[player.key] |= {"name": player.name, "version": player.version or None}
            rows = [*rows, own[player.key]]
        own.get(player.key, {}).update(status=status, causes=dict(field.causes[player]))
    return rows


def _fault_lines(field: Field) -> Iterator[str]:
    for player, status in field.status.items():
        name = printable(name_with_version(*player))
        yield from output.fault_lines(name, status, field.causes[player])


def _find_anchor(anchor: str, players: set[Player], league: League) -> Player:
    titles = {name_key(player.name): player for player in sorted(players, reverse=True)}
    titles |= {name_key(name_with_version(*player)): player for player in players}
    for title in (anchor, str(league.follow(parse_selector(anchor)))):
        if name_key(title) in titles:
            return titles[name_key(title)]
    known = sorted(name_with_version(*player) for player in players)
    raise InputError(unknown_name_message("anchor", anchor, known[:20]))


def warnings_of(table: RatingTable) -> list[ResultWarning]:
    rows = [row for key, row in table.leaderboard.standings.items() if key in table.builds]
    found = [*table.leaderboard.warnings_of_repeats(), *table.leaderboard.warnings_of_fit()]
    if rows:
        names = listed([name_with_version(row.name, row.version) for row in rows])
        found.append(ResultWarning("build", f"Several builds share the rating of {names}."))
    where = f"{table.game} at {table.conditions}"
    return [ResultWarning(warning.code, f"{where}: {warning.message}") for warning in found]


def _lines(table: RatingTable, retired: bool) -> list[str]:
    leaderboard, shown = table.leaderboard, _rows_of(table, retired)
    rows: list[tuple[object, ...]] = [
        ("", "Bot", "Elo", "", "Games", "Won", "Drawn", "Lost", "Above next", "")
    ]
    for key, row in shown.items():
        name = printable(name_with_version(row.name, row.version))
        error = "anchor" if row == leaderboard.anchor else output.plus_minus(row.error95)
        figures = (output.signed(row.elo), "pinned" if row.pinned else error)
        counts = (row.games, row.wins, row.draws, row.losses)
        remarks = (
            row.retired and "retired",
            row.provisional and "provisional",
            row.repeats and f"{row.repeats:,} repeated",
            key in table.builds and f"{table.builds[key]:,} builds",
        )
        remark = ", ".join(text for text in remarks if text)
        los = "" if row.los is None else output.chance(row.los)
        rows.append((row.rank or "", name, *figures, *counts, los, remark))
    advantage = output.signed(leaderboard.first_seat_advantage)
    title = f"{table.game} at {table.conditions} (the first seat is worth {advantage} Elo)"
    lines = [title, *output.table(rows, "><><>>>>><")]
    if left_out := len(leaderboard.fitted) - len(shown):
        is_out_of_sight = any(row.retired for row in leaderboard.given)
        scale = leaderboard.describe_scale() if is_out_of_sight else ""
        lines.append(f"Retired versions in the fit: {left_out:,}. {scale}".strip())
    return lines
