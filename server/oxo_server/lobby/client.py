"""A seat with a connection behind it, speaking JSON or typing commands."""

from collections.abc import Callable, Sequence
from ssl import SSLContext

import trio

from oxo_engine import GAMES, get_game
from oxo_protocol import PROTOCOL, ProtocolError, decode_client_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.codec import encode_all
from oxo_protocol.queries import Query
from oxo_protocol.readable import Narrator
from oxo_protocol.typed import HELP, HINT, is_typed, parse_command
from oxo_server.lobby.settings import Limits
from oxo_server.monitoring.metrics import REFUSALS
from oxo_server.referee.seat import Seat
from oxo_server.transport.link import Link, Wait
from oxo_server.transport.throttle import Throttle
from oxo_server.transport.tls import TlsLink

GREETING = encode(oxi.Oxi(PROTOCOL, list(GAMES), HINT))

_Dear = oxi.List | oxi.Watch | oxi.Seek | oxi.Ladder | oxi.Id | Query

Handler = Callable[["Client", oxi.ClientMessage], Wait | None]
"""Acts on a message, or raises a ProtocolError. The next message waits for what it returns."""


class Client(Seat):
    def __init__(
        self, socket_fd: int, address: str, handler: Handler, limits: Limits, tls: SSLContext | None
    ) -> None:
        super().__init__("")
        self.address = address
        self.identity: oxi.Id | None = None
        self.token_hash: bytes | None = None
        """None for a guest."""
        self.proof: bytes | None = None
        """The hash of what a later connection must show, to be taken for the same player."""
        self.is_browser = False
        """A browser may look around without a name."""
        self.on_ladder = False
        self.gone = False
        self.arrived_at = self.silent_since = trio.current_time()
        self.spoke = False
        """Since the last patrol; cheaper than reading the time for each line."""
        self.pings = 0
        """How many of our `isready`s it has yet to answer."""
        self._answered = trio.Event()
        self._handler = handler
        self._limits = limits
        self._throttle = Throttle(limits.lines_per_second, self._warn_of_flood)
        bounds = (self._throttle, limits.backlog_kb << 10)
        self.link = (
            TlsLink(socket_fd, tls, None, *bounds) if tls else Link(socket_fd, socket_fd, *bounds)
        )
        self.link.send(GREETING)
        self._narrator: Narrator | None = None
        self._has_spoken = False

    @property
    def types_by_hand(self) -> bool:
        return self._narrator is not None

    async def run(self) -> None:
        try:
            await self.link.run(self._hear)
        finally:
            self._answered.set()

    def send(self, *messages: oxi.ServerMessage) -> None:
        if self._narrator:
            self.link.send("".join(map(self._narrator.say, messages)).encode())
        else:
            self.link.send(encode_all(messages))

    def send_encoded(self, messages: Sequence[oxi.ServerMessage], lines: bytes) -> None:
        """For messages that many are sent."""
        if self._narrator:
            self.send(*messages)
        else:
            self.link.send(lines)

    def ask(self, position: oxi.Position, go: oxi.Go) -> None:
        self._throttle.expect_answer()
        self.send(position, go)

    def invite(self, challenge: oxi.Challenge) -> None:
        self._throttle.expect_answer()
        self.send(challenge, oxi.IsReady())

    def ping(self) -> None:
        if not self.types_by_hand:
            self.pings += 1
            self._throttle.expect_answer()
            self.send(oxi.IsReady())

    def note_answer(self) -> None:
        self.pings = max(self.pings - 1, 0)
        self._answered.set()

    async def get_ready(self) -> None:
        """Return once it has answered every ping, and a new one; or has gone."""
        self.ping()
        while self.pings and not self.gone:
            if self._answered.is_set():
                self._answered = trio.Event()
            await self._answered.wait()

    def refuse(self, error: ProtocolError, request: str | None = None) -> None:
        REFUSALS.labels(error.code).inc()
        self.send(error.to_message(request))

    def turn_away(self, error: ProtocolError) -> None:
        self.refuse(error)
        self.dismiss(str(error))

    def dismiss(self, reason: str | None = None) -> None:
        self.send(oxi.Quit(reason))
        self.link.close()

    def _hear(self, line: bytes | None) -> Wait | None:
        self.spoke = True
        if not self._has_spoken:
            self._has_spoken = True
            self._narrator = Narrator(_draw) if is_typed(line) else None
        message = None
        try:
            message = parse_command(line) if self._narrator else decode_client_message(line)
            if message is not None:
                if isinstance(message, _Dear):
                    self._throttle.note_dear_request()
                return self._handler(self, message)
            self.send(oxi.Notice(HELP))
        except ProtocolError as error:
            self.refuse(error, oxi.type_of(message) if message else None)
        return None

    def _warn_of_flood(self) -> None:
        limit = f"send at most {self._limits.lines_per_second} lines a second"
        self.refuse(ProtocolError("limit", f"{limit}; yours are now read more slowly"))


def _draw(game: oxi.NewGame, fen: str) -> str:
    return get_game(game.game, layout=game.layout).read_fen(fen).draw()
