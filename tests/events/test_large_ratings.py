"""The sparse ratings fit against a plain dense one, on small fields that are treated as large."""

import os
import subprocess
import sys
from contextlib import closing
from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import ndtr

from benchmarks._fields import SHAPES, dense_fit, dense_leads, field
from benchmarks._stored_games import store_field
from oxo_protocol.queries import GetProfile, GetStandings
from oxo_server.queries.answers import answer
from oxo_server.ratings import trend
from oxo_server.ratings.leaderboard import fit_ladder
from oxo_server.stats import frontal, ratings, sparse_precision, superiority
from oxo_server.stats.ratings import fit_ratings
from oxo_server.storage.database import Database
from tests.commands import oxo, oxo_json, refusal

PLAYERS = 160


@pytest.fixture
def sparse(monkeypatch):
    monkeypatch.setattr(ratings, "DENSE_PLAYERS", 0)
    monkeypatch.setattr(frontal, "_BLOCK", 16)


@pytest.fixture
def sampled(sparse, monkeypatch):
    monkeypatch.setattr(sparse_precision, "_MIN_FRONTAL_COST", -1)
    monkeypatch.setattr(sparse_precision, "_FRONTAL_COST_PER_PLAYER", -1)
    monkeypatch.setattr(sparse_precision, "_SLOW_MODES", 2)
    monkeypatch.setattr(sparse_precision, "_SOLVED", 2)


@cache
def case(shape):
    """Return a field with its exact figures. Its last player is tied closely to the anchor."""
    table = np.vstack([field(shape, PLAYERS, 10 * PLAYERS), (PLAYERS, 0, 5000, 0, 5000, 0)])
    return table, *dense_fit(table)


def fit(table, anchor="000"):
    return fit_ratings([(f"{a:03}", f"{b:03}", *rest) for a, b, *rest in table.tolist()], anchor)


def compared(shape):
    """Check the ratings, and return the fit with each interval's ratio to the exact one."""
    table, elos, errors = case(shape)
    result = fit(table)
    others = [rating for rating in result.ratings if rating.name != "000"]
    assert max(abs(rating.elo - elos[int(rating.name)]) for rating in others) < 1e-5
    return result, np.array([rating.error95 / errors[int(rating.name)] for rating in others])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", ["dense", "sparse"])
def test_intervals_are_exact_unless_they_say_otherwise(shape, method, request):
    if method == "sparse":
        request.getfixturevalue("sparse")
    result, ratios = compared(shape)
    assert result.interval_excess is None
    assert ratios == pytest.approx(1, abs=1e-6)


@pytest.mark.usefixtures("sampled")
@pytest.mark.parametrize("shape", SHAPES)
def test_sampled_intervals_are_not_narrow_and_no_wider_than_they_say(shape):
    result, ratios = compared(shape)
    assert 1 - 1e-6 < ratios.min() <= ratios.max() < 1 + result.interval_excess + 1e-6 < 1.25


@pytest.mark.parametrize("shape", ["random", "mixed", "tokens"])
@pytest.mark.parametrize("method", ["dense", "sparse", "sampled"])
def test_the_likelihood_of_being_above_the_next_allows_for_the_covariance(shape, method, request):
    if method != "dense":
        request.getfixturevalue(method)
    table = case(shape)[0]
    *above, last = result = fit(table).ratings
    exact = ndtr(dense_leads(table, list(pairwise(int(rating.name) for rating in result))))
    assert [rating.los for rating in above] == pytest.approx(exact, abs=superiority.MAX_ERROR)
    assert last.los is None


def test_pins_at_the_fitted_values_move_nobody_and_widen_no_interval():
    table = case("random")[0]
    free = {rating.name: rating for rating in fit(table).ratings}
    rows = [(f"{a:03}", f"{b:03}", *rest) for a, b, *rest in table.tolist()]
    pins = {name: free[name].elo + 1500 for name in ("000", "007", "042")}
    for rating in fit_ratings(rows, pins=pins).ratings:
        assert rating.elo == pytest.approx(free[rating.name].elo + 1500, abs=0.5)
        assert rating.error95 <= free[rating.name].error95 + 0.01


@pytest.mark.usefixtures("sampled")
def test_sampling_is_unbiased_but_for_its_margin(monkeypatch):
    monkeypatch.setattr(sparse_precision, "_RISK", 0.5)
    assert compared("mixed")[1].mean() == pytest.approx(1, abs=0.003)


def test_a_sampled_fit_is_the_same_in_any_order_and_needs_no_anchor(request):
    table = case("tokens")[0]
    exact = fit(table, None).ratings
    request.getfixturevalue("sampled")
    result = fit(table, None)
    assert result == fit(table[::-1], None)
    for rating, expected in zip(result.ratings, exact, strict=True):
        assert rating.elo == pytest.approx(expected.elo, abs=1e-5)
        assert 1 - 1e-6 < rating.error95 / expected.error95 < 1 + result.interval_excess


@pytest.mark.usefixtures("sparse")
def test_millions_of_games_do_not_cost_the_intervals_their_accuracy():
    table = field("random", 30, 600) * (1, 1, 10**6, 10**6, 10**6, 0)
    errors = [rating.error95 for rating in sorted(fit(table).ratings, key=lambda r: r.name)]
    assert errors == pytest.approx(dense_fit(table)[1], rel=1e-5)


@pytest.mark.usefixtures("sparse")
def test_a_chain_in_which_each_version_always_beats_the_last_converges():
    games, prior = 10**6, ratings.RATING_PRIOR_SD**-2
    links = [[(n + 1, n, games, 0, 0, 0), (n, n + 1, 0, 0, games, 0)] for n in range(400)]
    result = fit(np.concatenate(links), None)
    strengths = np.array([rating.elo for rating in result.ratings]) / ratings.ELO_PER_UNIT
    # At the optimum, the upsets that each link expects balance the prior's pull on those above it.
    upsets = 2 * games / (1 + np.exp(-np.diff(strengths)))
    assert upsets == pytest.approx(np.cumsum(strengths * prior)[:-1], rel=1e-6)


@pytest.mark.usefixtures("sparse", "scratch")
@pytest.mark.parametrize("limit", [(ratings, "_MAX_STEPS"), (sparse_precision, "_MAX_ITERATIONS")])
def test_a_fit_that_does_not_converge_says_so(monkeypatch, tmp_path, limit):
    store_field(tmp_path / "oxo.db", "oxomium", field("random", 30, 300).tolist())
    monkeypatch.setattr(*limit, 2)
    assert "did not converge in 2 " in refusal("ratings", "--db", tmp_path / "oxo.db", status=1)


def test_every_output_says_when_intervals_are_estimated(tmp_path, request):
    store_field(db := tmp_path / "oxo.db", "oxomium", field("random", 30, 300).tolist())
    exact = oxo_json("ratings", "--db", db)
    assert (exact["tables"][0]["exact_intervals"], exact["warnings"]) == (True, [])
    request.getfixturevalue("sampled")
    estimated = oxo_json("ratings", "--db", db)
    (warning,) = estimated["warnings"]
    assert (estimated["tables"][0]["exact_intervals"], warning["code"]) == (False, "intervals")
    assert warning["message"] in oxo("ratings", "--db", db).stdout
    with closing(Database(db)) as database:
        fitted = fit_ladder(database, "oxomium", "10+0.1")
        for question in (GetStandings("oxomium"), GetProfile("oxomium", "greedy")):
            (told,) = answer(question, database, SimpleNamespace(get=lambda *_: fitted)).warnings
            assert told.message in warning["message"]


def test_the_trend_of_a_bot_with_thousands_of_opponents_is_that_of_each_counted_apart(monkeypatch):
    random = np.random.default_rng(1)
    opponents = {n: (random.normal(0, 400), 2, n % 3, 1.0) for n in range(1500)}
    latest = [(n, n % 3 / 2) for n in range(1500)]
    merged = trend.trend_of(opponents, latest, 0)
    monkeypatch.setattr(trend, "_MAX_LEVELS", 1500)
    for point, expected in zip(merged, trend.trend_of(opponents, latest, 0), strict=True):
        assert (point.games, point.elo, point.error95) == pytest.approx(
            (expected.games, expected.elo, expected.error95), abs=0.11
        )


def test_the_commands_fit_with_one_thread_and_do_not_pass_that_on_to_bots():
    script = (
        "import os, psutil, oxo_cli.ladder;"
        "print(psutil.Process().num_threads(), 'OPENBLAS_NUM_THREADS' in os.environ)"
    )
    environment = {k: v for k, v in os.environ.items() if k != "OPENBLAS_NUM_THREADS"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output == "1 False\n"
