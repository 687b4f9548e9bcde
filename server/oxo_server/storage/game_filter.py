"""Choosing stored games by player, opponent, event, result, cause and game."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from oxo_engine import get_game
from oxo_engine.errors import InputError, unknown_name_message
from oxo_engine.record import HOST_CAUSES, PLAYER_CAUSES, Reason
from oxo_server.storage.database import Database
from oxo_server.storage.league import Selector, league_of
from oxo_server.storage.roster import ALL_KINDS, Roster
from oxo_server.storage.schema import IS_VISIBLE

# Each is a condition on a game, for the player in `seat`. If both players forfeit, both lose.
_RESULTS = {
    "win": "winner = {seat}",
    "loss": "(winner = 1 - {seat} OR forfeit AND winner IS NULL)",
    "draw": "winner IS NULL AND reason != 'aborted'",
    "aborted": "reason = 'aborted' AND NOT forfeit",
}
_OTHER_SPELLINGS = {"wins": "win", "won": "win", "losses": "loss", "lost": "loss", "lose": "loss"}
_OTHER_SPELLINGS |= {"draws": "draw", "drawn": "draw", "forfeits": "forfeit"}
CAUSES = sorted({*get_args(Reason), *PLAYER_CAUSES, *HOST_CAUSES, "forfeit"})


@dataclass(frozen=True, kw_only=True)
class GameFilter:
    """The games that meet every condition. A condition with several values takes any of them.

    The games of hidden events are left out, unless `hidden` is set or `events` names them.
    """

    players: tuple[Selector, ...] = ()
    opponents: tuple[Selector, ...] = ()
    events: tuple[int, ...] = ()
    results: tuple[str, ...] = ()
    """From the side of `players`, or of whoever played `opponents`."""
    causes: tuple[str, ...] = ()
    game: str | None = None
    hidden: bool = False

    @classmethod
    def read(
        cls,
        roster: Roster,
        *,
        players: Sequence[str] = (),
        opponents: Sequence[str] = (),
        events: Sequence[int] = (),
        results: Sequence[str] = (),
        causes: Sequence[str] = (),
        game: str | None = None,
        hidden: bool = False,
    ) -> "GameFilter":
        """Check what somebody typed, and raise an InputError for a word that names nothing."""
        chosen = read_results(results)
        if {"win", "loss"} & set(chosen) and not (players or opponents):
            raise InputError("a win or a loss is somebody's; add --player")
        return cls(
            players=tuple(map(roster.find, players)),
            opponents=tuple(map(roster.find, opponents)),
            events=tuple(dict.fromkeys(events)),
            results=chosen,
            causes=read_causes(causes),
            game=None if game is None else get_game(game).name,
            hidden=hidden,
        )

    @property
    def is_by_outcome(self) -> bool:
        """Whether it picks games by how they ended, which biases any measure of strength."""
        return bool(self.results or self.causes)

    @property
    def is_default(self) -> bool:
        """Whether it picks just the games that the `meetings` table counts, in its game."""
        return self == GameFilter(game=self.game)

    def condition(self, database: Database) -> str:
        """Return it as SQL about a row of `games`. It holds only numbers, and words of ours."""
        parts = [self._scope(database)]
        if self.game:
            # The plus keeps SQLite from reading most of the games in the order of an index.
            game = get_game(self.game).name
            parts.append(f"+player0 IN (SELECT id FROM players WHERE game = '{game}')")
        if self.causes:
            words = ", ".join(f"'{cause}'" for cause in CAUSES if cause in self.causes)
            forfeits = " OR forfeit" if "forfeit" in self.causes else ""
            parts.append(f"(cause IN ({words}) OR reason IN ({words}){forfeits})")
        if self.players or self.opponents or self.results:
            parts.append(f"({' OR '.join(self.seat_conditions(database))})")
        return " AND ".join(parts)

    def seat_conditions(self, database: Database) -> list[str]:
        """Return SQL for each seat, on whether the player that the filter is about sits there."""
        own, other = (rows_of(database, side) for side in (self.players, self.opponents))
        return [self._side(seat, own, other) or "1" for seat in (0, 1)]

    def _scope(self, database: Database) -> str:
        if not self.events:
            return "1" if self.hidden else visibility(database)
        for event in self.events:
            database.check_event(event)
        events = _numbers(self.events)
        carried = f"SELECT game FROM carried WHERE event IN ({events})"
        if list(database.select(f"{carried} LIMIT 1")):
            return f"(games.event IN ({events}) OR games.id IN ({carried}))"
        return f"games.event IN ({events})"

    def _side(self, seat: int, own: set[int] | None, other: set[int] | None) -> str:
        parts = [] if own is None else [f"player{seat} IN ({_numbers(own)})"]
        if other is not None:
            parts.append(f"player{1 - seat} IN ({_numbers(other)})")
        if self.results:
            results = " OR ".join(_RESULTS[result].format(seat=seat) for result in self.results)
            parts.append(f"({results})")
        return " AND ".join(parts)


def visibility(database: Database) -> str:
    """Return SQL for whether a row of `games` is not hidden. It is free while no event is."""
    return IS_VISIBLE if league_of(database).hidden else "1"


def rows_of(database: Database, selectors: Sequence[Selector]) -> set[int] | None:
    """Return the players' rows in the `players` table. With no players, anyone will do."""
    roster = Roster(database, ALL_KINDS)
    return {row.row for each in selectors for row in roster.rows_of(each)} if selectors else None


def exported_games(database: Database, chosen: GameFilter) -> Iterator[bytes]:
    """Yield each chosen game's JSON as it is stored, by event and number.

    The games of one event come in its own order, which has places for those that it carried over.
    """
    condition = chosen.condition(database)
    query = f"SELECT id, number FROM games WHERE {condition} ORDER BY event, number"
    if len(chosen.events) == 1:
        event = _numbers(chosen.events)
        query = (
            f"SELECT id, number FROM games WHERE event = {event} AND {condition} UNION ALL"
            " SELECT id, carried.number FROM carried CROSS JOIN games ON id = carried.game"
            f" WHERE carried.event = {event} AND {condition} ORDER BY 2"
        )
    for row, _ in database.select(query):
        yield database.json_of(row)


def games_with_seats(
    database: Database, chosen: GameFilter
) -> Iterator[tuple[bytes, tuple[int, ...]]]:
    """Yield each chosen game's JSON, with the seats of the players that the filter is about."""
    seats, condition = ", ".join(chosen.seat_conditions(database)), chosen.condition(database)
    query = f"SELECT id, {seats} FROM games WHERE {condition} ORDER BY event, number"
    for row, *is_chosen in database.select(query):
        yield database.json_of(row), tuple(seat for seat in (0, 1) if is_chosen[seat])


def count_by_game(database: Database, chosen: GameFilter) -> dict[str, int]:
    """Return how many of the chosen games were played at each game, such as `ultimate`."""
    query = (
        "SELECT (SELECT game FROM players WHERE players.id = player0), count(*)"
        f" FROM games WHERE {chosen.condition(database)} GROUP BY 1"
    )
    return dict(database.select(query))


def read_results(texts: Sequence[str]) -> tuple[str, ...]:
    return _read_words("result", texts, _RESULTS)


def read_causes(texts: Sequence[str]) -> tuple[str, ...]:
    return _read_words("cause", texts, CAUSES)


def _read_words(kind: str, texts: Sequence[str], known: Iterable[str]) -> tuple[str, ...]:
    typed = [word.strip().lower() for text in texts for word in text.split(",")]
    words = tuple(_OTHER_SPELLINGS.get(word, word) for word in typed)
    for word in words:
        if word not in known:
            raise InputError(unknown_name_message(kind, word, known))
    return words


def _numbers(values: Iterable[int]) -> str:
    return ", ".join(f"{value:d}" for value in sorted(values))
