"""The OXI messages, except those about stored games, which are in `queries` and `reviews`.

docs/protocol.md says when each is sent. Messages are immutable, pairs are indexed by seat, and
unknown fields are ignored, except in `info`. Whatever a client can send is either bounded by its
type here, or cut short before it is stored.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from oxo_protocol.fields import (
    Count,
    Integer,
    Message,
    Offset,
    OptionValue,
    Part,
    Score,
    Word,
    Words,
)
from oxo_protocol.queries import Answer, Query
from oxo_protocol.reviews import ReviewAnswer, ReviewQuery

PROTOCOL = 1
"""The version of OXI that this package speaks."""


# Both ways


class IsReady(Message, frozen=True):
    """A ping, which either side may send. The answer is `ReadyOk`.

    The referee also sends it before a game that the client did not seek, and starts no clock until
    the answer arrives.
    """


class ReadyOk(Message, frozen=True):
    """The answer to `IsReady`. If that one came with a `Challenge`, this accepts the challenge."""


class Quit(Message, frozen=True):
    """The sender is closing the connection."""

    reason: str | None = None


# Server to client


class Oxi(Message, frozen=True):
    """The server's greeting, which lists its games. The client answers with `Id`."""

    protocol: int
    games: list[str]
    hint: str
    """How to get started, for a person who has connected by hand."""


class Welcome(Message, frozen=True):
    """The server has accepted the client's `Id`, under this name."""

    name: str


class SetOption(Message, frozen=True):
    """Sets one of the options that the bot declared in its `Id`."""

    name: str
    value: OptionValue


class Queued(Message, frozen=True):
    """The server has accepted a `Seek` or a `Ladder`, and is looking for an opponent."""

    game: str
    challenge_id: str | None = None
    """The id of the challenge, if the seek named a client and has to wait for its answer."""
    busy: str | None = None
    """Why that client cannot be asked yet: it is `playing`, `seeking` or `challenged`."""


class Challenge(Message, frozen=True):
    """The player `name` seeks a game against this client, which answers `Accept` or `Decline`.

    `IsReady` follows, unless the client's `Id` had `explicit_accept`.
    """

    name: str
    game: str
    tc: str
    challenge_id: str | None = None
    """A server of release 0.1.0 gives none. It always sends `IsReady`, and knows no `Accept`."""


class Cancelled(Message, frozen=True):
    """The `Challenge` from the player `name` has ended before this client answered it."""

    challenge_id: str
    name: str
    reason: str
    """It is `withdrawn`, `replaced`, `expired`, `left` or `shutdown`."""


class Notice(Message, frozen=True):
    """Text for a person to read, such as that a house bot is compiling."""

    message: str


class OpenSeek(Part, frozen=True):
    """An entry in `Lobby`: a seek that is waiting for an opponent."""

    name: str
    game: str
    tc: str
    opponent: str | None = None
    seat: int | None = None


class Playing(Part, frozen=True):
    """An entry in `Lobby`: a game in play, which can be watched."""

    game_id: str
    game: str
    players: tuple[str, str]
    rated: bool = False


class Lobby(Message, frozen=True):
    """The answer to `List`: the clients, house bots, seeks and games on the server."""

    clients: list[str]
    bots: list[str]
    seeks: list[OpenSeek]
    playing: list[Playing]
    omitted: int = 0
    """How many entries were left out to keep the line short."""
    ladders: dict[str, int] = field(default_factory=dict)
    """How many clients are on each game's ladder."""
    next: int | None = None
    """The `offset` to ask for the next page with, if there is one."""


class NewGame(Message, frozen=True):
    """A game starts, or the client has rejoined it or begun to watch it."""

    game_id: str
    game: str
    seat: int | None
    """The client's seat, or None for a watcher."""
    players: tuple[str, str]
    rated: bool
    layout: tuple[tuple[str, ...], ...] | None = None
    """In OXO, the printed cells. Pass this to `get_game`."""
    commitment: str | None = None
    """In OXO, the SHA-256 of the dice's secret, in hex."""
    versions: tuple[str | None, str | None] | None = None
    tc: str | None = None
    """On a server, the clock that both players started with."""
    level: int | None = None
    """The house bot's level, if the seek chose one."""


class Position(Message, frozen=True):
    """The present position. It comes before every `Go`, and to a new watcher.

    Unlike in UCI, `fen` is up to date, and there are no moves to apply to it.
    """

    game_id: str
    fen: str
    ply: int
    """How many moves and rolls the game has had."""
    since: list[str]
    """The moves and rolls since this client's last `Position`, including its own."""
    state: dict[str, Any] | None = None
    """In OXO, the position as separate fields."""
    time_ms: tuple[int, int] | None = None
    """The clocks. They are given here only if no `Go` follows."""


class Go(Message, frozen=True):
    """The client is to move, and answers with `BestMove`. Every limit that is given applies."""

    id: int
    game_id: str
    legal: tuple[str, ...]
    time_ms: tuple[int, int] | None = None
    inc_ms: int | None = None
    movetime_ms: int | None = None
    nodes: int | None = None


class Stop(Message, frozen=True):
    """Asks the client to answer the present `Go` at once."""


class Moved(Message, frozen=True):
    """A move or a roll was made. It goes to watchers, and to players whose `Id` has `live`."""

    game_id: str
    seat: int
    move: str
    fen: str
    state: dict[str, Any] | None = None
    time_ms: tuple[int, int] | None = None


class Presence(Message, frozen=True):
    """A player has lost its connection, or is back. It goes to those who are sent `Moved`."""

    game_id: str
    seat: int
    grace_ms: int | None = None
    """How much longer it has to come back, or None if it is connected again."""


class Result(Message, frozen=True):
    """The game is over, and has been stored."""

    game_id: str
    winner: int | None
    """The winner's seat, or None for a draw or an aborted game."""
    reason: str
    moves: list[str]
    score: tuple[int, int] | None = None
    secret: str | None = None
    """In OXO, the dice's secret in hex, with which the rolls can be checked."""
    detail: str | None = None
    """The loser's fault in words, if a fault ended the game."""
    cause: str | None = None
    """What really ended the game, such as `crash`, where `reason` does not say it."""


class Error(Message, frozen=True):
    """The server refused a line. `request` is that line's type, and `message` is for people."""

    code: str
    message: str
    request: str | None = None


# Client to server


class Option(Part, frozen=True):
    """A setting that a bot declares, like an option in UCI.

    A `check` is a bool, a `spin` is an integer from `min` to `max`, a `float` is any number in that
    range, a `combo` is one of `choices`, and a `string` is any text.
    """

    name: Word
    kind: Literal["check", "spin", "float", "combo", "string"]
    default: OptionValue
    min: Integer | float | None = None
    max: Integer | float | None = None
    choices: Words | None = None


class Id(Message, frozen=True):
    """The client's answer to `Oxi`, which says who it is and what it can do."""

    name: Word
    version: Word | None = None
    author: Word | None = None
    protocol: Count | None = None
    games: Words | None = None
    """The games that it plays. The default is all of them."""
    options: Annotated[list[Option], Meta(max_length=256)] | None = None
    live: bool = False
    """Whether it wants a `Moved` for each move of its own games."""
    token: Word | None = None
    """The token of a registered name."""
    resume: Word | None = None
    """A secret of the client's choosing, which lets it rejoin its game after reconnecting."""
    build: Word | None = None
    """A fingerprint of the program, by which a ladder notices a rebuild under the same version."""
    openings: bool = True
    """Whether it can play a game whose first moves were made for it."""
    startup_ms: Count = 0
    """How much uncharged time it asks for on its first move, because it starts for each game."""
    explicit_accept: bool = False
    """Whether it takes challenges only with `Accept` or `Seek`, and never with `ReadyOk`."""

    def plays(self, game: str) -> bool:
        """Return whether the client plays this game, whose name must be in lower case."""
        return not self.games or game in map(str.lower, self.games)


class Info(Message, frozen=True):
    """A bot's report on its search. The last one before a move is stored with that move."""

    depth: Count | None = None
    nodes: Count | None = None
    score: Score | None = None
    """The bot's expected result, from 0 for a loss to 1 for a win."""
    pv: list[str] | str | None = None
    """The principal variation: the moves that the bot expects, starting with its own."""
    string: str | None = None
    extra: dict[str, Any] | None = None
    """Unknown fields, and invalid ones under names such as `invalid_score`. `info.py` bounds it."""


class BestMove(Message, frozen=True):
    """The answer to `Go`. If it has an `id` other than the present `Go`'s, it is dropped."""

    move: str
    id: Integer | None = None


class Resign(Message, frozen=True):
    """Resigns the client's game."""

    game_id: Word | None = None
    detail: str | None = None
    """What went wrong, if the client resigns for a bot that has failed: "exited with status 1"."""
    cause: Word | None = None
    """The kind of that failure, as in `Result`. With a `detail`, the default is `crash`."""


class Seek(Message, frozen=True):
    """Asks for one unrated game, against `opponent` or else against anyone.

    `tc` is `SECONDS+INCREMENT` or `MINUTES:SECONDS+INCREMENT`. `seed` and `options` are accepted
    only against a house bot.
    """

    game: Word
    opponent: Word | None = None
    seat: Literal[0, 1] | None = None
    tc: Word | None = None
    seed: Word | None = None
    options: Annotated[dict[Word, OptionValue], Meta(max_length=8)] | None = None
    immediate: bool = False
    """Whether to refuse it unless it fits a seek that is waiting, so that it never waits itself."""


class Accept(Message, frozen=True):
    """Accepts a `Challenge`. Without an id, it is refused if it might mean an earlier one."""

    challenge_id: Word | None = None


class Decline(Message, frozen=True):
    """Declines a `Challenge`, by default the present one. The challenger is shown the `reason`."""

    challenge_id: Word | None = None
    reason: str | None = None


class Withdraw(Message, frozen=True):
    """Takes back this client's own challenge."""

    challenge_id: Word | None = None


class Ladder(Message, frozen=True):
    """Asks for one rated game after another. The client's `Id` must have had a token."""

    game: Word


class Leave(Message, frozen=True):
    """Stops seeking and watching, and leaves the ladder once the present game is over."""


class List(Message, frozen=True):
    """Asks who and what is on the server. The answer is `Lobby`."""

    offset: Offset = 0


class Watch(Message, frozen=True):
    """Asks to follow a game in play."""

    game_id: Word


ServerMessage = (
    Oxi
    | Welcome
    | SetOption
    | IsReady
    | ReadyOk
    | Queued
    | Challenge
    | Cancelled
    | Notice
    | Lobby
    | NewGame
    | Position
    | Go
    | Stop
    | Moved
    | Presence
    | Result
    | Error
    | Quit
    | Answer
    | ReviewAnswer
)
"""Any message that a server or a referee sends."""
ClientMessage = (
    Id
    | IsReady
    | ReadyOk
    | Info
    | BestMove
    | Resign
    | Seek
    | Accept
    | Decline
    | Withdraw
    | Ladder
    | Leave
    | List
    | Watch
    | Quit
    | Query
    | ReviewQuery
)
"""Any message that a client or a bot sends."""


def type_of(message: ClientMessage | ServerMessage | type[Message]) -> str:
    """Return the `type` that a message, or a class of messages, has on the wire."""
    return str(message.__struct_config__.tag)
