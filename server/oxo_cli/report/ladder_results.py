"""Reading a ladder for its report.

A ladder outlasts its events. The report of a batch, or of a run of a server, shows the tables that
it added to as they stand, with the games of every event.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from oxo_cli.ratings import RatingTable, warnings_of
from oxo_cli.report.model import (
    MAX_LISTED_GAMES,
    Absentee,
    ListedGame,
    Player,
    Recipient,
    Results,
    Row,
    Table,
    describe_conditions,
    describe_faults,
)
from oxo_cli.report.privacy import Redactor, public_version
from oxo_engine import GAMES
from oxo_protocol.text import name_key, name_with_version
from oxo_server.events.ladder_players import rated_as
from oxo_server.model.event import MAX_ENTRANTS, Entrant, Event
from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.storage import ladder_games, results, totals
from oxo_server.storage.database import Database
from oxo_server.storage.league import league_of
from oxo_server.storage.players import LADDER
from oxo_server.storage.players import Player as RatedPlayer

MAX_ROWS = 1000
MAX_CROSS_TABLE_ROWS = MAX_ENTRANTS
_MAX_TABLES = 16


def read_ladder(database: Database, event_id: int) -> Results:
    event = None
    if database.kind_of(event_id) == LADDER:
        event = Event.from_json(database.settings_of(event_id))
    keys = _table_keys(database, event_id, event)
    reader = _Reader(database, event, len(keys[:_MAX_TABLES]))
    for game, conditions in keys[:_MAX_TABLES]:
        reader.read_table(game, conditions)
    if len(keys) > _MAX_TABLES:
        reader.limits.append(f"Only {_MAX_TABLES} of the {len(keys):,} tables are shown.")
    recipients = reader.entrants if event else reader.clients()
    conditions_shown = describe_conditions(event) if event else []
    return Results(
        event_id=event_id,
        event=event,
        title=f"The {keys[0][0]} ladder" if len(keys) == 1 else "The ladders",
        conditions=[*conditions_shown, ("Rated games", f"{reader.rated_games:,}")],
        warnings=reader.warnings,
        limits=reader.limits,
        tables=reader.tables,
        absentees=reader.absentees,
        players=reader.players,
        games=[reader.games[row] for row in sorted(reader.games, reverse=True)],
        recipients=recipients,
    )


def _table_keys(database: Database, event_id: int, event: Event | None) -> list[tuple[str, str]]:
    """Return the game and the conditions of each table to show."""
    if event:
        return [(event.rules[0].name, rated_as(event)[0])]
    # A server that has had no rated game since it was started still shows its ladders.
    return ladder_games.tables_of_event(database, event_id) or [
        (game, conditions)
        for game in GAMES
        for conditions in results.rating_tables(database, game, ladder_only=True)
    ]


class _Reader:
    """Collects the rows, players and games of a ladder's tables."""

    def __init__(self, database: Database, event: Event | None, table_count: int) -> None:
        self.tables: list[Table] = []
        self.players: list[Player] = []
        self.games: dict[int, ListedGame] = {}
        """Keyed by their rows in the database, which are in the order that they were stored."""
        self.rated_games = 0
        self.warnings: list[str] = []
        self.limits: list[str] = []
        self.absentees: list[Absentee] = []
        self.entrants: list[Recipient] = []
        self._database = database
        self._table_count = table_count
        self._redactor = Redactor(event)
        self._rows: dict[int, Row] = {}
        self._league = league_of(database)
        self._entered: list[tuple[RatedPlayer, Entrant]] = []
        if event:
            shown = map(self._league.shown, rated_as(event)[1])
            self._entered = list(zip(shown, event.entrants, strict=True))

    def read_table(self, game: str, conditions: str) -> None:
        database, title = self._database, f"{game} at {conditions}"
        table_rows = totals.table_rows(database, game, conditions, ladder_only=True)
        meetings = totals.meetings_among(database, table_rows, totals.ALL_VISIBLE)
        pins = self._league.pins_in(game, conditions)
        board = Leaderboard(meetings, league=self._league, pins=pins)
        indexes = _Indexes(self.players, title if self._table_count > 1 else "")
        for standing in board.standings.values():
            indexes.of(RatedPlayer(standing.name, standing.version or ""))
        games = self._read_games(game, conditions, indexes)
        if board.games > len(games):
            self.limits.append(
                f"Only the latest {len(games):,} of the {board.games:,} games of {title} are"
                " listed, and searched for faults. The ratings and the cross table count them all."
            )
        rows = list(self._rows_of(board, meetings, games, indexes))
        if len(board.standings) > MAX_CROSS_TABLE_ROWS:
            self.limits.append(
                f"The standings of {title} show {len(rows):,} of its {len(board.standings):,} bots,"
                f" and the cross table shows the first {MAX_CROSS_TABLE_ROWS}."
            )
        if rows and (anchor := board.anchor):
            caption = (
                f"{len(board.standings):,} bots and {board.games:,} games, fitted all at once."
                f" {board.describe_scale(public_version)} A ? marks a provisional rating."
            )
            self.tables.append(Table(title=title, caption=caption, rows=rows, anchor=anchor.rank))
        self.rated_games += board.games
        builds = totals.mixed_builds(database, table_rows)
        self._add_warnings(RatingTable(game, conditions, board, builds))
        self._add_entrants(indexes)

    def clients(self) -> list[Recipient]:
        """Return a recipient for each name on a server, with those that played last first."""
        by_name: dict[str, set[int]] = defaultdict(set)
        latest: dict[str, int] = {}
        for row in sorted(self.games, reverse=True):
            for index in self.games[row].seats:
                key = name_key(self.players[index].name)
                by_name[key].add(index)
                latest.setdefault(key, index)
        if len(latest) > MAX_ENTRANTS:
            self.limits.append(f"Only the {MAX_ENTRANTS} bots that played last get private pages.")
        return [
            Recipient(
                name=self.players[index].name,
                version=self.players[index].version,
                status="ok",
                players=sorted(by_name[key]),
                row=self._rows.get(index),
            )
            for key, index in islice(latest.items(), MAX_ENTRANTS)
        ]

    def _read_games(self, game: str, conditions: str, indexes: "_Indexes") -> list[ListedGame]:
        limit = MAX_LISTED_GAMES // self._table_count
        games = {
            found.row: ListedGame(
                game_id=found.game_id,
                game=game,
                seats=(indexes.of(found.players[0]), indexes.of(found.players[1])),
                winner=found.winner,
                reason=found.reason,
                cause=found.cause,
                started=found.started,
                forfeit=bool(found.forfeit),
            )
            for found in ladder_games.latest_games(self._database, game, conditions, limit)
        }
        self.games |= games
        return list(games.values())

    def _rows_of(
        self,
        board: Leaderboard,
        meetings: Sequence[totals.Meeting],
        games: Sequence[ListedGame],
        indexes: "_Indexes",
    ) -> Iterator[Row]:
        faults: dict[int, Counter[str]] = defaultdict(Counter)
        forfeits = Counter[int]()
        for game in games:
            for seat, player_index in enumerate(game.seats):
                if game.is_lost_by(seat) and (game.forfeit or game.is_fault):
                    faults[player_index][game.cause or game.reason] += 1
                    forfeits[player_index] += game.forfeit
        crossed = [indexes.of(key) for key in islice(board.standings, MAX_CROSS_TABLE_ROWS)]
        scores = _scores_among(set(crossed), meetings, indexes)
        entered = {player.key: entrant for player, entrant in self._entered}
        for key, standing in board.standings.items():
            entrant = entered.get(key)
            if standing.rank > MAX_ROWS and not entrant:
                continue
            index = indexes.of(key)
            player, is_crossed = self.players[index], standing.rank <= MAX_CROSS_TABLE_ROWS
            self._rows[index] = row = Row(
                *(player.name, player.version, player.key),
                rank=standing.rank,
                points=standing.wins + standing.draws / 2,
                games=standing.games,
                wins=standing.wins,
                draws=standing.draws,
                losses=standing.losses,
                elo=standing.elo,
                error95=standing.error95,
                provisional=standing.provisional,
                pinned=standing.pinned,
                repeats=standing.repeats,
                faults=describe_faults(faults[index]),
                forfeits=forfeits[index],
                against=[scores.get((index, other)) for other in crossed] if is_crossed else [],
            )
            failure = entrant.failure if entrant else None
            yield replace(row, problem=self._redactor.text(failure.detail)) if failure else row

    def _add_warnings(self, table: RatingTable) -> None:
        versions = {row.version for row in table.leaderboard.standings.values() if row.version}
        private = {v: shown for v in versions if (shown := public_version(v) or "") != v}
        for warning in warnings_of(table):
            message = warning.message
            for version, shown in private.items():
                message = message.replace(f"[{version}]", f"[{shown}]")
            self.warnings.append(self._redactor.text(message))

    def _add_entrants(self, indexes: "_Indexes") -> None:
        for rated, entrant in self._entered:
            index = indexes.of(rated)
            player, row = self.players[index], self._rows.get(index)
            status = entrant.failure.detail if entrant.failure else "ok"
            if row is None:
                problem = self._redactor.text(status) if entrant.failure else "has no rated games"
                problem = "is retired" if self._league.is_retired(rated) else problem
                self.absentees.append(Absentee(player.name, player.version, problem))
            self.entrants.append(
                Recipient(
                    name=entrant.name,
                    version=player.version,
                    status=status,
                    players=[index],
                    row=row,
                )
            )


class _Indexes:
    """Gives each player of one table its place in the report's list of players."""

    def __init__(self, players: list[Player], table: str) -> None:
        self._players = players
        self._suffix = f", {table}" if table else ""
        self._known: dict[RatedPlayer, int] = {}

    def of(self, player: RatedPlayer) -> int:
        # A player is remembered as it is spelt too, since working out its key is slow.
        if player not in self._known:
            if player.key not in self._known:
                version = public_version(player.version)
                key = name_with_version(player.name, version) + self._suffix
                self._known[player.key] = len(self._players)
                self._players.append(Player(player.name, version, key))
            self._known[player] = self._known[player.key]
        return self._known[player]


def _scores_among(
    players: set[int], meetings: Sequence[totals.Meeting], indexes: _Indexes
) -> dict[tuple[int, int], tuple[float, int]]:
    """Return the first player's points, and the number of games, for each two that have met."""
    scores: dict[tuple[int, int], tuple[float, int]] = {}
    for first, second, wins, draws, losses, _ in meetings:
        a, b = indexes.of(first), indexes.of(second)
        if a in players and b in players:
            for pair, won in (((a, b), wins), ((b, a), losses)):
                points, games = scores.get(pair, (0.0, 0))
                scores[pair] = (points + won + draws / 2, games + wins + draws + losses)
    return scores
