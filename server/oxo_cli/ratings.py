"""`oxo ratings`, and the leaderboard tables that `oxo ladder` prints too."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import msgspec

from oxo_cli import output
from oxo_engine import GAMES, InputError, get_game
from oxo_engine.errors import unknown_name_message
from oxo_protocol.text import name_key, name_with_version, printable
from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.results import meetings

_COLUMNS = (
    *("game", "name", "version", "elo", "error95", "provisional"),
    *("games", "wins", "draws", "losses"),
)


def ratings(
    *,
    db: Path = DEFAULT_PATH,
    game: str | None = None,
    ladder: bool = False,
    anchor: str | None = None,
    json: bool = False,
    csv: bool = False,
) -> None:
    """Rate the bots from the matches, tournaments and ladders in a database, each game apart.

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
        met = {name: meetings(database, name, ladder_only=ladder) for name in wanted}
    pinned = None
    if anchor is not None:
        players = {player for rows in met.values() for row in rows for player in row[:2]}
        titles = {name_key(player.name): player for player in sorted(players, reverse=True)}
        titles |= {name_key(name_with_version(*player)): player for player in players}
        if (pinned := titles.get(name_key(anchor))) is None:
            raise InputError(
                unknown_name_message(
                    "anchor", anchor, sorted(name_with_version(*p) for p in players)[:20]
                )
            )
    leaderboards = {name: Leaderboard(rows, pinned) for name, rows in met.items() if rows}
    print_leaderboards(leaderboards, json=json, csv=csv)


def print_leaderboards(
    leaderboards: Mapping[str, Leaderboard], *, json: bool, csv: bool, **extra_json: object
) -> None:
    rows = [
        {"game": game, **msgspec.structs.asdict(standing)}
        for game, leaderboard in leaderboards.items()
        for standing in leaderboard.standings.values()
    ]
    if json:
        games = {
            game: {
                "anchor": leaderboard.anchor.name,
                "first_seat_advantage": leaderboard.first_seat_advantage,
            }
            for game, leaderboard in leaderboards.items()
            if leaderboard.anchor
        }
        output.print_json({"ratings": rows, "games": games, **extra_json})
    elif csv:
        output.print_csv(rows, _COLUMNS)
    else:
        tables = [
            "\n".join(_table(game, leaderboard))
            for game, leaderboard in leaderboards.items()
            if leaderboard.games
        ]
        print("\n\n".join(tables) or "No rated games.")


def _table(game: str, leaderboard: Leaderboard) -> list[str]:
    rows: list[tuple[object, ...]] = [("", "Bot", "Elo", "", "Games", "Won", "Drawn", "Lost", "")]
    for row in leaderboard.standings.values():
        name = printable(name_with_version(row.name, row.version))
        error = "anchor" if row == leaderboard.anchor else output.plus_minus(row.error95)
        counts = (row.games, row.wins, row.draws, row.losses)
        remark = "provisional" * row.provisional
        rows.append((row.rank, name, output.signed(row.elo), error, *counts, remark))
    title = (
        f"{game} (the first seat is worth {output.signed(leaderboard.first_seat_advantage)} Elo)"
    )
    return [title, *output.table(rows, "><><>>>><")]
