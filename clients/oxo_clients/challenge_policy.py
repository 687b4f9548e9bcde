"""Which challenges a bot's owner wants it to accept."""

from collections.abc import Iterable

from oxo_engine import InputError, Limit, get_game
from oxo_protocol import Challenge


class ChallengePolicy:
    """The games and the longest clock that a bot accepts. By default it accepts everything.

    An unknown game or a bad clock raises an InputError.
    """

    def __init__(self, games: Iterable[str] = (), max_tc: str | None = None) -> None:
        self._games = list(dict.fromkeys(get_game(name).name for name in games))
        self._max = None if max_tc is None else Limit.from_tc(max_tc)
        if self._max and self._max.time_ms is None:
            raise InputError("--max-tc is SECONDS+INCREMENT, like 600+5")

    def objection_to(self, challenge: Challenge) -> str | None:
        """Return the reason to give for declining, or None to accept."""
        if self._games and challenge.game not in self._games:
            return f"I play only {', '.join(self._games)}"
        if self._max and not _is_within(challenge.tc, self._max):
            return f"my longest clock is {self._max.tc}"
        return None


def _is_within(tc: str, longest: Limit) -> bool:
    try:
        limit = Limit.from_tc(tc)
    except InputError:
        return False  # A later server may know clocks whose length we cannot judge.
    return (limit.time_ms or 0) <= (longest.time_ms or 0) and limit.inc_ms <= longest.inc_ms
