"""`oxo analyse` and `oxo bench`, run in the test's process to save their start-up."""

import json
import shutil
from pathlib import Path

import pytest

from oxo_bots.best.analysis import Analyser, SearchLimits
from oxo_bots.best.options import Settings
from oxo_bots.best.weights import SHIPPED
from oxo_bots.training.book import balanced_openings
from oxo_engine import get_game
from tests.bots.support import NEEDS_KERNELS, after, oxo_position
from tests.commands import oxo, refusal, stored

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
    assert of(behind)["score"] < 0.1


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
    assert output("analyse", "--db", "oxo.db", "--nodes", 1).startswith("Game 2-2,")
    assert "oxo.db holds no game '1-3'" in refusal("analyse", "1-3")
    Path("notes").write_text("\nhello\n")
    assert "notes, line 2: not a game record" in refusal("analyse", "--file", "notes", status=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--moves", "e5 a1"], "move 2, 'a1': you must play in board 5"),
        (["--fen", "x"], "a position has 4 fields"),
        (["--nodes", 0], "nodes must be from 1"),
        (["--threads", 9], "threads must be from 1 to 8"),
        (["1-1", "--moves", "e5"], "a stored game takes no"),
        (["--networks", "."], "cannot read oxomium.npz"),
    ],
    ids=range(6),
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
