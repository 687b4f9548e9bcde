"""A result belongs to the program that earned it: names, builds, limits and options."""

import shutil
from itertools import permutations
from pathlib import Path

import pytest

from oxo_server.events.bot_spec import parse_bot
from oxo_server.launch.commands import build_of, name_of
from oxo_server.launch.program import Program
from oxo_server.storage.database import Database
from tests.commands import ROOT, oxo, oxo_json, refusal, stored
from tests.events.support import codes, quick

pytestmark = pytest.mark.usefixtures("scratch", "memory_bots")

SEARCHER = "cmd:searching bot 10"


def ratings_by_player(*flags):
    rows = oxo_json("ratings", *flags)["ratings"]
    return {(row["name"], row["version"], row["conditions"]): row for row in rows}


def cut_short(games):
    """Make event 1 look as if it had been interrupted after so many games."""
    database = Database(Path("oxo.db"))
    database.change("DELETE FROM records WHERE id > ?", games)
    database.change("DELETE FROM games WHERE id > ?", games)
    database.change("UPDATE events SET finished = 0")
    database.close()


def test_two_versions_of_a_bot_are_two_players_in_either_order():
    old, new = quick("ab", 1, version=1), quick("ab", 0, version=2)
    assert oxo_json("match", old, new, "--games", 2)["players"] == ["ab [1]", "ab [2]"]
    assert oxo_json("match", new, old, "--games", 2)["players"] == ["ab [2]", "ab [1]"]
    oxo("match", new, quick("other", 1), "--games", 2)
    wins = {player[:2]: row["wins"] for player, row in ratings_by_player().items()}
    assert wins == {("ab", "2"): 6, ("ab", "1"): 0, ("other", None): 0}


@pytest.mark.parametrize(
    "names",
    [
        {"cmd:bot v1/bot.py": "bot (v1)", "cmd:bot v2/bot.py": "bot (v2)", "cmd:x": "x"},
        {"cmd:bot": "bot", "cmd:bot --fast": "bot (fast)"},
        {"cmd:bot 1 2": "bot (#986b277b)", "cmd:bot 2 1": "bot (#14a29ec1)"},
        {"a=cmd:one": "a (one)", "A=cmd:two": "A (two)"},
        {"bot=cmd:mine": "bot", "cmd:bot": "bot-2"},
        {"cmd:bot a": "bot (a)-2", "cmd:bot b": "bot (b)", "bot (a)=cmd:x": "bot (a)"},
        {
            f"{'n' * 40}=cmd:bot {'x' * 50}": f"{'n' * 17} ({'x' * 20})",
            f"{'n' * 40}=cmd:bot": "n" * 40,
        },
    ],
)
def test_no_name_depends_on_the_order_of_the_arguments(names):
    for bots in permutations(names):
        result = oxo_json("tournament", *bots, "--games", 1, "--format", "gauntlet")
        assert dict(zip(bots, result["players"], strict=True)) == names
    assert {name for name, _, _ in ratings_by_player()} == set(names.values())


def test_set_takes_a_final_name_or_a_numbered_one():
    bots = [f"{SEARCHER} 1", f"{SEARCHER} 2.0"]
    oxo("match", *bots, "--games", 1, "--set", "bot [2.0].Depth=3")
    oxo("match", *bots, "--games", 1, "--set", "bot-2.Depth=3")
    assert [[seat["Depth"] for seat in record.options] for record in stored()] == [[1, 3]] * 2
    assert "bot [2.0]" in refusal("match", *bots, "--set", "bot [3].Depth=3")
    assert oxo_json("match", "random", "random", "--games", 1)["players"] == ["random", "random-2"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("java -cp jv Spar", "Spar"),
        ("java -Xmx1g -cp lib/a.jar:. com.ann.Spar 0.5", "Spar"),
        ("/usr/bin/java -jar out/spar-1.2.jar", "spar-1.2"),
        ("python3.12 -u -X utf8 v1/bot.py --weights w.bin", "bot"),
        ("python -m bots.deep", "deep"),
        ("python -c 'print(1)'", "python"),
        ("env A=1 taskset -c 0 ./legend -m 0.5", "legend"),
        ("uv run bot.py", "bot"),
        ("python nth.py 0 -m fast", "nth"),
        ("node", "node"),
    ],
)
def test_a_codingame_program_is_named_after_its_own_code(command, name):
    assert name_of(parse_bot(f"codingame:{command}", ()).program) == name


@pytest.mark.parametrize(
    ("command", "file", "counts"),
    [
        ("./bot", "bot", True),
        ("~/bot", "bot", True),
        ("python 'my src/bot.py'", "my src/bot.py", True),
        ("python -m pkg.main", "pkg/search.py", True),
        ("./bot --weights=w.bin", "w.bin", True),
        ("sh -c 'exec ./bot --quiet'", "bot", True),
        ("java -cp lib/a.jar:jv Spar", "jv/com/Search.class", True),
        ("java -cp lib/a.jar:jv Spar", "lib/a.jar", True),
        ("java Spar", "Spar.class", True),
        ("./bot --log trace.txt", "trace.txt", False),
        ("sh -c 'python w.py 2>w.log'", "w.py", True),
        ("python src/pk", "src/pk/__main__.py", True),
        ("sh -c 'python w.py 2>> errors'", "errors", False),
        ("./bot --log=trace.txt", "trace.txt", False),
        ("./bot run.log", "run.log", False),
        ("./bot saves", "saves/1", False),
    ],
)
def test_a_fingerprint_covers_the_files_that_a_command_names(command, file, counts, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    program, path = parse_bot(f"cmd:{command}", ()).program, Path(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("old")
    old = build_of(program).fingerprint
    path.write_text("newer")
    assert (build_of(program).fingerprint != old) == counts
    path.write_text("old")
    assert build_of(program).fingerprint == old
    assert build_of(Program("cmd", (*program.words, "-x"))).fingerprint != old


@pytest.mark.parametrize(("option", "counts"), [("Weights", True), ("LogFile", False)])
def test_a_fingerprint_covers_a_file_that_an_option_names(option, counts):
    Path("file").write_text("text")
    assert bool(build_of(Program("cmd", ("x",), options=((option, "file"),))).files) == counts


def test_a_program_keeps_its_ladder_name_whoever_else_plays():
    def games(*bots):
        result = oxo_json("ladder", *bots, "--games", 2)
        assert "build" not in codes(result)
        return {row["name"]: row["games"] for row in result["ratings"] if row["name"] != "x"}

    assert games("cmd:bot v1", "cmd:x") == {"bot": 2}
    assert games("cmd:bot v2", "cmd:bot v1") == {"bot": 4, "bot (v2)": 2}
    assert games("cmd:bot v2", "cmd:x") == {"bot": 4, "bot (v2)": 4}
    assert games("mine=cmd:bot v2", "cmd:bot v1") == {"bot": 6, "bot (v2)": 4, "mine": 2}


def test_a_game_holds_each_seats_build_and_options():
    oxo("match", SEARCHER, quick("b"), "--games", 2, "--set", "bot.depth=4", "--set", "b.Seed=s")
    first, second = stored()
    assert first.builds == second.builds[::-1]
    assert first.builds[0] != first.builds[1]
    assert (first.options[0]["Depth"], first.options[1]) == (4, {"Seed": "s"})
    assert first.options[0]["Seed"] != second.options[1]["Seed"]


def test_resume_refuses_a_rebuilt_bot_unless_it_is_told_to_go_on():
    Path("bot.bin").write_text("old")
    oxo("match", "cmd:bot bot.bin", quick("b"), "--games", 4)
    cut_short(2)
    Path("bot.bin").write_text("newer")
    refused = refusal("resume", status=1)
    assert "bot has changed since the event began: bot.bin" in refused
    assert "--allow-new-build" in refused
    assert len(stored()) == 2

    result = oxo_json("resume", "--allow-new-build")
    assert (result["games"], codes(result)) == (4, ["build"])
    assert oxo_json("resume") == result
    assert codes(oxo_json("ratings")) == ["build"]

    cut_short(2)
    Path("bot.bin").write_text("old")
    assert oxo_json("resume")["warnings"] == []


@pytest.mark.parametrize("existing", [{}, {"starts": "from an earlier run", "games": ""}])
def test_a_file_that_the_bot_writes_is_no_part_of_its_build(existing):
    for name, text in existing.items():
        Path(name).write_text(text)
    assert (
        oxo_json("match", "cmd:logging a 0 starts games", quick("b"), "--games", 4)["warnings"]
        == []
    )
    cut_short(2)
    assert oxo_json("resume")["warnings"] == []
    assert len(Path("games").read_text().splitlines()) == 6


def test_a_ladder_warns_of_a_new_build_under_a_known_version():
    def warnings(contents, label="bot"):
        Path("bot.bin").write_text(contents)
        return codes(oxo_json("ladder", f"{label}=cmd:bot bot.bin", quick("b"), "--games", 2))

    assert [warnings(text) for text in ("old", "old", "newer", "newer")] == [[], [], ["build"], []]
    assert warnings("newest", label="next") == []
    assert "2 builds" in oxo("ratings").stdout


@pytest.mark.parametrize(
    ("flags", "version", "conditions"),
    [
        (["--nodes", 20], None, "20 nodes a move"),
        (["--nodes", 2000, "--memory", 500], None, "2000 nodes a move, 500 MB"),
        (["--nodes", 2000, "--set", "bot.nodes=20"], "20 nodes a move", "2000 nodes a move"),
        (["--nodes", 2000, "--set", "bot.depth=+3"], "Depth=3", "2000 nodes a move"),
    ],
)
def test_games_at_other_limits_or_options_are_rated_apart(flags, version, conditions):
    ladder = ["ladder", SEARCHER, quick("greedy"), "--games", 20, "--seed", 1]
    first = ("bot", None, "2000 nodes a move")
    assert oxo_json(*ladder, "--nodes", 2000)["warnings"] == []
    before = ratings_by_player()[first]
    assert codes(oxo_json(*ladder, *flags)) == ["limits"]
    after = ratings_by_player()
    assert after["bot", version, conditions]["games"] == after[first]["games"] == 20
    # In one table, a newcomer's games move the others a little, through the first seat's worth.
    assert after[first]["elo"] == pytest.approx(before["elo"], abs=15 if version else 0)

    assert oxo_json(*ladder, "--nodes", 2000, "--set", "bot.Depth=1")["warnings"] == []
    assert ratings_by_player()[first]["games"] == 40


def test_a_users_own_boards_are_rated_apart():
    shutil.copy(ROOT / "tests" / "releases" / "0.1.0" / "boards.toml", ".")
    for flags in ([], ["--boards", "boards.toml"]):
        oxo("match", quick("a"), quick("b"), "--game", "oxo-b", "--games", 1, *flags)
    standard, own = (table["conditions"] for table in oxo_json("ratings")["tables"])
    assert standard == "10+0.1"
    assert own.startswith("10+0.1, own boards #")


@pytest.mark.parametrize("command", ["match", "tournament", "ladder"])
@pytest.mark.parametrize("game", ["ultimate", "oxo-a"])
def test_a_bot_that_ignores_its_node_limit_is_named(command, game):
    bots = ["cmd:searching hog 50000", "cmd:searching deep 9000"]
    flags = ["--game", game, "--games", 4, "--nodes", 100, "--set", "deep.nodes=9000", "--seed", 1]
    (warning,) = oxo_json(command, *bots, *flags)["warnings"]
    assert warning["code"] == "nodes"
    assert warning["message"].startswith("hog reported 50,000 nodes")
