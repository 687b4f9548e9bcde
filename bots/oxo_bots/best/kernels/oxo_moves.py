"""Which OXO moves `best` searches: those of `mcts`, less repeats, and at the root some more."""

from oxo_bots.kernels.jit import inlined, kernel, spliced
from oxo_bots.kernels.moves import MoveList, add_move
from oxo_bots.kernels.oxo.candidates import list_candidates
from oxo_bots.kernels.oxo.legal import add_marks, may_change, may_pick, number_fits, open_cells
from oxo_bots.kernels.oxo.playout import loud_cells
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

# How many quiet marks of one symbol to try over the whole sheet, and as many loud ones.
_SAMPLED_MARKS, _EVERY_MARK = 16, 256


@inlined
def is_scoring(state: State, move: int) -> bool:
    symbol, board, cell = split_mark(move)
    return move & ~DETAIL_MASK == MARK and state.scoring[symbol, board] & cell != 0


@kernel
def _prizes(sheet: Sheet, state: State, number: int) -> int:
    """What the symbol die and this number would reach: the O harvest, the X harvest, an x2 cell."""
    prizes = 0
    for board in range(sheet.boards):
        cells = sheet.showing[number, board] & open_cells(sheet, state, board)
        for symbol in range(2):
            if state.symbol != symbol ^ 1 and cells & state.scoring[symbol, board]:
                prizes |= 1 << symbol
        prizes |= (cells & sheet.x2_cells[board] != 0) << 2
    return prizes


@spliced
def _drop_repeated_changes(sheet: Sheet, state: State, moves: MoveList) -> None:
    count, moves.count = moves.count, 0
    seen = 1 << _prizes(sheet, state, state.number)
    for place in range(count):
        move = moves.codes[place]
        if move & ~DETAIL_MASK == CHANGE_NUMBER:
            prizes = 1 << _prizes(sheet, state, move & DETAIL_MASK)
            if seen & prizes:
                continue
            seen |= prizes
        add_move(moves, move)


@spliced
def _add_other_changes(sheet: Sheet, state: State, moves: MoveList) -> None:
    """They score nothing, but may be the only way to a safe mark."""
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


@spliced
def _add_preparing_picks(sheet: Sheet, state: State, moves: MoveList) -> None:
    """They score nothing, but set up a harvest for the roll that follows."""
    for symbol in range(2):
        for board in range(sheet.boards):
            cells = open_cells(sheet, state, board) & ~state.scoring[symbol, board]
            add_marks(moves, PICK, symbol, board, cells & loud_cells(state, symbol, board))


@kernel
def list_moves(sheet: Sheet, state: State, rng: Rng, moves: MoveList, is_root: bool) -> None:
    """For a player's move on a board that is not full. Any scoring marks come first."""
    list_candidates(sheet, state, rng, moves, _EVERY_MARK if is_root else _SAMPLED_MARKS)
    if state.phase == ROLLED and may_change(state):
        if is_root:
            _add_other_changes(sheet, state, moves)
        else:
            _drop_repeated_changes(sheet, state, moves)
    elif is_root and may_pick(state) and not is_scoring(state, moves.codes[0]):
        _add_preparing_picks(sheet, state, moves)
