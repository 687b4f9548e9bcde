"""The network's inputs for a nested game, always from the mover's point of view.

A position is made of *parts*: the nine small boards, the board to play in a second time, and the
large board. A move changes few of them, and a search meets the same ones again and again. So each
part has a short key, under which its share of the accumulator is memoised. Two more inputs sum up
how the parts bear on each other.
"""

from typing import Annotated

import numpy as np

from oxo_bots.best.kernels.nested_symmetry import TRANSFORMED_SETS
from oxo_bots.best.kernels.network import (
    LANES,
    MAX_GROUPS,
    Accumulator,
    Inputs,
    Network,
    accumulate,
    activate,
    activate_each,
    add_pattern,
    clear_inputs,
)
from oxo_bots.best.kernels.vectors import mark_cold, prefetch_row, row, set_row
from oxo_bots.kernels.intrinsics import count_bits
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.nested.rules import ALL_NINE, ANY_BOARD, COMPLETIONS, LINES, State, free_cells
from oxo_bots.kernels.structs import Array, Struct

# Inputs come in blocks of 64, and these are the first block of each kind. The first three kinds
# have one block for each small board. An open board's block is also its pattern's role.
_OPEN, _TARGET, _DECIDED, _LARGE, _MOBILITY = 0, 9, 18, 27, 28
_BLOCK, _LARGE_ROLE = 64, 18
FORMAT_1_INPUTS = _BOARDS_HELD = 32 * _BLOCK
_PRESSURE = _BOARDS_HELD + 160
_FREE_CHOICE = _MOBILITY * _BLOCK + 255

# A small board's key is `1 << 23 | block << 18 | first << 9 | second`. On an open board, `first`
# and `second` are the two sides' marks. On a decided board, `first` is the free cells, and `second`
# is made of these bits.
_MINE, _THEIRS, _NOBODYS, _AS_TARGET = 1, 2, 4, 8
_SMALL_KEY, _LARGE_KEY = 1 << 23, 1 << 27
_HASH, _MEMO_BITS = 0x9E37_79B1, 14

_POTENTIALS = 5
_LINES_THROUGH = np.array(
    [
        sum(1 << number for number, line in enumerate(LINES) if line & places)
        for places in range(ALL_NINE + 1)
    ],
    np.uint8,
)
# A grid's number in base 3 is `_TERNARY[mine] + 2 * _TERNARY[theirs]`.
_TERNARY = np.array([int(f"{places:b}", 3) for places in range(ALL_NINE + 1)], np.uint16)


def _number_patterns() -> Array:
    """Give each grid its pattern. Rotations and reflections share one, and so learn together."""
    digits = np.arange(3**9)[:, None] // 3 ** np.arange(9) % 3
    mine, theirs = ((digits == side) @ (1 << np.arange(9)) for side in (1, 2))
    images = _TERNARY[TRANSFORMED_SETS[:, mine]] + 2 * _TERNARY[TRANSFORMED_SETS[:, theirs]]
    return np.unique(images.min(axis=0), return_inverse=True)[1].astype(np.uint16)


_PATTERNS = _number_patterns()


class Memo(Struct):
    """The accumulators of the parts that were met lately, for one network."""

    accumulators: Annotated[Array, (np.int16, (MAX_GROUPS, 1 << _MEMO_BITS, LANES))]
    keys: Annotated[Array, (np.int32, 1 << _MEMO_BITS)]
    inputs: Inputs


@kernel
def _line_potential(held: int, blocked: int) -> int:
    """Rate a side's chances of a line on a 3 by 3 grid.

    0 means that no line is left, 1 that only untouched lines are, and 2 that a line is begun. 3
    means one threat to complete a line, and 4 means several.
    """
    threats = count_bits(COMPLETIONS[held] & ~(held | blocked))
    lines = 0xFF & ~_LINES_THROUGH[blocked]
    return 2 + min(threats, 2) if threats else (lines != 0) + (lines & _LINES_THROUGH[held] != 0)


@kernel
def _activate_grid(inputs: Inputs, first: int, mine: int, theirs: int, drawn: int) -> None:
    """Encode a 3 by 3 grid: who holds each place, who threatens it, and each side's potential."""
    free = ALL_NINE & ~(mine | theirs | drawn)
    threats = COMPLETIONS[mine] & free | (COMPLETIONS[theirs] & free) << 9
    activate_each(inputs, first, mine | theirs << 9 | threats << 18)
    potentials = _line_potential(mine, theirs | drawn) * _POTENTIALS + _line_potential(
        theirs, mine | drawn
    )
    activate(inputs, first + 36 + potentials)


@inlined
def _pattern(mine: int, theirs: int) -> int:
    return int(_PATTERNS[_TERNARY[mine] + 2 * _TERNARY[theirs]])


@kernel
def _activate_part(inputs: Inputs, key: int) -> None:
    block, first, second = key >> 18 & ALL_NINE, key >> 9 & ALL_NINE, key & ALL_NINE
    if key & _LARGE_KEY:
        _activate_grid(inputs, _LARGE * _BLOCK, first, second, block)
        add_pattern(inputs, _pattern(first, second), _LARGE_ROLE)
        held = min(count_bits(first), 6) * 7 + min(count_bits(second), 6)
        activate(inputs, _BOARDS_HELD + held * 3 + min(count_bits(block), 2))
        return
    block &= 31
    if block < _DECIDED:
        _activate_grid(inputs, block * _BLOCK, first, second, 0)
        add_pattern(inputs, _pattern(first, second), block)
    else:
        at = block * _BLOCK + (_BLOCK // 2 if second & _AS_TARGET else 0)
        activate_each(inputs, at, first | (second & ~_AS_TARGET) << 9 | 1 << 12 + count_bits(first))


@inlined
def board_key(state: State, seat: int, board: int) -> int:
    mine, theirs = state.marks[seat & 1, board & 15], state.marks[~seat & 1, board & 15]
    owner = (state.won[seat & 1] >> board & 1) * _MINE | (
        state.won[~seat & 1] >> board & 1
    ) * _THEIRS
    is_closed = state.closed >> board & 1
    open_key = (board + _OPEN) << 18 | mine << 9 | theirs
    free = 0 if is_closed else ALL_NINE ^ (mine | theirs)
    decided_key = (board + _DECIDED) << 18 | free << 9 | (owner if owner else _NOBODYS)
    return int(_SMALL_KEY | (decided_key if owner | is_closed else open_key))


@inlined
def target_key(key: int) -> int:
    """Convert a small board's key into the key that it has as the board to play in."""
    return key + (_AS_TARGET if key >> 18 & 31 >= _DECIDED else _TARGET - _OPEN << 18)


@inlined
def large_key(state: State, seat: int) -> int:
    mine, theirs = state.won[seat & 1], state.won[~seat & 1]
    return int(_LARGE_KEY | (state.closed & ~(mine | theirs)) << 18 | mine << 9 | theirs)


@inlined
def threat_on(state: State, seat: int, board: int) -> int:
    """Return this board as a one-bit set if one move would win it for the seat, or else 0."""
    threats = COMPLETIONS[state.marks[seat & 1, board & 15]] & free_cells(state, board & 15)
    return int((threats != 0) << board & ~(state.won[0] | state.won[1]))


@inlined
def threatened_boards(state: State, seat: int) -> int:
    boards = 0
    for board in range(9):
        boards |= threat_on(state, seat, board)
    return boards


@inlined
def mobility_input(state: State, threatened: int) -> int:
    """Return the one input that sums up the mover's options.

    `threatened` is the set of boards that the opponent could win in one move. The input counts the
    moves that are safe, that give a free choice of board, and that give away a board, leaving out
    any that lose at once. It also says whether the mover can win the board to play in, and can do
    so safely.
    """
    if state.target == ANY_BOARD:
        return _FREE_CHOICE
    fatal = threatened & COMPLETIONS[state.won[state.seat ^ 1]]
    cells = free_cells(state, state.target) & ~(fatal | state.closed if fatal else 0)
    safe = cells & ~(state.closed | threatened)
    is_open = ~(state.won[0] | state.won[1]) >> state.target & 1
    taking = COMPLETIONS[state.marks[state.seat, state.target]] * is_open
    kind = min(count_bits(safe), 4) * 4 + min(count_bits(cells & state.closed), 3)
    kind = kind * 4 + min(count_bits(cells & threatened), 3)
    return int(_MOBILITY * _BLOCK + kind * 3 + (taking & cells != 0) + (taking & safe != 0))


@inlined
def _pressure(state: State, seat: int, threatened: int) -> int:
    """Say, from 0 to 11, how many boards a seat threatens and how near it is to winning by one."""
    winning = COMPLETIONS[state.won[seat & 1]] & ~(state.won[0] | state.won[1] | state.closed)
    return int(min(count_bits(threatened), 3) * 3 + (winning != 0) + (winning & threatened != 0))


@inlined
def pressure_input(state: State, by_mover: int, by_opponent: int) -> int:
    """Return the one input that sums up the sets of boards that each side could win in one move."""
    mine = _pressure(state, state.seat, by_mover)
    return _PRESSURE + mine * 12 + _pressure(state, state.seat ^ 1, by_opponent)


@kernel
def list_inputs(state: State, inputs: Inputs) -> None:
    """List all the inputs of a position. Training needs this, and the search does not."""
    clear_inputs(inputs, state.target)
    for board in range(9):
        _activate_part(inputs, board_key(state, state.seat, board))
    if state.target != ANY_BOARD:
        _activate_part(inputs, target_key(board_key(state, state.seat, state.target)))
    _activate_part(inputs, large_key(state, state.seat))
    by_opponent = threatened_boards(state, state.seat ^ 1)
    activate(inputs, mobility_input(state, by_opponent))
    activate(inputs, pressure_input(state, threatened_boards(state, state.seat), by_opponent))


@kernel
def _memoise(network: Network, memo: Memo, key: int, slot: int) -> None:
    mark_cold()
    clear_inputs(memo.inputs, 0)
    _activate_part(memo.inputs, key)
    for group in range(network.groups):
        accumulator = accumulate(network, memo.inputs, group)
        set_row(memo.accumulators, group << _MEMO_BITS | slot, accumulator)
    memo.keys[slot] = key


@inlined
def _slot_of(key: int) -> int:
    return key * _HASH >> 32 - _MEMO_BITS & (1 << _MEMO_BITS) - 1


@inlined
def prefetch_part(memo: Memo, key: int) -> int:
    """Start to fetch this part's memo entry into the processor's cache, and return the key."""
    prefetch_row(memo.accumulators, _slot_of(key))
    return key


@inlined
def part_accumulator(network: Network, memo: Memo, group: int, key: int) -> Accumulator:
    """This part's share of one group of the accumulator, from the memo if it is there."""
    slot = _slot_of(key)
    if memo.keys[slot] != key:
        _memoise(network, memo, key, slot)
    return row(memo.accumulators, group << _MEMO_BITS | slot)
