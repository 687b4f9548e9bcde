"""`oxo tournament`, its config file, and matches with an SPRT."""

import csv
import json
import os
import pty
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from oxo_engine import Limit
from tests.commands import OXO, ROOT, oxo, oxo_json, refusal, running, scripted, stored
from tests.events.support import quick, untimed

pytestmark = pytest.mark.usefixtures("scratch")
FIELD = ["greedy", "a=" + scripted(), "b=" + scripted(), "quitter=" + scripted()]
QUITS = ["--set", "quitter.Resign=on", "--seed", 1, "--game", "oxo-a"]


@pytest.mark.parametrize(
    ("name", "games"),
    [("round-robin", 12), ("gauntlet", 6), ("Swiss", 8), ("knockout", 6), ("tour", 24)],
)
def test_each_format_finds_the_best_bot(name, games):
    result = oxo_json(
        "tournament", *FIELD, *QUITS, "--format", name, *["--tiebreaks", 0] * (name == "knockout")
    )
    assert result["games"] == len(stored()) == games
    assert sum(p["wins"] + p["draws"] + p["losses"] for p in result["pairings"]) == games
    standings = {row["name"]: row for row in result["standings"]}
    assert (standings["greedy"]["rank"], standings["quitter"]["wins"]) == (1, 0)
    assert standings["greedy"]["elo"] > standings["quitter"]["elo"]


def test_the_tables_and_the_csv():
    text = oxo("tournament", *FIELD, *QUITS).stdout
    assert ["1", "greedy", ".", "2/2", "2/2", "2/2"] in map(str.split, text.splitlines())
    rows = list(csv.DictReader(oxo("resume", "--csv").stdout.splitlines()))
    assert (rows[0]["name"], rows[0]["points"], rows[3]["name"]) == ("greedy", "6.0", "quitter")


def test_a_terminal_gets_live_standings_and_a_time_estimate():
    screen, terminal = pty.openpty()
    bots = [f"{name}={scripted('slow=0.005')}" for name in "abc"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    command = [*OXO, "tournament", *bots, "--games", 4, "--workers", 1]
    with running(*command, stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while data := os.read(screen, 65536):
                shown += data
    os.close(screen)
    assert b"of 12 games" in shown
    assert b" left" in shown
    assert shown.count(b"Points") > 2
    assert b"[1/12]" not in shown


CONFIG = """
# A comment
Format = "Gauntlet"
game = "ultimate"
games = 6
tc = "5+0.5"
seed = 12
openings = "book.txt"
db = "out/games.db"

[[bots]]
bot = "greedy"
name = "champion"
nodes = 5

[[bots]]
bot = "cmd:PYTHON -IS scripted_bot.py heard=log"
dir = "bot home"
tc = 3
options = { Depth = 4, Resign = false }
"""


def test_a_config_file_with_paths_from_its_own_directory(scratch):
    (home := scratch / "event" / "bot home").mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "scripted_bot.py", home)
    Path("event/book.txt").write_text("a1 b2")
    text = CONFIG.replace("PYTHON", f"'{OXO[0]}'").replace("\n", "\r\n")
    Path("event/t.toml").write_text(text, encoding="utf-8-sig")
    result = oxo_json("tournament", "--config", "event/t.toml", "--games", 2)
    first, _ = stored("event/out/games.db")
    assert (result["format"], result["seed"]) == ("gauntlet", "12")
    assert (first.game, first.players) == ("ultimate", ("champion", "scripted"))
    assert first.clock == (Limit(5000, 500, nodes=5), Limit(3000))
    assert first.moves[: first.opening] == ["a1", "b2"]
    heard = [json.loads(line) for line in (home / "log").read_text().splitlines()]
    assert {"type": "setoption", "name": "Depth", "value": 4} in heard


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gmaes = 2", "unknown key 'gmaes'; did you mean games?"),
        ('games = "many"', "bad games"),
        ('format = "swis"', "did you mean swiss?"),
        ("version = 2", "only version 1"),
        ('[bots]\nbot = "random"', "two brackets"),
        ('[[bots]]\nbot = "random"\nmovetim = 5', "bot 1: unknown key 'movetim'; did you mean"),
        ('[[bots]]\nname = "x"', "it needs a line such as"),
        ('bots = ["random"]', "number of bots must be from 2"),
        ('bots = ["random", "greedy"]\nrounds = 2', "rounds is for a Swiss"),
        ('bots = ["random", "greedy"]\nrounds = 2\nformat = "swiss"', "from 1 to 1"),
        ('bots = ["random", "greedy"]\ngames = 6\nformat = "tour"', "multiple"),
    ],
    ids=range(11),
)
def test_a_wrong_config_is_refused_before_any_game(text, cause):
    Path("t.toml").write_text(text)
    assert cause in refusal("tournament", "--config", "t.toml")
    assert not Path("oxo.db").exists()


def assert_sprt_ignores_concurrency(bots, verdict, *parallel):
    flags = ["--sprt", "0,150", "--seed", 1]
    alone = oxo_json("match", *bots, *flags, "--concurrency", 1)
    assert untimed(alone) == untimed(oxo_json("match", *bots, *flags, *parallel, "--db", "b.db"))
    assert alone["verdict"] == verdict
    assert abs(alone["llr"]) >= 2.944
    assert alone["games"] == len(stored()) == len(stored("b.db"))


@pytest.mark.usefixtures("memory_bots")
@pytest.mark.parametrize(("resigns", "verdict"), [((0.1, 0.5), "H1"), ((0.5, 0.1), "H0")])
def test_an_sprt_stops_at_the_same_game_at_any_concurrency(resigns, verdict):
    assert_sprt_ignores_concurrency(list(map(quick, "ab", resigns)), verdict, "--concurrency", 5)


def test_an_sprt_stops_at_the_same_game_on_worker_processes():
    bots = ["random", "greedy"]
    assert_sprt_ignores_concurrency(bots, "H0", "--concurrency", 5, "--workers", 2)


@pytest.mark.usefixtures("memory_bots")
def test_an_sprt_may_run_out_of_games():
    result = oxo_json("match", quick("a"), quick("b"), "--sprt", "0,5", "--games", 2)
    assert (result["verdict"], result["games"], result["finished"]) == (None, 2, True)
