"""`oxo tune`."""

import shlex
import signal
from contextlib import chdir, closing
from pathlib import Path

import pytest

from oxo_protocol import queries
from oxo_server.queries.answers import answer
from oxo_server.storage.database import Database
from tests.commands import essence, oxo, oxo_json, python_bot, refusal, scripted, stored
from tests.events.support import codes, fail_after, signal_after

pytestmark = pytest.mark.usefixtures("scratch")
BOT = "cmd:tunable ann"
RIGHT_DEPTH = ["--set", "ann.Depth=8"]
IN_MEMORY = ["--workers", 1, "--seed", 1]


def values_played(db="oxo.db"):
    return [record.options for record in stored(db)]


def test_options_and_placeholders_are_tuned_and_the_printed_sprt_confirms_them(memory_bots):
    params = ["--param", "x", "--param", "Depth", "--param", "z = 30, 0, 100"]
    flags = ["--games", 801, "--game", "ultimate", "--sprt", "0,50", "--set", "ann.nodes=7"]
    result = oxo_json("tune", f"{BOT} {{Z}}", *params, *flags, *IN_MEMORY)
    best = result["best"]
    assert best["X"] == pytest.approx(0.7, abs=0.15)
    assert best["Depth"] in (7, 8, 9)
    assert best["z"] in range(55, 86)
    assert [type(value) for value in best.values()] == [float, int, int]
    assert (result["games"], result["finished"], result["warnings"]) == (800, True, [])
    for parameter in result["parameters"]:
        assert parameter["has_effect"]
        assert parameter["path"][0] == parameter["start"]
        assert len(parameter["path"]) == len(result["path_games"])

    confirmed = oxo_json(*shlex.split(result["confirm"])[1:], *IN_MEMORY)
    assert (confirmed["verdict"], confirmed["game"]) == ("H1", "ultimate")
    assert f"'tuned1=cmd:tunable ann {best['z']}' 'start1=cmd:tunable ann 30'" in result["confirm"]
    first = next(record for record in stored() if record.game_id == "2-1")
    assert [(o["X"], o["Depth"]) for o in first.options] == [(best["X"], best["Depth"]), (0.3, 3)]
    assert [limit.nodes for limit in first.clock] == [7, 7]
    rated = oxo("ratings", "--game", "ultimate").stdout
    assert "tuned1" in rated
    assert "ann+" not in rated


def test_a_pair_swaps_seats_between_the_same_two_sides_in_one_process_each(memory_bots):
    oxo("tune", BOT, "--param", "X", "--games", 6, "--concurrency", 1, "--log", "log", *IN_MEMORY)
    games = stored()
    assert [game.players for game in games] == [("ann+", "ann-"), ("ann-", "ann+")] * 3
    for first, second in zip(games[::2], games[1::2], strict=True):
        plus, minus = (options["X"] for options in first.options)
        assert [options["X"] for options in second.options] == [minus, plus]
        assert plus + minus == pytest.approx(0.6)
        assert plus != minus
    assert len({game.builds for game in games}) == 1


def test_the_run_is_the_same_at_any_concurrency_and_after_failures(memory_bots, scratch):
    event = ["tune", f"{BOT} {{Z}}", "--param", "X", "--param", "Z=30.0,0,100", "--games", 60]
    unbroken = oxo_json(*event, *IN_MEMORY, "--lag", 3, "--concurrency", 1, "--db", "unbroken.db")
    done = oxo(*event, *IN_MEMORY, "--lag", 3, "--concurrency", 9, "--db", "many.db")
    assert "plays 6 games at once" in done.stderr
    assert values_played("many.db") == values_played("unbroken.db")

    assert "confirm" not in fail_after(17, *event, *IN_MEMORY, "--lag", 3, shows="Now")
    fail_after(20, "resume", "--workers", 1, shows="Now")
    with chdir("/"):
        resumed = oxo_json("resume", "--db", scratch / "oxo.db", "--workers", 1)
    assert resumed.pop("confirm").startswith(f"cd {shlex.quote(str(scratch))} && oxo match ")
    assert unbroken.pop("confirm").endswith("--sprt 0,5 --db unbroken.db --concurrency 1")
    assert resumed == unbroken
    assert values_played() == values_played("unbroken.db")
    assert essence(stored()) == essence(stored("unbroken.db"))

    with closing(Database(Path("oxo.db"))) as database:
        page = answer(queries.GetEvent(1), database, None)
    assert (page.about.players, page.about.finished, page.rows) == (["ann"], True, [])
    assert {p.name: p.value for p in page.tuning.parameters} == unbroken["best"]
    assert oxo("resume", "--csv").stdout.startswith("name,start,min,max,value,has_effect\nX,0.3,")


def test_real_workers_resume_after_a_kill():
    event = ["tune", scripted("name=s{N}"), "--param", "N=5,0,9", "--param", "Depth", "--seed", 2]
    event += ["--games", 12, "--lag", 2, "--openings", "none"]
    unbroken = oxo_json(*event, "--workers", 1, "--db", "unbroken.db")
    signal_after(3, signal.SIGKILL, *event, workers=2)
    assert oxo_json("resume", "--workers", 1)["parameters"] == unbroken["parameters"]
    assert values_played() == values_played("unbroken.db")


def test_a_codingame_program_is_given_its_values_in_its_command():
    Path("my bot.py").write_text(
        "import sys\n"
        "while line := sys.stdin.readline():\n"
        "    print([input() for _ in range(int(input()))][0], *sys.argv[1:], flush=True)\n"
    )
    bot = python_bot("my bot.py", "--c={C}", "{other}", kind="codingame")
    done = oxo("tune", bot, "--param", "C=1,0.5,2", "--game", "ultimate", "--games", 2, *IN_MEMORY)
    assert "{other} stays in the command" in done.stderr
    game = stored()[0]
    said = [info["string"] for info in game.info[:2]]
    assert said == [f"--c={options['C']} {{other}}" for options in game.options]
    assert said[0] != said[1]


def test_values_that_may_mislead_come_with_a_warning(memory_bots):
    def tune(*arguments):
        return oxo_json("tune", BOT, *arguments, *IN_MEMORY)

    assert codes(tune("--param", "Idle=0,-1,1", "--games", 60)) == ["noise"]
    at_the_edge = tune("--param", "X=0,0,0.5", "--games", 200, "--c-end", 0.5, *RIGHT_DEPTH)
    assert codes(at_the_edge) == ["range"]


def test_crashes_are_not_taken_for_tuning():
    result = oxo_json("tune", scripted("crash"), "--param", "Depth", "--games", 2, *IN_MEMORY)
    assert codes(result) == ["faults", "noise", "unchanged"]


def test_luck_is_taken_out_of_the_steps(memory_bots, monkeypatch):
    # This meter puts every result down to luck, so once that is known the steps all but cease.
    monkeypatch.setattr(
        "oxo_cli.events.run._load_luck_meter", lambda _: lambda record: 0.5 - record.winner
    )
    event = ["tune", BOT, "--param", "X=0.6,0,1", "--game", "oxo-b", "--games", 60]
    event += [*RIGHT_DEPTH, *IN_MEMORY]
    plain, adjusted = (oxo_json(*event, *flag) for flag in ([], ["--adjust-luck"]))
    assert len(set(plain["parameters"][0]["path"][10:])) > 5
    assert len(set(adjusted["parameters"][0]["path"][10:])) == 1
    assert "--adjust-luck" in adjusted["confirm"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--param NAME"),
        ("--param X --param x", "given twice"),
        ("--param X=1,2", "NAME=START,MIN,MAX"),
        ("--param X=a,b,c", "NAME=START,MIN,MAX"),
        ("--param X=0,1,0.5", "MIN must be below MAX"),
        ("--param X=0.5,0.5,0.5", "MIN must be below MAX"),
        ("--param X=0.5,0,2", "from 0 to 1"),
        ("--param Depth=2.5,1,5", "a whole number"),
        ("--param Text=nan,0,1", "each within"),
        ("--param Dpeth", "Depth"),
        ("--param Y", "{Y}"),
        ("--param Idle", "declares no range"),
        ("--param Text", "declares no range"),
        ("--param Book", "only numbers"),
        ("--param seed", "cannot be tuned"),
        ("--param X --set ann.x=0.4", "both --set and --param"),
        ("--param X --set x=0.4", "both --set and --param"),
        ("--param X --games 1", "games must be from 2"),
        ("--param X --c-end 4", "share of the range"),
        ("--param X --lag 0", "--lag"),
        ("--param X --sprt 5", "ELO0,ELO1"),
        ("--param X --seats first", "--seats"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_stored(arguments, cause, memory_bots):
    assert cause in refusal("tune", BOT, *arguments.split())
    assert not Path("oxo.db").exists()


def test_a_placeholder_needs_a_range_and_a_remote_bot_cannot_be_tuned():
    assert "no range for {Z}" in refusal("tune", f"{BOT} {{Z}}", "--param", "Z")
    assert "cannot play itself" in refusal("tune", "remote:ann", "--param", "X")


def test_a_run_that_moved_nothing_says_so(memory_bots):
    flags = ["--param", "Depth", "--games", 2, "--r-end", 0.0001, *IN_MEMORY]
    assert codes(oxo_json("tune", "cmd:tunable ann", *flags)) == ["noise", "unchanged"]
