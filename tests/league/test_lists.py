"""Listing events, players and games, head-to-heads, and the filters of `ratings` and `export`."""

import csv
import json

import pytest

from oxo_server.storage.players import LADDER
from tests.commands import oxo, oxo_json, refusal
from tests.events.support import codes, quick
from tests.league.support import counts, match, ratings, store, title

pytestmark = pytest.mark.usefixtures("scratch")
CRASH = {"reason": "disconnect", "cause": "crash"}
ABORTED = {"reason": "aborted"}


@pytest.fixture
def league(scratch):
    store(*match("ann@1", "bob", 3, 1, 2))
    store(("ann@2", "bob", 0), ("cat", "ann@2", 0, CRASH), ("bob", "cat", None, ABORTED))
    store(*match("ann@1", "bob", 1, 0, 1), ("bob", "cat", 1, {"reason": "time"}), kind=LADDER)


@pytest.mark.usefixtures("league")
@pytest.mark.parametrize(
    ("filters", "games"),
    [
        ([], 12),
        (["--player", "ANN"], 10),
        (["--player", "ann [2]"], 2),
        (["--player", "ann [2]", "--player", "cat"], 4),
        (["--player", "ann", "--opponent", "cat"], 1),
        (["--player", "ann", "--result", "Win"], 5),
        (["--player", "ann", "--result", "loss,draw"], 5),
        (["--opponent", "ann", "--result", "win"], 4),
        (["--result", "draw"], 1),
        (["--result", "aborted"], 1),
        (["--cause", "crash"], 1),
        (["--cause", "disconnect", "--cause", "time"], 2),
        (["--player", "cat", "--result", "loss", "--cause", "crash"], 0),
        (["--event", 1, "--event", 3], 9),
        (["--event", 2, "--player", "bob"], 2),
        (["--game", "ultimate"], 0),
    ],
)
def test_every_command_picks_the_same_games(filters, games):
    listed = oxo_json("games", *filters)
    exported = [json.loads(line) for line in oxo("export", *filters).stdout.splitlines()]
    assert listed["total"] == len(listed["games"]) == games
    assert {game["game_id"] for game in listed["games"]} == {game["game_id"] for game in exported}
    assert sum(event["games"] for event in oxo_json("events", *filters)["events"]) == games
    played = sum(game["reason"] != "aborted" for game in exported)
    assert sum(row["games"] for row in ratings(*filters).values()) == 2 * played


@pytest.mark.usefixtures("league")
def test_players_have_their_own_side_of_the_results():
    rows = {title(row): row for row in oxo_json("players")["players"]}
    assert {name: counts(row) for name, row in rows.items()} == {
        "ann@2": (1, 0, 1),
        "ann@1": (4, 1, 3),
        "bob": (3, 1, 6),
        "cat": (2, 0, 0),
    }
    assert (rows["cat"]["aborted"], rows["ann@1"]["aborted"]) == (1, 0)
    against_cat = oxo_json("players", "--opponent", "cat")["players"]
    assert [(title(row), counts(row)) for row in against_cat] == [
        ("ann@2", (0, 0, 1)),
        ("bob", (0, 0, 1)),
    ]


@pytest.mark.usefixtures("league")
def test_a_head_to_head_spans_events_and_keeps_versions_apart():
    result = oxo_json("versus", "ann", "bob")
    assert counts(result["totals"]) == (5, 1, 3)
    first, second = result["pairings"]
    assert (first["version"], first["events"], counts(first)) == ("1", [1, 3], (4, 1, 3))
    assert first["elo"] == pytest.approx(oxo_json("stats", "--wdl", "4,1,3")["elo"])
    assert (second["version"], second["events"], counts(second)) == ("2", [2], (1, 0, 0))
    assert counts(oxo_json("versus", "bob", "ann [1]", "--event", 1)["totals"]) == (2, 1, 3)
    assert "ann against bob: +5 =1 -3" in oxo("versus", "ann", "bob").stdout


def test_a_head_to_head_of_repeats_or_of_one_seat_is_no_evidence():
    for _ in range(10):
        store(("ann", "bob", 0), repeating=True)
    result = oxo_json("versus", "ann", "bob")
    (pairing,) = result["pairings"]
    assert (pairing["repeats"], pairing["error95"], pairing["los"]) == (9, None, None)
    assert codes(result) == ["repeats", "seats"]
    assert ratings()["ann"]["los"] is None


@pytest.mark.usefixtures("league")
def test_ratings_of_games_chosen_by_their_outcome_say_that_they_are_biased():
    result = oxo_json("ratings", "--player", "ann", "--result", "win")
    assert codes(result) == ["biased"]
    assert {row["los"] for row in result["ratings"]} == {None}


@pytest.mark.usefixtures("league")
def test_a_list_that_is_cut_says_so():
    assert "2 of 12 games" in oxo("games", "--limit", 2).stdout
    result = oxo_json("games", "--limit", 2)
    assert ([game["game_id"] for game in result["games"]], result["total"]) == (
        ["3-3003", "3-3002"],
        12,
    )


@pytest.mark.usefixtures("memory_bots")
def test_every_kind_of_event_is_listed_and_tuning_is_never_rated():
    bots = [quick("a"), quick("b")]
    oxo("match", *bots, "--games", 2)
    oxo("tournament", *bots, quick("c"), "--format", "swiss")
    oxo("ladder", *bots, "--games", 2)
    oxo("tune", "cmd:tunable t", "--param", "X", "--games", 2)
    events = oxo_json("events")["events"]
    assert [event["kind"] for event in events] == ["tune", "ladder", "tournament", "match"]
    assert (events[-1]["players"], events[-1]["finished"]) == (["a", "b"], True)
    assert set(ratings()) == {title(row) for row in oxo_json("players")["players"]} == set("abc")
    assert "tuning run" in refusal("report", "site", "--event", 4)


@pytest.mark.parametrize("command", ["players", "games"])
def test_a_name_stays_text(command):
    name = "=x');--%"
    store((f"{name}@\x1b[2J", "bob", 0), ("other", "bob", 0))
    assert "\x1b" not in oxo(command, "--player", name).stdout
    (row,) = csv.DictReader(oxo(command, "--player", name, "--csv").stdout.splitlines())
    assert f"'{name}" in row.values()


@pytest.mark.usefixtures("league")
@pytest.mark.parametrize(
    ("arguments", "cause", "status"),
    [
        (["games", "--player", "anne"], "did you mean ann?", 2),
        (["games", "--player", "ann [3]"], "ann [2], ann [1]", 2),
        (["games", "--result", "win"], "add --player", 2),
        (["games", "--cause", "crsh"], "did you mean crash?", 2),
        (["games", "--limit", 0], "from 1 to 100,000", 2),
        (["export", "--event", 9], "holds no event 9", 1),
        (["versus", "ann", "ANN"], "both players are ann", 2),
        (["events", "--db", "none.db"], "none.db", 1),
    ],
)
def test_a_filter_that_names_nothing_is_refused(arguments, cause, status):
    assert cause in refusal(*arguments, status=status)
