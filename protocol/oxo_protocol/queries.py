"""Questions about stored games, and their answers. An answer has the type of its question.

A long answer comes in pages: ask again with its `next` as the `offset`.
"""

from typing import Any

from oxo_protocol.fields import Count, Message, Offset, Part, Word

PAGE = 50  # With the longest names and versions, a page stays under 64 KiB.


class GetStandings(Message, frozen=True, tag="standings"):
    game: Word
    offset: Offset = 0


class Standing(Part, frozen=True):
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


class Standings(Message, frozen=True):
    game: str
    games: int
    players: int
    anchor: Standing | None
    rows: list[Standing]
    ladders: dict[str, int]
    """How many bots each game's ladder has, the fullest first."""
    next: int | None = None


class GetProfile(Message, frozen=True, tag="profile"):
    game: Word
    name: Word
    version: Word | None = None
    offset: Offset = 0


class Rivalry(Part, frozen=True):
    """A bot's results against one opponent."""

    name: str
    version: str | None
    elo: float
    wins: int
    draws: int
    losses: int


class Milestone(Part, frozen=True):
    """The rating that a bot's first so many games give it."""

    games: int
    elo: float
    error95: float


class Profile(Message, frozen=True):
    game: str
    standing: Standing
    versions: list[str | None]
    trend: list[Milestone]
    opponents: list[Rivalry]
    next: int | None = None


class GetHistory(Message, frozen=True, tag="history"):
    name: Word | None = None
    game: Word | None = None
    version: Word | None = None
    event: Count | None = None
    offset: Count = 0


class PastGame(Part, frozen=True):
    game_id: str
    game: str
    players: tuple[str, str]
    versions: tuple[str | None, str | None]
    rated: bool
    winner: int | None
    reason: str
    started: str | None
    score: tuple[int, int] | None = None


class History(Message, frozen=True):
    games: list[PastGame]
    next: int | None = None


class GetRecord(Message, frozen=True, tag="record"):
    game_id: Word
    info: bool = False
    offset: Offset = 0


class Record(Message, frozen=True):
    game: dict[str, Any]
    """The exported game, with `moves`, `times_ms` and `info` cut to this page."""
    fen: str
    next: int | None = None


class GetEvents(Message, frozen=True, tag="events"):
    offset: Count = 0


class EventSummary(Part, frozen=True):
    event: int
    format: str
    rules: list[str]
    players: list[str]
    """The first two."""
    entrants: int
    games: int
    started: str
    finished: bool


class Events(Message, frozen=True):
    events: list[EventSummary]
    next: int | None = None


class GetEvent(Message, frozen=True, tag="event"):
    event: Count
    offset: Offset = 0


class Placing(Part, frozen=True):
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
    """Its points and games against each row's player."""


class MatchFigures(Part, frozen=True):
    elo: float | None
    error95: float | None
    los: float
    penta: list[int]


class SprtProgress(Part, frozen=True):
    elo0: float
    elo1: float
    model: str
    llr: float
    bounds: tuple[float, float]
    verdict: str | None
    trail: list[tuple[int, float]]
    """The LLR after so many games."""


class Event(Message, frozen=True):
    about: EventSummary
    limit: str
    rows: list[Placing]
    match: MatchFigures | None = None
    sprt: SprtProgress | None = None
    next: int | None = None


Query = GetStandings | GetProfile | GetHistory | GetRecord | GetEvents | GetEvent
Answer = Standings | Profile | History | Record | Events | Event
