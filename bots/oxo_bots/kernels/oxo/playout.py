"""Playouts for OXO. They are greedy, and stop at the next roll, where the evaluation takes over."""

from oxo_bots.kernels.intrinsics import lowest_bit
from oxo_bots.kernels.jit import kernel, numba_inlined
from oxo_bots.kernels.moves import NO_MOVE
from oxo_bots.kernels.oxo.evaluation import chain_points, evaluate
from oxo_bots.kernels.oxo.lines import threat_crosses, threat_noughts
from oxo_bots.kernels.oxo.rules import count_free, final_result, plain_marks, play
from oxo_bots.kernels.oxo.state import (
    CROSS,
    END,
    MARK,
    NOUGHT,
    OVER,
    ROLL,
    ROLLED,
    ROLLING,
    START,
    Sheet,
    State,
    join_mark,
)


@kernel
def threat_cells(state: State, symbol: int, board: int) -> int:
    noughts, crosses = state.placed[NOUGHT, board], state.placed[CROSS, board]
    return (
        threat_noughts(noughts, crosses) if symbol == NOUGHT else threat_crosses(noughts, crosses)
    )


@kernel
def scoring_mark(sheet: Sheet, state: State, symbol: int) -> int:
    """A legal plain mark of this symbol that scores, or NO_MOVE."""
    for board in range(sheet.boards):
        cells = state.scoring[symbol, board] & plain_marks(sheet, state, symbol, board)
        if cells:
            return MARK | join_mark(symbol, board, lowest_bit(cells))
    return NO_MOVE


@kernel
def has_completions(sheet: Sheet, state: State) -> bool:
    cells = 0
    for board in range(sheet.boards):
        cells |= state.scoring[NOUGHT, board] | state.scoring[CROSS, board]
    return cells != 0


@numba_inlined
def _quietest_die_mark(sheet: Sheet, state: State) -> int:
    """A quiet die mark if there is one, or else any die mark, or else NO_MOVE."""
    fallback = NO_MOVE
    for symbol in range(2):
        for board in range(sheet.boards):
            cells = plain_marks(sheet, state, symbol, board)
            if cells:
                quiet = cells & ~threat_cells(state, symbol, board)
                if quiet:
                    return MARK | join_mark(symbol, board, lowest_bit(quiet))
                fallback = MARK | join_mark(symbol, board, lowest_bit(cells))
    return fallback


@numba_inlined
def greedy_move(sheet: Sheet, state: State) -> int:
    """The playout's move, which never spends a card. It is NO_MOVE before a turn's first roll."""
    nought, cross = scoring_mark(sheet, state, NOUGHT), scoring_mark(sheet, state, CROSS)
    if nought != NO_MOVE and cross != NO_MOVE:
        noughts_score_more = (
            chain_points(sheet, state, NOUGHT)[0] >= chain_points(sheet, state, CROSS)[0]
        )
        return nought if noughts_score_more else cross
    if nought != NO_MOVE or cross != NO_MOVE:
        return max(nought, cross)
    if state.phase == START:
        return NO_MOVE if count_free(sheet, state) else END
    mark = _quietest_die_mark(sheet, state) if state.phase == ROLLED else NO_MOVE
    if mark != NO_MOVE:
        return mark
    may_roll = state.may_roll_number or state.may_roll_again
    return ROLL if may_roll and has_completions(sheet, state) else END


@kernel
def play_out(sheet: Sheet, state: State) -> float:
    """Return seat 0's expected result. This changes `state`."""
    while state.phase != OVER:
        move = NO_MOVE if state.phase == ROLLING else greedy_move(sheet, state)
        if move == NO_MOVE:
            return evaluate(sheet, state)
        play(sheet, state, move)
    return final_result(state)
