"""`oxo convert`, and `--notation` in `oxo perft` and `oxo show`."""

from pathlib import Path

import pytest

from oxo_cli import convert as convert_module
from oxo_engine import get_game
from oxo_engine.notations import position_after, write_moves, write_position
from tests.commands import oxo, oxo_json, oxo_process, refusal, stored

pytestmark = pytest.mark.usefixtures("scratch")
OXOMIUM = get_game("oxomium")
POSITION = position_after(["e5", "d4"], OXOMIUM.start())
FEN, STATE = POSITION.fen(), write_position(POSITION, "utttai")


def convert(text, *flags):
    Path("my lines").write_text(text)
    return oxo("convert", "my lines", *flags).stdout.splitlines()


def test_a_line_keeps_its_form_where_the_notation_has_it():
    text = f"\ufeffformat 1\r\n# mine\r\n\r\nE5 d4 # good\r\n{FEN}\r\nstartpos"
    assert convert(text, "--to", "UTTTAI") == ["# mine", "X40O36  # good", STATE, "startpos"]
    assert convert(FEN, "--to", "codingame") == ["4 4, 3 3"]
    assert convert(STATE, "--notation", "utttai") == [FEN]
    assert convert(STATE, "--notation", "utttai", "--as", "moves") == ["e5 d4"]
    assert convert("e5 d4 a1", "--as", "positions", "--plies", 2) == [FEN]


def test_a_line_that_cannot_be_written_is_skipped_with_a_warning():
    Path("lines").write_text(f"{FEN[:-1]}2\ne5\n")
    done = oxo("convert", "lines", "--to", "letters")
    assert (done.stdout, "skipped lines, line 1: no legal moves" in done.stderr) == ("ee\n", True)
    assert oxo_json("convert", "lines", "--to", "letters") == {
        "notation": "letters",
        "lines": [{"line": 2, "game": "oxomium", "text": "ee"}],
        "skipped": [{"line": 1, "reason": "no legal moves lead to this position"}],
    }


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("e5\n4 4", [], "line 2: move 1, '4': '4' is not a move"),
        (STATE, [], "--notation utttai"),
        ("# none", [], "holds no move list"),
        ("e5", ["--plies", 2], "it has 1 plies, and --plies is 2"),
        (FEN, ["--plies", 1], "cannot cut a position"),
        ("e5", ["--plies", -1], "plies must be from 0"),
        ("e5 " * 700, [], "longer than 2,000"),
        ('{"format": 1}', [], "line 1: not a game record"),
        ("roll", ["--game", "oxo-a", "--to", "letters"], "only the notation oxo"),
        ("e5\ne5\ne5", ["--json"], "at most 2 lines"),
    ],
    ids=range(10),
)
def test_wrong_input(text, flags, cause, monkeypatch):
    monkeypatch.setattr(convert_module, "MAX_JSON_LINES", 2)
    Path("lines").write_text(text)
    assert cause in refusal("convert", "lines", *flags)


def test_stored_games_are_converted_and_shown():
    for game in "ultimate", "oxo-a":
        oxo("match", "random", "random", "--game", game, "--games", 1, "--openings", "none")
    nested, dice = stored()
    exported = oxo("export").stdout
    assert convert(exported) == [" ".join(nested.moves), " ".join(dice.moves)]
    assert convert(exported, "--game", "oxo-a") == [" ".join(dice.moves)]
    moves = write_moves(nested.moves[:9], "utttai")
    result = oxo_json("convert", "my lines", "--to", "utttai", "--plies", 9)
    assert result["lines"] == [{"line": 1, "game": "ultimate", "text": moves, "game_id": "1-1"}]
    assert [skip["line"] for skip in result["skipped"]] == [2]

    state = write_position(position_after(nested.moves[:9], get_game("ultimate").start()), "utttai")
    assert oxo("show", "1-1", "--notation", "utttai", "--move", 9).stdout == f"{moves}\n{state}\n"
    assert "only the notation oxo" in refusal("show", "2-1", "--notation", "letters")


def test_standard_input():
    assert oxo_process("convert", "--notation", "letters", input="ee ea\n").stdout == "e5 d4\n"


def test_perft_reads_and_prints_the_notation():
    done = oxo("perft", "oxomium", 1, "--fen", STATE, "--divide", "--notation", "utttai")
    assert done.stdout.splitlines() == [*(f"{index}: 1" for index in range(9)), "9"]
    assert "--notation utttai" in refusal("perft", "oxomium", 1, "--fen", STATE)
