"""The lists of events, players and games that a filter picks. Their fields are keys of `--json`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from oxo_server.storage.database import Database, game_id
from oxo_server.storage.entrant_names import read_outline, shown_names
from oxo_server.storage.game_filter import GameFilter, rows_of
from oxo_server.storage.league import Selector, league_of
from oxo_server.storage.players import EVENT, LADDER, LOBBY, TUNE, Player
from oxo_server.storage.roster import Roster
from oxo_server.storage.totals import one_spelling, row_totals


class ListedEvent(msgspec.Struct, frozen=True, kw_only=True):
    """A match, tournament, contest, tuning run, batch of ladder games or run of a server."""

    event: int
    kind: str
    format: str | None
    rules: list[str]
    limits: str | None
    players: list[str]
    games: int
    """How many of its games the filter picks."""
    started: str
    finished: bool | None
    """This is None for a ladder or a server, which cannot be resumed."""
    hidden: bool


class ListedPin(msgspec.Struct, frozen=True):
    """A pinned rating, and the tables that it holds in. None stands for all."""

    elo: float
    game: str | None
    conditions: str | None


class ListedPlayer(msgspec.Struct, kw_only=True):
    """One version of a bot, with its results in the games that were played."""

    name: str
    version: str | None
    rules: list[str]
    games: int = 0
    wins: int = 0
    draws: int = 0
    losses: int = 0
    forfeits: int = 0
    """The games that it lost because it could not play."""
    aborted: int = 0
    retired: bool
    pins: list[ListedPin]
    played_as: list[Player]
    """The other names and versions that its games are stored under."""


class ListedGame(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """The players and result of one game. Pairs are by seat."""

    game_id: str
    event: int
    game: str
    conditions: str | None
    players: tuple[str, str]
    versions: tuple[str | None, str | None]
    winner: int | None
    reason: str
    cause: str | None
    forfeit: bool
    score: tuple[int, int] | None
    started: str | None


def list_events(
    database: Database, chosen: GameFilter, limit: int
) -> tuple[list[ListedEvent], int]:
    """Return the latest events that have a chosen game, and how many such events there are.

    An event with no games is listed too, unless the filter asks something of the games.
    """
    hidden, condition = league_of(database).hidden, chosen.condition(database)
    counts = Counter[int]()
    for query in (
        f"SELECT event, count(*) FROM games WHERE {condition} GROUP BY event",
        "SELECT carried.event, count(*) FROM carried CROSS JOIN games ON id = carried.game"
        f" WHERE {condition} GROUP BY carried.event",
    ):
        counts.update(dict(database.select(query)))
    needs_games = chosen != GameFilter(events=chosen.events, hidden=chosen.hidden)
    rows = [
        (event, *rest)
        for event, *rest in database.select(
            "SELECT id, kind, started, finished FROM events ORDER BY id DESC"
        )
        if (event in chosen.events if chosen.events else chosen.hidden or event not in hidden)
        and (counts[event] or not needs_games)
    ]
    events = []
    for event, kind, started, finished in rows[:limit]:
        outline = read_outline(database, event)
        kinds = {LOBBY: "server", EVENT: "match" if outline.format == "match" else "tournament"}
        listed = ListedEvent(
            event=event,
            kind="contest" if kind == EVENT and outline.is_contest else kinds.get(kind, kind),
            format=outline.format if kind in (EVENT, TUNE) else None,
            rules=[rules.name for rules in outline.rules],
            limits=outline.shared_limits,
            players=shown_names(database, event, [entrant.name for entrant in outline.entrants]),
            games=counts[event],
            started=started,
            finished=None if kind in (LADDER, LOBBY) else bool(finished),
            hidden=event in hidden,
        )
        events.append(listed)
    return events, len(rows)


def list_players(database: Database, chosen: GameFilter) -> list[ListedPlayer]:
    """Return the players of the chosen games by name, with each name's newest version first."""
    roster = Roster(database)
    league, rows = roster.league, roster.where("game = coalesce(?, game)", chosen.game)
    players = one_spelling(rows)
    own, other = (rows_of(database, side) for side in (chosen.players, chosen.opponents))
    counts: dict[int, Counter[str]] = defaultdict(Counter)

    def add(row: int, opponent: int, **results: int) -> None:
        if (own is None or row in own) and (other is None or opponent in other):
            tally = counts[row]
            # As in the ratings, a game against a player that is now itself is no result.
            if row == opponent or players.get(row) != players.get(opponent):
                tally.update(results)

    for a, b, wins, draws, losses, _ in row_totals(database, list(players), chosen):
        add(a, b, wins=wins, draws=draws, losses=losses)
        add(b, a, wins=losses, draws=draws, losses=wins)
    for a, b, winner, forfeit, count in unplayed_games(database, chosen):
        for seat, pair in enumerate(((a, b), (b, a))):
            is_lost = forfeit and winner != seat
            add(*pair, forfeits=count * is_lost, aborted=count * (not forfeit))

    by_player = defaultdict(list)
    for row in rows:
        if row.row in counts:
            by_player[players[row.row]].append(row)
    found = []
    for player, entries in reversed(by_player.items()):
        total = sum((counts[entry.row] for entry in entries), Counter[str]())
        pins = league.pins.get(Selector(*player).key, {})
        stored = dict.fromkeys(entry.stored for entry in entries)
        listed = ListedPlayer(
            name=player.name,
            version=player.version or None,
            rules=list(dict.fromkeys(entry.game for entry in entries)),
            games=total["wins"] + total["draws"] + total["losses"],
            retired=league.is_retired(player),
            pins=[ListedPin(elo, *scope) for scope, elo in pins.items()],
            played_as=[each for each in stored if each != player and each.key != player.key],
            **total,
        )
        found.append(listed)
    return sorted(found, key=lambda listed: listed.name.casefold())


def unplayed_games(database: Database, chosen: GameFilter) -> Iterator[Any]:
    """Yield the players' rows, winner, `forfeit` and count of the aborted and forfeited games."""
    # The pluses keep SQLite from reading the whole table in the order of an index.
    return database.select(
        "SELECT player0, player1, winner, forfeit, count(*) FROM games"
        f" WHERE (reason = 'aborted' OR forfeit) AND {chosen.condition(database)}"
        " GROUP BY +player0, +player1, winner, forfeit"
    )


def list_games(database: Database, chosen: GameFilter, limit: int) -> tuple[list[ListedGame], int]:
    """Return the chosen games that were stored last, the newest first, and how many there are."""
    condition, shown = chosen.condition(database), league_of(database).shown
    rows = database.select(
        "SELECT event, number, a.game, a.conditions, a.name, a.version, b.name, b.version,"
        " winner, reason, cause, forfeit, score0, score1, started FROM games"
        " CROSS JOIN players a ON a.id = player0 CROSS JOIN players b ON b.id = player1"
        f" WHERE games.id IN (SELECT id FROM games WHERE {condition} ORDER BY id DESC LIMIT ?)"
        " ORDER BY games.id DESC",
        limit,
    )
    games = []
    for event, number, game, conditions, name0, version0, name1, version1, *result in rows:
        first, second = shown(Player(name0, version0)), shown(Player(name1, version1))
        winner, reason, cause, forfeit, score0, score1, started = result
        listed = ListedGame(
            game_id=game_id(event, number),
            event=event,
            game=game,
            conditions=conditions or None,
            players=(first.name, second.name),
            versions=(first.version or None, second.version or None),
            winner=winner,
            reason=reason,
            cause=cause,
            forfeit=bool(forfeit),
            score=None if score0 is None else (score0, score1),
            started=started,
        )
        games.append(listed)
    if len(games) < limit:
        return games, len(games)
    ((total,),) = database.select(f"SELECT count(*) FROM games WHERE {condition}")
    return games, total
