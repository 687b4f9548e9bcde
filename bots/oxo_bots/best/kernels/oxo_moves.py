"""Which OXO moves `best` searches: those of `mcts` without duplicates, and more at the root."""

from oxo_bots.kernels.jit import inlined, kernel, numba_inlined
from oxo_bots.kernels.moves import MoveList, add_move
from oxo_bots.kernels.oxo.candidates import list_candidates
from oxo_bots.kernels.oxo.playout import threat_cells
from oxo_bots.kernels.oxo.rules import add_marks, may_change, may_pick, number_fits, open_cells
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    ANY_SYMBOL,
    CHANGE_NUMBER,
    CHANGE_SYMBOL,
    DETAIL_MASK,
    MARK,
    PICK,
    ROLLED,
    Sheet,
    State,
    split_mark,
)
from oxo_bots.kernels.rng import Rng

# For each symbol, the search tries this many quiet marks on the sheet, and as many threats.
_SAMPLED_MARKS, _EVERY_MARK = 16, 256


@inlined
def is_scoring(state: State, move: int) -> bool:
    symbol, board, cell = split_mark(move)
    return move & ~DETAIL_MASK == MARK and state.scoring[symbol, board] & cell != 0


@kernel
def _reachable_targets(sheet: Sheet, state: State, number: int) -> int:
    """What the symbol die and this number reach, as bits: the O chain, the X chain, an x2 cell."""
    targets = 0
    for board in range(sheet.boards):
        cells = sheet.showing[number, board] & open_cells(sheet, state, board)
        for symbol in range(2):
            if state.symbol != symbol ^ 1 and cells & state.scoring[symbol, board]:
                targets |= 1 << symbol
        targets |= (cells & sheet.x2_cells[board] != 0) << 2
    return targets


@numba_inlined
def _drop_repeated_changes(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Drop each change of number that reaches the same targets as the dice or an earlier change."""
    count, moves.count = moves.count, 0
    seen = 1 << _reachable_targets(sheet, state, state.number)
    for place in range(count):
        move = moves.codes[place]
        if move & ~DETAIL_MASK == CHANGE_NUMBER:
            targets = 1 << _reachable_targets(sheet, state, move & DETAIL_MASK)
            if seen & targets:
                continue
            seen |= targets
        add_move(moves, move)


@numba_inlined
def _add_other_changes(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Add the changes that score nothing, since one may be the only way to a safe mark."""
    listed = 0
    for place in range(moves.count):
        move = moves.codes[place]
        listed |= (move & ~DETAIL_MASK == CHANGE_SYMBOL) << ANY_NUMBER
        if move & ~DETAIL_MASK == CHANGE_NUMBER:
            listed |= 1 << (move & DETAIL_MASK)
    for number in range(ANY_NUMBER if state.number != ANY_NUMBER else 0):
        if (
            number != state.number
            and not listed >> number & 1
            and number_fits(sheet, state, number)
        ):
            add_move(moves, CHANGE_NUMBER | number)
    may_turn_symbol = state.symbol != ANY_SYMBOL and not listed >> ANY_NUMBER
    if may_turn_symbol and number_fits(sheet, state, state.number):
        add_move(moves, CHANGE_SYMBOL | state.symbol ^ 1)


@numba_inlined
def _add_setup_picks(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Add the picks that score nothing, but set up a chain for the roll that follows."""
    for symbol in range(2):
        for board in range(sheet.boards):
            cells = open_cells(sheet, state, board) & ~state.scoring[symbol, board]
            add_marks(moves, PICK, symbol, board, cells & threat_cells(state, symbol, board))


@kernel
def list_moves(sheet: Sheet, state: State, rng: Rng, moves: MoveList, is_root: bool) -> None:
    """Fill `moves`, with any scoring marks first. A player must be to move, and a cell free."""
    list_candidates(sheet, state, rng, moves, _EVERY_MARK if is_root else _SAMPLED_MARKS)
    if state.phase == ROLLED and may_change(state):
        if is_root:
            _add_other_changes(sheet, state, moves)
        else:
            _drop_repeated_changes(sheet, state, moves)
    elif is_root and may_pick(state) and not is_scoring(state, moves.codes[0]):
        _add_setup_picks(sheet, state, moves)
