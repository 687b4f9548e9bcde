"""`oxo analyse` and `oxo bench`, run in the test's process to save their start-up."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import oxo_bots
from oxo_bots.best.analysis import Analyser, SearchLimits
from oxo_bots.best.options import Settings
from oxo_bots.best.weights import SHIPPED
from oxo_bots.training.book import balanced_openings
from oxo_engine import InputError, get_game
from tests.bots.support import NEEDS_KERNELS, after, oxo_position
from tests.commands import oxo, refusal, stored
from tests.suites.support import codingame, picky

pytestmark = [NEEDS_KERNELS, pytest.mark.usefixtures("scratch", "engine")]


def output(*arguments):
    return oxo(*arguments).stdout


def analysis(*arguments):
    return json.loads(output("analyse", "--nodes", 2000, "--json", *arguments))


def test_a_position_gets_its_best_moves_whether_given_as_moves_or_as_a_fen():
    position = after("ultimate", "e5 d4")
    found = analysis("--game", "ultimate", "--moves", "1. E5, d4", "--top", 3)
    assert found == analysis("--game", "Ultimate", "--fen", position.fen(), "--top", 3)
    assert (found["fen"], found["nodes"], len(found["moves"])) == (position.fen(), 2000, 3)
    assert 0.5 < found["score"] == found["moves"][0]["score"] < 0.9
    for choice in found["moves"]:
        after("ultimate", f"e5 d4 {' '.join(choice['line'])}")
        assert choice["line"][0] == choice["move"]


def test_the_forced_win_is_known_from_both_sides():
    assert "b2      wins" in output("analyse", "--moves", "e5 d4", "--nodes", 100)
    assert analysis("--moves", "e5 d4 b2")["score"] == 0


def test_oxo_positions_with_a_strike_a_roll_or_nothing_to_come():
    def of(position):
        return analysis("--game", "oxo-c", "--fen", position.fen())

    scored = oxo_position("OX", phase="rolled", dice="OJ", score="14:14").play("O@c1")
    assert of(scored)["moves"] == [{"move": "a1-c1", "score": 1, "proven": True, "line": ["a1-c1"]}]
    assert (of(scored.play("a1-c1"))["score"], of(scored.play("a1-c1"))["moves"]) == (1, [])
    behind = oxo_position("OOOOOOOO/" * 6, score="2:12").play("roll")
    assert of(behind)["moves"] == []
    assert of(behind)["score"] < 0.2


@pytest.mark.parametrize("game", ["ultimate-count", "oxo-c"])
def test_a_stored_game_turns_on_the_weaker_players_moves(game):
    flags = ["--game", game, "--games", 1, "--nodes", 300, "--seed", 1, "--concurrency", 1]
    oxo("match", "best", "random", *flags)
    oxo("match", "random", "random", "--game", game, "--games", 2, "--concurrency", 1)
    Path("games.jsonl").write_text(output("export"))
    record, flags = stored()[0], ["1-1", "--nodes", 300, "--swing", 0.1]
    found = json.loads(output("analyse", *flags, "--json"))
    assert found == json.loads(output("analyse", *flags, "--json", "--file", "games.jsonl"))
    assert [review["move"] for review in found["moves"]] == record.moves
    turns = [found["moves"][ply - 1] for ply in found["turning_points"]]
    mistakes = [turn for turn in turns if turn["best_line"]]
    assert {turn["seat"] for turn in mistakes} == {1}
    text = output("analyse", *flags)
    assert text.startswith(f"Game 1-1, {game}: best 1-0 random")
    assert all(f"random  {turn['move']} " in text for turn in mistakes)
    turn, asking = mistakes[0], [*flags, "--bot", picky()]
    asked = json.loads(output("analyse", *asking, "--ply", turn["ply"], "--json"))
    assert (asked["played"]["move"], asked["seat"]) == (turn["move"], 1)
    assert asked["played"]["score"] < asked["score"]
    assert asked["bot"]["info"]["history"] == record.moves[: turn["ply"] - 1][-9:]
    assert "random, in game 1-1  " in output("analyse", *flags, "--ply", turn["ply"])
    assert "choose it with --ply" in refusal("analyse", *asking)
    assert f"from 1 to {len(record.moves)}" in refusal("analyse", *asking, "--ply", 0)
    assert output("analyse", "--db", "oxo.db", "--nodes", 1).startswith("Game 2-2,")
    assert "oxo.db holds no game '1-3'" in refusal("analyse", "1-3")
    Path("notes").write_text("\nhello\n")
    assert "notes, line 2: not a game record" in refusal("analyse", "--file", "notes", status=1)


def test_a_bot_is_shown_beside_best_with_all_of_its_info():
    flags = ["--game", "ultimate", "--fen", after("ultimate", "e5").fen(), "--moves", "d4"]
    found = analysis(*flags, "--bot", picky())
    bot = found.pop("bot")
    assert [warning["code"] for warning in found.pop("warnings")] == ["nodes"]
    assert found == analysis(*flags)
    assert (bot["name"], bot["move"], bot["line"][0]) == ("picky", "c3", "c3")
    reply = analysis("--game", "ultimate", "--moves", "e5 d4 c3")
    assert bot["score"] == pytest.approx(1 - reply["score"], abs=0.02)
    assert bot["info"] == {
        "depth": 3,
        "nodes": 5000,
        "pv": ["c3", "?"],
        "string": "done",
        "invalid_score": 250,
        "history": ["e5", "d4"],
        "mood": "\x1b[2Jfine",
    }
    flags = ["--game", "ultimate", "--moves", "4 4 3 3", "--notation", "codingame", "--nodes", 9]
    text = output("analyse", *flags, "--bot", picky())
    assert "\npicky      2 2  " in text
    assert 'depth 3, 5,000 nodes, line 2 2, ?, says "done", invalid_score 250' in text
    assert 'mood "\\u001b[2Jfine"' in text


def test_a_bots_move_is_proven_only_if_its_result_is():
    assert analysis("--moves", "e5 d4 b2", "--bot", picky())["bot"]["proven"]
    strays = analysis("--moves", "e5 d4", "--bot", picky())
    assert (strays["moves"][0]["proven"], strays["bot"]["proven"]) == (True, False)


def test_a_bot_that_gives_no_move_gets_an_error_and_no_analysis():
    def said(bot, *flags, status=1):
        return refusal("analyse", "--game", "ultimate", "--bot", bot, *flags, status=status)

    assert said(picky("crash=e5"), "--moves", "e5") == (
        "oxo: picky exited with status 3\n  | thinking \\x1b[31mabout e5\n"
    )
    assert "cg cannot be given this position" in said(codingame("'8 8'"), "--moves", "e5 d4")
    unreachable = after("ultimate", "e5").fen().replace(" o ", " x ")
    assert "no legal moves lead" in said("random", "--fen", unreachable, status=2)
    assert analysis("--game", "ultimate", "--fen", unreachable)["moves"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--moves", "e5 a1"], "move 2, 'a1': you must play in board 5"),
        (["--fen", "x"], "a position has 4 fields"),
        (["--nodes", 0], "nodes must be from 1"),
        (["--threads", 9], "threads must be from 1 to 8"),
        (["1-1", "--moves", "e5"], "a stored game takes no"),
        (["--networks", "."], "cannot read oxomium.npz"),
        (["--moves", "4 4"], "--notation codingame"),
        (["--ply", 3], "--ply is for a stored game"),
        (["--set", "Depth=3"], "are for a --bot"),
        (["--game", "oxo-a", "--moves", "roll", "--bot", "random"], "a roll is due"),
    ],
    ids=range(10),
)
def test_a_wrong_call_is_refused(arguments, cause):
    assert cause in refusal("analyse", *arguments)


def test_the_bench_signature_changes_with_a_network_and_not_otherwise(monkeypatch):
    # The example in docs/best.md runs the searches at their full size.
    monkeypatch.setattr("oxo_bots.best.bench._NESTED_NODES", 2000)
    monkeypatch.setattr("oxo_bots.best.bench._OXO_NODES", 200)
    shutil.copytree(SHIPPED, "mine")
    shutil.copy("mine/ultimate-count.npz", "mine/ultimate.npz")
    first, again, other = (
        output("bench", *flags).splitlines()[-1] for flags in ([], [], ["--networks", "mine"])
    )
    assert first == again != other


def test_a_book_keeps_the_openings_that_are_nearest_to_even(engine):
    game = get_game("ultimate")
    everything, kept = (balanced_openings(engine, game, 30, ((50, n),)) for n in (30, 5))

    analyser = Analyser(engine, game, Settings(), SearchLimits(nodes=50))

    def imbalance(line):
        return abs(analyser.analyse(after(game.name, " ".join(line))).score - 0.5)

    assert max(map(imbalance, kept)) <= min(map(imbalance, set(everything) - set(kept)))


def test_the_python_call_gives_what_the_command_does():
    position = after("ultimate", "e5 d4")
    found = oxo_bots.analyse(position, nodes=2000)
    expected = analysis("--game", "ultimate", "--fen", position.fen(), "--top", 81)
    assert [choice._asdict() for choice in found.choices] == expected["moves"]
    assert (found.score, found.nodes) == (expected["score"], 2000)
    assert {choice.move for choice in found.choices} == {*position.legal_moves()}


def test_the_python_call_repeats_itself_whatever_was_asked_before_or_beside_it():
    moves = {"ultimate": "e5 d4", "oxomium": "e5", "oxo-d": "roll =X4", "oxo-all": "roll"}
    positions = [after(*item) for item in moves.items()]
    with ThreadPoolExecutor(3) as threads:
        found = [*threads.map(lambda each: oxo_bots.analyse(each, nodes=300), positions * 3)]
    assert found == found[:4] * 3
    assert [bool(each.choices) for each in found[:4]] == [True, True, True, False]
    assert all(0 < each.score < 1 for each in found)


def test_the_python_call_refuses_what_it_cannot_search():
    with pytest.raises(InputError, match="takes a Position, not a value of type str"):
        oxo_bots.analyse("e5")
    with pytest.raises(InputError, match="nodes must be from 1"):
        oxo_bots.analyse(after("ultimate", ""), nodes=0)
