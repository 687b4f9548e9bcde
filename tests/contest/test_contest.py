"""`oxo contest`: the docs' example, resubmission, and `oxo check` on a folder."""

import json
import re
import shlex
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from oxo_server.storage import history
from oxo_server.storage.database import Database
from oxo_server.storage.feedback import read_feedback
from tests.commands import EXAMPLES, ROOT, oxo, oxo_json, refusal, stored
from tests.contest.support import QUICK, bot_source, by_name, enter, needs_sandbox
from tests.test_docs import assert_reads, blocks

CONTEST = ("contest", "field", *QUICK, "--no-sandbox")


@needs_sandbox
@pytest.mark.xdist_group("sandbox")
@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_the_example_of_the_docs():
    shutil.copytree(EXAMPLES / "contest", "clients/examples/contest")
    (_, _, command), (_, _, expected), *_ = blocks(ROOT / "docs" / "contests.md")
    # A busy machine must not cost an entrant a game.
    arguments = [*shlex.split(command)[1:], "--margin", 5000]
    assert_reads(expected, oxo(*arguments).stdout)
    assert {record.cause for record in stored()} == {None, "build"}
    assert "eve" in Path("results/index.html").read_text()
    pages = {path.stem: path.read_text() for path in Path("results-private").glob("*.html")}
    assert pages.keys() == {"ada", "bob", "cleo", "dan", "eve"}
    assert "return 0" in pages["eve"]
    assert "return 0" not in pages["ada"]

    # The command on an entrant's page repeats what the page says.
    with closing(Database(Path("oxo.db"))) as database:
        feedback = read_feedback(database, 1)["cleo"]
    words = shlex.split(feedback.check_command.replace("YOUR_FOLDER", f"{arguments[1]}/cleo"))
    checked = oxo_json(*words[1:])
    assert [f["topic"] for f in checked["findings"]] == [f.topic for f in feedback.findings]
    assert (checked["ok"], checked["sandbox"], checked["run"]) == (True, True, ["./first"])


def table(result):
    return [{**row, "elo": round(row["elo"], 3), "error95": None} for row in result["standings"]]


def test_a_hidden_run_is_played_again():
    for name in "ab":
        enter(name)
    oxo(*CONTEST)
    oxo("league", "hide", 1)
    assert oxo_json(*CONTEST).items() >= {"event": 2, "played": 2}.items()
    assert {game["event"] for game in oxo_json("games")["games"]} == {2}


def test_only_the_games_of_new_and_changed_entrants_are_played():
    for name in "bcd":
        enter(name)
    flags = (*CONTEST, "--game", "oxo-a")
    first = oxo_json(*flags)
    assert (first["played"], first["games"]) == (6, 6)

    Path("field/b/bot.py").touch()
    again = oxo_json(*flags)
    assert again == first | {"played": 0}

    enter("c", start="improved = True")
    enter("a")
    done = oxo(*flags, "--json")
    changed = json.loads(done.stdout)
    assert "New: a. Changed: c. Games carried over: 2." in done.stderr
    assert (changed["played"], changed["games"], len(stored())) == (10, 12, 16)
    assert by_name(changed)["c"]["version"] != by_name(first)["c"]["version"]
    # A published game has shown its dice, so no other game may have them.
    assert len({record.secret for record in stored()}) == 16
    # No game is rated twice.
    assert sum(row["games"] for row in oxo_json("ratings")["ratings"]) == 2 * 16

    fresh = oxo_json(*flags, "--db", "fresh.db", "--seed", first["seed"])
    assert table(fresh) == table(changed)
    assert table(oxo_json("resume", "--event", 2)) == table(changed)
    exported = [
        json.loads(line)["game_id"] for line in oxo("export", "--event", 2).stdout.split("\n")[:-1]
    ]
    assert (len(exported), sum(game.startswith("1-") for game in exported)) == (12, 2)
    with closing(Database(Path("oxo.db"))) as database:
        pages = [history.rows_of_event(database, 2, None, 3)]
        while pages[-1]:
            pages.append(history.rows_of_event(database, 2, pages[-1][-1], 3))
        listed = [history.past_game(database, row).game_id for page in pages for row in page]
    assert listed == exported[::-1]

    # An entrant leaves, and another goes back to its first version.
    shutil.rmtree("field/a")
    enter("c")
    back = oxo_json(*flags)
    assert (back["played"], table(back)) == (0, table(first))


@pytest.mark.parametrize(
    ("flags", "added"),
    [(("--games", 1), 3), (("--format", "tour"), 12), (("--format", "gauntlet", "--games", 1), 1)],
    ids=["odd", "tour", "gauntlet"],
)
def test_a_newcomer_changes_nobody_elses_seats(flags, added):
    for name in "acd":
        enter(name, each_move="if moves == 2: send(type='resign'); continue")
    oxo(*CONTEST, *flags)
    enter("b")
    assert oxo_json(*CONTEST, *flags)["played"] == added


def test_more_games_are_added_and_other_limits_start_again():
    enter("a")
    enter("b")
    oxo(*CONTEST)
    more = oxo_json(*CONTEST, "--games", 4)
    assert (more["played"], more["games"]) == (2, 4)
    said = oxo(*CONTEST, "--movetime", 5000).stdout
    assert "Changed: the limits. Games carried over: 0." in said


@pytest.mark.parametrize("name", ["swiss", "knockout"])
def test_a_format_that_pairs_by_results_starts_afresh_and_says_so(name):
    enter("a")
    enter("b")
    flags = (*CONTEST, "--format", name)
    oxo(*flags)
    assert oxo_json(*flags)["played"] == 0
    enter("c")
    done = oxo(*flags, "--json")
    assert f"A {name} pairs by results, so it starts afresh" in done.stderr
    assert json.loads(done.stdout)["played"] == json.loads(done.stdout)["games"]


def test_entrants_that_cannot_play_forfeit_until_they_are_mended():
    enter("good")
    enter("other")
    Path("field/syntax.py").write_text("def broken(:\n")
    enter("early exit", start="sys.exit('no module named brains')")
    enter("chess", games=["chess"])
    done = oxo(*CONTEST, "--json")
    result = json.loads(done.stdout)
    rows = by_name(result)
    assert rows["syntax"]["status"].startswith("does not build: ")
    assert rows["early exit"]["status"] == "does not start: it exited with status 1"
    assert rows["chess"]["status"] == "does not play oxomium, but only chess"
    assert "early exit does not start: it exited with status 1\n  | no module named" in done.stderr
    for name in ("syntax", "early exit", "chess"):
        assert (rows[name]["losses"], rows[name]["forfeits"], rows[name]["elo"]) == (8, 8, None)
    assert rows["good"]["points"] + rows["other"]["points"] == 14
    assert (result["played"], result["games"], result["forfeited"]) == (20, 20, 18)
    assert (result["aborted"], result["distinct"], result["repeats"]) == (0, 2, 0)
    assert [warning["code"] for warning in result["warnings"]] == ["forfeits"]
    assert {row["name"]: row["games"] for row in oxo_json("ratings")["ratings"]} == {
        "good": 2,
        "other": 2,
    }

    oxo("backup", "copy.db")
    assert "all 20" in oxo("verify", "copy.db").stdout

    assert oxo_json(*CONTEST)["played"] == 0
    enter("early exit")
    mended = oxo_json(*CONTEST)
    assert (mended["played"], by_name(mended)["early exit"]["status"]) == (8, "ok")


def test_an_entrant_without_openings_changes_only_its_own_games():
    enter("a")
    enter("b")
    enter("plain", openings=False)
    oxo(*CONTEST, "greedy", "--games", 1)
    assert len(stored()) == 6
    assert all((record.opening == 0) == ("plain" in record.players) for record in stored())


def test_an_interrupted_contest_is_finished_by_running_it_again():
    enter("a")
    enter("b")
    whole = oxo_json(*CONTEST, "--games", 4)
    with closing(Database(Path("oxo.db"))) as database:
        for statement in ("DELETE FROM records WHERE id = 2", "DELETE FROM games WHERE id = 2"):
            database.change(statement)
        database.change("UPDATE events SET finished = 0")
    shutil.rmtree("../cache")
    assert re.search(r"oxo: [ab]: its build .* is gone", refusal("resume", status=1))
    assert oxo_json(*CONTEST, "--games", 4) == whole | {"played": 1}


def test_a_run_that_a_later_one_has_replaced_is_not_resumed():
    enter("a")
    enter("b")
    oxo(*CONTEST)
    with closing(Database(Path("oxo.db"))) as database:
        database.change("UPDATE events SET finished = 0")
    enter("b", start="improved = True")
    oxo(*CONTEST)
    assert oxo_json("resume")["event"] == 2
    assert "has been run again since" in refusal("resume", "--event", 1, status=1)


def test_an_unchanged_entrant_that_fails_to_start_keeps_its_played_games(scratch):
    enter("a")
    enter("moody", start=f"if os.path.exists({str(scratch / 'mood')!r}): sys.exit()")
    oxo(*CONTEST)
    Path("mood").touch()
    enter("b")
    result = oxo_json(*CONTEST)
    assert (result["played"], by_name(result)["moody"]["forfeits"]) == (4, 2)


def test_one_crash_as_the_event_begins_does_not_cost_every_game(scratch):
    enter("a")
    mark = str(scratch / "started")
    enter("b", start=f"if not os.path.exists({mark!r}): sys.exit(open({mark!r}, 'w').close())")
    assert oxo_json(*CONTEST)["forfeited"] == 0


def test_no_program_vanishes_or_is_passed_over_in_silence():
    Path("field").mkdir()
    Path("field/notebook.ipynb").write_text("{}")
    Path("field/notepad.py.txt").write_text(bot_source())
    Path("field/script.sh").write_text(f"#!/bin/sh\nexec python3 -c {shlex.quote(bot_source())}")
    Path("field/two").mkdir()
    for name in ("bot.py", "final.py"):
        Path("field/two", name).write_text(bot_source())
    done = oxo(*CONTEST, "--json")
    status = {name: row["status"][:14] for name, row in by_name(json.loads(done.stdout)).items()}
    unknown = dict.fromkeys(("notebook", "notepad.py"), "has no program")
    assert status == {"script": "ok", "two": "ok"} | unknown
    assert "two plays as bot.py, and not as final.py" in done.stderr


@pytest.mark.parametrize(
    ("files", "opened"),
    [({"report.pdf": b""}, "weights"), ({}, "code/weights")],
    ids=["beside a report", "through its folder"],
)
def test_an_entrant_finds_its_data(files, opened):
    source = f"# Café\n{bot_source(start=f'open({opened!r})')}".encode("cp1252")
    Path("mine/code").mkdir(parents=True)
    for name, data in (files | {"code/main.py": source, "code/weights": b""}).items():
        Path("mine", name).write_bytes(data)
    assert oxo_json("check", "mine", "--no-sandbox", "--game", "oxomium", *QUICK)["ok"]


def test_check_fails_a_bot_that_resigns_because_it_crashed():
    folder = enter("a", each_move="send(type='resign', cause='build', detail='oops'); continue")
    assert 'resigned, saying "oops"' in refusal("check", folder, "--no-sandbox", status=1)
    enter("b")
    assert by_name(oxo_json(*CONTEST))["a"]["causes"] == {"other": 2}


def test_an_entrant_that_lacks_an_option_stops_nobody_else():
    for name in "abc":
        enter(name)
    rows = by_name(oxo_json(*CONTEST, "--set", "c.Depth=3"))
    assert "unknown option 'Depth'" in rows["c"]["status"]
    assert rows["a"]["games"] == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("contest", "nowhere"), "there is no folder nowhere"),
        (("contest", "field/a"), "needs two entrants"),
        (("contest", "."), "give --db a place outside"),
        (("contest", "field", "--report", "field/site"), "give --report a place outside"),
        (("contest", "field", "--report", "site", "--db", "site/oxo.db"), "is private"),
        (("contest", "field", "--no-sandbox", "--set", "a.dir=."), "takes no dir"),
        (("ladder", "--watch"), "add --from DIR"),
        (("check", "field/nobody"), "there is no file or folder"),
    ],
)
def test_a_wrong_call_is_refused(arguments, cause):
    enter("a")
    enter("b")
    assert cause in refusal(*arguments)


def test_check_shows_a_failed_build_with_its_log():
    Path("mine.py").write_text("print('hello'\n")
    said = refusal("check", "mine.py", "--no-sandbox", status=1)
    assert re.search(r"FAIL +builds\n.*does not build", said)
    assert said.count("mine.py:1: SyntaxError") == 2
    result = oxo_json("check", "mine.py", "--no-sandbox", status=1)
    assert (result["ok"], [f["level"] for f in result["findings"]]) == (False, ["FAIL"])


@needs_sandbox
@pytest.mark.xdist_group("sandbox")
def test_check_applies_the_contests_limits_and_caps():
    folder = enter("a", each_move="hoard = b'x' * (80 << 20) if moves == 1 else None")
    flags = ("check", folder, "--game", "oxomium", *QUICK)
    assert oxo_json(*flags)["ok"]
    assert "more than its 50 MB" in refusal(*flags, "--memory", 50, status=1)


def test_check_prints_one_object_for_any_bot():
    result = oxo_json("check", "random", "--game", "oxomium", "--margin", 5000)
    assert result["ok"]
    assert {"level": "ok", "topic": "exits when told", "advice": ""} in result["findings"]
