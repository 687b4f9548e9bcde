"""The messages that ask about stored games, and their answers.

On the wire, an answer has the same `type` as its query. A long answer comes in pages: ask again
with its `next` as the `offset`. `error95` is always the half-width of a rating's 95% interval.
"""

from typing import Any

import msgspec

from oxo_protocol.fields import Count, Message, Offset, Part, Word

PAGE = 50  # With the longest names and versions, a page stays under 64 KiB.


class ResultWarning(Part, frozen=True):
    """A reason not to take a result at face value. `message` is for people."""

    code: str
    message: str


class GetStandings(Message, frozen=True, tag="standings"):
    """Asks for the ratings on one game's ladder. The default conditions are the server's own."""

    game: Word
    offset: Offset = 0
    conditions: Word | None = None


class Standing(Part, frozen=True):
    """The rank, rating and results of one version of a bot."""

    rank: int
    name: str
    version: str | None
    elo: float
    error95: float
    provisional: bool
    games: int
    wins: int
    draws: int
    losses: int
    repeats: int = 0
    """How many of its games were repeats of earlier ones. They do not narrow its interval."""
    los: float | None = None
    """The likelihood that it is stronger than the next row, where the games can support one."""
    pinned: bool = False
    """Whether its rating was given, and not fitted."""
    retired: bool = False
    """Whether it has left the standings. Its `rank` is then 0."""


class Standings(Message, frozen=True):
    """A page of a ladder's ratings, with the best first."""

    game: str
    games: int
    players: int
    anchor: Standing | None
    """The bot that the other ratings are relative to."""
    rows: list[Standing]
    ladders: dict[str, int]
    """How many bots each game's ladder has, with the largest ladder first."""
    next: int | None = None
    conditions: str | None = None
    """The limits and boards of these games. Games under other conditions are rated apart."""
    all_conditions: tuple[str, ...] = ()
    warnings: tuple[ResultWarning, ...] = ()


class GetProfile(Message, frozen=True, tag="profile"):
    """Asks about one bot on a ladder. The default version is its newest."""

    game: Word
    name: Word
    version: Word | None = None
    offset: Offset = 0
    conditions: Word | None = None


class HeadToHead(Part, frozen=True):
    """A bot's results against one opponent."""

    name: str
    version: str | None
    elo: float
    wins: int
    draws: int
    losses: int


class RatingPoint(Part, frozen=True):
    """The rating that a bot's first `games` games give it. The last point is its standing."""

    games: int
    elo: float
    error95: float


class Profile(Message, frozen=True):
    """A bot's standing, its rating history, and a page of its results against each opponent."""

    game: str
    standing: Standing
    versions: list[str | None]
    trend: list[RatingPoint]
    opponents: list[HeadToHead]
    next: int | None = None
    conditions: str | None = None
    warnings: tuple[ResultWarning, ...] = ()


class GetHistory(Message, frozen=True, tag="history"):
    """Asks for stored games: all of them, those of an event, or those of a player.

    The fields after `offset` are filters. One question searches only so many games, so its page may
    be short, or empty, and still have a `next`.
    """

    name: Word | None = None
    game: Word | None = None
    version: Word | None = None
    event: Count | None = None
    offset: Count = 0
    opponent: Word | None = None
    """A name for all its versions, or `name [version]`."""
    result: Word | None = None
    """`win`, `loss`, `draw` or `aborted`, or several with commas between them."""
    cause: Word | None = None
    """A reason, a cause or `forfeit`, or several with commas between them."""
    rated: bool | None = None
    conditions: Word | None = None


class PastGame(Part, frozen=True):
    """The players and result of one stored game, without its moves."""

    game_id: str
    game: str
    players: tuple[str, str]
    versions: tuple[str | None, str | None]
    rated: bool
    winner: int | None
    reason: str
    started: str | None
    score: tuple[int, int] | None = None
    cause: str | None = None
    forfeit: bool = False


class History(Message, frozen=True):
    """A page of stored games, with the newest first."""

    games: list[PastGame]
    next: int | None = None


class GetRecord(Message, frozen=True, tag="record"):
    """Asks for one stored game. With `info`, that includes the bots' reports on their searches."""

    game_id: Word
    info: bool = False
    offset: Offset = 0


class Record(Message, frozen=True):
    """A page of one stored game, and its last position."""

    game: dict[str, Any]
    """The exported game, with `moves`, `times_ms` and `info` cut to this page."""
    fen: str
    next: int | None = None


class GetEvents(Message, frozen=True, tag="events"):
    """Asks for the stored matches and tournaments. With `ladders`, batch ladders are listed too."""

    offset: Count = 0
    ladders: bool = False


class EventSummary(Part, frozen=True):
    """What one event is, and how far it has got."""

    event: int
    format: str
    rules: list[str]
    """The names of the games that it plays."""
    players: list[str]
    """The names of its first two entrants."""
    entrants: int
    games: int
    """How many games its standings count, with the aborted ones."""
    started: str
    finished: bool
    state: str = "unknown"
    """`running`, `finished`, or `stopped` if it is unfinished and no process is playing it."""
    stored: int = 0
    """How many games it has stored. Its standings are saved less often, so they may count fewer."""


class Events(Message, frozen=True):
    """A page of matches and tournaments, with the newest first."""

    events: list[EventSummary]
    next: int | None = None


class GetEvent(Message, frozen=True, tag="event"):
    """Asks for the standings of one match or tournament."""

    event: Count
    offset: Offset = 0


class EventStanding(Part, frozen=True):
    """One entrant's row in an event's cross table."""

    rank: int
    name: str
    points: float
    wins: int
    draws: int
    losses: int
    elo: float | None
    error95: float | None
    remark: str
    against: list[tuple[float, int] | None]
    """Its points and its number of games against each row's player."""
    causes: dict[str, int] = msgspec.field(default_factory=dict)
    """How many games it lost by its own fault, by cause."""


class AdjustedStats(Part, frozen=True):
    """A dice match's figures with the luck of the rolls taken out."""

    score: float | None
    elo: float | None
    error95: float | None
    los: float


class MatchStats(Part, frozen=True):
    """A match's Elo difference, likelihood of superiority and pentanomial counts."""

    elo: float | None
    error95: float | None
    los: float
    penta: list[int]
    adjusted: AdjustedStats | None = None


class SprtProgress(Part, frozen=True):
    """The state of a match's sequential probability ratio test."""

    elo0: float
    elo1: float
    model: str
    llr: float
    bounds: tuple[float, float]
    verdict: str | None
    trail: list[tuple[int, float]]
    """The history of the log-likelihood ratio, as pairs of a number of games and the LLR."""


class TunedParameter(Part, frozen=True):
    """One parameter of a tuning run."""

    name: str
    start: int | float
    min: int | float
    max: int | float
    is_integer: bool
    value: int | float
    has_effect: bool
    """Whether the results have pushed it one way more than chance would."""
    path: list[float]


class TuningProgress(Part, frozen=True):
    """The state of a tuning run."""

    budget: int
    """How many games it plays in all."""
    games: list[int]
    """How many games had been played at each point of the parameters' paths."""
    parameters: list[TunedParameter]


class Event(Message, frozen=True):
    """A match, tournament or batch ladder with a page of its standings, or a tuning run."""

    about: EventSummary
    limit: str
    rows: list[EventStanding]
    match: MatchStats | None = None
    sprt: SprtProgress | None = None
    next: int | None = None
    distinct: int | None = None
    warnings: tuple[ResultWarning, ...] = ()
    tuning: TuningProgress | None = None
    aborted: int = 0
    forfeited: int = 0
    causes: dict[str, int] = msgspec.field(default_factory=dict)
    """How many games were lost by a fault, by cause. If both players forfeit, both count."""
    conditions: str | None = None
    """The table of ratings that a batch ladder adds to."""


Query = GetStandings | GetProfile | GetHistory | GetRecord | GetEvents | GetEvent
Answer = Standings | Profile | History | Record | Events | Event
