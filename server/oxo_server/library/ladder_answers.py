"""Answers about a ladder."""

from oxo_engine import InputError, get_game
from oxo_engine.errors import quote
from oxo_protocol import queries
from oxo_protocol.text import tidy_version, titled
from oxo_server.ladder import trend
from oxo_server.library.boards import Boards
from oxo_server.library.paging import page_of
from oxo_server.library.requests import Forms, GetForms
from oxo_server.storage import results
from oxo_server.storage.database import Database
from oxo_server.storage.results import Player

_MOST_VERSIONS_LISTED = 30


def forms(request: GetForms, database: Database, boards: Boards) -> Forms:
    board = boards.of(request.game)
    return Forms(
        [
            board.form_of(player, results.ladder_versions(database, request.game, player.name))
            for player in request.players
        ]
    )


def standings(query: queries.GetStandings, database: Database, boards: Boards) -> queries.Standings:
    game = get_game(query.game).name
    board = boards.of(game)
    rows, next_offset = page_of(list(board.standings.values()), query.offset)
    players, ladders = len(board.standings), results.ladder_sizes(database)
    return queries.Standings(game, board.games, players, board.anchor, rows, ladders, next_offset)


def profile(query: queries.GetProfile, database: Database, boards: Boards) -> queries.Profile:
    game = get_game(query.game).name
    board = boards.of(game)
    rows = results.ladder_versions(database, game, query.name)
    versions = [version for version in rows if Player(query.name, version).key in board.standings]
    version = (
        next(iter(versions), "") if query.version is None else tidy_version(query.version) or ""
    )
    if version not in versions:
        who = quote(titled(query.name, query.version))
        raise InputError(f"{who} has no rated games of {game}; `standings` shows who has")

    opponents = {
        row: queries.Rivalry(standing.name, standing.version, standing.elo, *counts)
        for row, (player, *counts) in results.rivalries(database, rows[version]).items()
        if (standing := board.standings.get(player.key))
    }
    totals = {
        row: (r.elo, r.wins + r.draws + r.losses, r.wins + r.draws / 2)
        for row, r in opponents.items()
    }
    latest = results.latest_results(database, rows[version], trend.MOST_GAMES)
    page, next_offset = page_of(sorted(opponents.values(), key=lambda r: -r.elo), query.offset)
    return queries.Profile(
        game=game,
        standing=board.standings[Player(query.name, version).key],
        versions=[version or None for version in versions[:_MOST_VERSIONS_LISTED]],
        trend=trend.trend_of(totals, latest, board.mean_elo),
        opponents=page,
        next=next_offset,
    )
