"""Limits on a player's thinking, and the arithmetic of a game clock.

Nothing here reads the real time. The caller measures each move, so the referee and a later replay
of the record get the same readings.
"""

import math
import re

import msgspec

from oxo_engine.errors import InputError, quote

MAX_MS = 86_400_000  # A day. It bounds a whole clock, an increment and one move.
MAX_NODES = 10**15  # A JavaScript number holds this exactly.
DEFAULT_MARGIN_MS = 100
"""A move may overrun its time by this much before it loses."""
CODINGAME_TC = "codingame"
"""The name of CodinGame's limit: 100 ms a move, and 1,000 ms for the first."""

_SECONDS = r"([0-9]{1,9}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})"
_TIME_CONTROL = re.compile(rf"\s*(?:([0-9]{{1,9}}):)?{_SECONDS}\s*(?:\+\s*{_SECONDS}\s*)?")


class Limit(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one player may spend on thinking: a clock, a time for each move, or a number of nodes.

    Every limit that is given applies, and `Limit()` has none. A value out of range raises an
    InputError.
    """

    time_ms: int | None = None
    """The time on the clock at the start of the game."""
    inc_ms: int = 0
    """The time that is added to the clock whenever the player's turn ends."""
    movetime_ms: int | None = None
    nodes: int | None = None
    grace_ms: int = 0
    """The time at the start of the first move that is not charged."""

    def __post_init__(self) -> None:
        for name, value, minimum, maximum in (
            ("the clock, in ms,", self.time_ms, 1, MAX_MS),
            ("the increment, in ms,", self.inc_ms, 0, MAX_MS),
            ("movetime, in ms,", self.movetime_ms, 1, MAX_MS),
            ("the first move's grace, in ms,", self.grace_ms, 0, MAX_MS),
            ("nodes", self.nodes, 1, MAX_NODES),
        ):
            if value is not None and not minimum <= value <= maximum:
                raise InputError(f"{name} must be from {minimum} to {maximum:,}")

    @classmethod
    def from_tc(cls, tc: str) -> "Limit":
        """Read `SECONDS+INCREMENT`, such as `10+0.1`, or `codingame`.

        The increment may be left out, and the seconds may have minutes before them: `1:30+1`.
        """
        if tc.strip().lower() == CODINGAME_TC:
            return _CODINGAME
        found = _TIME_CONTROL.fullmatch(tc)
        if not found:
            expected = f"SECONDS+INCREMENT, like 10+0.1 or 1:30+1, or {CODINGAME_TC}"
            raise InputError(f"a time control is {expected}, not {quote(tc)}")
        minutes, seconds, increment = (part or "0" for part in found.groups())
        if found[1] and (float(seconds) >= 60 or seconds.startswith(".")):
            raise InputError(f"in MINUTES:SECONDS the seconds are from 00 to 59, not {quote(tc)}")
        # The sum is rounded once, so that both spellings of a clock give the same milliseconds.
        whole, point, fraction = seconds.partition(".")
        base = f"{int(minutes) * 60 + int(whole or 0)}{point}{fraction}"
        return cls(time_ms=round(float(base) * 1000), inc_ms=round(float(increment) * 1000))

    @property
    def tc(self) -> str | None:
        """The time control as `from_tc` reads it, or None if the limit has none."""
        if self.time_ms is None:
            return CODINGAME_TC if self == _CODINGAME else None
        return f"{self.time_ms / 1000:.10g}+{self.inc_ms / 1000:.10g}"

    def __str__(self) -> str:
        if self == _CODINGAME:
            return "100 ms a move, 1000 ms for the first"
        parts = [
            self.tc,
            self.movetime_ms and f"{self.movetime_ms} ms a move",
            self.nodes and f"{self.nodes} nodes a move",
        ]
        return ", ".join(part for part in parts if part) or "no limit"


_CODINGAME = Limit(movetime_ms=100, grace_ms=900)


class _PlayerTime:
    __slots__ = ("grace_ms", "inc_ms", "left_ms", "movetime_ms", "shown_ms")

    def __init__(self, limit: Limit) -> None:
        self.left_ms: float = limit.time_ms or math.inf
        self.shown_ms = limit.time_ms
        """The whole milliseconds that are left, or None without a clock."""
        self.movetime_ms: float = limit.movetime_ms or math.inf
        self.inc_ms, self.grace_ms = limit.inc_ms, limit.grace_ms


class Clock:
    """The time that both players have left in one game."""

    __slots__ = ("_has_clock", "_margin_ms", "_times")

    def __init__(self, limits: tuple[Limit, Limit], margin_ms: float) -> None:
        self._times = (_PlayerTime(limits[0]), _PlayerTime(limits[1]))
        self._margin_ms = margin_ms
        self._has_clock = any(limit.time_ms for limit in limits)

    def allowance_ms(self, seat: int) -> float:
        """Return how long the seat's next move may take, with the margin. It may be infinite."""
        time = self._times[seat]
        limit_ms = time.left_ms if time.left_ms < time.movetime_ms else time.movetime_ms
        return limit_ms + (time.grace_ms + self._margin_ms)

    def charge(self, seat: int, spent_ms: float, *, turn_passed: bool) -> None:
        """Deduct a move's time. An OXO turn has several moves, and earns one increment."""
        time = self._times[seat]
        if time.grace_ms:
            spent_ms, time.grace_ms = max(spent_ms - time.grace_ms, 0.0), 0
        left = time.left_ms - spent_ms if spent_ms < time.left_ms else 0.0
        time.left_ms = left = left + time.inc_ms if turn_passed else left
        if time.shown_ms is not None:
            time.shown_ms = int(left)

    def reading(self) -> tuple[int, int] | None:
        """Return each seat's whole milliseconds, or None if neither seat has a clock.

        If only one seat has a clock, the other reads 0.
        """
        if not self._has_clock:
            return None
        first, second = self._times
        return (first.shown_ms or 0, second.shown_ms or 0)
