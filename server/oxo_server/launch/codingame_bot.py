"""The adapter for a program written for CodinGame's Ultimate Tic-Tac-Toe.

Each turn it reads the opponent's `row col`, the number of legal moves and the moves, and prints
`row col`. It cannot be told a position, so an opening is played out with it before the game, by
offering one legal move each turn. That fails, through no fault of its own, with a program that
ignores the list.
"""

import re
from collections.abc import Sequence

from oxo_engine import InputError
from oxo_protocol import messages as oxi
from oxo_protocol.text import printable
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.commands import name_of
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault

GAMES = ["ultimate-count", "ultimate"]  # These two games have the same legal moves.
FIRST_TURN_GRACE_MS = 1000
_COLUMNS = "abcdefghi"
_ANSWER = re.compile(rb"([0-8])\s+([0-8])(?:\s+(.*))?")  # A message may follow the move.


def identity_of(program: Program) -> oxi.Id:
    """Name the program after its file, since it has no way to say its name."""
    return oxi.Id(name_of(program), games=GAMES)


class CodinGameBot(Bot):
    """Translates between OXI and CodinGame's lines. A process plays only one game."""

    reusable = False
    _asked = False
    _offered: str | None = None
    """The one legal move that it has been offered, while an opening is played out."""
    _last_move: str | None = None

    async def handshake(self) -> None:
        if self.program.options:
            raise InputError("a codingame: program has no options")
        self.identity = identity_of(self.program)

    async def _get_ready(self, context: GameContext) -> None:
        await self.catch_up(context.seat, context.opening)

    async def catch_up(self, seat: int, moves: Sequence[str]) -> None:
        for ply in range(seat, len(moves), 2):
            self._offered = moves[ply]
            await self._request(_turn(moves[ply - 1] if ply else None, [moves[ply]]), "move")

    def _write(self, messages: Sequence[oxi.ServerMessage]) -> None:
        for message in messages:
            match message:
                case oxi.Position(since=[*_, last_move]):
                    self._last_move = last_move
                case oxi.Go(legal=legal):
                    self._asked = True
                    self.connection.link.send(_turn(self._last_move, legal))

    def _on_line(self, line: bytes | None) -> None:
        found = _ANSWER.fullmatch(line or b"")
        said = printable((line or b"")[:400].decode(errors="replace"), 100)
        move = f"{_COLUMNS[int(found[2])]}{int(found[1]) + 1}" if found else None
        if self._offered:
            if move != self._offered:
                self.fail(Fault("aborted", "ignores the legal list, so it cannot play an opening"))
            self._offered = None
            self._answered.set()
        elif self._asked and self.listener:
            self._asked = False
            if found and found[3]:
                self.listener.on_message(self, oxi.Info(string=found[3].decode(errors="replace")))
            if move:
                self.listener.on_message(self, oxi.BestMove(move))
            else:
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
