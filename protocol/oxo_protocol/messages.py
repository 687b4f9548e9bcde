"""Every OXI message. docs/protocol.md says when each is sent.

A field with a default is left out of the JSON when it has that value. Unknown fields are ignored.
Whatever a client can send is bounded here, or cut short before it is kept.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

PROTOCOL = 1

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Word = Annotated[str, Meta(max_length=256)]
Words = Annotated[list[Word], Meta(max_length=256)]
OptionValue = bool | Integer | Annotated[str, Meta(max_length=4096)]


class _Part(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class _Message(_Part, frozen=True, tag_field="type", tag=str.lower):
    pass


# Both ways


class IsReady(_Message, frozen=True):
    pass


class ReadyOk(_Message, frozen=True):
    pass


class Quit(_Message, frozen=True):
    reason: str | None = None


# Server to client


class Oxi(_Message, frozen=True):
    protocol: int
    games: list[str]
    hint: str


class Welcome(_Message, frozen=True):
    name: str


class SetOption(_Message, frozen=True):
    name: str
    value: OptionValue


class Queued(_Message, frozen=True):
    game: str


class Challenge(_Message, frozen=True):
    name: str
    game: str
    tc: str


class Notice(_Message, frozen=True):
    message: str


class OpenSeek(_Part, frozen=True):
    name: str
    game: str
    tc: str
    opponent: str | None = None
    seat: int | None = None


class Playing(_Part, frozen=True):
    game_id: str
    game: str
    players: tuple[str, str]


class Lobby(_Message, frozen=True):
    clients: list[str]
    bots: list[str]
    seeks: list[OpenSeek]
    playing: list[Playing]
    omitted: int = 0
    """How many entries were left out to keep the line short."""


class NewGame(_Message, frozen=True):
    game_id: str
    game: str
    seat: int | None
    players: tuple[str, str]
    rated: bool
    layout: tuple[tuple[str, ...], ...] | None = None
    commitment: str | None = None


class Position(_Message, frozen=True):
    game_id: str
    fen: str
    ply: int
    since: list[str]
    state: dict[str, Any] | None = None


class Go(_Message, frozen=True):
    id: int
    game_id: str
    legal: tuple[str, ...]
    time_ms: tuple[int, int] | None = None
    inc_ms: int | None = None
    movetime_ms: int | None = None
    nodes: int | None = None


class Stop(_Message, frozen=True):
    pass


class Moved(_Message, frozen=True):
    game_id: str
    seat: int
    move: str
    fen: str
    state: dict[str, Any] | None = None
    time_ms: tuple[int, int] | None = None


class Result(_Message, frozen=True):
    game_id: str
    winner: int | None
    reason: str
    moves: list[str]
    score: tuple[int, int] | None = None
    secret: str | None = None
    detail: str | None = None


class Error(_Message, frozen=True):
    code: str
    message: str
    request: str | None = None


# Client to server


class Option(_Part, frozen=True):
    name: Word
    kind: Literal["check", "spin", "combo", "string"]
    default: OptionValue
    min: Integer | None = None
    max: Integer | None = None
    choices: Words | None = None


class Id(_Message, frozen=True):
    name: Word
    version: Word | None = None
    author: Word | None = None
    protocol: Count | None = None
    games: Words | None = None
    options: Annotated[list[Option], Meta(max_length=256)] | None = None
    live: bool = False

    def plays(self, game: str) -> bool:
        return not self.games or game in map(str.lower, self.games)


class Info(_Message, frozen=True):
    depth: Count | None = None
    nodes: Count | None = None
    score: Annotated[float, Meta(ge=0, le=1)] | None = None
    pv: list[str] | str | None = None
    string: str | None = None


class BestMove(_Message, frozen=True):
    move: str
    id: Integer | None = None


class Resign(_Message, frozen=True):
    game_id: Word | None = None


class Seek(_Message, frozen=True):
    game: Word
    opponent: Word | None = None
    seat: Literal[0, 1] | None = None
    tc: Word | None = None
    seed: Word | None = None


class Leave(_Message, frozen=True):
    pass


class List(_Message, frozen=True):
    pass


class Watch(_Message, frozen=True):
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
)
ClientMessage = (
    Id | IsReady | ReadyOk | Info | BestMove | Resign | Seek | Leave | List | Watch | Quit
)


def type_of(message: ClientMessage | ServerMessage | type[_Message]) -> str:
    return str(message.__struct_config__.tag)
