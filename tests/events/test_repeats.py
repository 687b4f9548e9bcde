"""Repeated games are not evidence, and a handful of games proves nothing."""

from pathlib import Path

import pytest

from oxo_server.stats.elo import estimate
from oxo_server.stats.ratings import fit_ratings
from oxo_server.stats.sprt import Sprt
from oxo_server.storage.database import Database
from oxo_server.storage.snapshots import read_snapshot
from tests.commands import oxo, oxo_json, stored
from tests.events.support import codes, quick

pytestmark = pytest.mark.usefixtures("scratch", "memory_bots")

A, B = "cmd:fixed a 0", "cmd:fixed b 8"
EMPTY_BOARD = ("--openings", "none")


def openings_file(count):
    cells = [f"{column}{row}" for row in range(1, 10) for column in "abcdefghi"]
    Path("lines.txt").write_text("\n".join(cells[:count]))
    return ("--game", "ultimate", "--openings", "lines.txt")


@pytest.mark.parametrize("concurrency", [1, 4])
def test_an_sprt_of_two_games_played_over_and_over_stops_without_a_verdict(concurrency):
    flags = [*EMPTY_BOARD, "--sprt", "0,200", "--concurrency", concurrency]
    result = oxo_json("match", A, B, *flags)
    assert (result["games"], result["distinct"], result["repeats"]) == (22, 2, 20)
    assert (result["wins"], result["finished"]) == (22, True)
    assert (result["verdict"], result["error95"], codes(result)) == (None, None, ["repeats"])
    assert result["los"] == pytest.approx(7 / 8)
    assert Sprt(0, 200).verdict(Sprt(0, 200).llr(result["penta"])) == "H1"
    assert oxo_json("resume") == result

    shown = oxo("resume").stdout
    assert "20 of 22 games are repeats" in shown
    assert "--openings book" in shown
    assert not any(text in shown for text in ("±", "100.0%", "accepted", "likelihood"))
    csv = oxo("resume", "--csv")
    assert csv.stdout.endswith(",2,repeats,0,0,0\n")
    assert "20 of 22 games are repeats" in csv.stderr

    database = Database(Path("oxo.db"))
    snapshot = read_snapshot(database, 1)
    database.close()
    assert (snapshot.distinct, snapshot.match.error95, snapshot.sprt.verdict) == (2, None, None)
    assert [warning.code for warning in snapshot.warnings] == ["repeats"]


def test_the_same_bots_reach_a_verdict_from_the_book():
    result = oxo_json("match", A, B, "--sprt", "0,200", "--seed", 1)
    assert (result["verdict"], result["warnings"]) == ("H1", [])
    assert result["distinct"] == result["games"]


def test_an_sprt_stops_when_its_openings_are_used_up():
    result = oxo_json("match", A, B, *openings_file(25), "--sprt", "0,1")
    assert (result["games"], result["distinct"], result["verdict"]) == (70, 50, None)
    assert "The last 20 games were all repeats" in result["warnings"][0]["message"]
    assert result["llr"] == pytest.approx(Sprt(0, 1).llr(result["penta"]) * 50 / 70)


def test_chance_repeats_stay_in_the_score_and_do_not_narrow_the_interval():
    result = oxo_json(
        "match", quick("a", 0.1), quick("b", 0.1), *EMPTY_BOARD, "--games", 60, "--seed", 1
    )
    records = stored()
    distinct = len({(record.players, tuple(record.moves)) for record in records})
    assert 40 < distinct < 60
    assert result["distinct"] == len({tuple(record.moves) for record in records})
    assert (sum(result["penta"]), result["repeats"], result["warnings"]) == (30, 60 - distinct, [])
    plain = estimate(result["penta"])
    assert result["elo"] == plain.elo
    assert result["error95"] == pytest.approx(plain.error95 * (60 / distinct) ** 0.5, rel=0.01)


def test_twins_that_play_each_opening_alike_are_not_repeating_themselves():
    result = oxo_json("match", A, "cmd:fixed twin 0", "--games", 8)
    assert (result["distinct"], result["repeats"], result["warnings"]) == (4, 0, [])
    assert (result["elo"], result["error95"], result["los"]) == (0, None, 0.5)


def test_a_tournament_names_the_pairings_that_repeat():
    varied = quick("varied", 0.01)
    result = oxo_json("tournament", A, B, varied, *EMPTY_BOARD, "--games", 12, "--seed", 1)
    assert result["distinct"] == len({tuple(record.moves) for record in stored()}) == 26
    assert "in a against b." in result["warnings"][0]["message"]
    errors = {row["name"]: row["error95"] for row in result["standings"]}
    assert (errors["a"], errors["b"]) == (None, None)
    assert errors["varied"] > 100


def test_a_ladders_intervals_do_not_shrink_on_repeats_even_of_an_earlier_batch():
    first = oxo_json("ladder", A, B, *EMPTY_BOARD, "--games", 2)
    assert (first["distinct"], first["warnings"]) == (2, [])
    for games in (2, 30):
        later = oxo_json("ladder", A, B, *EMPTY_BOARD, "--games", games)
        assert (later["distinct"], codes(later)) == (2, ["repeats"])
        for old, new in zip(first["ratings"], later["ratings"], strict=True):
            assert (new["elo"], new["error95"]) == (old["elo"], old["error95"])
    assert [(row["games"], row["repeats"]) for row in later["ratings"]] == [(34, 32)] * 2
    assert codes(oxo_json("ratings")) == ["repeats"]


def test_a_game_that_a_match_and_the_ladder_both_have_counts_once():
    oxo("match", A, B, *EMPTY_BOARD, "--games", 4)
    before = oxo_json("ratings")["ratings"][1]
    oxo("ladder", A, B, *EMPTY_BOARD, "--games", 4)
    assert oxo_json("ratings")["ratings"][1] == before | {"games": 8, "losses": 8, "repeats": 6}


def test_the_fit_keeps_the_score_of_repeated_games():
    once = fit_ratings([("a", "b", 6, 2, 2, 0), ("b", "a", 3, 0, 7, 0)], "b").ratings[0]
    thrice = fit_ratings([("a", "b", 18, 6, 6, 20), ("b", "a", 9, 0, 21, 20)], "b").ratings[0]
    assert (thrice.elo, thrice.error95) == pytest.approx((once.elo, once.error95))
    assert (thrice.games, thrice.repeats) == (60, 40)


@pytest.mark.parametrize(
    ("penta", "los"),
    [("0,0,0,1,0", 3 / 4), ("0,0,0,0,2", 31 / 32), ("0,0,0,3,1", 511 / 512), ("1,0,0,0,0", 1 / 8)],
)
def test_a_handful_of_games_gives_no_certainty(penta, los):
    figures, shown = oxo_json("stats", "--penta", penta), oxo("stats", "--penta", penta).stdout
    assert figures["los"] == pytest.approx(los)
    assert figures["error95"] is None or figures["error95"] > 50
    assert "± 0.0" not in shown
    assert "0.0%" not in shown


def test_no_figure_is_rounded_to_a_certainty():
    shown = oxo("stats", "--wdl", "9000000000,0,8000000000").stdout
    assert "± 0.1," in shown
    assert shown.endswith("over 99.9%\n")
