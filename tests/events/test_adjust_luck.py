"""`oxo match --adjust-luck`: from each game's luck to the match's figures."""

import csv

import pytest

from oxo_server.stats.luck import LuckAdjuster
from oxo_server.stats.sprt import Sprt
from tests.bots.support import NEEDS_KERNELS
from tests.commands import oxo, oxo_json, refusal, stored
from tests.events.support import quick, untimed

pytestmark = pytest.mark.usefixtures("scratch", "memory_bots")

MATCH = ("match", quick("a", 0.02), quick("b", 0.05), "--game", "oxo-b", "--seed", 1)


@pytest.fixture
def telling_luck(monkeypatch):
    """Make a game's luck explain most of its result, as a good meter's would."""

    def luck_of(record):
        return 0.4 - 0.8 * record.winner

    monkeypatch.setattr("oxo_cli.events.run._load_luck_meter", lambda notify: luck_of)


def adjuster_for(records):
    """Adjust the first bot's results, from the records alone."""
    adjuster = LuckAdjuster()
    for number in range(1, len(records), 2):
        first, second = records[number - 1 : number + 1]
        assert (first.players, second.players) == (("a", "b"), ("b", "a"))
        score = (1 - first.winner + second.winner) / 2
        adjuster.add(number, score, (first.luck - second.luck) / 2)
    return adjuster


@pytest.mark.usefixtures("telling_luck")
def test_the_adjusted_figures_stand_beside_the_plain_ones_and_are_stored():
    plain = oxo_json(*MATCH, "--games", 40, "--db", "plain.db")
    result = oxo_json(*MATCH, "--games", 40, "--adjust-luck", "--concurrency", 4)
    adjusted = result.pop("adjusted")
    assert untimed(result) == untimed(plain)
    expected = adjuster_for(stored()).estimate()
    assert adjusted == pytest.approx({key: getattr(expected, key) for key in adjusted})
    assert list(adjusted) == ["score", "elo", "error95", "los"]
    assert adjusted["error95"] < plain["error95"] / 2

    assert oxo_json("resume")["adjusted"] == pytest.approx(adjusted)
    assert f"Adjusted for luck: score {adjusted['score']:.1%}" in oxo("resume").stdout
    (row,) = csv.DictReader(oxo("resume", "--csv").stdout.splitlines())
    assert float(row["adjusted_elo"]) == pytest.approx(adjusted["elo"])


@pytest.mark.usefixtures("telling_luck")
def test_an_sprt_runs_on_the_adjusted_results():
    result = oxo_json(*MATCH, "--sprt", "0,150", "--adjust-luck", "--concurrency", 3)
    sprt = Sprt(0, 150)
    assert result["llr"] == pytest.approx(adjuster_for(stored()).llr(sprt))
    assert result["verdict"] == sprt.verdict(result["llr"]) is not None
    assert result["llr"] != pytest.approx(sprt.llr(result["penta"]))


def test_luck_that_explains_nothing_leaves_the_plain_figures(monkeypatch):
    monkeypatch.setattr("oxo_cli.events.run._load_luck_meter", lambda notify: lambda record: 0.0)
    result = oxo_json(*MATCH, "--games", 20, "--adjust-luck")
    for figure in ("elo", "error95", "los"):
        assert result["adjusted"][figure] == pytest.approx(result[figure])


@NEEDS_KERNELS
def test_the_real_meter_measures_each_game():
    assert "adjusted" in oxo_json(*MATCH, "--games", 4, "--adjust-luck")
    assert len({record.luck for record in stored()} - {None, 0}) > 1


def test_only_a_dice_match_takes_the_flag_or_mentions_it():
    assert "--adjust-luck" in oxo(*MATCH, "--games", 1).stdout
    assert "--adjust-luck" not in oxo(*MATCH[:3], "--games", 1).stdout
    assert "oxomium has no dice" in refusal(*MATCH[:3], "--adjust-luck")
