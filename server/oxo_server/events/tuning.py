"""A tuning run as its games come in: the values for each job, each parameter's path, and warnings.

Player 0 is the plus side of every pair, and player 1 the minus side. Nothing of the run is stored
but its settings and its games, so a resumed run computes the same values from them again.
"""

from collections import defaultdict
from collections.abc import Iterator

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_protocol.queries import ResultWarning, TunedParameter, TuningProgress
from oxo_protocol.text import listed
from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.model.tally import Tally
from oxo_server.stats.luck import LuckAdjuster
from oxo_server.stats.spsa import Tuner

_MAX_FAULT_SHARE = 0.05
_EDGE_SHARE = 0.02  # A value within this share of its range from an edge is at that edge.


class TuningState:
    """Feeds a run's games to the `Tuner` in the order of their pairs, however they arrive."""

    def __init__(self, event: Event, tally: Tally) -> None:
        assert event.tuning
        self.tuner = Tuner(event.tuning.spsa, event.seed)
        self._tally = tally
        self._adjuster = LuckAdjuster() if event.adjust_luck else None
        self._games: dict[int, list[tuple[float, float] | None]] = defaultdict(list)
        """The plus side's score and luck in each game that has not moved the parameters yet."""
        self._stepped = trio.Event()

    async def with_values(self, job: Job) -> Job:
        """Wait for the results that the job's values depend on, and return it with those values."""
        pair = _pair_of(job)
        while not self.tuner.can_play(pair):
            self._stepped = trio.Event()
            await self._stepped.wait()
        names = [parameter.name for parameter in self.tuner.spsa.parameters]
        sides = [tuple(zip(names, side, strict=True)) for side in self.tuner.sides(pair)]
        return replace(job, values=(sides[job.players[0]], sides[job.players[1]]))

    def add(self, job: Job, record: GameRecord) -> None:
        game = None if record.reason == "aborted" else job.score_and_luck(record)
        self._games[_pair_of(job)].append(game)
        while len(self._games.get(pair := self.tuner.steps + 1, ())) == 2:
            self.tuner.step(self._lead(pair, *self._games.pop(pair)))
            self._stepped.set()

    def progress(self) -> TuningProgress:
        tuner = self.tuner
        path, best = tuner.path, tuner.best
        parameters = [
            TunedParameter(
                *(
                    p.name,
                    p.start,
                    p.min,
                    p.max,
                    p.is_integer,
                    best[p.name],
                    tuner.has_effect[index],
                ),
                path=[p.rounded(values[index]) for _, values in path],
            )
            for index, p in enumerate(tuner.spsa.parameters)
        ]
        return TuningProgress(2 * tuner.spsa.pairs, [2 * pairs for pairs, _ in path], parameters)

    def warnings(self) -> list[ResultWarning]:
        is_finished = self.tuner.steps == self.tuner.spsa.pairs
        return [*self._of_faults(), *(self._of_values() if is_finished else ())]

    def _lead(
        self, pair: int, first: tuple[float, float] | None, second: tuple[float, float] | None
    ) -> float:
        """Return the plus side's wins minus its losses."""
        if first is None or second is None:
            return 0  # One game alone would mostly show who had the better seat.
        score, luck = (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
        share = 0.0
        if self._adjuster:
            # The share comes from earlier pairs only, which keeps the step unbiased.
            share = self._adjuster.share
            self._adjuster.add(2 * pair, score, luck)
        return 4 * (score - share * luck - 0.5)

    def _of_faults(self) -> Iterator[ResultWarning]:
        faults, played = sum(map(sum, (c.values() for c in self._tally.causes))), self._tally.played
        if faults > _MAX_FAULT_SHARE * played:
            yield ResultWarning(
                "faults",
                f"{faults:,} of {played:,} games were lost by a fault, such as a crash or a loss on"
                " time. They count as losses, so the values may only be those that fail least.",
            )

    def _of_values(self) -> Iterator[ResultWarning]:
        parameters = self.progress().parameters
        with_effect = [p for p in parameters if p.has_effect]
        if not with_effect:
            yield ResultWarning(
                "noise",
                "No parameter showed an effect on the results, so the values may have moved by"
                " chance. The start may be near the best, or the run too short, or the bot may not"
                " use the values that it is given between games.",
            )
        if all(parameter.value == parameter.start for parameter in parameters):
            yield ResultWarning(
                "unchanged", "Every value ended where it began, so there is nothing to confirm."
            )
        if names := [p.name for p in with_effect if _presses_on_an_edge(p)]:
            yield ResultWarning(
                "range",
                f"Late in the run, {listed(names)} reached the edge of the range. The best value"
                " may lie beyond it.",
            )


def _presses_on_an_edge(parameter: TunedParameter) -> bool:
    # Chance keeps knocking such a value away from the edge, so the last one alone says too little.
    low, high, path = parameter.min, parameter.max, parameter.path
    gaps = (min(value - low, high - value) for value in path[len(path) * 3 // 4 :])
    return min(gaps) <= _EDGE_SHARE * (high - low)


def _pair_of(job: Job) -> int:
    return (job.number + 1) // 2
