"""Moves and positions in our notation, and in those that other Ultimate Tic-Tac-Toe programs use.

Many texts are valid in several notations, with different meanings. So a text is only ever read in
the notation that was named. If that fails, the error names the notations that would have read it.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Literal, NamedTuple, get_args

from oxo_engine.catalog import get_game
from oxo_engine.errors import InputError, MoveError, UnreachableError, UnreadableMoveError, quote
from oxo_engine.game import Game, Position
from oxo_engine.nested import utttai
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.grid import PLACES
from oxo_engine.nested.move_finder import find_moves
from oxo_engine.nested.position import NestedPosition

__all__ = [
    "NOTATIONS",
    "Notation",
    "UnreachableError",
    "is_blank",
    "is_position",
    "position_after",
    "read_choices",
    "read_line",
    "read_moves",
    "read_position",
    "require_notation",
    "split_moves",
    "write_move",
    "write_moves",
    "write_position",
]

Notation = Literal[
    "oxo",
    "codingame",
    "index-rows",
    "index-boards",
    "digits-0",
    "digits-1",
    "letters",
    "letter-digit",
    "utttai",
]
NOTATIONS: tuple[Notation, ...] = get_args(Notation)

_START = "startpos"
"""Stands for a list of no moves, which would otherwise be a blank line."""


class _Spelling(NamedTuple):
    write: Callable[[int, int, int, int], str]
    """Spells a cell, given its board, its place in that board, its row and its column."""
    advice: str


_LETTERS = "abcdefghi"
_SPELLINGS: dict[Notation, _Spelling] = {
    "codingame": _Spelling(lambda b, c, row, col: f"{row} {col}", "`row col`, each from 0 to 8"),
    "index-rows": _Spelling(lambda b, c, row, col: f"{9 * row + col}", "an index from 0 to 80"),
    "index-boards": _Spelling(lambda b, c, *_: f"{9 * b + c}", "an index from 0 to 80"),
    "digits-0": _Spelling(lambda b, c, *_: f"{b}{c}", "a board and a cell, from 00 to 88"),
    "digits-1": _Spelling(lambda b, c, *_: f"{b + 1}{c + 1}", "a board and a cell, from 11 to 99"),
    "letters": _Spelling(
        lambda b, c, *_: _LETTERS[b] + _LETTERS[c], "a board and a cell, from aa to ii"
    ),
    "letter-digit": _Spelling(
        lambda b, c, *_: f"{_LETTERS[b].upper()}{c + 1}", "a board and a cell, from A1 to I9"
    ),
    "utttai": _Spelling(lambda b, c, *_: f"{9 * b + c}", "an index from 0 to 80"),
}
_INDICES = ("index-rows", "index-boards", "utttai")

_SEPARATORS = re.compile(r"""[\s,;"'\[\]]+""")
_MOVE_NUMBER = re.compile(r"^[0-9]+\.+")
_WHOLE_MOVE_NUMBER = re.compile(r"[0-9]+\.+")
_PARENTHESES = str.maketrans("(){}", "    ")
_ACTIONS = re.compile(r"(?:\S*\?actions=)?((?:[xo][0-9]+)+)", re.IGNORECASE)
_ACTION = re.compile(r"[xo][0-9]+", re.IGNORECASE)
_AROUND_POSITION = "\"',;[] \t"


def require_notation(game: Game, notation: Notation) -> None:
    """Raise an InputError unless the game can be written in this notation."""
    if notation != "oxo" and not isinstance(game, NestedGame):
        raise InputError(f"{game.name} has only the notation oxo; {notation} is for nested games")


def read_line(text: str, game: Game, notation: Notation = "oxo") -> tuple[str, ...]:
    """Return the moves from the start, in our notation, that a move list or a position gives.

    They may hold rolls, and may end the game. For a well-formed position to which no moves are
    found, the InputError is an UnreachableError.
    """
    require_notation(game, notation)
    if not is_position(text):
        return read_moves(text, game.start(), notation)
    position = read_position(text, game, notation)
    if position == game.start():
        return ()
    if not isinstance(position, NestedPosition):
        raise InputError(
            "a dice game cannot start from a position, since its secret rolls the dice"
        )
    try:
        return find_moves(position)
    except UnreachableError as error:
        if position.game.starts_in_centre and _is_reachable_in_ultimate(position):
            raise UnreachableError(f"{error}; it can be reached with --game ultimate") from None
        raise


def position_after(moves: Sequence[str], start: Position) -> Position:
    return reduce(lambda position, move: position.play(move), moves, start)


def is_blank(text: str, notation: Notation = "oxo") -> bool:
    """Return whether a line is only punctuation, and does not even name the empty board."""
    return not (split_moves(text, notation) or _START in text.lower() or "-1" in text)


def is_position(text: str) -> bool:
    """Return whether a text is meant as a position, in any notation, and not as a move list."""
    if utttai.find_state(text.strip(_AROUND_POSITION)):
        return True
    # A slash may also be in a link to uttt.ai, or between a board and its cell.
    return any(
        "/" in word and not (_ACTIONS.fullmatch(word) or re.fullmatch(r"[0-9a-i]/[0-9a-i]", word))
        for word in _SEPARATORS.split(text.lower().translate(_PARENTHESES))
    )


def read_position(text: str, game: Game, notation: Notation = "oxo") -> Position:
    """Read a position. Ours is read under every notation, since it looks like no other."""
    require_notation(game, notation)
    text = text.strip(_AROUND_POSITION)
    if not isinstance(game, NestedGame) or not (digits := utttai.find_state(text)):
        return game.read_fen(text)
    if notation != "utttai":
        raise InputError(
            f"this looks like a position of uttt.ai, which has {utttai.LENGTH} digits;"
            " to read one, use --notation utttai"
        )
    return utttai.read_state(digits, game)


def read_moves(text: str, position: Position, notation: Notation = "oxo") -> tuple[str, ...]:
    """Return the moves of a list in our notation, having checked that they can be played here."""
    require_notation(position.game, notation)
    try:
        return _play(text, position, notation)
    except MoveError as error:
        raise InputError(f"{error}{_advice(text, position, notation)}") from None


def read_choices(text: str, position: Position, notation: Notation = "oxo") -> tuple[str, ...]:
    """Return a list of different moves in our notation, each of which can be played here."""
    try:
        return _choose(text, position, notation)
    except MoveError as error:
        others = [other for other in NOTATIONS if _is_spelt_in(text, position.game, other)]
        advice = ""
        if legal := [other for other in others if _is_legal(text, position, other, _choose)]:
            advice = f"; these moves are legal with {_flags(legal)}"
        elif others and notation not in others:
            advice = f"; this looks like {_flags(others)}"
        raise InputError(f"{error}{advice}") from None


def split_moves(text: str, notation: Notation = "oxo") -> list[str]:
    """Split a move list as people write it, with or without commas, brackets and move numbers."""
    if notation == "oxo":
        words = [_MOVE_NUMBER.sub("", word) for word in _SEPARATORS.split(text)]
        return _without_start(list(filter(None, words)))
    words = _without_start(list(filter(None, _SEPARATORS.split(text.translate(_PARENTHESES)))))
    words = _without_move_numbers(words)
    if notation == "utttai":
        return [action for word in words for action in _split_actions(word)]
    if notation == "codingame" and words[:2] == ["-1", "-1"]:
        words = words[2:]  # This is what the first player is told in place of a move.
    if notation == "codingame" or (notation not in _INDICES and all(len(w) == 1 for w in words)):
        return [" ".join(words[first : first + 2]) for first in range(0, len(words), 2)]
    return words


def write_move(move: str, notation: Notation = "oxo") -> str:
    """Write a move, which must have our standard spelling."""
    if notation == "oxo":
        return move
    if move not in PLACES:
        raise InputError(
            f"{quote(move)} cannot be written in {notation}, which is for nested games"
        )
    return _SPELLINGS[notation].write(*PLACES[move])


def write_moves(moves: Sequence[str], notation: Notation = "oxo") -> str:
    """Write a game's moves from its start as one line, which `read_line` reads."""
    words = [write_move(move, notation) for move in moves]
    if notation == "utttai":
        return "".join("XO"[ply % 2] + word for ply, word in enumerate(words)) or _START
    return (", " if notation == "codingame" else " ").join(words) or _START


def write_position(position: Position, notation: Notation = "oxo") -> str:
    """Write a position. Only uttt.ai has a form of its own, so the other notations use ours."""
    require_notation(position.game, notation)
    if notation == "utttai" and isinstance(position, NestedPosition):
        return utttai.write_state(position)
    return position.fen()


def _without_start(words: list[str]) -> list[str]:
    return words[1:] if words and words[0].lower() == _START else words


def _without_move_numbers(words: list[str]) -> list[str]:
    """Drop move numbers, but nothing that could be a move, such as `4.4` or a last `36.`."""
    if words[:1] == ["1."]:
        return [word for word in words[:-1] if not _WHOLE_MOVE_NUMBER.fullmatch(word)] + words[-1:]
    return [re.sub(r"^[0-9]+\.+(?=[A-Za-z].)", "", word) for word in words]


def _split_actions(word: str) -> list[str]:
    """Split uttt.ai's `X40O36`, which may be the end of a link."""
    return _ACTION.findall(found[1]) if (found := _ACTIONS.fullmatch(word)) else [word]


@cache
def _cells(notation: Notation) -> dict[str, str]:
    """Map a notation's moves, in lower case, to ours."""
    return {write_move(cell, notation).lower(): cell for cell in PLACES}


def _spell(text: str, game: Game, notation: Notation) -> str:
    if notation == "oxo":
        return game.spell(text)
    word = " ".join(text.lower().translate(_PARENTHESES).replace(",", " ").split())
    if notation in _INDICES:
        if notation == "utttai" and _ACTION.fullmatch(word):
            word = word[1:]
        word = word.removeprefix("0") if len(word) == 2 else word
    elif notation != "codingame" and len(word) == 3 and word[1] in " -./:":
        word = word[::2]
    if cell := _cells(notation).get(word):
        return cell
    advice = _SPELLINGS[notation].advice
    raise UnreadableMoveError(f"{quote(text)} is not a move in {notation}; give {advice}")


def _play(text: str, position: Position, notation: Notation) -> tuple[str, ...]:
    moves = []
    for number, word in enumerate(split_moves(text, notation), 1):
        try:
            move = _spell(word, position.game, notation)
            if notation == "utttai" and word[0].upper() == "OX"[position.seat]:
                raise MoveError(f"it is {'XO'[position.seat]}'s turn")
            position = position.play(move)
        except MoveError as error:
            raise MoveError(f"move {number}, {quote(word)}: {error}") from None
        moves.append(move)
    return tuple(moves)


def _choose(text: str, position: Position, notation: Notation) -> tuple[str, ...]:
    moves: list[str] = []
    for word in split_moves(text, notation):
        try:
            if (move := _spell(word, position.game, notation)) in moves:
                raise MoveError("it is given twice")
            position.play(move)
        except MoveError as error:
            raise MoveError(f"{quote(word)}: {error}") from None
        moves.append(move)
    return tuple(moves)


def _advice(text: str, position: Position, notation: Notation) -> str:
    """Return what to add to the error of a move list that may be meant for other flags."""
    game = position.game
    if not isinstance(game, NestedGame):
        return ""
    # Whoever has another program's moves probably plays Ultimate, and may not have said so.
    starts = [position, get_game("ultimate").start()] if position == game.start() else [position]
    if _is_legal(text, starts[-1], notation):
        return "; these moves are legal with --game ultimate"
    spelt = [other for other in NOTATIONS if _is_spelt_in(text, game, other)]
    if legal := [other for other in spelt if any(_is_legal(text, at, other) for at in starts)]:
        return f"; these moves are legal with {_flags(legal)}"
    # A list that starts well in the named notation more likely has a typo.
    if spelt and not _is_spelt_in(split_moves(text, notation)[0], game, notation):
        return f"; this looks like {_flags(spelt)}"
    return ""


def _is_reachable_in_ultimate(position: NestedPosition) -> bool:
    ultimate = get_game("ultimate")
    assert isinstance(ultimate, NestedGame)
    try:
        find_moves(ultimate.read_fen(position.fen()))
    except InputError:
        return False
    return True


def _is_spelt_in(text: str, game: Game, notation: Notation) -> bool:
    if not isinstance(game, NestedGame):
        return False
    try:
        return bool([_spell(word, game, notation) for word in split_moves(text, notation)])
    except MoveError:
        return False


def _is_legal(
    text: str,
    position: Position,
    notation: Notation,
    read: Callable[[str, Position, Notation], object] = _play,
) -> bool:
    try:
        read(text, position, notation)
    except MoveError:
        return False
    return True


def _flags(notations: Sequence[Notation]) -> str:
    # uttt.ai's plain indices are those of index-boards, so naming both would add nothing.
    names = [name for name in notations if name != "utttai" or "index-boards" not in notations]
    return " or ".join(f"--notation {name}" for name in names)
