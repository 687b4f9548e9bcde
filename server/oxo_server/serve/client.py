"""A client of the server: one connection, and the state machine of the player behind it.

A client is always in exactly one `State`, and only the `Client` itself changes that or any other of
its fields. The rest of the server reports what has happened by calling its methods, and reads its
properties. `_TRANSITIONS` lists every change that may happen, and any other is a bug:

    ANONYMOUS ──log in──▶ IDLE ◀──▶ SEEKING
                           ▲ ▲         │
                           │ └──▶ PLAYING ◀──▶ PLAYING_ON_LADDER ◀──▶ ON_LADDER

    IDLE and SEEKING may join a ladder, and ON_LADDER may leave it for IDLE.
    Any state may end in GONE. A player who may reconnect to its game is AWAY until then.

Watching a game is not a state, since a client may watch while it seeks or waits on a ladder. A
player that reconnects is a new `Client`, which takes the old one's seat.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto

import trio

from oxo_engine import GAMES, get_game
from oxo_engine.record import HOST_CAUSES
from oxo_protocol import PROTOCOL, ProtocolError, decode_client_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.codec import encode_all
from oxo_protocol.queries import Query
from oxo_protocol.readable import TextFormatter
from oxo_protocol.text import normalise_version
from oxo_protocol.typed import HELP, HINT, is_typed, parse_command
from oxo_server.monitoring.metrics import REFUSALS
from oxo_server.referee.referee import Referee
from oxo_server.referee.seat import Fault, Seat, SeatListener
from oxo_server.transport import stalls
from oxo_server.transport.link import Link, Wait
from oxo_server.transport.throttle import Throttle

GREETING = encode(oxi.Oxi(PROTOCOL, list(GAMES), HINT))

_ExpensiveRequest = oxi.List | oxi.Watch | oxi.Seek | oxi.Ladder | oxi.Id | Query

Handler = Callable[["Client", oxi.ClientMessage], Wait | None]
"""Acts on a message, or raises a ProtocolError. The next message waits for what it returns."""


class State(Enum):
    """What a client is doing."""

    ANONYMOUS = auto()  # It is connected, and has not logged in.
    IDLE = auto()  # It is logged in, and may be challenged.
    SEEKING = auto()  # It has a seek open, or has challenged someone.
    ON_LADDER = auto()  # It waits for the ladder's next game.
    PLAYING = auto()
    PLAYING_ON_LADDER = auto()  # It is in a game, and waits for the ladder afterwards.
    AWAY = auto()  # Its connection is lost, and its seat is kept for a while.
    GONE = auto()


class _Event(Enum):
    LOG_IN = auto()
    SEEK = auto()
    STOP_SEEKING = auto()
    JOIN_LADDER = auto()
    LEAVE_LADDER = auto()
    JOIN_GAME = auto()
    LEAVE_GAME = auto()
    GO_AWAY = auto()
    LOG_OUT = auto()


_TRANSITIONS = {
    State.ANONYMOUS: {_Event.LOG_IN: State.IDLE, _Event.LOG_OUT: State.GONE},
    State.IDLE: {
        _Event.SEEK: State.SEEKING,
        _Event.JOIN_LADDER: State.ON_LADDER,
        _Event.JOIN_GAME: State.PLAYING,
        _Event.LOG_OUT: State.GONE,
    },
    State.SEEKING: {
        _Event.STOP_SEEKING: State.IDLE,
        _Event.JOIN_LADDER: State.ON_LADDER,
        _Event.JOIN_GAME: State.PLAYING,
        _Event.LOG_OUT: State.GONE,
    },
    State.ON_LADDER: {
        _Event.LEAVE_LADDER: State.IDLE,
        _Event.JOIN_GAME: State.PLAYING_ON_LADDER,
        _Event.LOG_OUT: State.GONE,
    },
    State.PLAYING: {
        _Event.JOIN_LADDER: State.PLAYING_ON_LADDER,
        _Event.LEAVE_GAME: State.IDLE,
        _Event.GO_AWAY: State.AWAY,
        _Event.LOG_OUT: State.GONE,
    },
    State.PLAYING_ON_LADDER: {
        _Event.LEAVE_LADDER: State.PLAYING,
        _Event.LEAVE_GAME: State.ON_LADDER,
        _Event.GO_AWAY: State.AWAY,
        _Event.LOG_OUT: State.GONE,
    },
    State.AWAY: {_Event.LEAVE_GAME: State.GONE, _Event.LOG_OUT: State.GONE},
    # A player that has gone keeps its seat until the game that it forfeited is stored.
    State.GONE: {_Event.LEAVE_GAME: State.GONE},
}


class Client(Seat):
    """A seat with a connection behind it. The peer either speaks JSON or types commands."""

    def __init__(
        self,
        link: Link,
        address: str,
        handler: Handler,
        lines_per_second: int,
        *,
        is_browser: bool = False,
    ) -> None:
        super().__init__("")
        self._link = link
        self._address = address
        self._handler = handler
        self._is_browser = is_browser
        self._state = State.ANONYMOUS
        self._identity = oxi.Id("")
        self._token_hash: bytes | None = None
        self._credential: bytes | None = None
        self._lines_per_second = lines_per_second
        self._throttle = link.throttle = Throttle(lines_per_second, self._warn_of_flood)
        self._formatter: TextFormatter | None = None
        """Turns messages into sentences, for a peer whose first line was a typed command."""
        self._has_spoken = False
        self._connected_at = self._silent_since = stalls.running_time()
        self._spoke_since_check = False
        """Setting this flag for each line is cheaper than reading the clock."""
        self._unanswered_pings = 0
        self._pong = trio.Event()
        link.send(GREETING)

    # Who the client is

    @property
    def address(self) -> str:
        return self._address

    @property
    def is_browser(self) -> bool:
        """Whether it came through the web page. A browser may look around without logging in."""
        return self._is_browser

    @property
    def types_commands(self) -> bool:
        return self._formatter is not None

    @property
    def token_hash(self) -> bytes | None:
        """The hash of a registered name's token, or None for a guest."""
        return self._token_hash

    @property
    def credential(self) -> bytes | None:
        """The hash of what a later connection must show in order to count as the same player."""
        return self._credential

    def plays(self, game: str) -> bool:
        return self._identity.plays(game)

    @property
    def takes_openings(self) -> bool:
        return self._identity.openings

    @property
    def startup_ms(self) -> int:
        return self._identity.startup_ms

    # The state machine

    @property
    def state(self) -> State:
        return self._state

    @property
    def is_connected(self) -> bool:
        return self._state not in (State.AWAY, State.GONE)

    @property
    def is_away(self) -> bool:
        return self._state is State.AWAY

    @property
    def is_playing(self) -> bool:
        return self._state in (State.PLAYING, State.PLAYING_ON_LADDER)

    @property
    def is_on_ladder(self) -> bool:
        return self._state in (State.ON_LADDER, State.PLAYING_ON_LADDER)

    @property
    def referee(self) -> Referee | None:
        """The referee of the game in which it has a seat."""
        return self.listener if isinstance(self.listener, Referee) else None

    def log_in(
        self, name: str, identity: oxi.Id, token_hash: bytes | None, credential: bytes | None
    ) -> None:
        self._transition(_Event.LOG_IN)
        self.name, self.live, self.version = (
            name,
            identity.live,
            normalise_version(identity.version),
        )
        self.build = normalise_version(identity.build)
        self._token_hash, self._credential = token_hash, credential
        # The rest of an `id` can be 64 KiB, and its token must not be kept.
        self._identity = oxi.Id(
            name, games=identity.games, openings=identity.openings, startup_ms=identity.startup_ms
        )
        self.send(oxi.Welcome(name))

    def start_seeking(self) -> None:
        self._transition(_Event.SEEK)

    def stop_seeking(self) -> None:
        """Do nothing if the seek has already led to a game, a ladder or the client's leaving."""
        if self._state is State.SEEKING:
            self._transition(_Event.STOP_SEEKING)

    def join_ladder(self) -> None:
        self._transition(_Event.JOIN_LADDER)
        self._unanswered_pings = 0

    def leave_ladder(self) -> None:
        """Do nothing if the client has already left the server."""
        if self.is_connected:
            self._transition(_Event.LEAVE_LADDER)

    def join_game(self, listener: SeatListener) -> None:
        self._transition(_Event.JOIN_GAME)
        super().join_game(listener)

    def leave_game(self) -> None:
        self._transition(_Event.LEAVE_GAME)
        super().leave_game()

    def go_away(self) -> None:
        """Keep the seat of a player whose connection is lost. Its clock keeps running."""
        self._transition(_Event.GO_AWAY)

    def log_out(self, why: str, cause: str) -> None:
        """Leave for good, and forfeit any game, unless the `cause` is the host's.

        `why` is what the client did, such as "quit".
        """
        self._transition(_Event.LOG_OUT)
        self.fail(Fault("aborted" if cause in HOST_CAUSES else "disconnect", why, cause))

    def _transition(self, event: _Event) -> None:
        if (state := _TRANSITIONS[self._state].get(event)) is None:
            raise RuntimeError(f"a client that is {self._state.name} cannot {event.name}")
        self._state = state

    # Sending

    def send(self, *messages: oxi.ServerMessage) -> None:
        if self._formatter:
            self._link.send("".join(map(self._formatter.format, messages)).encode())
        else:
            self._link.send(encode_all(messages))

    def send_encoded(self, messages: Sequence[oxi.ServerMessage], lines: bytes) -> None:
        """Send messages whose JSON `lines` were made once for many clients."""
        if self._formatter:
            self.send(*messages)
        else:
            self._link.send(lines)

    def ask(self, position: oxi.Position, go: oxi.Go) -> None:
        self._throttle.expect_answer()
        self.send(position, go)

    def send_challenge(self, challenge: oxi.Challenge) -> None:
        self._throttle.expect_answer()
        self.send(challenge, oxi.IsReady())

    def refuse(self, error: ProtocolError, request: str | None = None) -> None:
        """Send an error. The connection stays open."""
        REFUSALS.labels(error.code).inc()
        self.send(error.to_message(request))

    def kick(self, error: ProtocolError) -> None:
        """Send an error, and close the connection."""
        self.refuse(error)
        self.disconnect(str(error))

    def disconnect(self, reason: str | None = None) -> None:
        self.send(oxi.Quit(reason))
        self._link.close()

    # Liveness

    @property
    def connected_at(self) -> float:
        """The `running_time` at which it connected."""
        return self._connected_at

    @property
    def has_unanswered_ping(self) -> bool:
        return self._unanswered_pings > 0

    def measure_silence(self, now: float, *, excused: bool) -> float:
        """Return the seconds since a call last found that it had spoken, or was `excused`.

        `now` is a `running_time`, so the server's own stalls do not count.
        """
        if self._spoke_since_check or excused:
            self._spoke_since_check, self._silent_since = False, now
        return now - self._silent_since

    def ping(self) -> None:
        """Send `isready`, unless the peer is a person who types."""
        if not self.types_commands:
            self._unanswered_pings += 1
            self._throttle.expect_answer()
            self.send(oxi.IsReady())

    def on_readyok(self) -> None:
        self._unanswered_pings = max(self._unanswered_pings - 1, 0)
        self._pong.set()

    async def wait_until_ready(self) -> None:
        """Ping the client. Return once it has answered every ping, or has disconnected."""
        self.ping()
        while self._unanswered_pings and self.is_connected:
            if self._pong.is_set():
                self._pong = trio.Event()
            await self._pong.wait()

    # Receiving

    async def run(self) -> None:
        """Pass each message to the handler, until the connection closes."""
        try:
            await self._link.run(self._on_line)
        finally:
            self._pong.set()

    def waited_ms(self) -> int:
        # A browser's link leads to the web process, so it cannot tell when a line reached the host.
        return 0 if self._is_browser else self._link.waited_ms()

    def _on_line(self, line: bytes | None) -> Wait | None:
        self._spoke_since_check = True
        if not self._has_spoken:
            self._has_spoken = True
            self._formatter = TextFormatter(_draw) if is_typed(line) else None
        message = None
        try:
            message = parse_command(line) if self._formatter else decode_client_message(line)
            if message is not None:
                if isinstance(message, _ExpensiveRequest):
                    self._throttle.charge_expensive_request()
                return self._handler(self, message)
            self.send(oxi.Notice(HELP))
        except ProtocolError as error:
            self.refuse(error, oxi.type_of(message) if message else None)
        return None

    def _warn_of_flood(self) -> None:
        limit = f"send at most {self._lines_per_second} lines a second"
        self.refuse(ProtocolError("limit", f"{limit}; yours are now read more slowly"))


def _draw(game: oxi.NewGame, fen: str) -> str:
    return get_game(game.game, layout=game.layout).read_fen(fen).draw()
