"""Reading suites as people write them, and the suites that we ship."""

from collections import Counter

import pytest

from oxo_engine import InputError, get_game
from oxo_engine.notations import position_after
from oxo_server.model.suite_file import read_suite, shipped_suite
from tests.suites.support import best_by_exhaustion

OXOMIUM, ULTIMATE = get_game("oxomium"), get_game("ultimate")


@pytest.fixture
def read(tmp_path):
    def read(text, game=None, notation="oxo"):
        (path := tmp_path / "my suite.txt").write_bytes(text.encode())
        return read_suite(path, game, OXOMIUM, notation)

    return read


def test_lines_are_read_as_people_write_them(read):
    fen = position_after(["e5", "d4"], OXOMIUM.start()).fen()
    suite = read(
        "\ufeffFormat 1 # mine\r\n\r\n"
        '1. E5, d4 ;BEST b2, A1;  id "problem #3; hard"  # why\r\n'
        f"{fen}; avoid a1 # ; id not this\r\n"
        "grade easy\r\n"
        "; best e5;\r\n"
        "format 1\n"
        "e5; d4; best a1 b2; avoid b2"
    )
    assert (suite.game, suite.skipped) == (OXOMIUM, [])
    assert [item[1:7] for item in suite.positions] == [
        (("e5", "d4"), ("b2", "a1"), (), "problem #3; hard", None, 3),
        (("e5", "d4"), (), ("a1",), None, None, 4),
        ((), ("e5",), (), None, "easy", 6),
        (("e5", "d4"), ("a1", "b2"), ("b2",), None, None, 8),
    ]
    solving = [
        [move for move in ("a1", "b2", "c3", None) if item.is_solved_by(move)]
        for item in suite.positions
    ]
    assert solving == [["a1", "b2"], ["b2", "c3"], [], ["a1"]]


def test_a_file_that_names_its_game_and_notation_is_read_in_no_other(read):
    text = "game Ultimate\n0 0; best 0 1, 2 2\nnotation oxo\na1; best b1 c3"
    suite = read(text, notation="codingame")
    assert suite.game == ULTIMATE
    assert [item[1:3] for item in suite.positions] == [(("a1",), ("b1", "c3"))] * 2
    with pytest.raises(InputError, match="line 1: these positions are for ultimate, and not for"):
        read(text, get_game("ultimate-count"), "codingame")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing", "holds no positions"),
        ("format 2", "line 1: this release reads only format 1"),
        ("\ne5 d4", "line 2: after the moves or the position, give `; best MOVE`"),
        ("e5 a1; best a2", "move 2, 'a1': you must play in board 5"),
        ("e5; best a1", "best 'a1': you must play in board 5"),
        ("e5; avoid", "`avoid` needs at least one move"),
        ("e5; best d4; avoid d4", "no legal move would solve"),
        ("e5; id x; best d4", "`; id` must come last"),
        ("e5; best d4; id " + "x" * 201, "at most 200 characters"),
        ("4 4; best 3 3", "--notation codingame"),
        ("; best 4 4", "legal with --notation codingame"),
        ("e5 d4; best 1 1", "legal with --notation codingame"),
        ("notation index-rows\ngame ultimate\n; best 4 4", "twice; these moves are legal with"),
        ("e5; best d4\ngame ultimate", "line 2: these positions are for ultimate"),
        ("game oxo-a\nroll; best end", "a roll is due"),
        ("notation chess", "unknown notation"),
    ],
    ids=range(16),
)
def test_a_wrong_line_is_refused_with_its_number(read, text, cause):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert cause in str(refusal.value)


@pytest.mark.parametrize("name", ["oxomium", "ultimate", "ultimate-count"])
def test_the_shipped_answers_are_those_of_an_exhaustive_search(name):
    game = get_game(name)
    suite = read_suite(shipped_suite(game), None, OXOMIUM)
    items = suite.positions
    assert (suite.game, suite.skipped) == (game, [])
    assert Counter(item.grade for item in items) == dict.fromkeys("12345", 30)
    assert len({item.position.symmetry_key() for item in items}) == len(items)
    assert all(3 * len(item.best) <= len(item.position.legal_moves()) for item in items)

    def open_cells(item):
        marks, closed = sum(item.position.marks), item.position.closed
        return sum(not (marks >> cell & 1 or closed >> cell // 9 & 1) for cell in range(81))

    # Plain Python can search only the positions with the fewest cells left.
    for item in sorted(items, key=open_cells)[:15]:
        assert best_by_exhaustion(item.position) == item.best, item.id
