"""SPSA in fishtest's form, which tunes a bot's parameters from the results of pairs of games.

In pair k each parameter θ gets a random sign δ. The bot plays with θ + cₖδ against itself with
θ - cₖδ, and θ then moves by (aₖ/cₖ)δ times the first side's wins minus its losses.

Pair k is always played with θ as it stood after pair k - lag, and results are applied in the order
of the pairs. So `lag` pairs can be in play at once, and the outcome is the same however many are.
"""

import hashlib
import math
from collections import deque

import msgspec

from oxo_server.seeds import derive

DEFAULT_C_END = 0.15
_GAMMA, _ALPHA, _STABILITY = 0.101, 0.602, 0.1  # These are the usual constants of SPSA's gains.
_MIN_INTEGER_C = 0.5  # With less, both sides would often round to the same whole number.
_SIGNIFICANT_DIGITS = 5
_FALSE_EFFECTS = 0.05  # A parameter with no effect on play seems to have one at most this often.
_MAX_PATH_POINTS, _MAX_PATH_VALUES = 128, 2048  # Every path together has to fit in one OXI line.

Number = int | float


class Parameter(msgspec.Struct, frozen=True):
    """One number to tune. It is stored with an event, so its fields are fixed."""

    name: str
    start: Number
    min: Number
    max: Number
    is_integer: bool

    def clamped(self, value: float) -> float:
        return min(max(value, self.min), self.max)

    def rounded(self, value: float) -> float:
        """Drop the digits that are too fine to matter in this range."""
        return round(value, _SIGNIFICANT_DIGITS - math.ceil(math.log10(self.max - self.min))) + 0.0

    def playable(self, value: float, offset: float = 0.5) -> Number:
        """Return the value as a bot is given it. A random `offset` below 1 rounds without bias."""
        if self.is_integer:
            return int(self.clamped(math.floor(value + offset)))
        return float(self.clamped(self.rounded(value)))


class Spsa(msgspec.Struct, frozen=True):
    """The settings of a run. They are stored with an event, so their fields are fixed."""

    parameters: tuple[Parameter, ...]
    pairs: int
    c_end: float
    """The last perturbation, as a share of each parameter's range."""
    r_end: float
    """The last learning rate: a net win then moves a parameter by this many perturbations."""
    lag: int


def default_r_end(pairs: int) -> float:
    """A short run needs long steps to arrive at all, and a long one needs short steps to settle."""
    return min(0.5 / math.sqrt(pairs), 0.05)


def default_lag(pairs: int) -> int:
    """A lag does harm in proportion to the learning rate, so a longer run can have more."""
    return max(math.isqrt(pairs), min(pairs, 8))


class Tuner:
    """The state of a run. Pairs are numbered from 1."""

    def __init__(self, spsa: Spsa, seed: str) -> None:
        self.spsa = spsa
        self.steps = 0
        """How many pairs, from the first, have moved the parameters."""
        self.has_effect = [False] * len(spsa.parameters)
        """Whether the results have pushed each parameter one way more than chance would."""
        self._seed = seed
        self._recent = deque([tuple(float(p.start) for p in spsa.parameters)], spsa.lag)
        self._drifts = [0.0] * len(spsa.parameters)
        self._variance = 0.0
        self._path = [(0, self._recent[-1])]
        self._path_step = 1
        """The path has a point for this many pairs. That doubles whenever the path is full."""
        self._max_points = min(_MAX_PATH_POINTS, _MAX_PATH_VALUES // len(spsa.parameters))
        self._final_c = [
            max(spsa.c_end * (p.max - p.min), _MIN_INTEGER_C * p.is_integer)
            for p in spsa.parameters
        ]

    @property
    def values(self) -> tuple[float, ...]:
        return self._recent[-1]

    @property
    def best(self) -> dict[str, Number]:
        pairs = zip(self.spsa.parameters, self.values, strict=True)
        return {parameter.name: parameter.playable(value) for parameter, value in pairs}

    @property
    def path(self) -> list[tuple[int, tuple[float, ...]]]:
        """Evenly spaced counts of pairs, each with the values after them, and then the latest."""
        return self._path + [(self.steps, self.values)] * (self._path[-1][0] < self.steps)

    def can_play(self, pair: int) -> bool:
        return pair - self.spsa.lag <= self.steps

    def sides(self, pair: int) -> tuple[list[Number], list[Number]]:
        """Return the values of the plus side and of the minus side, for a pair without a result."""
        values = self._recent[max(pair - self.spsa.lag, 0) - self.steps - 1]
        growth = self._c_growth(pair)
        plus, minus = [], []
        for parameter, value, c, (sign, offset) in zip(
            self.spsa.parameters, values, self._final_c, self._draws(pair), strict=True
        ):
            plus.append(parameter.playable(value + sign * c * growth, offset))
            minus.append(parameter.playable(value - sign * c * growth, offset))
        return plus, minus

    def step(self, lead: float) -> None:
        """Apply the next pair's result, which is the plus side's wins minus its losses."""
        self.steps = pair = self.steps + 1
        spsa, stability = self.spsa, _STABILITY * self.spsa.pairs
        a_growth = ((stability + spsa.pairs) / (stability + pair)) ** _ALPHA
        push = lead * a_growth / self._c_growth(pair)
        self._variance += push * push
        values, threshold = list(self.values), self._drift_threshold()
        for index, (sign, _) in enumerate(self._draws(pair)):
            step = spsa.r_end * self._final_c[index] * sign * push
            values[index] = spsa.parameters[index].clamped(values[index] + step)
            self._drifts[index] += sign * push
            self.has_effect[index] |= abs(self._drifts[index]) > threshold
        self._recent.append(tuple(values))
        if pair % self._path_step == 0:
            self._path.append((pair, self.values))
            if len(self._path) > self._max_points:
                self._path, self._path_step = self._path[::2], 2 * self._path_step

    def _drift_threshold(self) -> float:
        """Return Robbins's normal mixture boundary, which allows for a test after every pair.

        A test at the end alone would miss a parameter that arrived early, and has wandered since.
        """
        prior = self.spsa.pairs / 4  # This makes the test sharpest in the first half of a run.
        total = self._variance + prior
        return math.sqrt(total * math.log(total / prior / _FALSE_EFFECTS**2))

    def _c_growth(self, pair: int) -> float:
        return math.pow(self.spsa.pairs / pair, _GAMMA)

    def _draws(self, pair: int) -> list[tuple[int, float]]:
        """Return each parameter's sign for this pair, and its offset for rounding."""
        stream = hashlib.shake_128(derive(self._seed, "spsa", pair))
        draws = stream.digest(2 * len(self.spsa.parameters))
        return [
            (1 if sign & 1 else -1, (offset + 0.5) / 256)
            for sign, offset in zip(draws[::2], draws[1::2], strict=True)
        ]
