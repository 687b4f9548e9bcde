"""A client of the server: one connection, and the player behind it.

A client is always in exactly one `State`, and only the `Client` itself changes that or any other of
its fields. The rest of the server reports what has happened by calling its methods, and reads its
properties. A player that reconnects is a new `Client`, which takes the old one's seat.
"""

from collections.abc import Callable, Sequence

from oxo_engine import GAMES
from oxo_engine.record import HOST_CAUSES
from oxo_protocol import PROTOCOL, ProtocolError, decode_client_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.codec import encode_all
from oxo_protocol.text import normalise_version
from oxo_protocol.typed import HELP, HINT, PlayAgain, ShowBoard, ShowRules, is_typed, parse_command
from oxo_server.monitoring.metrics import REFUSALS
from oxo_server.referee.referee import Referee
from oxo_server.referee.seat import Fault, Seat, SeatListener
from oxo_server.serve.client_state import Change, State, state_after
from oxo_server.serve.pings import Pings
from oxo_server.serve.questions import ExpensiveRequest, QuestionQueue, Received
from oxo_server.serve.text_view import TextView
from oxo_server.transport import stalls
from oxo_server.transport.link import Link, Wait
from oxo_server.transport.throttle import Throttle

GREETING = encode(oxi.Oxi(PROTOCOL, list(GAMES), HINT))

Handler = Callable[["Client", oxi.ClientMessage], Wait | None]
"""Acts on a message, or raises a ProtocolError. For a question, it returns what will answer it."""


class Client(Seat):
    """A seat with a connection behind it. The peer either speaks JSON or types commands."""

    __slots__ = (
        "__weakref__",
        "_address",
        "_connected_at",
        "_credential",
        "_handler",
        "_has_spoken",
        "_identity",
        "_is_browser",
        "_lines_per_second",
        "_link",
        "_offer",
        "_pings",
        "_questions",
        "_silent_since",
        "_spoke_since_check",
        "_state",
        "_text",
        "_throttle",
        "_timed_go_id",
        "_token_hash",
        "_turn_since",
    )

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
        self._text: TextView | None = None
        """Turns messages into sentences, for a peer whose first line was a typed command."""
        self._has_spoken = False
        self._connected_at = self._silent_since = stalls.running_time()
        self._spoke_since_check = False
        """Setting this flag for each line is cheaper than reading the clock."""
        self._timed_go_id = 0
        self._turn_since = 0.0
        self._pings = Pings()
        self._offer: oxi.Challenge | None = None
        self._questions: QuestionQueue | None = None
        """Exists only while a question, or a line that came after one, is being dealt with."""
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
        return self._text is not None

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

    @property
    def accepts_explicitly(self) -> bool:
        """Whether its `readyok` never accepts a challenge."""
        return self._identity.explicit_accept or self.types_commands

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
    def may_be_asked_to_move(self) -> bool:
        """Whether it is in a game, or has asked for one."""
        return self.is_playing or self._state in (State.SEEKING, State.ON_LADDER)

    @property
    def referee(self) -> Referee | None:
        """The referee of the game in which it has a seat."""
        return self.listener if isinstance(self.listener, Referee) else None

    def log_in(
        self, name: str, identity: oxi.Id, token_hash: bytes | None, credential: bytes | None
    ) -> None:
        self._transition(Change.LOG_IN)
        self.name, self.live, self.version = (
            name,
            identity.live,
            normalise_version(identity.version),
        )
        self.build = normalise_version(identity.build)
        self._token_hash, self._credential = token_hash, credential
        # The rest of an `id` can be 64 KiB, and its token must not be kept.
        self._identity = oxi.Id(
            name,
            games=identity.games,
            openings=identity.openings,
            startup_ms=identity.startup_ms,
            explicit_accept=identity.explicit_accept,
        )
        self.send(oxi.Welcome(name))

    def start_seeking(self) -> None:
        self._transition(Change.SEEK)

    def stop_seeking(self) -> None:
        """Do nothing if the seek has already led to a game, a ladder or the client's leaving."""
        if self._state is State.SEEKING:
            self._transition(Change.STOP_SEEKING)

    def join_ladder(self) -> None:
        self._transition(Change.JOIN_LADDER)
        self._pings.waive_all()

    def leave_ladder(self) -> None:
        """Do nothing if the client has already left the server."""
        if self.is_connected:
            self._transition(Change.LEAVE_LADDER)

    def join_game(self, listener: SeatListener) -> None:
        self._transition(Change.JOIN_GAME)
        super().join_game(listener)

    def leave_game(self) -> None:
        self._transition(Change.LEAVE_GAME)
        super().leave_game()

    def take_seat_of(self, earlier: "Client", referee: Referee) -> None:
        """Go on with the game of this player's earlier connection, and with its present turn."""
        now = stalls.running_time()
        turn_s = earlier.measure_turn(now)
        referee.replace_seat(earlier, self)
        self._timed_go_id, self._turn_since = self.go_id, now - turn_s

    def go_away(self) -> None:
        """Keep the seat of a player whose connection is lost. Its clock keeps running."""
        self._transition(Change.GO_AWAY)

    def log_out(self, why: str, cause: str) -> None:
        """Leave for good, and forfeit any game, unless the `cause` is the host's.

        `why` is what the client did, such as "quit".
        """
        self._transition(Change.LOG_OUT)
        self.fail(Fault("aborted" if cause in HOST_CAUSES else "disconnect", why, cause))

    def _transition(self, change: Change) -> None:
        self._state = state_after(self._state, change)

    # Sending

    def send(self, *messages: oxi.ServerMessage) -> None:
        if self._text:
            self._send_text([line for m in messages for line in self._text.lines_for(m)])
        else:
            self._link.send(encode_all(messages))

    def send_encoded(self, messages: Sequence[oxi.ServerMessage], lines: bytes) -> None:
        """Send messages whose JSON `lines` were made once for many clients."""
        if self._text:
            self.send(*messages)
        else:
            self._link.send(lines)

    def ask(self, position: oxi.Position, go: oxi.Go) -> None:
        self._throttle.expect_answer()
        if self._text:
            self.send(position, go)
        else:
            self._link.send(encode_all((position, go)))

    def _send_text(self, lines: list[str]) -> None:
        self._link.send("".join(f"{line}\n" for line in lines).encode())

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
        if self._questions:
            self._questions.cancel()

    # Challenges

    @property
    def offer(self) -> oxi.Challenge | None:
        """The challenge that it has been asked to answer."""
        return self._offer

    @property
    def has_accepted_by_readyok(self) -> bool:
        return self._pings.is_offer_answered

    def send_offer(self, challenge: oxi.Challenge) -> None:
        """Ask it to answer a challenge. Only the same one may be sent before `end_offer`."""
        self._offer = challenge
        self._throttle.expect_answer()
        if self.accepts_explicitly:
            self.send(challenge)
        else:
            self._pings.add_for_offer()
            self.send(challenge, oxi.IsReady())
        if self._questions:
            self._questions.note_change()

    def end_offer(self) -> None:
        self._offer = None
        self._pings.end_offer()

    # Liveness

    @property
    def connected_at(self) -> float:
        """The `running_time` at which it connected."""
        return self._connected_at

    @property
    def has_unanswered_ping(self) -> bool:
        return self._pings.any_unanswered

    def measure_silence(self, now: float, *, excused: bool) -> float:
        """Return the seconds since a call last found that it had spoken, or was `excused`.

        `now` is a `running_time`, so the server's own stalls do not count. Nor does the time that
        it waits for an answer.
        """
        if self._spoke_since_check or excused or self._questions:
            self._spoke_since_check, self._silent_since = False, now
        return now - self._silent_since

    def measure_turn(self, now: float) -> float:
        """Return the seconds since a call first found it with its present move to make, or 0."""
        if (referee := self.referee) is None or not referee.is_waiting_for(self):
            return 0.0
        if self._timed_go_id != self.go_id:
            self._timed_go_id, self._turn_since = self.go_id, now
        return now - self._turn_since

    def ping(self) -> None:
        """Send `isready`, unless the peer is a person who types."""
        if not self.types_commands:
            self._pings.add()
            self._throttle.expect_answer()
            self.send(oxi.IsReady())

    def on_readyok(self) -> None:
        self._pings.on_readyok()

    async def wait_until_ready(self) -> None:
        """Ping the client. Return once it has answered that ping, or has disconnected."""
        self.ping()
        await self._pings.wait_for_latest()

    # Receiving

    async def run(self) -> None:
        """Pass each message to the handler, until the connection closes."""
        try:
            await self._link.run(self._on_line)
        finally:
            self._pings.close()
            self._throttle.close()
            if self._questions:
                self._questions.cancel()
        if questions := self._questions:
            self._questions = None
            questions.raise_failure()

    def waited_ms(self) -> int:
        # A browser's link leads to the web process, so it cannot tell when a line reached the host.
        return 0 if self._is_browser else self._link.waited_ms()

    def _on_line(self, line: bytes | None) -> Wait | None:
        self._spoke_since_check = True
        if not self._has_spoken:
            self._has_spoken = True
            self._text = TextView() if is_typed(line) else None
        message = None
        try:
            if (text := self._text) is None:
                message = decode_client_message(line)
            elif isinstance(command := parse_command(line), ShowBoard | ShowRules):
                return self._show(text, command)
            else:
                message = text.rematch() if isinstance(command, PlayAgain) else command
            if self.listener and type(message) is oxi.BestMove:
                self.listener.on_message(self, message)  # A move takes the shortest way.
                return None
            if self._questions:
                return self._questions.receive(message, len(line or b""))
            if isinstance(message, ExpensiveRequest):
                self._throttle.charge_expensive_request()
            if answer := self.handle(message):
                self._questions = QuestionQueue(self, answer, self._lines_per_second)
                return self._questions.pause()
        except ProtocolError as error:
            if self._questions and message is None:
                return self._questions.receive(error.to_message(), len(line or b""))
            self.refuse(error, oxi.type_of(message) if message else None)
        return None

    def _show(self, text: TextView, command: ShowBoard | ShowRules) -> Wait | None:
        """Answer at once, even behind a question, since the person's clock may be running."""
        self._throttle.charge_expensive_request()
        self._send_text(text.rules(command.game) if type(command) is ShowRules else text.board())
        return self._questions.pause() if self._questions else None

    def handle(self, received: Received) -> Wait | None:
        """Act on a line whose turn has come, as a `Handler` does."""
        if received is None:
            self.send(oxi.Notice(HELP))
        elif isinstance(received, oxi.Error):
            REFUSALS.labels(received.code).inc()
            self.send(received)
        else:
            if self._text and isinstance(received, oxi.Leave):
                self._text.on_leave()
            return self._handler(self, received)
        return None

    def on_questions_done(self) -> None:
        self._questions, self._spoke_since_check = None, True

    def _warn_of_flood(self) -> None:
        limit = f"send at most {self._lines_per_second} lines a second"
        self.refuse(ProtocolError("limit", f"{limit}; yours are now read more slowly"))
