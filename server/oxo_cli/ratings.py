"""`oxo ratings`, and the leaderboard tables that `oxo ladder` prints too."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from oxo_cli import one_blas_thread, output  # noqa: F401 - the first must precede NumPy
from oxo_engine import GAMES, InputError, get_game
from oxo_engine.errors import unknown_name_message
from oxo_protocol.queries import ResultWarning
from oxo_protocol.text import listed, name_key, name_with_version, printable
from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.storage import results
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.results import Player

_COLUMNS = (
    *("game", "name", "version", "elo", "error95", "provisional"),
    *("games", "wins", "draws", "losses", "conditions", "repeats"),
)
_UNRATED: dict[str, Any] = {"rank": None, "elo": None, "error95": None, "provisional": True}
_UNRATED |= dict.fromkeys(("games", "wins", "draws", "losses", "repeats"), 0)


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
    game: str | None = None,
    ladder: bool = False,
    anchor: str | None = None,
    json: bool = False,
    csv: bool = False,
) -> None:
    """Rate the bots from the matches, tournaments and ladders in a database.

    Each game has a table for each limit that it was played at.

    Parameters
    ----------
    db
        The database.
    game
        Only this game.
    ladder
        Only the ladder's games, as a server shows them.
    anchor
        The bot that is rated 0. Default: greedy, else random, else the one with the most games.
    json
        Print one JSON object.
    csv
        Print CSV.
    """
    wanted = GAMES if game is None else [get_game(game).name]
    with closing(Database(db)) as database:
        tables = read_tables(database, wanted, ladder_only=ladder, anchor=anchor)
    warnings = [warning for table in tables for warning in _warnings(table)]
    print_tables(tables, warnings, json=json, csv=csv)


def read_tables(
    database: Database, games: Sequence[str], *, ladder_only: bool, anchor: str | None = None
) -> list[RatingTable]:
    """Fit the ratings of each game, under each set of conditions that it was played under."""
    met = {
        (game, conditions): results.meetings(database, game, conditions, ladder_only=ladder_only)
        for game in games
        for conditions in results.rating_tables(database, game, ladder_only=ladder_only)
    }
    players = (player for rows in met.values() for row in rows for player in row[:2])
    pinned = None if anchor is None else _find_anchor(anchor, set(players))
    return [
        RatingTable(
            *table,
            Leaderboard(rows, pinned),
            results.mixed_builds(database, *table, ladder_only=ladder_only),
        )
        for table, rows in met.items()
    ]


def print_tables(
    tables: Sequence[RatingTable],
    warnings: Sequence[ResultWarning],
    *,
    json: bool,
    csv: bool,
    field: Field | None = None,
    **extra_json: object,
) -> None:
    rows: list[dict[str, Any]] = [
        {"game": table.game, **msgspec.structs.asdict(standing), "conditions": table.conditions}
        for table in tables
        for standing in table.leaderboard.standings.values()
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
        output.print_csv(rows, (*_COLUMNS, *(("faults", "causes", "status") if field else ())))
    else:
        print("\n\n".join("\n".join(_lines(table)) for table in tables) or "No rated games.")
        for line in _fault_lines(field) if field else ():
            print(line)
    output.print_warnings(warnings, to_stderr=csv)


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


def _find_anchor(anchor: str, players: set[Player]) -> Player:
    titles = {name_key(player.name): player for player in sorted(players, reverse=True)}
    titles |= {name_key(name_with_version(*player)): player for player in players}
    if name_key(anchor) not in titles:
        known = sorted(name_with_version(*player) for player in players)
        raise InputError(unknown_name_message("anchor", anchor, known[:20]))
    return titles[name_key(anchor)]


def _warnings(table: RatingTable) -> list[ResultWarning]:
    rows = [row for key, row in table.leaderboard.standings.items() if key in table.builds]
    found = [*table.leaderboard.warnings_of_repeats(), *table.leaderboard.warnings_of_intervals()]
    if rows:
        names = listed([name_with_version(row.name, row.version) for row in rows])
        found.append(ResultWarning("build", f"Several builds share the rating of {names}."))
    where = f"{table.game} at {table.conditions}"
    return [ResultWarning(warning.code, f"{where}: {warning.message}") for warning in found]


def _lines(table: RatingTable) -> list[str]:
    leaderboard = table.leaderboard
    rows: list[tuple[object, ...]] = [("", "Bot", "Elo", "", "Games", "Won", "Drawn", "Lost", "")]
    for key, row in leaderboard.standings.items():
        name = printable(name_with_version(row.name, row.version))
        error = "anchor" if row == leaderboard.anchor else output.plus_minus(row.error95)
        counts = (row.games, row.wins, row.draws, row.losses)
        remarks = (
            row.provisional and "provisional",
            row.repeats and f"{row.repeats:,} repeated",
            key in table.builds and f"{table.builds[key]:,} builds",
        )
        remark = ", ".join(text for text in remarks if text)
        rows.append((row.rank, name, output.signed(row.elo), error, *counts, remark))
    advantage = output.signed(leaderboard.first_seat_advantage)
    title = f"{table.game} at {table.conditions} (the first seat is worth {advantage} Elo)"
    return [title, *output.table(rows, "><><>>>><")]
