"""Driving a bot from the referee's messages, over standard I/O or TCP.

There are no threads, so messages are read during a search only when the bot calls `Turn.stopped`.
"""

import os
import select
import sys
from collections import deque
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING

from oxo_clients.bot_session import connection_lost
from oxo_clients.kit.bot import Bot, Turn
from oxo_engine import Game, get_game
from oxo_protocol import (
    ClientMessage,
    LineSplitter,
    ProtocolError,
    Quit,
    ServerMessage,
    decode_server_message,
    encode,
)
from oxo_protocol import messages as oxi
from oxo_protocol.fields import OptionValue
from oxo_protocol.text import printable

if TYPE_CHECKING:
    from socket import socket

_READ_BYTES = 64 * 1024


class Connection:
    """A blocking connection to the referee.

    It never raises when the connection ends. Instead, `receive` returns a `Quit` that gives the
    reason.
    """

    def __init__(
        self, fileno: int, read: Callable[[int], bytes], write: Callable[[bytes], object]
    ) -> None:
        self._fileno = fileno
        self._read = read
        self._write = write
        self._splitter = LineSplitter()
        self.unread: deque[ServerMessage] = deque()

    @classmethod
    def over_stdio(cls) -> "Connection":
        # From here on, the bot's own print() goes to stderr, where it cannot garble a message.
        sys.stdout.flush()
        output = os.dup(1)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

        def write(data: bytes) -> None:
            try:
                while data:
                    data = data[os.write(output, data) :]
            except ConnectionError:
                raise  # The referee has gone, which ends the session.
            except OSError as error:
                sys.exit(f"cannot write to standard output: {error.strerror}")

        return cls(0, lambda size: os.read(0, size), write)

    @classmethod
    def over_tcp(cls, connection: "socket") -> "Connection":
        return cls(connection.fileno(), connection.recv, connection.sendall)

    def send(self, message: ClientMessage) -> None:
        try:
            self._write(encode(message))
        except OSError as error:
            self.unread.append(Quit(str(connection_lost(error))))

    def receive(self) -> ServerMessage:
        while not self.unread:
            self._read_more()
        return self.unread.popleft()

    def poll(self) -> None:
        """Add to `unread` whatever has arrived, without waiting."""
        if select.select([self._fileno], [], [], 0)[0]:
            self._read_more()

    def _read_more(self) -> None:
        try:
            data, failure = self._read(_READ_BYTES), None
        except OSError as error:
            data, failure = b"", error
        for line in self._splitter.feed(data) if data else self._splitter.finish():
            try:
                if (message := decode_server_message(line)) is not None:
                    self.unread.append(message)
            except ProtocolError as error:
                print(f"ignored a line: {error}", file=sys.stderr)
        if not data:
            self.unread.append(Quit(str(connection_lost(failure))))


SEED = oxi.Option("Seed", "string", "")
"""Every kit bot has this option, which an event sets before each game. Empty means random."""


def declared_options(bot: Bot) -> list[oxi.Option]:
    return [SEED, *(option for option in bot.options if option.name != SEED.name)]


class BotDriver:
    """Follows the game from the referee's messages, and calls the bot when it is to move."""

    def __init__(self, bot: Bot, connection: Connection, *, prepared: bool = False) -> None:
        self._bot = bot
        self._connection = connection
        declared = declared_options(bot)
        self._floats = {option.name for option in declared if option.kind == "float"}
        self._options: dict[str, OptionValue] = {}
        for option in declared:
            self._set_option(option.name, option.default)
        self._prepared = prepared
        self._game: Game | None = None
        self._moves: list[str] = []
        self._fen = ""
        self._random = Random()

    def _set_option(self, name: str, value: OptionValue) -> None:
        # JSON has one kind of number, so a float may arrive as `2`.
        is_whole_float = name in self._floats and isinstance(value, int)
        self._options[name] = float(value) if is_whole_float else value

    def _prepare(self) -> None:
        def notify(text: str) -> None:
            print(text, file=sys.stderr, flush=True)
            self._connection.send(oxi.Info(string=text))

        if not self._prepared:
            self._prepared = True
            self._bot.prepare(notify)

    def handle(self, message: oxi.ServerMessage) -> None:
        match message:
            case oxi.Position(fen=fen, since=since):
                self._fen = fen
                self._moves += since
            case oxi.Go():
                self._answer(message)
            case oxi.IsReady():
                self._prepare()
                self._connection.send(oxi.ReadyOk())
            case oxi.SetOption(name, value):
                self._set_option(name, value)
            case oxi.NewGame(game=name, layout=layout):
                self._prepare()
                self._game = get_game(name, layout=layout)
                self._moves = []
                self._random = Random(str(self._options[SEED.name]) or None)
                self._bot.new_game(self._game)
            case oxi.Notice(text):
                print(f"the referee says: {printable(text, 400)}", file=sys.stderr)
            case oxi.Error(code, text):
                print(f"the referee says: {printable(text)} ({printable(code)})", file=sys.stderr)

    def _answer(self, go: oxi.Go) -> None:
        if self._game is None or not self._fen:
            print("ignored `go`: it needs a `newgame` and a `position` first", file=sys.stderr)
            return
        position = self._game.read_fen(self._fen)
        turn = Turn(
            go,
            seat=position.seat,
            moves=self._moves,
            options=self._options,
            random=self._random,
            send=self._connection.send,
            interrupted=self._interrupted,
        )
        move: object = self._bot.choose(position, turn)
        if not isinstance(move, str):
            raise TypeError(f"a bot must return a move such as {go.legal[0]!r}, not {move!r}")
        self._connection.send(oxi.BestMove(str(move), go.id))

    def _interrupted(self) -> bool:
        self._connection.poll()
        unread = self._connection.unread
        # We answer a ping at once, unless it is queued behind another message. Then it may be the
        # one that opens the next game, which must wait until this search has ended.
        while unread and isinstance(unread[0], oxi.IsReady):
            self.handle(unread.popleft())
        return any(isinstance(waiting, oxi.Stop | oxi.Result | oxi.Quit) for waiting in unread)
