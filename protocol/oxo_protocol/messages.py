"""The OXI messages, but for `queries`. docs/protocol.md says when each is sent.

Unknown fields are ignored. Whatever a client can send is bounded here, or cut short before it is
kept.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from oxo_protocol.fields import Count, Integer, Message, Offset, OptionValue, Part, Word, Words
from oxo_protocol.queries import Answer, Query

PROTOCOL = 1


# Both ways


class IsReady(Message, frozen=True):
    pass


class ReadyOk(Message, frozen=True):
    pass


class Quit(Message, frozen=True):
    reason: str | None = None


# Server to client


class Oxi(Message, frozen=True):
    protocol: int
    games: list[str]
    hint: str


class Welcome(Message, frozen=True):
    name: str


class SetOption(Message, frozen=True):
    name: str
    value: OptionValue


class Queued(Message, frozen=True):
    game: str


class Challenge(Message, frozen=True):
    name: str
    game: str
    tc: str


class Notice(Message, frozen=True):
    message: str


class OpenSeek(Part, frozen=True):
    name: str
    game: str
    tc: str
    opponent: str | None = None
    seat: int | None = None


class Playing(Part, frozen=True):
    game_id: str
    game: str
    players: tuple[str, str]
    rated: bool = False


class Lobby(Message, frozen=True):
    clients: list[str]
    bots: list[str]
    seeks: list[OpenSeek]
    playing: list[Playing]
    omitted: int = 0
    """How many entries were left out to keep the line short."""
    ladders: dict[str, int] = field(default_factory=dict)
    """How many clients are on each game's ladder."""
    next: int | None = None


class NewGame(Message, frozen=True):
    game_id: str
    game: str
    seat: int | None
    players: tuple[str, str]
    rated: bool
    layout: tuple[tuple[str, ...], ...] | None = None
    commitment: str | None = None
    versions: tuple[str | None, str | None] | None = None


class Position(Message, frozen=True):
    game_id: str
    fen: str
    ply: int
    since: list[str]
    state: dict[str, Any] | None = None
    time_ms: tuple[int, int] | None = None
    """Only where no `go` follows."""


class Go(Message, frozen=True):
    id: int
    game_id: str
    legal: tuple[str, ...]
    time_ms: tuple[int, int] | None = None
    inc_ms: int | None = None
    movetime_ms: int | None = None
    nodes: int | None = None


class Stop(Message, frozen=True):
    pass


class Moved(Message, frozen=True):
    game_id: str
    seat: int
    move: str
    fen: str
    state: dict[str, Any] | None = None
    time_ms: tuple[int, int] | None = None


class Result(Message, frozen=True):
    game_id: str
    winner: int | None
    reason: str
    moves: list[str]
    score: tuple[int, int] | None = None
    secret: str | None = None
    detail: str | None = None


class Error(Message, frozen=True):
    code: str
    message: str
    request: str | None = None


# Client to server


class Option(Part, frozen=True):
    name: Word
    kind: Literal["check", "spin", "combo", "string"]
    default: OptionValue
    min: Integer | None = None
    max: Integer | None = None
    choices: Words | None = None


class Id(Message, frozen=True):
    name: Word
    version: Word | None = None
    author: Word | None = None
    protocol: Count | None = None
    games: Words | None = None
    options: Annotated[list[Option], Meta(max_length=256)] | None = None
    live: bool = False
    token: Word | None = None
    resume: Word | None = None

    def plays(self, game: str) -> bool:
        return not self.games or game in map(str.lower, self.games)


class Info(Message, frozen=True):
    depth: Count | None = None
    nodes: Count | None = None
    score: Annotated[float, Meta(ge=0, le=1)] | None = None
    pv: list[str] | str | None = None
    string: str | None = None


class BestMove(Message, frozen=True):
    move: str
    id: Integer | None = None


class Resign(Message, frozen=True):
    game_id: Word | None = None


class Seek(Message, frozen=True):
    game: Word
    opponent: Word | None = None
    seat: Literal[0, 1] | None = None
    tc: Word | None = None
    seed: Word | None = None
    options: Annotated[dict[Word, OptionValue], Meta(max_length=8)] | None = None


class Ladder(Message, frozen=True):
    game: Word


class Leave(Message, frozen=True):
    pass


class List(Message, frozen=True):
    offset: Offset = 0


class Watch(Message, frozen=True):
    game_id: Word


ServerMessage = (
    Oxi
    | Welcome
    | SetOption
    | IsReady
    | ReadyOk
    | Queued
    | Challenge
    | Notice
    | Lobby
    | NewGame
    | Position
    | Go
    | Stop
    | Moved
    | Result
    | Error
    | Quit
    | Answer
)
ClientMessage = (
    Id
    | IsReady
    | ReadyOk
    | Info
    | BestMove
    | Resign
    | Seek
    | Ladder
    | Leave
    | List
    | Watch
    | Quit
    | Query
)


def type_of(message: ClientMessage | ServerMessage | type[Message]) -> str:
    return str(message.__struct_config__.tag)
