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


Query = GetStandings | GetProfile | GetHistory | GetRecord
Answer = Standings | Profile | History | Record
