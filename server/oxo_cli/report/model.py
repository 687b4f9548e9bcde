"""What a report says, as data. An event and a ladder are both read into this shape.

Everything here may be published, except a `Recipient`. The page's scripts read `Table`, `Row`,
`Player` and `ListedGame` as JSON, with the field names that the web page's own modules expect.
"""

from collections.abc import Mapping

import msgspec

from oxo_protocol.queries import MatchStats, SprtProgress
from oxo_server.model.event import Event
from oxo_server.referee.seat import is_fault

MAX_LISTED_GAMES = 100_000


class Player(msgspec.Struct, frozen=True):
    """A bot that has games in the report."""

    name: str
    version: str | None
    key: str
    """Identifies it in an address. It does not change when the report is written again."""


class Row(Player, frozen=True, kw_only=True):
    """One player's row in the standings and in the cross table."""

    rank: int
    points: float
    games: int
    wins: int
    draws: int
    losses: int
    elo: float | None
    error95: float | None
    provisional: bool = False
    pinned: bool = False
    repeats: int = 0
    remark: str = ""
    problem: str | None = None
    """Why it could not play."""
    faults: str = ""
    forfeits: int = 0
    against: list[tuple[float, int] | None]
    """Its points and its number of games against each row of the cross table."""


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """The standings of an event, or one leaderboard of a ladder. It has at least one row."""

    title: str
    caption: str = ""
    rows: list[Row]
    anchor: int | None = None
    """The rank of the player that holds the scale, or 0 if it is retired. Only a ladder has one."""
    match: MatchStats | None = None
    first_player: str = ""
    """The player that a match's figures are for."""
    is_repetitive: bool = False
    sprt: SprtProgress | None = None


class ListedGame(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One line in a list of games."""

    game_id: str
    game: str
    seats: tuple[int, int]
    """Indexes into `Results.players`."""
    winner: int | None
    reason: str
    cause: str | None = None
    started: str | None = None
    forfeit: bool = False

    def is_lost_by(self, seat: int) -> bool:
        """If both players forfeit, both lose."""
        return self.winner == 1 - seat or (self.forfeit and self.winner is None)

    @property
    def is_fault(self) -> bool:
        """Whether one player, and only one, lost it by a fault or a forfeit."""
        return self.winner is not None and is_fault(self.reason, self.cause)


class Absentee(msgspec.Struct, frozen=True):
    """A ladder's entrant that has no rating, and so no row."""

    name: str
    version: str | None
    problem: str


class Recipient(msgspec.Struct, frozen=True, kw_only=True):
    """Someone who gets a private page."""

    name: str
    version: str | None
    status: str
    """`ok`, or why the entrant could not play, with nothing left out."""
    players: list[int]
    """Indexes into `Results.players`. On a server, one name may have played as many versions."""
    row: Row | None


class Results(msgspec.Struct, frozen=True, kw_only=True):
    """All that a report is made from, apart from the games' moves."""

    event_id: int
    event: Event | None
    """A run of a server has no such settings."""
    title: str
    conditions: list[tuple[str, str]]
    """Titles and values, such as the limit on thinking."""
    is_unfinished: bool = False
    warnings: list[str]
    limits: list[str]
    """A sentence for each limit on a report's size that has left something out."""
    tables: list[Table]
    absentees: list[Absentee] = []
    players: list[Player]
    """The best come first."""
    games: list[ListedGame]
    """At most MAX_LISTED_GAMES, the latest first."""
    recipients: list[Recipient]


def describe_faults(causes: Mapping[str, int]) -> str:
    """Return text such as `crash 2, time 1`, with the commonest cause first."""
    ordered = sorted(causes.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{cause} {count:,}" for cause, count in ordered)


def describe_conditions(event: Event) -> list[tuple[str, str]]:
    """Return the settings that an entrant may know. The seed is not one of them."""
    conditions = [
        ("Game", ", ".join(rules.name for rules in event.rules)),
        ("Limit", event.shared_limits),
        ("Margin", f"{event.margin_ms} ms"),
        ("Openings", str(event.openings)),
    ]
    if event.sandbox or event.is_contest:
        conditions.append(("Sandbox", "on" if event.sandbox else "off"))
    own = [f"{e.name}: {e.limits}" for e in event.entrants if e.limits != event.shared_limits]
    return conditions + [("Other limits", "; ".join(own))] * bool(own)
