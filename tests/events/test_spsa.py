"""The arithmetic of SPSA, with no games."""

from random import Random

import msgspec
import pytest

from oxo_protocol import MAX_LINE_BYTES
from oxo_server.events.parameters import MAX_NAME_BYTES, MAX_PARAMETERS
from oxo_server.events.tuning import TuningState
from oxo_server.model.event import Event, Openings, Tuning
from oxo_server.model.tally import Tally
from oxo_server.stats.spsa import DEFAULT_C_END, Parameter, Spsa, Tuner, default_lag, default_r_end

WIDE = Parameter("wide", 0.0, -500.0, 500.0, is_integer=False)


def test_the_gains_are_fishtests():
    pairs, c, r = 1000, 50, 0.002
    tuner, value = Tuner(Spsa((WIDE,), pairs, c / 1000, r, lag=1), "seed"), 0
    for k, lead in enumerate([2, -1, 0, 1, 2], 1):
        c_k = c * (pairs / k) ** 0.101
        a_k = r * c**2 * ((100 + pairs) / (100 + k)) ** 0.602
        (plus,), (minus,) = tuner.sides(k)
        sign = 1 if plus > minus else -1
        assert (plus, minus) == pytest.approx((value + sign * c_k, value - sign * c_k), abs=0.01)
        tuner.step(lead)
        value += a_k / c_k * sign * lead
        assert tuner.values == pytest.approx((value,))


def test_a_pair_is_played_with_the_values_of_one_lag_earlier():
    tuner = Tuner(Spsa((WIDE,), 100, 0.1, 0.05, lag=3), "seed")
    history = [0]
    for pair in range(1, 20):
        assert tuner.can_play(pair + 2)
        assert not tuner.can_play(pair + 3)
        for ahead in (pair, pair + 1, pair + 2):
            (plus,), (minus,) = tuner.sides(ahead)
            assert (plus + minus) / 2 == pytest.approx(history[max(ahead - 3, 0)], abs=0.01)
        tuner.step(2)
        history += tuner.values


def test_whole_values_differ_stay_in_range_and_are_rounded_without_bias():
    narrow = Parameter("narrow", 2, 1, 3, is_integer=True)
    edge = Parameter("edge", 0, 0, 100, is_integer=True)
    tuner = Tuner(Spsa((narrow, edge), 2000, 0.01, 0.01, lag=2000), "seed")
    sides = [tuner.sides(pair) for pair in range(1, 2001)]
    assert all(plus[0] != minus[0] for plus, minus in sides)
    values = [side[0] for pair in sides for side in pair]
    assert set(map(repr, values)) == {"1", "2", "3"}
    assert sum(values) / len(values) == pytest.approx(2, abs=0.03)
    assert all(min(plus[1], minus[1]) == 0 for plus, minus in sides)


def test_an_effect_is_claimed_for_a_parameter_that_has_one_and_rarely_for_others():
    parameters = tuple(Parameter(f"p{n}", 0.2, 0.0, 1.0, is_integer=False) for n in range(21))
    false_claims = 0
    for run in range(5):
        random = Random(run)
        spsa = Spsa(parameters, 200, DEFAULT_C_END, default_r_end(200), default_lag(200))
        tuner = Tuner(spsa, str(run))
        for pair in range(1, 201):
            plus, minus = (-1500 * (side[0] - 0.7) ** 2 for side in tuner.sides(pair))
            chance = 1 / (1 + 10 ** ((minus - plus) / 400))
            tuner.step(sum(1 if random.random() < chance else -1 for _ in range(2)))
        assert tuner.has_effect[0]
        assert tuner.best["p0"] == pytest.approx(0.7, abs=0.15)
        false_claims += sum(tuner.has_effect[1:])
    assert false_claims <= 5


@pytest.mark.parametrize("count", [16, MAX_PARAMETERS])
def test_the_longest_paths_fit_in_a_line(count):
    widest = (-1.2345678901234567e-05, -9.876543210987654e-05, 1.2345678901234567e-05, False)
    parameters = tuple(Parameter(f"{n:x<{MAX_NAME_BYTES}}", *widest) for n in range(count))
    tuning = Tuning("bot", Spsa(parameters, 127, 0.1, 0.01, 1), "/", (), ())
    settings = {"rules": (), "entrants": (), "games": 254, "margin_ms": 0, "timeout_s": 1}
    event = Event(format="tune", seed="1", openings=Openings(), tuning=tuning, **settings)
    state = TuningState(event, Tally(2))
    for _ in range(127):
        state.tuner.step(1)
    progress = state.progress()
    assert (progress.games[0], progress.games[-1]) == (0, 254)
    assert len(progress.games) == len(progress.parameters[0].path) >= 16
    assert len(msgspec.json.encode(progress)) < MAX_LINE_BYTES - 8000
