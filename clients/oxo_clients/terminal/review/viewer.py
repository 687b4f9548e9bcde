"""Stepping through a replay by keys, or printing it."""

from collections.abc import Callable

from oxo_clients.terminal.drawing.layout import arrange, as_text, title
from oxo_clients.terminal.drawing.text import Line, paragraph, unstyled
from oxo_clients.terminal.review.replay import Replay
from oxo_clients.terminal.window import Window

_BARS = "▁▂▃▄▅▆▇█"
_KEYS = "← → move   ↑ ↓ turn   Home End   q quit"


def as_transcript(replay: Replay, ply: int) -> str:
    """Every move up to this one, and the board after it."""
    scene = replay.scene(ply)
    heading = f"{unstyled([title(scene)])}: {' against '.join(replay.history.players)}"
    moves = [f"{number:>3}. {replay.caption(number)}" for number in range(1, ply + 1)]
    ending = replay.ending() if ply == replay.last_ply else []
    return "\n".join([heading, *moves, "", as_text(scene), *ending])


class Viewer:
    def __init__(self, replay: Replay, ply: int) -> None:
        self._replay = replay
        self._ply = ply
        self._chances = replay.chances()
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
        keys = {key: self._going(to) for names, to in targets.items() for key in names.split()}
        await Window(self._draw, keys=keys).run()

    def _going(self, target: Callable[[int], int]) -> Callable[[], None]:
        def go() -> None:
            self._ply = min(max(target(self._ply), 0), self._replay.last_ply)

        return go

    def _draw(self, width: int, height: int) -> list[Line]:
        replay, ply = self._replay, self._ply
        footer = paragraph(f"{ply}/{replay.last_ply}  {replay.caption(ply)}", width)
        if ply == replay.last_ply:
            verdict, *output = replay.ending()
            footer += paragraph(verdict, width, "strong") + [[("", line)] for line in output]
        footer += [*self._graph(width), [("dim", _KEYS)]]
        return arrange(replay.scene(ply), footer, width, height)

    def _graph(self, width: int) -> list[Line]:
        """The first player's chances over the whole game, with this move picked out."""
        if all(chance is None for chance in self._chances):
            return []
        now = self._chances[self._ply]
        label = f"{self._replay.history.players[0][:12]} {'?' if now is None else f'{now:.0%}':>4} "
        plies = len(self._chances)
        columns = max(min(plies, width - len(label)), 1)
        line: Line = [("dim", label)]
        for column in range(columns):
            first, after = column * plies // columns, (column + 1) * plies // columns
            chance = self._chances[after - 1]
            bar = "·" if chance is None else _BARS[round(chance * (len(_BARS) - 1))]
            line.append(("latest", "│") if first <= self._ply < after else ("dim", bar))
        return [line]
