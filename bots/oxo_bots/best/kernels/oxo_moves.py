"""Which OXO moves `best` searches: the marks of `mcts`, and its own choice of cards."""

from oxo_bots.best.kernels.oxo_chains import (
    after_nought_chain,
    cross_chain_points,
    faces_on,
    promise,
    set_up_cells,
)
from oxo_bots.kernels.intrinsics import clone, count_bits
from oxo_bots.kernels.jit import inlined, kernel, numba_inlined
from oxo_bots.kernels.moves import MoveList, add_move
from oxo_bots.kernels.oxo.candidates import list_candidates
from oxo_bots.kernels.oxo.lines import count_lines, scoring_crosses, scoring_noughts
from oxo_bots.kernels.oxo.playout import threat_cells
from oxo_bots.kernels.oxo.rules import add_marks, may_change, may_pick, number_fits, open_cells
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    ANY_SYMBOL,
    CHANGE_NUMBER,
    CHANGE_SYMBOL,
    CROSS,
    DETAIL_MASK,
    MARK,
    NOUGHT,
    PICK,
    ROLLED,
    Sheet,
    State,
    split_mark,
)
from oxo_bots.kernels.rng import Rng

# For each symbol, the search tries this many quiet marks on the sheet, and as many threats.
_SAMPLED_MARKS, _EVERY_MARK = 16, 256
_SEARCHED_SET_UPS = 8  # This holds below the root.


@inlined
def is_scoring(state: State, move: int) -> bool:
    symbol, board, cell = split_mark(move)
    return move & ~DETAIL_MASK == MARK and state.scoring[symbol, board] & cell != 0


@kernel
def _reachable_targets(sheet: Sheet, state: State, face: int, number: int) -> int:
    """What these dice reach, as bits: each symbol's chain, a block of each, and an x2 cell."""
    targets = 0
    for board in range(sheet.boards):
        cells = sheet.showing[number, board] & open_cells(sheet, state, board)
        for symbol in range(2):
            if face != symbol ^ 1:
                targets |= (cells & state.scoring[symbol, board] != 0) << symbol
                targets |= (cells & state.scoring[symbol ^ 1, board] != 0) << 2 + symbol
        targets |= (cells & sheet.x2_cells[board] != 0) << 4
    return targets


@numba_inlined
def _replace_changes(sheet: Sheet, state: State, moves: MoveList, is_root: bool) -> None:
    """List every change at the root, and below it those that reach something new."""
    count, moves.count = moves.count, 0
    for place in range(count):
        if not CHANGE_SYMBOL <= moves.codes[place] <= CHANGE_NUMBER | DETAIL_MASK:
            add_move(moves, moves.codes[place])
    seen = 1 | 1 << _reachable_targets(sheet, state, state.symbol, state.number)
    for number in range(ANY_NUMBER if state.number != ANY_NUMBER else 0):
        targets = 1 << _reachable_targets(sheet, state, state.symbol, number)
        is_wanted = is_root or not seen & targets
        if is_wanted and number != state.number and number_fits(sheet, state, number):
            add_move(moves, CHANGE_NUMBER | number)
        seen |= targets
    if state.symbol != ANY_SYMBOL and number_fits(sheet, state, state.number):
        turned = state.symbol ^ 1
        if is_root or _reachable_targets(sheet, state, turned, state.number):
            add_move(moves, CHANGE_SYMBOL | turned)


@kernel
def _set_up_promise(sheet: Sheet, state: State, move: int) -> int:
    """The promise of the chains on this mark's board once it is placed."""
    symbol, board, cell = split_mark(move)
    noughts = state.placed[NOUGHT, board] | cell * (1 - symbol)
    crosses = state.placed[CROSS, board] | cell * symbol
    needed, opening = sheet.target - state.points[state.seat], scoring_noughts(noughts, crosses)
    chained = after_nought_chain(noughts, crosses, opening)
    points = count_lines(chained, crosses) - count_lines(noughts, crosses)
    total = promise(min(points, needed), count_bits(faces_on(sheet, board, opening)))
    points, opening = cross_chain_points(noughts, crosses), scoring_crosses(noughts, crosses)
    return total + promise(min(points, needed), count_bits(faces_on(sheet, board, opening)))


@numba_inlined
def _add_set_up_picks(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Add the picks that score nothing, but set up a chain for the roll that follows."""
    for symbol in range(2):
        for board in range(sheet.boards):
            cells = set_up_cells(state.placed[NOUGHT, board], state.placed[CROSS, board], symbol)
            cells |= threat_cells(state, symbol, board)
            cells &= open_cells(sheet, state, board) & ~state.scoring[symbol, board]
            add_marks(moves, PICK, symbol, board, cells)


@numba_inlined
def _keep_most_promising(sheet: Sheet, state: State, moves: MoveList, first: int) -> None:
    """Of the set-ups from this place in the list onwards, keep the few of highest promise."""
    end = min(moves.count, first + _SEARCHED_SET_UPS)
    promises = clone(moves).codes
    for place in range(first, moves.count):
        promises[place] = _set_up_promise(sheet, state, moves.codes[place])
    for kept in range(first, end):
        best = kept
        for place in range(kept + 1, moves.count):
            best = place if promises[place] > promises[best] else best
        promises[best] = promises[kept]
        moves.codes[kept], moves.codes[best] = moves.codes[best], moves.codes[kept]
    moves.count = end


@kernel
def list_moves(sheet: Sheet, state: State, rng: Rng, moves: MoveList, is_root: bool) -> None:
    """Fill `moves`, with any scoring marks first. A player must be to move, and a cell free."""
    list_candidates(sheet, state, rng, moves, _EVERY_MARK if is_root else _SAMPLED_MARKS)
    if state.phase == ROLLED and may_change(state):
        _replace_changes(sheet, state, moves, is_root)
    elif may_pick(state) and not is_scoring(state, moves.codes[0]):
        first = moves.count
        _add_set_up_picks(sheet, state, moves)
        if not is_root:
            _keep_most_promising(sheet, state, moves, first)
