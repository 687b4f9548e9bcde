"""Reading files of OXO boards: the standard one, and those of people who own the boxed game."""

from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path

from oxo_engine.errors import InputError, quote, unknown_name_message
from oxo_engine.game import Layout
from oxo_engine.oxo.sheet import Sheet
from oxo_engine.textfile import read_toml

FORMAT = 1
_LETTERS = ("A", "B", "C", "D")
_KEYS = ("cells", "struck")


def read_boards(path: str | PathLike[str]) -> dict[str, Layout]:
    """Read OXO boards from a TOML file, by letter, to pass to `get_game` as `boards`.

    Boards that the file leaves out stay standard. docs/rules.md describes the format. A file that
    is missing or wrong raises an InputError.
    """
    boards = {}
    for key, table in read_toml(path).items():
        letter = key.upper()
        if letter == "FORMAT":
            if (given := str(table)) != str(FORMAT):
                only = f"this release reads only format {FORMAT}"
                raise InputError(f"{path}: {only}, not {quote(given)}")
        elif letter not in _LETTERS:
            raise InputError(f"{path}: {unknown_name_message('board', key, _LETTERS)}")
        elif letter in boards:
            raise InputError(f"{path}: board {letter} is given twice")
        else:
            try:
                boards[letter] = _read_board(letter, table)
            except InputError as error:
                raise InputError(f"{path}, board {letter}: {error}") from None
    if not boards:
        raise InputError(f"{path}: no boards; start one with [A], [B], [C] or [D]")
    return boards


def layout_of(letters: str, boards: Mapping[str, Layout]) -> Layout:
    """Return the layout of one board, or of all four with A top left and D bottom right."""
    chosen = [boards.get(letter) or _standard_boards()[letter] for letter in letters]
    if len(chosen) == 1:
        return chosen[0]
    a, b, c, d = chosen
    return tuple(left + right for left, right in zip(a + c, b + d, strict=True))


@cache
def _standard_boards() -> dict[str, Layout]:
    return read_boards(Path(__file__).with_name("boards.toml"))


def _read_board(letter: str, table: object) -> Layout:
    if not isinstance(table, dict):
        raise InputError(f"expected a table, [{letter}], with `cells`")
    settings = {key.lower(): value for key, value in table.items()}
    for key in settings:
        if key not in _KEYS:
            raise InputError(unknown_name_message("key", key, _KEYS))
    cells, struck = settings.get("cells"), settings.get("struck", [])
    if not isinstance(cells, str):
        raise InputError('`cells` must be a string of eight rows, between """')
    if not isinstance(struck, list) or not all(isinstance(line, str) for line in struck):
        raise InputError('`struck` must be a list such as ["d4-f4"]')

    rows = (line.partition("#")[0].upper().replace("R", "r").split() for line in cells.splitlines())
    layout = tuple(tuple(row) for row in rows if row)
    sheet = Sheet(layout, letter)
    for line in struck:
        if sheet.notation.read_move(line).text not in sheet.printed_lines:
            raise InputError(f"`struck` names {quote(line)}, but no OXO is printed there")
    return layout
