"""A record, as a scene and a caption after each of its moves."""

import msgspec

from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.history import History
from oxo_clients.terminal.thoughts import describe
from oxo_engine import GameRecord, Limit
from oxo_engine.clock import Clock
from oxo_protocol import Info, NewGame, Result
from oxo_protocol.text import printable


class Replay:
    """The record must have been verified. A `ply` is how many moves and rolls have been made."""

    def __init__(self, record: GameRecord) -> None:
        self._record = record
        self._limits = record.clock or (Limit(), Limit())
        start = NewGame(
            record.game_id,
            record.game,
            None,
            record.players,
            record.rated,
            record.layout,
            versions=record.versions,
        )
        self.history = History(start)
        for move in record.moves:
            self.history.play(move)
        self.last_ply = len(record.moves)
        self._clocks_ms = self._read_clocks()
        said = record.info or []
        self._infos = {
            ply: _info(info) for ply, info in enumerate(said[: self.last_ply], 1) if info
        }

    def scene(self, ply: int) -> Scene:
        first, second = (limit.time_ms is not None for limit in self._limits)
        history, in_play = self.history.up_to(ply), ply < self.last_ply
        return Scene(history, self._clocks_ms[ply], (first, second), in_play, reveals=True)

    def caption(self, ply: int) -> str:
        """The move that led here, its time and what its player thought."""
        if ply == 0:
            return "The start."
        text = self.history.narrate(self.history.steps[ply - 1])
        if (spent_ms := self._record.times_ms[ply - 1]) is not None:
            text += f" in {spent_ms:.1f} ms" if spent_ms < 1000 else f" in {spent_ms / 1000:.1f} s"
        elif ply <= self._record.opening:
            text += " (opening)"
        thoughts = describe(self._infos.get(ply, Info()))
        return f"{text}: {thoughts}" if thoughts else text

    def ending(self) -> list[str]:
        """The result, and the last words of a bot that was at fault."""
        record = self._record
        result = Result(record.game_id, record.winner, record.reason, [], record.score)
        verdict = self.history.verdict(msgspec.structs.replace(result, detail=record.detail))
        return [verdict, *(f"| {printable(line, 400)}" for line in record.stderr or ())]

    def chances(self) -> list[float | None]:
        """At each ply, seat 0's expected result, by the latest bot to have given one."""
        chances: list[float | None] = [None]
        for ply, step in enumerate(self.history.steps, 1):
            score = self._infos.get(ply, Info()).score
            chances.append(chances[-1] if score is None else abs(step.seat - score))
        return chances

    def _read_clocks(self) -> list[tuple[float, float]]:
        """At each ply, the time left, or the time used by a player with no clock."""
        clock, used_ms = Clock(self._limits, self._record.margin), [0.0, 0.0]

        def reading() -> tuple[float, float]:
            left_ms = clock.reading() or (0, 0)
            timed = [limit.time_ms is not None for limit in self._limits]
            return left_ms[0] if timed[0] else used_ms[0], left_ms[1] if timed[1] else used_ms[1]

        readings = [reading()]
        for step, spent_ms in zip(self.history.steps, self._record.times_ms, strict=True):
            if spent_ms is not None:
                clock.charge(step.seat, spent_ms, turn_passed=step.after.seat != step.seat)
                used_ms[step.seat] += spent_ms
            readings.append(reading())
        return readings


def _info(stored: dict[str, object]) -> Info:
    try:
        return msgspec.convert(stored, Info)
    except msgspec.ValidationError as error:
        return Info(string=f"(unreadable: {error})")
