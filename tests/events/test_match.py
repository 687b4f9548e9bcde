"""`oxo match`, and the commands that read what it stores."""

import csv
import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from oxo_engine import GAMES, Limit
from tests.commands import (
    ROOT,
    essence,
    oxo,
    oxo_json,
    oxo_process,
    python_bot,
    refusal,
    scripted,
    stored,
)
from tests.engine.test_boards import BOARD_B

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize("game", GAMES)
def test_a_match_of_every_game(game):
    flags = ["--game", game, "--games", 4, "--seed", 1, "--concurrency", 1]
    result, records = oxo_json("match", "greedy", "random", *flags), stored()
    assert [r.players for r in records] == [("greedy", "random"), ("random", "greedy")] * 2
    assert result["wins"] == sum(r.winner == r.players.index("greedy") for r in records) >= 3
    assert result["wins"] + result["draws"] + result["losses"] == result["games"] == 4
    assert (sum(result["penta"]), result["seed"]) == (2, "1")
    openings = [record.moves[: record.opening] for record in records]
    if game.startswith("oxo-"):
        assert openings == [[]] * 4
        assert len({record.secret for record in records}) == 4
    else:
        assert openings[0] == openings[1] != openings[2] == openings[3]
        assert len(openings[0]) == 6


@pytest.mark.parametrize(("game", "workers"), [("oxomium", 2), ("oxo-d", 1)])
def test_a_seed_and_a_node_limit_give_the_same_games_at_any_concurrency(game, workers):
    flags = ["--game", game, "--games", 4, "--nodes", 50, "--seed", "same"]
    oxo("match", "mcts", "greedy", *flags, "--concurrency", 1, "--db", "a.db")
    oxo("match", "mcts", "greedy", *flags, "--concurrency", 3, "--workers", workers, "--db", "b.db")
    assert essence(stored("a.db")) == essence(stored("b.db"))


def test_the_games_of_a_seed_change_only_on_purpose():
    oxo("tournament", "random", "random", "random", "--game", "oxo-a", "--seed", 1)
    oxo("match", "random", "random", "--seed", 1, "--openings", "random:4")
    digest = hashlib.sha256(json.dumps(essence(stored())).encode()).hexdigest()
    assert digest[:16] == "006ad275d75f6d4e"


@pytest.mark.usefixtures("memory_bots")
def test_the_seed_is_random_and_long_unless_given():
    seeds = {oxo_json("match", scripted(), scripted(), "--games", 1)["seed"] for _ in range(2)}
    assert [len(seed) for seed in seeds] == [32, 32]


def test_what_a_pipe_is_shown():
    lines = oxo("match", "a=greedy", "b=random", "--games", 3, "--seed", 1).stdout.splitlines()
    assert lines[:2] == [
        "Event 1: a against b, oxomium, 3 games",
        "Limit: 10+0.1. Openings: book. Seed: 1",
    ]
    assert [line[:5] for line in lines[2:5]] == ["[1/3]", "[2/3]", "[3/3]"]
    assert lines[6].split()[:3] == ["Bot", "Depth", "Nodes/s"]
    assert lines[10].split() == ["Bot", "Won", "Drawn", "Lost", "Points", "Score"]
    assert all(line.isprintable() for line in lines)


def test_csv_keeps_text_as_text():
    done = oxo("match", scripted("name==1+1"), "random", "--games", 2, "--csv", "--seed", "=cmd()")
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert (row["player"], row["games"], row["seed"]) == ("1+1", "2", "'=cmd()")


def test_names_settings_and_options(scratch):
    (scratch / "home").mkdir()
    settings = ["v1.2.nodes=7", "v1.2.tc=none", "v1.2.dir=home", "V1.2.depth=9", "v1.movetime=900"]
    flags = [word for setting in settings for word in ("--set", setting)]
    bots = [f"v1.2={scripted('heard=log')}", scripted("name=v1")]
    oxo("match", *bots, "--tc", "5+1", "--games", 1, *flags)
    assert stored()[0].clock == (Limit(nodes=7), Limit(5000, 1000, movetime_ms=900))
    heard = [json.loads(line) for line in Path("home/log").read_text().splitlines()]
    assert {"type": "setoption", "name": "Depth", "value": 9} in heard
    assert all(message["nodes"] == 7 for message in heard if message["type"] == "go")


def test_what_a_launched_bot_hears():
    oxo("match", scripted("heard=log"), scripted(), "--games", 2, "--concurrency", 1)
    heard = [json.loads(line) for line in Path("log").read_text().splitlines()]
    kinds = [message["type"] for message in heard if message["type"] not in ("position", "go")]
    assert kinds == ["oxi", *["setoption", "isready", "newgame", "result"] * 2, "quit"]
    assert heard[4]["since"] == stored()[0].moves[:6]
    assert stored()[0].players == ("scripted (heard_log)", "scripted")


def test_the_last_info_is_stored_with_the_move_and_cut_short():
    oxo("match", scripted("info=<b>\x1b"), scripted(), "--games", 1)
    (record,) = stored()
    assert (record.info[6]["depth"], record.info[6]["score"], record.info[7]) == (2, 0.25, None)
    assert record.info[6]["string"] == ("<b>\x1b" * 100)[:256]
    assert record.times_ms[:6] == [None] * 6
    assert any(ms != int(ms) for ms in record.times_ms[6:])


def test_a_path_with_a_space(scratch):
    shutil.copy(ROOT / "tests" / "scripted_bot.py", "my bot.py")
    Path("random.py").write_text("raise SystemExit('shadowed')")
    bot = python_bot("-I", scratch / "my bot.py")
    result = oxo_json("match", bot, "random", "--games", 1, "--db", "new dir/a?.db")
    assert result["games"] == len(stored("new dir/a?.db")) == 1


def test_own_boards_travel_with_the_export():
    Path("boards.toml").write_text(BOARD_B)
    oxo("match", "greedy", "random", "--game", "oxo-all", "--games", 1, "--boards", "boards.toml")
    exported = oxo("export").stdout
    assert json.loads(exported)["layout"][0][8:11] == ["O", "X", "3"]
    assert "all 1" in oxo_process("verify", "-", input=exported).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gredy random", "did you mean greedy?"),
        ("random", "OPPONENT"),
        ("random cmd:", "a command must follow"),
        ("random cmd:'x", "cannot split"),
        ("random <b>=random", "cannot name a player"),
        ("random random --gmaes 2", "Did you mean --games?"),
        ("random random --game oxo", "unknown game"),
        ("random random --games 0", "games must be from 1"),
        ("random random --tc fast", "SECONDS+INCREMENT"),
        ("random random --movetime 0", "movetime"),
        ("random random --concurrency 0", "concurrency must be"),
        ("random random --timeout nan", "timeout must be"),
        ("random random --openings random:99", "plies must be"),
        ("random random --openings books", "there is no file books"),
        ("random random --openings a\u202eb", "there is no file 'a\\u202eb'"),
        ("random random --openings a\x1bb", "control character"),
        ("random random --openings ~nobody-at-all/a", "unknown user"),
        pytest.param("random random --openings " + "a" * 300, "too long", id="long path"),
        ("random a=cmd:true --set a.dir=~nobody-at-all", "unknown user"),
        ("random random --paired-dice", "no dice"),
        ("random random --sprt 5,0", "must rise"),
        ("random random --json --csv", "either"),
        ("random remote:ann", "--listen"),
        ("random greedy --set gredy.tc=1", "did you mean greedy?"),
        ("random greedy --set greedy.movetim=1", "did you mean movetime?"),
        ("random greedy --set greedy.nodes=many", "whole number"),
    ],
)
def test_a_wrong_call_is_refused_before_any_game(arguments, cause):
    assert cause in refusal("match", *arguments.split())
    assert not Path("oxo.db").exists()


def test_a_bot_is_held_to_what_it_declared():
    assert "does not play oxomium" in refusal("match", scripted("only=oxo-a"), "random")
    done = oxo("match", scripted(), "random", "--set", "scripted.Depth=10", status=2)
    assert "from 1 to 9" in done.stderr


@pytest.mark.usefixtures("memory_bots")
def test_verify_names_each_game_that_does_not_hold():
    oxo("match", scripted(), scripted(), "--games", 3)
    lines = oxo("export").stdout.splitlines()
    Path("games.jsonl").write_bytes("\r\n\r\n".join(lines).encode("utf-16"))
    assert "all 3" in oxo("verify", "games.jsonl").stdout
    forged = json.loads(lines[1]) | {"reason": "target", "game_id": "\x1b[2J"}
    Path("games.jsonl").write_text("\n".join([lines[0], json.dumps(forged), lines[2][:50]]))
    done = oxo("verify", "games.jsonl", status=1)
    assert done.stdout.startswith("line 2, game \\x1b[2J: the moves give")
    assert "line 3: not a game record" in done.stdout
    assert "2 of 3" in done.stderr


@pytest.mark.usefixtures("memory_bots")
def test_a_file_that_is_not_our_database_is_left_alone():
    Path("notes.txt").write_text("precious " * 100)
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE precious (x)")
    oxo("match", scripted(), scripted(), "--games", 1, "--db", "later.db")
    with closing(sqlite3.connect("later.db")) as later:
        later.execute("PRAGMA user_version = 99")
    causes = {
        "notes.txt": "not a database",
        "other.db": "not an OXO Arena",
        "later.db": "version 99",
    }
    for name, cause in causes.items():
        before = Path(name).read_bytes()
        assert cause in oxo("match", scripted(), scripted(), "--db", name, status=1).stderr
        assert Path(name).read_bytes() == before
    assert "no such file" in oxo("export", "--db", "typo.db", status=1).stderr
    assert not Path("typo.db").exists()


def test_perft():
    assert oxo("perft", "ultimate", 3).stdout == "6336\n"
    assert oxo("perft", "oxomium", 2, "--divide").stdout.splitlines()[-2:] == ["f6: 9", "80"]
    assert "4 fields" in refusal("perft", "oxomium", 1, "--fen", "x")


def test_oxo_bot_speaks_oxi():
    done = oxo_process(
        "bot", "greedy", input='\ufeff{"type":"oxi","protocol":1,"games":[],"hint":""}\r\n'
    )
    assert json.loads(done.stdout)["name"] == "greedy"
    assert "did you mean mcts" in refusal("bot", "mtcs")
