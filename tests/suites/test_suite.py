"""`oxo suite`, with real bots that behave and misbehave."""

import json
from pathlib import Path

import pytest

from oxo_engine import get_game
from oxo_engine.notations import position_after
from oxo_server.launch.probe import Probe
from tests.commands import oxo, oxo_json, refusal, scripted
from tests.suites.support import codingame, picky

pytestmark = pytest.mark.usefixtures("scratch")

UNREACHABLE = "xx......./" + "/".join(["........."] * 8) + " ......... x 1"


def write(*lines):
    Path("s.txt").write_text("\n".join(lines))
    return "s.txt"


def test_the_misses_are_listed_and_a_skipped_position_is_not_counted():
    fen = position_after(["e5", "d4"], get_game("oxomium").start()).fen()
    file = write(
        "grade easy",
        f"{fen}; best c3; id by \x1b[2Jfen",
        f"{UNREACHABLE}; best c3",
        "grade hard",
        "e5; best d4 e4; id first",
        "e5 e4; avoid f3; id \x1b[2J",
    )
    found = oxo_json("suite", picky(), file, "--nodes", 9000)
    assert (found["solved"], found["total"]) == (1, 3)
    assert [tuple(each.values()) for each in found["grades"]] == [("easy", 1, 1), ("hard", 0, 2)]
    first = found["positions"][0]
    assert (first["line"], first["fen"], first["move"], first["solved"]) == (2, fen, "c3", True)
    assert first["info"]["history"] == ["e5", "d4"]
    (warning,) = found["warnings"]
    assert warning["message"].startswith("s.txt, line 3 is skipped: no legal moves lead")
    assert oxo("suite", picky(), file, "--nodes", 100).stdout.splitlines() == [
        "line  id       played  expected",
        "   5  first    f6      d4, e4",
        r"   6  \x1b[2J  f3      not f3",
        "",
        "grade  solved  of",
        "easy        1   1",
        "hard        0   2",
        "",
        "picky solved 1 of 3 positions of oxomium, at 100 nodes a move.",
        f"Warning (skipped): {warning['message']}",
        "Warning (nodes): picky reported up to 5,000 nodes, and its limit was 100",
    ]


def test_a_fault_costs_only_its_own_position():
    file = write("e5; avoid d4", "d4; avoid a1", "e4; avoid d1", "f4; avoid g1", "f6; avoid g7")
    bot = picky("crash=e5", "cheat=d4", "resign=e4", "slow=f6")
    found = oxo_json("suite", bot, file, "--movetime", 1, "--margin", 60_000, "--concurrency", 1)
    assert [each["solved"] for each in found["positions"]] == [False] * 3 + [True] * 2
    faults = [each["fault"] for each in found["positions"][:3]]
    assert [fault["cause"] for fault in faults] == ["crash", "illegal", "resign"]
    assert faults[0]["stderr"] == [r"thinking \x1b[31mabout e5"]
    assert [warning["code"] for warning in found["warnings"]] == ["faults", "limits"]

    text = oxo("suite", picky("hang=e5"), write("e5; avoid d4"), "--movetime", 1, "--margin", 9)
    assert "   1  -   (time)  not d4" in text.stdout
    assert "line 1: picky did not move within 0.01 s" in text.stdout


def test_each_position_is_a_new_seeded_game_so_a_run_repeats_in_any_order():
    lines = [f"{cell}; avoid {cell[0]}{n}" for cell, n in [("a1", 2), ("e5", 4), ("i9", 8)]] * 2

    def moves(lines, *flags):
        file = write("game ultimate", *lines)
        found = oxo_json("suite", scripted("heard=heard"), file, "--nodes", 9, *flags)
        return [each["move"] for each in found["positions"]]

    first = moves(lines, "--concurrency", 1, "--set", "depth=3")
    heard = [json.loads(line) for line in Path("heard").read_text().splitlines()]
    game = ["setoption", "isready", "newgame", "position", "go", "result"]
    assert [message["type"] for message in heard[-37:]] == [*game * 6, "quit"]
    assert {"type": "setoption", "name": "Depth", "value": 3} in heard
    assert (heard[-5]["seat"], heard[-4]["since"], heard[-3]["nodes"]) == (1, ["i9"], 9)
    assert first == moves(lines[::-1], "--concurrency", 2)[::-1]
    assert first != moves(lines, "--seed", "other", "--set", "scripted.Depth=2")


def test_under_a_time_limit_no_more_positions_run_at_once_than_there_are_cores(monkeypatch):
    monkeypatch.setattr("oxo_cli.suite.run.usable_cores", lambda: 2)
    real_ask, open_questions, counts = Probe.ask, [], []

    async def ask(*arguments):
        open_questions.append(None)
        counts.append(len(open_questions))
        answer = await real_ask(*arguments)
        open_questions.pop()
        return answer

    monkeypatch.setattr(Probe, "ask", ask)
    for limit, most in ("--movetime", 2), ("--nodes", 3):
        oxo("suite", picky(), write(*["e5; best d4"] * 4), limit, 9000, "--concurrency", 3)
        assert max(counts) == most


def test_a_codingame_program_is_led_to_each_position_or_has_no_score():
    file = write("game ultimate", "4 4, 3 3, 0 0; best 0 1", "4 4; best 5 5")
    flags = [file, "--notation", "CodinGame"]
    found = oxo_json("suite", codingame("offered[0]"), *flags)
    assert [(p["move"], p["solved"]) for p in found["positions"]] == [("0 1", True), ("3 3", False)]
    said = refusal("suite", codingame("'8 8'"), *flags, status=1)
    assert "line 2: cg cannot be given this position: it ignores the legal list" in said


def test_a_dice_game_takes_rolls_and_position_strings():
    fen = position_after(["roll", "=O7"], get_game("oxo-a").start()).fen()
    file = write("roll =O7; avoid O@g5", f"{fen}; avoid O@g5")
    found = oxo_json("suite", picky(), file, "--game", "oxo-a", "--nodes", 9000)
    assert [each["fen"] for each in found["positions"]] == [fen, fen]
    assert [each["info"]["history"] for each in found["positions"]] == [["roll", "=O7"], []]
    assert [warning["code"] for warning in found["warnings"]] == ["history"]


def test_the_shipped_suite_is_that_of_the_game_in_any_notation():
    flags = ["--game", "ultimate", "--notation", "digits-1", "--nodes", 9000]
    found = oxo_json("suite", picky(), "Proven", *flags)
    assert (found["game"], found["total"], found["warnings"]) == ("ultimate", 150, [])
    assert found["solved"] == sum(each["move"] in each["best"] for each in found["positions"]) > 0
    assert found["positions"][0]["move"].isdigit()


@pytest.mark.parametrize(
    ("arguments", "cause", "status"),
    [
        (["remote:ann", "s.txt"], "only a bot that can be launched", 2),
        (["random", "absent"], "cannot read absent", 2),
        (["random", "proven", "--game", "oxo-a"], "oxo-a has no proven suite", 2),
        (["random", "s.txt", "--nodes", 0], "nodes must be from 1", 2),
        (["random", "s.txt", "--set", "Depth"], "--set takes KEY=VALUE", 2),
        ([scripted(), "s.txt", "--set", "Dept=1"], "did you mean Depth?", 2),
        ([scripted("only=ultimate"), "s.txt"], "give --game one of: ultimate", 2),
        ([scripted("stillborn"), "s.txt"], "| no module named brains", 1),
        ([picky("no-openings"), "s.txt"], "picky cannot be given a position", 1),
    ],
    ids=range(9),
)
def test_what_cannot_be_run_is_refused(arguments, cause, status):
    write("e5; best d4")
    assert cause in refusal("suite", *arguments, status=status)
