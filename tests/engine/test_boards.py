"""Reading files of OXO boards."""

import pytest

from oxo_engine import IllegalMoveError, InputError, get_game, read_boards

ROW = "1 2 3 4 5 6 7* 8r\n"
BOARD_B = f'[B]\ncells = """\nO X 3 4 5 6 7 8\n{ROW * 7}"""\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my boards.toml"


def test_a_file_replaces_only_the_boards_that_it_has(path):
    path.write_text(BOARD_B)
    boards = read_boards(path)
    assert get_game("oxo-b", boards=boards).start().rows[0] == "OX......"
    assert get_game("oxo-all", boards=boards).start().rows[0] == "........OX......"
    assert get_game("oxo-a", boards=boards) == get_game("oxo-a")
    rolled = get_game("oxo-b", boards=boards).start().play("roll").play("=O3")
    assert rolled.play("O@c1").play("a1-c1").score == (1, 0)


def test_board_as_first_mark_rule_follows_the_printed_oxo(path):
    path.write_text(f'[A]\nstruck = ["a1-c1"]\ncells = """\nO X O 4 5 6 7 8\n{ROW * 7}"""')
    start = get_game("oxo-a", boards=read_boards(path)).start()
    assert start.play("pick:X@d2").rows[1] == "...X...."
    with pytest.raises(IllegalMoveError, match="next to the printed OXO"):
        start.play("pick:X@e5")


@pytest.mark.parametrize(
    "saved",
    [
        BOARD_B.replace("\n", "\r\n").encode("utf-8-sig"),
        BOARD_B.encode("utf-16"),
        BOARD_B.encode("utf-16-be"),
        BOARD_B.lower().encode(),
        BOARD_B.upper().encode(),
        BOARD_B.replace("\n", "  # a note\n\n").replace(" 5", "\t5").encode(),
        b"format = 1\n" + BOARD_B.encode(),
    ],
    ids=range(7),
)
def test_files_as_people_save_them(path, saved):
    path.write_text(BOARD_B)
    clean = read_boards(path)
    path.write_bytes(saved)
    assert read_boards(path) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no boards"),
        ("[B", "not TOML"),
        (BOARD_B.replace("[B]", "[E]"), "unknown board 'E'"),
        (BOARD_B.replace("cells", "cels"), "did you mean cells"),
        (BOARD_B.replace("O X 3", "O X 9"), "board B: cell c1 is '9'"),
        (BOARD_B.replace("O X 3", "O X"), "row 1 has 7 cells"),
        (BOARD_B.replace(ROW, "", 1), "7 rows"),
        (BOARD_B + 'struck = ["a1-c1"]', "no OXO is printed there"),
        ("format = 2\n" + BOARD_B, "only format 1"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_a_wrong_file_names_its_fault(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_boards(path)
