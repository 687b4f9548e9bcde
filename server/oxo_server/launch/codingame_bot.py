"""A program written for CodinGame's Ultimate Tic-Tac-Toe.

Each turn it reads the opponent's `row col`, the number of legal moves and the moves, and prints
`row col`. It cannot be told a position, so an opening is played out with it before the game, by
offering one legal move each turn. That fails, through no fault of its own, with a program that
ignores the list.
"""

import re
from collections.abc import Sequence
from pathlib import PurePath

from oxo_engine import InputError
from oxo_protocol import messages as oxi
from oxo_protocol.text import closest_name, printable
from oxo_server.launch.bot import Bot, Briefing
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault

GAMES = ["ultimate-count", "ultimate"]  # They have the same legal moves.
FIRST_TURN_GRACE_MS = 1000
_COLUMNS = "abcdefghi"
_ANSWER = re.compile(rb"([0-8])\s+([0-8])(?:\s+(.*))?")  # It may add a message.


def identity_of(program: Program) -> oxi.Id:
    """It has no way to say its name, so it goes by its file's."""
    paths = [word for word in program.words if "." in PurePath(word).name or "/" in word]
    return oxi.Id(closest_name(PurePath((paths or program.words[:1])[-1]).stem), games=GAMES)


class CodinGameBot(Bot):
    plays_again = False
    _asked = False
    _offered: str | None = None
    _last_move: str | None = None

    async def introduce(self) -> None:
        if self.program.options:
            raise InputError("a codingame: program has no options")
        self.identity = identity_of(self.program)

    async def _get_ready(self, briefing: Briefing) -> None:
        await self.catch_up(briefing.seat, briefing.opening)

    async def catch_up(self, seat: int, moves: Sequence[str]) -> None:
        for ply in range(seat, len(moves), 2):
            self._offered = moves[ply]
            await self._call(_turn(moves[ply - 1] if ply else None, [moves[ply]]), "move")

    def send(self, *messages: oxi.ServerMessage) -> None:
        for message in messages:
            match message:
                case oxi.Position(since=[*_, last_move]):
                    self._last_move = last_move
                case oxi.Go(legal=legal):
                    self._asked = True
                    self.channel.link.send(_turn(self._last_move, legal))

    def _hear(self, line: bytes | None) -> None:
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
                self.listener.hear(self, oxi.Info(string=found[3].decode(errors="replace")))
            if move:
                self.listener.hear(self, oxi.BestMove(move))
            else:
                self.fail(Fault("illegal", f"printed '{said}', not `row col` from 0 to 8"))
        else:
            self.stray = said
            self.channel.note(f"[stdout] {said}\n".encode())


def _turn(last_move: str | None, legal: Sequence[str]) -> bytes:
    lines = [_spell(last_move) if last_move else "-1 -1", str(len(legal)), *map(_spell, legal)]
    return "".join(f"{line}\n" for line in lines).encode()


def _spell(move: str) -> str:
    return f"{int(move[1]) - 1} {_COLUMNS.index(move[0])}"
