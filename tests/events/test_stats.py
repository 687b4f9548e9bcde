"""Elo, the SPRT and ratings, and the commands that print them."""

import json
import math
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxo_server.stats.elo import estimate
from oxo_server.stats.ratings import fit_ratings
from oxo_server.stats.sprt import MAX_BOUND, Sprt
from tests.commands import oxo, oxo_json, refusal, scripted

VECTORS = json.loads((Path(__file__).parent / "data" / "stats.json").read_text())["vectors"]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: str(vector["penta"]))
def test_the_figures_match_fishtests(vector):
    sprt = Sprt(vector["elo0"], vector["elo1"], model=vector["model"])
    assert sprt.llr(vector["penta"]) == pytest.approx(vector["llr"], abs=1e-4)
    for figure in {"elo", "error95", "los", "nelo"} & set(vector):
        assert getattr(estimate(vector["penta"]), figure) == pytest.approx(vector[figure], abs=1e-4)


COUNT = st.sampled_from([0, 0, 1, 10**10]) | st.integers(0, 10**6)


@given(
    counts=st.lists(COUNT, min_size=5, max_size=5) | st.lists(COUNT, min_size=3, max_size=3),
    model=st.sampled_from(list(MAX_BOUND)),
    bounds=st.sampled_from([(0, 0.01), (-1, 1), (0.99, 1), (-1, -0.5)]),
)
def test_no_counts_give_a_nan(counts, model, bounds):
    sprt = Sprt(*(bound * MAX_BOUND[model] for bound in bounds), model=model)
    figures = estimate(counts)
    assert math.isfinite(sprt.llr(counts))
    assert all(f is None or math.isfinite(f) for f in (figures.elo, figures.error95, figures.nelo))
    assert 0 <= figures.los <= 1


def test_oxo_stats():
    figures = oxo_json(
        "stats", "--penta", "[34, 54, 63, 64, 75]", "--sprt", "0,5", "--sprt-model", "Logistic"
    )
    assert (figures["elo"], figures["llr"]) == pytest.approx((55.5798, 1.3374), abs=1e-4)
    assert oxo_json("stats", "--wdl", "600,0,400")["elo"] == pytest.approx(70.4365, abs=1e-4)
    assert oxo_json("stats", "--penta", "0,0,0,0,0", "--sprt", "-5,0")["llr"] == 0
    assert "H1 accepted" in oxo("stats", "--penta", "0,0,0,0,5550", "--sprt", "0,5").stdout
    assert "± too few games to say" in oxo("stats", "--wdl", "2,0,1").stdout
    assert "5 counts" in refusal("stats", "--penta", "1,2,3")


def ratings_of(meetings, anchor="b"):
    return {rating.name: rating for rating in fit_ratings(meetings, anchor).ratings}


def test_two_bots_are_rated_as_a_match_would_rate_them():
    for wins, draws, losses in [(300, 0, 200), (175, 250, 75)]:
        rated = ratings_of([("a", "b", wins, draws, losses, 0), ("b", "a", losses, draws, wins, 0)])
        match = estimate([2 * losses, 2 * draws, 2 * wins])
        assert rated["a"].elo == pytest.approx(match.elo, abs=0.1)
        assert rated["a"].error95 == pytest.approx(match.error95, rel=0.02)
        assert (rated["b"].elo, rated["b"].error95, rated["b"].losses) == (0, 0, 2 * wins)


def test_the_first_seats_advantage_is_not_taken_for_strength():
    fit = fit_ratings([("a", "b", 6400, 0, 3600, 0), ("b", "a", 640, 0, 360, 0)], "b")
    assert fit.first_seat_advantage == pytest.approx(100, abs=1)
    assert [rating.elo for rating in fit.ratings] == pytest.approx([0, 0], abs=1)


def test_order_does_not_matter_and_the_unbeaten_and_unconnected_stay_finite():
    meetings = [
        ("a", "b", 10**6, 0, 0, 0),
        ("b", "c", 5, 3, 1, 0),
        ("c", "b", 2, 2, 2, 0),
        ("x", "y", 0, 9, 0, 0),
    ]
    rated = ratings_of(meetings)
    assert rated == ratings_of(meetings[::-1])
    assert 1000 < rated["a"].elo < 4000
    assert rated["x"].error95 > 1000 > rated["c"].error95


def test_rating_intervals_cover_the_truth():
    random, truth, covered = Random(1), {"a": 120, "b": 0, "c": -60, "d": 30}, []
    for _ in range(300):
        meetings = []
        for first, second in ((a, b) for a in truth for b in truth if a != b):
            p = 1 / (1 + 10 ** ((truth[second] - truth[first] - 30) / 400))
            draw = 1.2 * p * (1 - p)
            games = random.choices("wdl", (p - draw / 2, draw, 1 - p - draw / 2), k=20)
            meetings.append((first, second, *map(games.count, "wdl"), 0))
        rated = ratings_of(meetings)
        covered += [abs(rated[name].elo - truth[name]) <= rated[name].error95 for name in "acd"]
    assert 0.92 < sum(covered) / len(covered) < 0.98


@pytest.mark.usefixtures("scratch")
def test_oxo_ratings():
    oxo("tournament", "greedy", "random", scripted(), "--games", 6, "--seed", 1)
    oxo("match", "a=random", "b=random", "--game", "oxo-a", "--games", 2)
    everything = oxo_json("ratings")
    assert {game: facts["anchor"] for game, facts in everything["games"].items()} == {
        "oxomium": "greedy",
        "oxo-a": "a",
    }
    rows = oxo_json("ratings", "--game", "oxomium", "--anchor", "Random")["ratings"]
    assert [(row["game"], row["games"]) for row in rows] == [("oxomium", 12)] * 3
    assert rows[0]["name"] == "greedy"
    assert rows[0]["elo"] > 100
    assert len(oxo("ratings", "--csv").stdout.splitlines()) == 6
    assert "did you mean greedy" in refusal("ratings", "--anchor", "gredy")
