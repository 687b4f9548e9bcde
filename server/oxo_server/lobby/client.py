"""A seat with a TCP connection behind it, speaking JSON or typing commands."""

from collections.abc import Callable

from oxo_engine import GAMES, get_game
from oxo_protocol import PROTOCOL, ProtocolError, decode_client_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.readable import Narrator
from oxo_protocol.typed import HELP, HINT, is_typed, parse_command
from oxo_server.referee.seat import Seat
from oxo_server.transport.link import Link
from oxo_server.transport.throttle import LINES_A_SECOND, Throttle

GREETING = encode(oxi.Oxi(PROTOCOL, list(GAMES), HINT))

Handler = Callable[["Client", oxi.ClientMessage], None]
"""Acts on a message, or raises a ProtocolError."""


class Client(Seat):
    def __init__(self, socket_fd: int, handler: Handler) -> None:
        super().__init__("")
        self.identity: oxi.Id | None = None
        self._handler = handler
        self._throttle = Throttle(self._warn_of_flood)
        self.link = Link(socket_fd, socket_fd, self._throttle)
        self.link.send(GREETING)
        self._narrator: Narrator | None = None
        self._has_spoken = False

    @property
    def types_by_hand(self) -> bool:
        return self._narrator is not None

    async def run(self) -> None:
        await self.link.run(self._hear)

    def send(self, *messages: oxi.ServerMessage) -> None:
        if self._narrator:
            self.link.send("".join(map(self._narrator.say, messages)).encode())
        else:
            self.link.send(b"".join(map(encode, messages)))

    def ask(self, position: oxi.Position, go: oxi.Go) -> None:
        self._throttle.expect_answer()
        self.send(position, go)

    def invite(self, challenge: oxi.Challenge) -> None:
        self._throttle.expect_answer()
        self.send(challenge, oxi.IsReady())

    def dismiss(self, reason: str | None = None) -> None:
        self.send(oxi.Quit(reason))
        self.link.close()

    def _hear(self, line: bytes | None) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            self._narrator = Narrator(_draw) if is_typed(line) else None
        message = None
        try:
            message = parse_command(line) if self._narrator else decode_client_message(line)
            if message is None:
                self.send(oxi.Notice(HELP))
            else:
                self._handler(self, message)
        except ProtocolError as error:
            self.send(error.to_message(oxi.type_of(message) if message else None))

    def _warn_of_flood(self) -> None:
        limit = f"send at most {LINES_A_SECOND} lines a second; yours are now read more slowly"
        self.send(ProtocolError("limit", limit).to_message())


def _draw(game: oxi.NewGame, fen: str) -> str:
    return get_game(game.game, layout=game.layout).read_fen(fen).draw()
