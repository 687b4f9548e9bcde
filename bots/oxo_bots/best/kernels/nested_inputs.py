"""What the network sees of a nested game, always from the mover's side.

A position is made of *parts*: the nine boards, the board to play in once more, and the large
board. A move changes few of them, and a search meets the same ones again and again. So each has a
short key, under which its sums are remembered. The board to play in also chooses the head.
"""

import numpy as np

from oxo_bots.best.kernels.network import (
    MEMO_BITS,
    Inputs,
    Network,
    Sums,
    Workspace,
    sum_inputs,
    turn_on,
    turn_on_each,
)
from oxo_bots.best.kernels.vectors import prefetch_row, rarely_called, row, set_row
from oxo_bots.kernels.intrinsics import count_bits
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.nested.rules import (
    ALL_NINE,
    ANY_BOARD,
    COMPLETIONS,
    LINES,
    State,
    free_cells,
)

# Inputs come in blocks of 64. These are the first blocks of each kind, which has one for a board.
_OPEN, _TARGET, _DECIDED, _LARGE, _EXITS = 0, 9, 18, 27, 28
_BLOCK = 64
_FREE_CHOICE = _EXITS * _BLOCK + 255

# A small board's key is `1 << 23 | block << 18 | first << 9 | second`. On an open board the two
# sets are each side's marks. On a decided one they are the free cells, and one of these bits.
_MINE, _THEIRS, _NOBODYS, _AS_TARGET = 1, 2, 4, 8
_SMALL_KEY, _LARGE_KEY = 1 << 23, 1 << 27
_HASH = 0x9E37_79B1

_PROSPECTS = 5
_LINES_THROUGH = np.array(
    [
        sum(1 << number for number, line in enumerate(LINES) if line & places)
        for places in range(ALL_NINE + 1)
    ],
    np.uint8,
)


@kernel
def _prospect(held: int, blocked: int) -> int:
    """0: no line is left; 1: only untouched ones; 2: one is begun; 3, 4: one threat, or more."""
    threats = count_bits(COMPLETIONS[held] & ~(held | blocked))
    lines = 0xFF & ~_LINES_THROUGH[blocked]
    return 2 + min(threats, 2) if threats else (lines != 0) + (lines & _LINES_THROUGH[held] != 0)


@kernel
def _turn_on_grid(inputs: Inputs, first: int, mine: int, theirs: int, drawn: int) -> None:
    """Three by three places: who holds them, who threatens them, and each side's prospect."""
    free = ALL_NINE & ~(mine | theirs | drawn)
    threats = COMPLETIONS[mine] & free | (COMPLETIONS[theirs] & free) << 9
    turn_on_each(inputs, first, mine | theirs << 9 | threats << 18)
    prospects = _prospect(mine, theirs | drawn) * _PROSPECTS + _prospect(theirs, mine | drawn)
    turn_on(inputs, first + 36 + prospects)


@kernel
def _turn_on_part(inputs: Inputs, key: int) -> None:
    block, first, second = key >> 18 & ALL_NINE, key >> 9 & ALL_NINE, key & ALL_NINE
    if key & _LARGE_KEY:
        _turn_on_grid(inputs, _LARGE * _BLOCK, first, second, block)
        return
    block &= 31
    if block < _DECIDED:
        _turn_on_grid(inputs, block * _BLOCK, first, second, 0)
    else:
        at = block * _BLOCK + (_BLOCK // 2 if second & _AS_TARGET else 0)
        turn_on_each(inputs, at, first | (second & ~_AS_TARGET) << 9 | 1 << 12 + count_bits(first))


@inlined
def board_key(state: State, seat: int, board: int, as_target: bool) -> int:
    mine, theirs = state.marks[seat & 1, board & 15], state.marks[~seat & 1, board & 15]
    owner = (state.won[seat & 1] >> board & 1) * _MINE | (
        state.won[~seat & 1] >> board & 1
    ) * _THEIRS
    is_closed = state.closed >> board & 1
    open_key = (board + (_TARGET if as_target else _OPEN)) << 18 | mine << 9 | theirs
    free = 0 if is_closed else ALL_NINE ^ (mine | theirs)
    standing = (owner if owner else _NOBODYS) | as_target * _AS_TARGET
    decided_key = (board + _DECIDED) << 18 | free << 9 | standing
    return int(_SMALL_KEY | (decided_key if owner | is_closed else open_key))


@inlined
def large_key(state: State) -> int:
    mine, theirs = state.won[state.seat], state.won[state.seat ^ 1]
    return int(_LARGE_KEY | (state.closed & ~(mine | theirs)) << 18 | mine << 9 | theirs)


@inlined
def threat_on(state: State, seat: int, board: int) -> int:
    """This board as a set, if one move would win it for the seat; else the empty set."""
    threats = COMPLETIONS[state.marks[seat & 1, board & 15]] & free_cells(state, board & 15)
    return int((threats != 0) << board & ~(state.won[0] | state.won[1]))


@inlined
def threatened_boards(state: State, seat: int) -> int:
    boards = 0
    for board in range(9):
        boards |= threat_on(state, seat, board)
    return boards


@inlined
def exits_input(state: State, threatened: int) -> int:
    """Where the mover's moves lead, given the boards that the opponent threatens.

    It counts those that are safe, that give a free choice, and that give away a board, leaving out
    any that lose at once; and says if the mover can win the board to play in, and safely.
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
    return int(_EXITS * _BLOCK + kind * 3 + (taking & cells != 0) + (taking & safe != 0))


@kernel
def list_inputs(state: State, inputs: Inputs) -> None:
    """The whole position at once, as training needs it."""
    inputs.count, inputs.head = 0, state.target
    for board in range(9):
        _turn_on_part(inputs, board_key(state, state.seat, board, False))
    if state.target != ANY_BOARD:
        _turn_on_part(inputs, board_key(state, state.seat, state.target, True))
    _turn_on_part(inputs, large_key(state))
    turn_on(inputs, exits_input(state, threatened_boards(state, state.seat ^ 1)))


@kernel
def _remember(network: Network, work: Workspace, key: int, slot: int) -> None:
    rarely_called()
    work.inputs.count = 0
    _turn_on_part(work.inputs, key)
    set_row(work.memo, slot, sum_inputs(network, work.inputs))
    work.memo_keys[slot] = key


@inlined
def _slot_of(key: int) -> int:
    return key * _HASH >> 32 - MEMO_BITS & (1 << MEMO_BITS) - 1


@inlined
def send_for(work: Workspace, key: int) -> int:
    """Start to fetch this key's sums from memory, and return the key."""
    prefetch_row(work.memo, _slot_of(key))
    return key


@inlined
def sums_of(network: Network, work: Workspace, key: int) -> Sums:
    slot = _slot_of(key)
    if work.memo_keys[slot] != key:
        _remember(network, work, key, slot)
    return row(work.memo, slot)
