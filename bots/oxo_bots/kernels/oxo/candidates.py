"""Move pruning for OXO: which of a player's moves, up to a thousand of them, get searched.

A chain ends the same way in any order, so one scoring mark stands for all those of its symbol. A
chain mark or a claim that is passed over goes to the opponent, so the search always takes it.
"""

from oxo_bots.kernels.intrinsics import count_bits, lowest_bit
from oxo_bots.kernels.jit import kernel, numba_inlined
from oxo_bots.kernels.moves import NO_MOVE, MoveList, add_move
from oxo_bots.kernels.oxo.playout import has_completions, scoring_mark, threat_cells
from oxo_bots.kernels.oxo.rules import (
    add_marks,
    add_roll_and_end,
    may_change,
    may_pick,
    may_reroll,
    open_cells,
    plain_marks,
)
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    ANY_SYMBOL,
    CHANGE_NUMBER,
    CHANGE_SYMBOL,
    MARK,
    PICK,
    PLACED,
    REROLL,
    ROLLED,
    Sheet,
    State,
    join_mark,
    split_mark,
)
from oxo_bots.kernels.rng import Rng, random_below

SAMPLED_MARKS = 8
"""For each symbol, the search tries this many quiet die marks on the sheet, and as many threats."""


@kernel
def _sample(rng: Rng, cells: int, max_samples: int) -> int:
    """Choose up to `max_samples` of the cells, uniformly at random."""
    chosen = 0
    for remaining in range(count_bits(cells), 0, -1):
        cell = 1 << lowest_bit(cells)
        cells ^= cell
        if random_below(rng, remaining) < max_samples:
            chosen |= cell
            max_samples -= 1
    return chosen


@numba_inlined
def _add_plain_marks(
    sheet: Sheet, state: State, rng: Rng, moves: MoveList, symbol: int, max_samples: int
) -> None:
    """Add the marks that block a completion or use a special cell, and a sample of the others."""
    listed = scoring_mark(sheet, state, symbol)
    _, listed_board, listed_cell = split_mark(listed)
    for board in range(sheet.boards):
        cells = plain_marks(sheet, state, symbol, board)
        if not cells:
            continue
        blocking = state.scoring[symbol ^ 1, board] & ~state.scoring[symbol, board]
        wanted = cells & (blocking | sheet.x2_cells[board] | sheet.reroll_cells[board])
        if max_samples:
            threats = cells & threat_cells(state, symbol, board)
            wanted |= _sample(rng, cells & ~threats, max_samples // sheet.boards)
            # The first x2 mark may set up a chain for the second, so every threat is searched.
            wanted |= threats if state.x2 else _sample(rng, threats, max_samples // sheet.boards)
        if listed != NO_MOVE and board == listed_board:
            wanted &= ~listed_cell
        add_marks(moves, MARK, symbol, board, wanted)


@numba_inlined
def _add_scoring_pick(sheet: Sheet, state: State, moves: MoveList, symbol: int) -> None:
    """Add one pick that scores with this symbol, if there is any."""
    for board in range(sheet.boards):
        cells = state.scoring[symbol, board] & open_cells(sheet, state, board)
        if cells:
            add_move(moves, PICK | join_mark(symbol, board, lowest_bit(cells)))
            return


@kernel
def _is_promising(sheet: Sheet, state: State, face: int, number: int) -> bool:
    """Whether dice that show this symbol face and number fit a scoring mark or an x2 cell."""
    cells = 0
    for symbol in range(2):
        if face != symbol ^ 1:
            for board in range(sheet.boards):
                fitting = sheet.showing[number, board] & open_cells(sheet, state, board)
                cells |= fitting & (state.scoring[symbol, board] | sheet.x2_cells[board])
    return cells != 0


@numba_inlined
def _add_changes(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Add each use of the `change` card that would reach a scoring mark or an x2 cell."""
    if state.number != ANY_NUMBER:
        for number in range(ANY_NUMBER):
            if number != state.number and _is_promising(sheet, state, state.symbol, number):
                add_move(moves, CHANGE_NUMBER | number)
    if state.symbol != ANY_SYMBOL and _is_promising(sheet, state, state.symbol ^ 1, state.number):
        add_move(moves, CHANGE_SYMBOL | state.symbol ^ 1)


@kernel
def list_candidates(
    sheet: Sheet, state: State, rng: Rng, moves: MoveList, max_samples: int
) -> None:
    """Fill `moves` with at least one move. A player must be to move, and the sheet not full."""
    moves.count = 0
    for symbol in range(2):
        mark = scoring_mark(sheet, state, symbol)
        if mark != NO_MOVE:
            add_move(moves, mark)
    can_score = moves.count > 0
    if can_score and state.phase != ROLLED:
        return
    add_roll_and_end(sheet, state, moves)
    for symbol in range(2):
        _add_plain_marks(sheet, state, rng, moves, symbol, 0 if can_score else max_samples)
        if may_pick(state):
            _add_scoring_pick(sheet, state, moves, symbol)
    if state.phase == ROLLED and may_change(state):
        _add_changes(sheet, state, moves)
    if may_reroll(state) and (state.phase != PLACED or has_completions(sheet, state)):
        add_move(moves, REROLL)
