"""`--keep-going`: a bot that does not start forfeits, in any event, and moves no rating."""

import csv
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from oxo_engine import RecordError, verify
from tests.commands import oxo, oxo_json, python_bot, refusal, scripted, stored
from tests.contest.support import QUICK, bot_source, by_name

ANN, BO = (f"{name}={scripted()}" for name in ("ann", "bo"))
DEAD = f"dead={scripted('stillborn')}"


@pytest.fixture
def corrupt():
    """A bot that spoils its save file in its second game, and then cannot start."""
    spoil = """
        open("save", "a").write("x")
        if open("save").read() == "xx": sys.exit()
    """
    start = "if os.path.exists('save') and open('save').read() == 'xx': sys.exit('bad save')"
    new_game = "if message['type'] == 'go' and game != globals().get('last'): last, moves = game, 0"
    source = bot_source(start=start, first_move=spoil)
    Path("corrupt.py").write_text(
        source.replace("    if message[", f"    {new_game}\n    if message[", 1)
    )
    return f"corrupt={python_bot('corrupt.py')}"


def test_a_bot_that_stops_starting_forfeits_the_rest(corrupt):
    flags = ("tournament", corrupt, ANN, BO, *QUICK, "--games", 4)
    said = refusal(*flags, status=1)
    assert "corrupt: cannot start" in said
    assert "add --keep-going" in said
    assert "add --keep-going" in refusal("resume", status=1)

    result = oxo_json("resume", "--keep-going")
    row = by_name(result)["corrupt"]
    assert (row["games"], row["forfeits"], row["causes"]) == (8, 6, {"crash": 7})
    assert row["status"] == "has stopped starting (crash)"
    forfeits = [record for record in stored() if record.forfeit]
    assert {(r.detail, *r.stderr) for r in forfeits} == {
        ("corrupt does not start: it exited with status 1", "bad save")
    }
    assert by_name(oxo_json("ratings"), "ratings")["corrupt"]["games"] == 2
    assert oxo_json("resume") == result

    played = next(record for record in stored() if record.reason != "disconnect")
    with pytest.raises(RecordError, match="claims a forfeit"):
        verify(replace(played, forfeit=True))


def test_forfeits_move_no_rating():
    flags = (*QUICK, "--seed", 1, "--format", "gauntlet")
    result = oxo_json("tournament", ANN, BO, DEAD, "cmd:./missing", *flags, "--keep-going")
    alone = oxo_json("tournament", ANN, BO, *flags)
    rows = by_name(result)
    assert (
        rows["missing"]["status"] == "does not start: it cannot be run: No such file or directory"
    )
    assert rows["ann"]["wins"] == by_name(alone)["ann"]["wins"] + 4
    for key in ("elo", "error95"):
        assert rows["ann"][key] == pytest.approx(by_name(alone)["ann"][key])


def test_the_standings_and_the_csv_show_faults():
    crash = f"crash={scripted('crash')}"
    lines = oxo("tournament", ANN, crash, DEAD, *QUICK, "--keep-going").stdout.splitlines()
    assert any("Faults" in line for line in lines)
    assert "dead does not start: it exited with status 1" in lines
    rows = {row["name"]: row for row in csv.DictReader(oxo("resume", "--csv").stdout.splitlines())}
    cells = {name: (r["faults"], r["causes"], r["forfeits"]) for name, r in rows.items()}
    assert cells == {
        "ann": ("0", "", "0"),
        "crash": ("2", "crash 2", "0"),
        "dead": ("4", "crash 4", "4"),
    }
    assert rows["dead"]["status"].startswith("does not start")


@pytest.mark.parametrize("name", ["swiss", "knockout", "tour"])
def test_every_format_ends_with_those_that_cannot_play_last(name):
    bots = (DEAD, f"mute={scripted('unready')}", ANN)
    result = oxo_json(
        "tournament", *bots, "--format", name, "--timeout", 1, "--nodes", 1, "--keep-going"
    )
    assert result["finished"]
    assert result["standings"][0]["name"] == "ann"
    assert [row["points"] for row in result["standings"][1:]] == [0, 0]
    assert "sent no `readyok`" in by_name(result)["mute"]["status"]


def test_no_more_bots_are_tried_at_once_than_there_are_cores(monkeypatch):
    monkeypatch.setattr("oxo_server.events.entrants.usable_cores", lambda: 1)
    bots = [f"{name}={scripted(f'name={name}')}" for name in "abc"]
    oxo("tournament", *bots, *QUICK, "--keep-going", "--log", "wire.log")
    steps = re.findall(r'"type": ?"(oxi|readyok)"', Path("wire.log").read_text())
    assert steps[:6] == ["oxi", "readyok"] * 3


def test_a_match_of_forfeits_gives_no_elo_and_no_verdict():
    result = oxo_json("match", ANN, DEAD, "--sprt", "0,5", "--keep-going")
    assert (result["wins"], result["forfeited"], result["penta"]) == (4, 4, [0] * 5)
    assert (result["elo"], result["verdict"], result["los"]) == (None, None, 0.5)
    assert "Elo" not in oxo("resume").stdout


def test_a_ladder_goes_on_among_those_that_play(corrupt):
    flags = ("ladder", ANN, BO, DEAD, corrupt, *QUICK, "--games", 30, "--keep-going")
    result = oxo_json(*flags)
    rows = by_name(result, "ratings")
    assert (rows["dead"]["elo"], rows["dead"]["games"]) == (None, 0)
    assert rows["dead"]["status"].startswith("does not start")
    assert (rows["corrupt"]["games"], rows["corrupt"]["causes"]) == (2, {"crash": 4})
    assert rows["corrupt"]["status"] == "has stopped starting (crash)"
    assert (result["added"], sum(row["games"] for row in rows.values())) == (30, 2 * 27)
    said = refusal("ladder", ANN, DEAD, "--keep-going", *QUICK, "--csv", status=1)
    assert "fewer than two bots can play" in said
    assert "faults,causes,status" in said
