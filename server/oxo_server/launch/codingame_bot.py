"""The adapter for a program written for CodinGame's Ultimate Tic-Tac-Toe.

Each turn it reads the opponent's `row col`, the number of legal moves and the moves, and prints
`row col`. It cannot be told a position, so an opening is played out with it before the game, by
offering one legal move each turn. That fails, through no fault of its own, with a program that
keeps its own board and ignores the list. Most do, so no turn may ever be sent to a program twice.
"""

import re
from collections.abc import Sequence
from random import Random

from oxo_engine import InputError
from oxo_protocol import messages as oxi
from oxo_protocol.text import printable
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.commands import name_of
from oxo_server.launch.options import SEED_OPTION
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault

GAMES = ["ultimate-count", "ultimate"]  # These two games have the same legal moves.
FIRST_TURN_GRACE_MS = 1000
_COLUMNS = "abcdefghi"
_ANSWER = re.compile(rb"([0-8])\s+([0-8])(?:\s+(.*))?")  # A message may follow the move.
_LED = "led through moves that were already made"


def identity_of(program: Program) -> oxi.Id:
    """Name the program after its file, since it has no way to say its name."""
    # A program that keeps to the legal list in a trial may still keep its own board later.
    return oxi.Id(name_of(program), games=GAMES, openings=False, startup_ms=FIRST_TURN_GRACE_MS)


class CodinGameBot(Bot):
    """Translates between OXI and CodinGame's lines. A process plays only one game."""

    _random: Random
    _ply = 0
    """The ply of the position that the referee sent last."""
    _last_move: str | None = None
    _sent_ply = -1
    """The ply of the last turn that the program was sent."""
    _answer: str | None = None
    """The program's move in that turn, once it has printed one."""
    _go_id: int | None = None
    """The `go` that awaits that move."""
    _offered: str | None = None
    """The one legal move that it has been offered, while an opening is played out."""

    async def handshake(self) -> None:
        if self.program.options:
            raise InputError("a codingame: program has no options")
        self.identity = identity_of(self.program)

    async def _get_ready(self, context: GameContext) -> None:
        self._random = Random(context.seed)
        await self.catch_up(context.seat, context.opening)

    async def catch_up(self, seat: int, moves: Sequence[str]) -> None:
        for ply in range(seat, len(moves), 2):
            if ply > self._sent_ply:
                self._sent_ply, self._offered = ply, moves[ply]
                await self._request(_turn(moves[ply - 1] if ply else None, [moves[ply]]), "move")

    def fail(self, fault: Fault) -> None:
        # CodinGame never offers a list that differs from the program's own board, so a program
        # that crashes or hangs on one has not lost.
        if self._offered and (fault.reason == "time" or fault.cause == "crash"):
            fault = Fault("aborted", f"{fault.detail} while it was {_LED}")
        super().fail(fault)

    def _write(self, messages: Sequence[oxi.ServerMessage]) -> None:
        for message in messages:
            match message:
                case oxi.Position(ply=ply, since=since):
                    self._ply = ply
                    self._last_move = since[-1] if since else self._last_move
                case oxi.Go():
                    self._ask(message)
                case oxi.SetOption(name, value) if name == SEED_OPTION:
                    self._random = Random(str(value) or None)

    def _ask(self, go: oxi.Go) -> None:
        if self.on_turn:
            self.on_turn()
        self._go_id = go.id
        if self._ply > self._sent_ply:
            self._sent_ply, self._answer = self._ply, None
            # CodinGame shuffles the list, and many simple programs play its first move.
            offered = self._random.sample(go.legal, len(go.legal))
            self.connection.link.send(_turn(self._last_move, offered))
        elif self._answer:
            self._pass_on(self._answer)  # After a reconnection, a server asks for a move again.

    def _pass_on(self, move: str) -> None:
        go_id, self._go_id = self._go_id, None
        if self.listener:
            self.listener.on_message(self, oxi.BestMove(move, go_id))

    def _on_line(self, line: bytes | None) -> None:
        found = _ANSWER.fullmatch(line or b"")
        said = printable((line or b"")[:400].decode(errors="replace"), 100)
        move = f"{_COLUMNS[int(found[2])]}{int(found[1]) + 1}" if found else None
        if self._offered:
            if move != self._offered:
                self.fail(Fault("aborted", f"ignores the legal list, so it cannot be {_LED}"))
            self._offered = None
            self._answered.set()
        elif self._go_id is not None and self.listener:
            if found and found[3]:
                self.listener.on_message(self, oxi.Info(string=found[3].decode(errors="replace")))
            if move:
                self._answer = move
                self._pass_on(move)
            else:
                self._go_id = None
                self.fail(Fault("illegal", f"printed '{said}', not `row col` from 0 to 8"))
        else:
            self.stray = said
            self.connection.add_output(f"[stdout] {said}\n".encode())


def _turn(last_move: str | None, legal: Sequence[str]) -> bytes:
    lines = [
        _coordinates(last_move) if last_move else "-1 -1",
        str(len(legal)),
        *map(_coordinates, legal),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _coordinates(move: str) -> str:
    return f"{int(move[1]) - 1} {_COLUMNS.index(move[0])}"
