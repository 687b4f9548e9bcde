"""Steps and observes many games of OXO.

The search's rules strike every OXO at once, whereas here a strike is an action like any other. So
they are given a sheet on which nobody can win, the points that they award are taken back, and the
unstruck lines are kept beside their state.

An observation is written eight cells at a time. Those are one row of one board, and one word.
"""

from typing import Annotated

import numba
import numpy as np

from oxo_bots.kernels.intrinsics import lowest_bit
from oxo_bots.kernels.jit import entry_point, inlined, kernel, numba_inlined
from oxo_bots.kernels.moves import MoveList
from oxo_bots.kernels.oxo import rules
from oxo_bots.kernels.oxo import state as codes
from oxo_bots.kernels.oxo.encoding import encode_position, encode_sheet, move_codes
from oxo_bots.kernels.oxo.lines import DIRECTIONS
from oxo_bots.kernels.oxo.state import CROSS, MAX_BOARDS, NOUGHT, Sheet, State
from oxo_bots.kernels.rng import Rng, random_below
from oxo_bots.kernels.structs import Array, Int64, Struct, dtype_of
from oxo_envs.encoding.base import Observations
from oxo_envs.encoding.oxo import OxoEncoding
from oxo_envs.kernels.actions import Flags, Integers, Rewards, Rngs, Words, reward

_SIDE = 8
# These are in the order of the planes: row, column, diagonal and antidiagonal.
_DIRECTIONS = tuple((step, dict(DIRECTIONS)[step]) for step in (1, _SIDE, _SIDE + 1, _SIDE - 1))
_NUM_DIRECTIONS = len(_DIRECTIONS)
_NEW, _OLD = range(2)
_SYMBOL_FACES, _NUMBER_FACES = 6, 10
_UNREACHABLE_TARGET = 10_000
_STRIKE = codes.NUMBER_DIE + codes.DETAIL_MASK + 1
"""The kind of move after the search's own. Its detail is `direction << 8 | board << 6 | middle`."""
_NUM_CODES = _STRIKE + codes.DETAIL_MASK + 1
_MAX_ACTIONS = 2048
_EVERY_BYTE = 0x0101_0101_0101_0101
# `_BYTES_OF[bits]` is the word whose eight bytes are those eight bits.
_BYTES_OF = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)


class GameState(Struct):
    """One game of a batch."""

    state: State
    lines: Annotated[Array, (np.int64, (2, _NUM_DIRECTIONS, MAX_BOARDS))]
    """The middle cells of the unstruck lines, new and old, by direction and board."""


class Tables(Struct):
    """What all the games of a batch share."""

    sheet: Sheet
    target: Int64
    code_of: Annotated[Array, (np.int16, _MAX_ACTIONS)]
    action_of: Annotated[Array, (np.int16, _NUM_CODES)]
    moves: MoveList
    """This is scratch space."""


Games = Annotated[Array, GameState]
SharedTables = Annotated[Array, Tables]
Planes = Annotated[Array, numba.int64[:, ::1]]
PlanesByGame = Annotated[Array, numba.int64[:, :, ::1]]


@inlined
def _completed_lines(state: State, board: int, step: int, middles: int) -> int:
    noughts = state.placed[NOUGHT, board]
    return int(noughts << step & noughts >> step & state.placed[CROSS, board] & middles)


@numba_inlined
def _strike(tables: Tables, game: GameState, code: int) -> None:
    direction = (code & codes.DETAIL_MASK) >> codes.SYMBOL_SHIFT
    _, board, middle = codes.split_mark(code)
    for age in _NEW, _OLD:
        game.lines[age, direction, board] &= ~middle
    state = game.state
    state.points[state.seat] += 1
    if state.points[state.seat] >= tables.target:
        state.phase = codes.OVER


@numba_inlined
def _note_new_lines(game: GameState, code: int) -> None:
    """Add the lines that this mark has just completed, which are those that pass through it."""
    _, board, cell = codes.split_mark(code)
    for direction in range(_NUM_DIRECTIONS):
        step, middles = _DIRECTIONS[direction]
        # The mask keeps the sign bit from being copied into cells that the line does not reach.
        beside = cell << step | cell >> step & (1 << 64 - step) - 1
        formed = _completed_lines(game.state, board, step, middles) & (cell | beside)
        game.lines[_NEW, direction, board] |= formed


@numba_inlined
def _age_lines(game: GameState) -> bool:
    """Make this turn's lines old. Return whether any line is unstruck."""
    unstruck = 0
    for direction in range(_NUM_DIRECTIONS):
        for board in range(MAX_BOARDS):
            game.lines[_OLD, direction, board] |= game.lines[_NEW, direction, board]
            game.lines[_NEW, direction, board] = 0
            unstruck |= game.lines[_OLD, direction, board]
    return unstruck != 0


@numba_inlined
def _roll(sheet: Sheet, state: State, rng: Rng) -> None:
    """Roll the dice that are due. Each symbol has two faces, and the number's joker has two."""
    symbol = random_below(rng, _SYMBOL_FACES) // 2
    number = min(random_below(rng, _NUMBER_FACES), codes.ANY_NUMBER)
    kind = codes.BOTH_DICE if state.symbol == codes.NONE else codes.NUMBER_DIE
    rules.play(sheet, state, kind | symbol << codes.SYMBOL_SHIFT | number)


@kernel
def _play(tables: Tables, game: GameState, code: int, rng: Rng) -> None:
    state, kind = game.state, code & ~codes.DETAIL_MASK
    if kind == _STRIKE:
        _strike(tables, game, code)
        return
    if kind == codes.END:
        state.unstruck = _age_lines(game)
    first, second = state.points[0], state.points[1]
    rules.play(tables.sheet, state, code)
    state.points[0], state.points[1] = first, second
    if kind in (codes.MARK, codes.PICK):
        _note_new_lines(game, code)
    if state.phase == codes.ROLLING:
        _roll(tables.sheet, state, rng)


@entry_point
def step(
    shared: SharedTables,
    games: Games,
    start: Games,
    rngs: Rngs,
    actions: Integers,
    rewards: Rewards,
    done: Flags,
) -> None:
    """Play a legal action in each game, roll if that calls for it, and restart games that end."""
    tables = shared[0]
    for row in range(len(games)):
        game = games[row]
        _play(tables, game, tables.code_of[actions[row]], rngs[row])
        if game.state.phase == codes.OVER:
            reward(rewards, row, rules.final_result(game.state))
            done[row] = True
            games[row] = start[0]


@numba_inlined
def _write_legal(tables: Tables, game: GameState, legal: Words, row: int) -> None:
    moves = tables.moves
    rules.legal_moves(tables.sheet, game.state, moves)
    for word in range(legal.shape[1]):
        legal[row, word] = 0
    for index in range(moves.count):
        action = tables.action_of[moves.codes[index]]
        legal[row, action >> 6] |= 1 << (action & 63)
    for direction in range(_NUM_DIRECTIONS):
        for board in range(tables.sheet.boards):
            lines = game.lines[_NEW, direction, board]
            if game.state.phase == codes.START:
                lines |= game.lines[_OLD, direction, board]
            while lines:
                code = _STRIKE | codes.join_mark(direction, board, lowest_bit(lines))
                action = tables.action_of[code]
                legal[row, action >> 6] |= 1 << (action & 63)
                lines &= lines - 1


@inlined
def _write_cells(out: Planes, plane: int, board: int, cells: int) -> None:
    """Write one board's part of a plane. On a sheet of four, two boards share each row."""
    if out.shape[1] == _SIDE:
        for line in range(_SIDE):
            out[plane, line] = _BYTES_OF[cells >> line * _SIDE & 255]
    else:
        for line in range(_SIDE):
            word = (board & 2) * _SIDE + 2 * line + (board & 1)
            out[plane, word] = _BYTES_OF[cells >> line * _SIDE & 255]


@numba_inlined
def _write_sets(game: GameState, boards: int, out: Planes, first: int) -> int:
    """Write the planes of marks and lines. Return the number of the next plane."""
    state, plane = game.state, first
    for board in range(boards):
        plane = first
        for marks in state.placed, state.scoring, state.claims, state.forgotten:
            for symbol in range(2):
                _write_cells(out, plane, board, marks[symbol, board])
                plane += 1
        for age in range(2):
            for direction in range(_NUM_DIRECTIONS):
                _write_cells(out, plane, board, game.lines[age, direction, board])
                plane += 1
    return plane


@inlined
def _fill(out: Planes, plane: int, value: int) -> int:
    """Fill a plane with one number. Return the number of the next plane."""
    for board in range(out.shape[1] // _SIDE):
        for line in range(_SIDE):
            # The `&` shows the compiler that the index is not negative, so it can use vectors.
            out[plane, (board & 3) * _SIDE + line] = value * _EVERY_BYTE
    return plane + 1


@numba_inlined
def _write_numbers(state: State, out: Planes, first: int) -> None:
    plane = _fill(out, first, 1)
    for side in range(2):
        for by_seat in state.points, state.picks, state.changes, state.rerolls:
            plane = _fill(out, plane, by_seat[state.seat ^ side])
    for phase in codes.START, codes.ROLLED, codes.PLACED:
        plane = _fill(out, plane, state.phase == phase)
    for shown, joker in (state.symbol, codes.ANY_SYMBOL), (state.number, codes.ANY_NUMBER):
        for face in range(joker):
            plane = _fill(out, plane, (shown == face) | (shown == joker))
    for symbol in range(2):
        plane = _fill(out, plane, state.chain == symbol)
    for symbol in range(2):
        plane = _fill(out, plane, state.x2 * (state.x2_symbol == symbol))
    for turns in state.first_turns, state.idle_turns:
        plane = _fill(out, plane, turns)
    for flag in (
        state.marked,
        state.blue_played,
        state.brown_played,
        state.may_roll_number,
        state.may_roll_again,
    ):
        plane = _fill(out, plane, flag)


@entry_point
def observe(
    shared: SharedTables,
    sheet_planes: Planes,
    games: Games,
    observations: PlanesByGame,
    legal: Words,
    seats: Integers,
) -> None:
    """Write each game's observation, its legal actions as a bit set, and its mover."""
    tables, sheet_words = shared[0], sheet_planes.reshape(-1)
    for row in range(len(games)):
        game, out = games[row], observations[row]
        seats[row] = game.state.seat
        _write_legal(tables, game, legal, row)
        words = out.reshape(-1)
        for word in range(len(sheet_words)):
            words[word] = sheet_words[word]
        plane = _write_sets(game, tables.sheet.boards, out, len(sheet_planes))
        _write_numbers(game.state, out, plane)


class OxoGames:
    """The states of a batch of OXO games, and each game's dice."""

    def __init__(self, encoding: OxoEncoding, rngs: Array) -> None:
        self._shape = encoding.shape
        self._rngs = rngs
        self._tables = _tables_for(encoding)
        self._sheet_planes = encoding.sheet_planes.view(np.int64)
        self._start = np.zeros(1, dtype_of(GameState))
        self._start["state"] = encode_position(encoding.game.start())
        self._games = self._start.repeat(len(rngs))

    def step(self, actions: Array, rewards: Array, done: Array) -> None:
        step(self._tables, self._games, self._start, self._rngs, actions, rewards, done)

    def observe(self, rows: slice, legal: Array, seats: Array) -> Observations:
        games = self._games[rows]
        observations = np.empty((len(games), *self._shape), np.int8)
        words = observations.reshape(*observations.shape[:2], -1).view(np.int64)
        observe(self._tables, self._sheet_planes, games, words, legal, seats)
        return observations


def _tables_for(encoding: OxoEncoding) -> Array:
    game = encoding.game
    sheet, code_of = game.sheet, dict(move_codes(game.sheet.width))
    for line, bit in encoding.line_bits.items():
        direction, middle = divmod(bit, sheet.notation.size)
        # The code of an O mark is just its board and its cell.
        place = code_of[f"O@{sheet.notation.cell_names[middle]}"]
        code_of[line] = _STRIKE | direction << codes.SYMBOL_SHIFT | place
    action_codes = [code_of[move] for move in encoding.moves]

    shared = np.zeros(1, dtype_of(Tables))
    tables = shared[0]
    tables["sheet"] = encode_sheet(game)
    tables["sheet"]["target"] = _UNREACHABLE_TARGET
    tables["target"] = game.target
    tables["code_of"][: len(action_codes)] = action_codes
    tables["action_of"][action_codes] = range(len(action_codes))
    return shared
