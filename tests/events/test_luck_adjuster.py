"""The luck-adjusted score, interval and SPRT."""

import math
import pickle
import statistics
import subprocess
import sys
from itertools import product
from random import Random

import pytest
from msgspec.structs import astuple

from oxo_server.stats.elo import NORMALIZED_SCALE, Z95, elo_of
from oxo_server.stats.luck import AdjustedEstimate, LuckAdjuster
from oxo_server.stats.sprt import Sprt

MODELS = "normalized", "logistic"


def lucky_pairs(count, seed=0, score=0.6, cashed=1.0):
    """Each game's luck is 0.35 either way, and its `cashed` share moves the expected score."""
    random, pairs = Random(seed), []
    for _ in range(count):
        lucks = random.choices((-0.35, 0.35), k=2)
        wins = sum(random.random() < score + cashed * luck for luck in lucks)
        pairs.append((wins / 2, sum(lucks) / 2))
    return pairs


def luckless_pairs(counts):
    return [(index / 4, 0.0) for index, count in enumerate(counts) for _ in range(count)]


def adjuster_of(pairs):
    adjuster = LuckAdjuster()
    for index, pair in enumerate(pairs):
        adjuster.add(2 * index + 1, *pair)
    return adjuster


def test_no_pairs_give_no_figures():
    for adjuster, weight in (LuckAdjuster(), 1), (adjuster_of(lucky_pairs(9)), 0):
        assert adjuster.estimate(weight) == AdjustedEstimate(None, None, None, 0.5)
        assert adjuster.llr(Sprt(0, 5), weight) == 0
    assert LuckAdjuster().variance_ratio is None


def test_a_long_match_has_the_figures_of_its_scores_minus_their_luck():
    pairs = lucky_pairs(5000)
    adjuster, results = adjuster_of(pairs), [score - luck for score, luck in pairs]
    mean, variance = statistics.fmean(results), statistics.pvariance(results)
    plain = statistics.pvariance([score for score, _ in pairs])
    error, found = math.sqrt(variance / len(pairs)), adjuster.estimate()
    assert found.score == pytest.approx(mean, abs=error / 10)
    assert found.elo == elo_of(found.score)
    expected = (elo_of(mean + Z95 * error) - elo_of(mean - Z95 * error)) / 2
    assert found.error95 == pytest.approx(expected, rel=0.01)
    assert adjuster.variance_ratio == pytest.approx(plain / variance, rel=0.01)
    assert adjuster.variance_ratio > 1.9

    # A normalized bound is in deviations of the plain results.
    normalized = 0.5 + 20 * math.sqrt(2 * plain) / NORMALIZED_SCALE
    for model, high in ("logistic", 1 / (1 + 10 ** (-20 / 400))), ("normalized", normalized):
        llr = len(pairs) * (high - 0.5) * (2 * mean - 0.5 - high) / (2 * variance)
        assert adjuster.llr(Sprt(0, 20, model=model)) == pytest.approx(llr, rel=0.04)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("bounds", [(0, 20), (190, 210), (-230, -200)])
def test_where_luck_explains_nothing_the_llr_is_the_plain_one(model, bounds):
    sprt = Sprt(*bounds, model=model)
    # This match is a little stronger than the middle of the bounds.
    elo = sum(bounds) / 2 + 8
    scores = {"logistic": 1 / (1 + 10 ** (-elo / 400))}
    scores["normalized"] = 0.5 + elo / math.hypot(elo, NORMALIZED_SCALE) / 2
    win = scores[model]
    counts = [round(4000 * share) for share in ((1 - win) ** 2, 0, 2 * win * (1 - win), 0, win**2)]
    assert adjuster_of(luckless_pairs(counts)).llr(sprt) == pytest.approx(
        sprt.llr(counts), rel=0.08
    )


@pytest.mark.parametrize(
    ("sprt", "counts"),
    [(Sprt(170, 230), [0, 0, 8, 0, 12]), (Sprt(350, 500, model="logistic"), [0, 0, 2, 0, 28])],
)
def test_a_lopsided_run_counts_little_more_than_in_the_plain_test(sprt, counts):
    assert 0 < adjuster_of(luckless_pairs(counts)).llr(sprt) < 1.25 * sprt.llr(counts)


def test_the_score_is_exactly_unbiased():
    """We average over every match of eight pairs, with a share that varies among them."""
    # In this lopsided game, a share that was fitted to its own pair would be biased.
    outcomes = {(0.75, 0.15): 0.25, (0.5, -0.05): 0.75}
    mean, scores = 0.0, set()
    for pairs in product(outcomes, repeat=8):
        score = adjuster_of(pairs).estimate().score
        mean += math.prod(outcomes[pair] for pair in pairs) * score
        scores.add(round(score - statistics.fmean(pair[0] for pair in pairs), 9))
    assert len(scores) > 3
    assert mean == pytest.approx(0.5625, abs=1e-12)


@pytest.mark.parametrize("cashed", [0, 1])
def test_short_matches_are_unbiased_and_unharmed_and_their_intervals_hold(cashed):
    matches = [lucky_pairs(12, seed, cashed=cashed) for seed in range(1000)]
    found = [adjuster_of(pairs).estimate() for pairs in matches]
    adjusted = [estimate.score for estimate in found]
    plain = [statistics.fmean(score for score, _ in pairs) for pairs in matches]
    error = statistics.stdev(adjusted) / math.sqrt(len(matches))
    assert statistics.fmean(adjusted) == pytest.approx(0.6, abs=3 * error)
    assert statistics.variance(adjusted) < statistics.variance(plain) * (0.85 if cashed else 1.02)
    intervals = [estimate for estimate in found if estimate.error95 is not None]
    assert len(intervals) > 900
    assert sum(abs(one.elo - elo_of(0.6)) > one.error95 for one in intervals) < 50


def test_luck_that_goes_against_the_results_is_left_alone():
    pairs = [(score, -luck) for score, luck in lucky_pairs(200)]
    adjuster = adjuster_of(pairs)
    assert adjuster.variance_ratio == 1
    assert adjuster.estimate().score == pytest.approx(statistics.fmean(p[0] for p in pairs))


def test_the_order_of_arrival_does_not_matter():
    pairs = lucky_pairs(50)
    ordered, shuffled = adjuster_of(pairs), LuckAdjuster()
    for index in Random(0).sample(range(50), 50):
        shuffled.add(2 * index + 1, *pairs[index])
    assert astuple(shuffled.estimate()) == pytest.approx(astuple(ordered.estimate()))
    assert shuffled.llr(Sprt(0, 10)) == pytest.approx(ordered.llr(Sprt(0, 10)))


@pytest.mark.parametrize("model", MODELS)
def test_the_other_bots_figures_are_the_mirror_image(model):
    pairs = lucky_pairs(30)
    ours, theirs = adjuster_of(pairs), adjuster_of([(1 - score, -luck) for score, luck in pairs])
    score, elo, error95, los = astuple(ours.estimate())
    assert astuple(theirs.estimate()) == pytest.approx((1 - score, -elo, error95, 1 - los))
    mirrored = theirs.llr(Sprt(-90, -10, model=model))
    assert mirrored == pytest.approx(-ours.llr(Sprt(10, 90, model=model)))


@pytest.mark.parametrize("model", MODELS)
def test_a_weight_scales_the_evidence(model):
    adjuster, sprt = adjuster_of(lucky_pairs(2000)), Sprt(0, 10, model=model)
    whole, quarter = adjuster.estimate(), adjuster.estimate(0.25)
    assert quarter.score == whole.score
    assert quarter.error95 == pytest.approx(2 * whole.error95, rel=0.01)
    assert adjuster.llr(sprt, 0.25) == pytest.approx(adjuster.llr(sprt) / 4, rel=0.01)
    # Two distinct games support nothing, however often they are repeated.
    repeated = adjuster_of([(1, 0.1)] * 500)
    assert repeated.estimate(1 / 500).los <= 1 - 2**-3
    assert sprt.verdict(repeated.llr(sprt, 1 / 500)) is None


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("score", "verdict"), [(1, "H1"), (0.75, "H1"), (0.5, "H0"), (0, "H0")])
def test_a_match_with_no_variance_ends_but_not_at_once(model, score, verdict):
    adjuster, sprt, random = LuckAdjuster(), Sprt(0, 50, model=model), Random(0)
    for pairs in range(1, 200):
        adjuster.add(2 * pairs - 1, score, random.gauss(0, 0.3))
        found, doubt = adjuster.estimate(), 2.0 ** -(2 * pairs + 1)
        assert found.score == score
        assert found.error95 is None or found.error95 > 400 / pairs
        assert doubt <= found.los <= 1 - doubt
        if sprt.verdict(adjuster.llr(sprt)):
            break
    assert sprt.verdict(adjuster.llr(sprt)) == verdict
    assert pairs > 6
    assert adjuster.variance_ratio is None


def test_a_score_beyond_one_is_reported_as_one_with_no_elo():
    adjuster = adjuster_of([(1, -0.2), (1, -0.21), (0.5, -0.7)] * 4)
    score, elo, error95, los = astuple(adjuster.estimate())
    assert (score, elo, error95) == (1, None, None)
    assert 0.5 < los < 1


@pytest.mark.parametrize("pair", [(1.5, 0), (math.nan, 0), (1, math.nan), (1, math.inf)])
def test_an_impossible_pair_is_refused(pair):
    with pytest.raises(ValueError, match="pair 1 cannot have"):
        LuckAdjuster().add(1, *pair)


def test_an_impossible_weight_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        LuckAdjuster().estimate(1.5)


def test_its_memory_does_not_grow():
    short, long = (len(pickle.dumps(adjuster_of(lucky_pairs(count)))) for count in (100, 1000))
    assert long == short


def test_it_does_not_load_numpy():
    script = "import sys, oxo_server.stats.luck; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
