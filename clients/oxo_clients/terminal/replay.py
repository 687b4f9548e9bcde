"""Going through a finished game, either with the arrow keys or as plain text."""

from collections.abc import Callable

import msgspec

from oxo_clients.terminal.analysis import describe_info
from oxo_clients.terminal.drawing.layout import arrange, as_text, title
from oxo_clients.terminal.drawing.text import Line, paragraph, unstyled
from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.history import History
from oxo_clients.terminal.window import Window
from oxo_engine import GameRecord, Limit
from oxo_engine.clock import Clock
from oxo_protocol import Info, NewGame, Result
from oxo_protocol.text import printable


class Replay:
    """A record as a view and a caption after each of its moves.

    The record must have been verified. A `ply` is the number of moves and rolls that have been
    made.
    """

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
        infos = record.info or []
        self._infos = {
            ply: _info(info) for ply, info in enumerate(infos[: self.last_ply], 1) if info
        }

    def view(self, ply: int) -> GameView:
        first, second = (limit.time_ms is not None for limit in self._limits)
        history, in_play = self.history.up_to(ply), ply < self.last_ply
        return GameView(history, self._clocks_ms[ply], (first, second), in_play, show_oxos=True)

    def caption(self, ply: int) -> str:
        """Return the move that led to this ply, with its time and its player's `info`."""
        if ply == 0:
            return "The start."
        text = self.history.describe_step(self.history.steps[ply - 1])
        if (spent_ms := self._record.times_ms[ply - 1]) is not None:
            text += f" in {spent_ms:.1f} ms" if spent_ms < 1000 else f" in {spent_ms / 1000:.1f} s"
        elif ply <= self._record.opening:
            text += " (opening)"
        analysis = describe_info(self._infos.get(ply, Info()))
        return f"{text}: {analysis}" if analysis else text

    def explanation(self, ply: int) -> list[str]:
        """Return the result with its reason, or else any reason for where the next move goes."""
        if ply < self.last_ply:
            why = self.history.up_to(ply).explain_target()
            return [why] if why else []
        record = self._record
        result = Result(record.game_id, record.winner, record.reason, [], record.score)
        return self.history.describe_result(
            msgspec.structs.replace(result, detail=record.detail, cause=record.cause)
        )

    def stderr(self, ply: int) -> list[str]:
        """Return, at the last ply, the end of the stderr of a bot that was at fault."""
        lines = self._record.stderr if ply == self.last_ply else None
        return [f"| {printable(line, 400)}" for line in lines or ()]

    def expected_scores(self) -> list[float | None]:
        """Return seat 0's expected result at each ply, from the latest bot to have given one."""
        expected_scores: list[float | None] = [None]
        for ply, step in enumerate(self.history.steps, 1):
            score = self._infos.get(ply, Info()).score
            expected_scores.append(expected_scores[-1] if score is None else abs(step.seat - score))
        return expected_scores

    def _read_clocks(self) -> list[tuple[float, float]]:
        """Return each seat's time left at each ply, or its time used if it has no clock."""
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
        winner = self._record.winner
        if (
            self._record.reason == "time"
            and winner is not None
            and self._limits[1 - winner].time_ms
        ):
            first, second = readings[-1]
            readings[-1] = (0, second) if winner else (first, 0)
        return readings


def _info(stored: dict[str, object]) -> Info:
    try:
        return msgspec.convert(stored, Info)
    except msgspec.ValidationError as error:
        return Info(string=f"(unreadable: {error})")


_BARS = "▁▂▃▄▅▆▇█"
_KEYS = "← → move   ↑ ↓ turn   Home End   q quit"


def replay_as_text(replay: Replay, ply: int) -> str:
    """Return every move up to this ply, and the board after it."""
    view = replay.view(ply)
    heading = f"{unstyled([title(view)])}: {' against '.join(replay.history.players)}"
    moves = [f"{number:>3}. {replay.caption(number)}" for number in range(1, ply + 1)]
    ending = replay.explanation(ply) + replay.stderr(ply)
    return "\n".join([heading, *moves, "", as_text(view), *ending])


class ReplayViewer:
    """Shows a replay on the whole terminal, and steps through it as keys are pressed."""

    def __init__(self, replay: Replay, ply: int) -> None:
        self._replay = replay
        self._ply = ply
        self._expected_scores = replay.expected_scores()
        self._turn_ends = [0]
        for turn in replay.history.turns():
            self._turn_ends.append(self._turn_ends[-1] + len(turn))

    async def run(self) -> None:
        ends, last = self._turn_ends, self._replay.last_ply
        targets: dict[str, Callable[[int], int]] = {
            "right l space enter": lambda ply: ply + 1,
            "left h backspace": lambda ply: ply - 1,
            "down j pagedown": lambda ply: min((end for end in ends if end > ply), default=last),
            "up k pageup": lambda ply: max((end for end in ends if end < ply), default=0),
            "home g": lambda ply: 0,
            "end G": lambda ply: last,
        }
        keys = {
            key: self._jump_action(to) for names, to in targets.items() for key in names.split()
        }
        await Window(self._draw, keys=keys).run()

    def _jump_action(self, target: Callable[[int], int]) -> Callable[[], None]:
        def go() -> None:
            self._ply = min(max(target(self._ply), 0), self._replay.last_ply)

        return go

    def _draw(self, width: int, height: int) -> list[Line]:
        replay, ply = self._replay, self._ply
        footer = paragraph(f"{ply}/{replay.last_ply}  {replay.caption(ply)}", width)
        style = "strong" if ply == replay.last_ply else ""
        footer += paragraph(" ".join(replay.explanation(ply)), width, style)
        footer += [[("", line)] for line in replay.stderr(ply)]
        footer += [*self._graph(width), [("dim", _KEYS)]]
        return arrange(replay.view(ply), footer, width, height)

    def _graph(self, width: int) -> list[Line]:
        """Draw the first player's expected result over the whole game, and mark this ply."""
        if all(score is None for score in self._expected_scores):
            return []
        now = self._expected_scores[self._ply]
        label = f"{self._replay.history.players[0][:12]} {'?' if now is None else f'{now:.0%}':>4} "
        plies = len(self._expected_scores)
        columns = max(min(plies, width - len(label)), 1)
        line: Line = [("dim", label)]
        for column in range(columns):
            first, after = column * plies // columns, (column + 1) * plies // columns
            score = self._expected_scores[after - 1]
            bar = "·" if score is None else _BARS[round(score * (len(_BARS) - 1))]
            line.append(("latest", "│") if first <= self._ply < after else ("dim", bar))
        return [line]
