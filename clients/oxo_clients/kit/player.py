"""Answers the referee's messages on a bot's behalf."""

import sys
from random import Random

from oxo_clients.kit.bot import Bot
from oxo_clients.kit.turn import Turn
from oxo_clients.kit.wire import Wire
from oxo_engine import Game, get_game
from oxo_protocol import messages as oxi
from oxo_protocol.text import printable

SEED = oxi.Option("Seed", "string", "")
"""The runner sets this before each game. Empty means a random seed."""


class Player:
    def __init__(self, bot: Bot, wire: Wire, *, prepared: bool = False) -> None:
        self._bot = bot
        self._wire = wire
        self.declared = [SEED, *(option for option in bot.options if option.name != SEED.name)]
        self._options = {option.name: option.default for option in self.declared}
        self._prepared = prepared
        self._game: Game | None = None
        self._moves: list[str] = []
        self._fen = ""
        self._random = Random()

    def _prepare(self) -> None:
        def say(text: str) -> None:
            print(text, file=sys.stderr, flush=True)
            self._wire.send(oxi.Info(string=text))

        if not self._prepared:
            self._prepared = True
            self._bot.prepare(say)

    def handle(self, message: oxi.ServerMessage) -> None:
        match message:
            case oxi.Position(fen=fen, since=since):
                self._fen = fen
                self._moves += since
            case oxi.Go():
                self._answer(message)
            case oxi.IsReady():
                self._prepare()
                self._wire.send(oxi.ReadyOk())
            case oxi.SetOption(name, value):
                self._options[name] = value
            case oxi.NewGame(game=name, layout=layout):
                self._prepare()
                self._game = get_game(name, layout=layout)
                self._moves = []
                self._random = Random(str(self._options[SEED.name]) or None)
                self._bot.new_game(self._game)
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
            send=self._wire.send,
            interrupted=self._interrupted,
        )
        move: object = self._bot.choose(position, turn)
        if not isinstance(move, str):
            raise TypeError(f"a bot must return a move such as {go.legal[0]!r}, not {move!r}")
        self._wire.send(oxi.BestMove(str(move), go.id))

    def _interrupted(self) -> bool:
        self._wire.poll()
        unread = self._wire.unread
        # A ping is answered at once, unless it is the one that opens the next game.
        while unread and isinstance(unread[0], oxi.IsReady):
            self.handle(unread.popleft())
        return any(isinstance(waiting, oxi.Stop | oxi.Result | oxi.Quit) for waiting in unread)
