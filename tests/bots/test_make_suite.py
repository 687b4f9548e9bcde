"""`oxo make-suite`: proven positions, and positions from a bot's losses."""

from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from oxo_bots.best.analysis import Analyser, SearchLimits
from oxo_bots.best.options import Settings
from oxo_bots.suites.proven import Proof
from oxo_engine import GameRecord, get_game
from oxo_server.model.suite_file import read_suite, shipped_suite
from oxo_server.storage.database import Database
from tests.bots.support import NEEDS_KERNELS
from tests.commands import oxo, oxo_json, refusal
from tests.suites.support import best_by_exhaustion

pytestmark = [NEEDS_KERNELS, pytest.mark.usefixtures("scratch", "engine")]

ULTIMATE = get_game("ultimate")


def positions(path):
    return read_suite(Path(path), None, get_game("oxomium")).positions


def test_a_proven_suite_repeats_from_its_seed_and_is_not_overwritten_unasked():
    flags = ["--game", "ultimate", "--positions", 1]
    made = oxo_json("make-suite", "a.txt", *flags)
    assert (made["total"], made["grades"]) == (1, [{"grade": "1", "total": 1}])
    first = Path("a.txt").read_text()
    assert "add --overwrite" in refusal("make-suite", "a.txt", *flags)
    oxo("make-suite", "a.txt", *flags, "--overwrite")
    oxo("make-suite", "b.txt", *flags, "--seed", 2)
    assert Path("a.txt").read_text() == first
    assert positions("a.txt")[0].moves != positions("b.txt")[0].moves
    assert positions("a.txt")[0].position.game == ULTIMATE


def test_the_shipped_answers_are_the_moves_that_the_solver_proves_best(engine):
    analyser = Analyser(engine, ULTIMATE, Settings(), SearchLimits(nodes=10**6))
    for shipped in positions(shipped_suite(ULTIMATE))[:3]:
        position = shipped.position
        replies = {move: analyser.analyse(position.play(move)) for move in position.legal_moves()}
        lowest = min(reply.score for reply in replies.values())
        assert lowest in (0, 0.5)
        assert {move for move in replies if replies[move].score == lowest} == set(shipped.best)


def test_the_grade_goes_by_the_longest_search_that_was_wrong():
    assert Proof(1, 29, "a1", ("a1", "a1")).grade(["a1"]) == 1
    proof = Proof(1, 999, "a1", ("b1", "a1", "c1"))
    assert [proof.grade(best) for best in (["a1"], ["a1", "c1"], ["a1", "b1", "c1"])] == [5, 3, 2]


def store(*records):
    with closing(Database(Path("oxo.db"), create=True)) as database:
        for record in records:
            event = database.add_event("event", "{}")
            database.add_games([replace(record, game_id=f"{event}-1")])


@pytest.fixture
def loss():
    """Ann's only own move throws away a proven win, and she resigns."""
    item = max(
        (each for each in positions(shipped_suite(ULTIMATE)) if each.grade == "2"),
        key=lambda each: len(each.moves),
    )
    wrong = next(move for move in item.position.legal_moves() if move not in item.best)
    seat, moves = item.position.seat, [*item.moves, wrong]
    return item, GameRecord(
        format=1,
        game_id="",
        game="ultimate",
        players=("bob", "Ann") if seat else ("Ann", "bob"),
        versions=("1", "1"),
        winner=1 - seat,
        reason="resign",
        opening=len(item.moves),
        moves=moves,
        times_ms=[None] * len(moves),
    )


def test_a_loss_gives_each_mistake_once_with_every_good_move(loss):
    item, record = loss
    longer = [*record.moves, item.position.play(record.moves[-1]).legal_moves()[0]]
    store(record, record, replace(record, moves=longer))
    oxo("make-suite", "a.txt", "--player", "ann", "--nodes", 300)
    (made,) = positions("a.txt")
    assert (made.moves, made.grade) == (item.moves, "proven")
    assert made.id == f"game 3-1 ply {len(record.moves)}"
    assert made.best == best_by_exhaustion(item.position)
    oxo("make-suite", "b.txt", "--player", "ann", "--nodes", 1, "--event", 1, "--swing", 0.05)
    assert [(each.id[:8], each.grade) for each in positions("b.txt")] == [("game 1-1", "judged")]


def test_only_the_losses_that_were_asked_for_and_were_no_fault_are_used(loss):
    _, record = loss
    store(
        replace(record, reason="time"),
        replace(record, cause="crash"),
        replace(record, winner=None, reason="aborted"),
        replace(record, versions=("2", "2"), opening=len(record.moves)),
        replace(record, versions=("3", "3"), game="ultimate-count"),
    )

    def said(*flags, status=2):
        return refusal("make-suite", "a.txt", "--nodes", 1, "--player", *flags, status=status)

    assert "Ann [1] has lost none" in said("ann [1]", status=1)
    assert "bob has lost none" in said("bob", status=1)
    assert "no single move of Ann cost 15%" in said("ann [2]", status=1)
    assert "give --game one of: ultimate, ultimate-count" in said("ann")
    assert "did you mean Ann?" in said("anne")
    assert "choose from: Ann [3], Ann [2], Ann [1]" in said("ann [4]")
    assert "Ann has lost none" in said("ann", "--opponent", "ann", status=1)
    assert "holds no event 9" in said("ann", "--event", 9, status=1)
    assert not Path("a.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.txt", "--game", "oxo-a"], "only the nested games can be proven"),
        (["a.txt", "--db", "oxo.db"], "say whose they are with --player"),
        (["a.txt", "--positions", 0], "positions must be from 1"),
        (["absent/a.txt"], "cannot write a file absent/a.txt"),
    ],
    ids=range(4),
)
def test_a_wrong_call_is_refused(arguments, cause):
    assert cause in refusal("make-suite", *arguments)
