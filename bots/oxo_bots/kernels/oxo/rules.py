"""The rules of OXO, second half: what a move does. Every OXO is struck as soon as it may be."""

from oxo_bots.kernels.jit import entry, inlined, kernel, spliced
from oxo_bots.kernels.moves import result_of_lead
from oxo_bots.kernels.oxo.legal import count_free, plain_marks
from oxo_bots.kernels.oxo.lines import count_lines, scoring_crosses, scoring_noughts
from oxo_bots.kernels.oxo.state import (
    BOTH_DICE,
    CHANGE_NUMBER,
    CHANGE_SYMBOL,
    CROSS,
    DETAIL_MASK,
    END,
    MARK,
    MAX_BOARDS,
    NONE,
    NOUGHT,
    NUMBER_MASK,
    OVER,
    PICK,
    PLACED,
    REROLL,
    ROLL,
    ROLLED,
    ROLLING,
    START,
    SYMBOL_SHIFT,
    Sheet,
    State,
    split_mark,
)

_X2_MARKS = 2
_MAX_IDLE_TURNS = 20


@entry
def final_result(state: State) -> float:
    return result_of_lead(state.points[0] - state.points[1])


@inlined
def _strike(sheet: Sheet, state: State, lines: int) -> None:
    state.points[state.seat] = min(state.points[state.seat] + lines, sheet.target)
    if state.points[state.seat] == sheet.target:
        state.phase = OVER


@spliced
def _forget_and_drop_claims(sheet: Sheet, state: State, move: int) -> None:
    """Unless the move is a scoring plain mark, all those on offer are forgotten."""
    symbol, board, cell = split_mark(move)
    scores = move & ~DETAIL_MASK == MARK and state.scoring[symbol, board] & cell != 0
    for symbol in range(2):
        for board in range(sheet.boards):
            if not scores and state.scoring[symbol, board]:
                on_offer = plain_marks(sheet, state, symbol, board) & state.scoring[symbol, board]
                state.forgotten[symbol, board] |= on_offer
            state.claims[symbol, board] = 0


@spliced
def _use_allowance(sheet: Sheet, state: State, move: int) -> None:
    """Account for a plain mark as the die mark or an x2 mark. Claims and chains are free."""
    symbol, board, cell = split_mark(move)
    if state.phase == ROLLED:
        state.phase = PLACED
        state.x2 = _X2_MARKS if sheet.x2_cells[board] & cell else 0
        state.may_roll_again = sheet.reroll_cells[board] & cell != 0
        state.may_roll_number = False
    elif state.x2 and not (state.chain == symbol and state.scoring[symbol, board] & cell):
        state.x2 -= 1
    state.x2_symbol = symbol if state.x2 else NONE


@kernel
def _place(sheet: Sheet, state: State, move: int) -> None:
    symbol, board, cell = split_mark(move)
    state.placed[symbol, board] |= cell
    noughts, crosses = state.placed[NOUGHT, board], state.placed[CROSS, board]
    if state.scoring[symbol, board] & cell:
        state.chain = symbol
        before = count_lines(noughts & ~cell, crosses & ~cell)
        _strike(sheet, state, count_lines(noughts, crosses) - before)
    state.scoring[NOUGHT, board] = scoring_noughts(noughts, crosses)
    state.scoring[CROSS, board] = scoring_crosses(noughts, crosses)
    state.forgotten[NOUGHT, board] &= ~cell
    state.forgotten[CROSS, board] &= ~cell
    state.marked = True


@inlined
def _put_dice_away(state: State) -> None:
    """The chain and the special cells' gifts go with them."""
    state.symbol = state.number = state.chain = state.x2_symbol = NONE
    state.x2 = 0
    state.may_roll_again = state.may_roll_number = False


@inlined
def _roll(state: State, both: bool) -> None:
    if both:
        _put_dice_away(state)
    state.number = NONE
    state.may_roll_number = both
    state.phase = ROLLING


@spliced
def _end_turn(sheet: Sheet, state: State) -> None:
    played_out = count_free(sheet, state) == 0 and not (state.unstruck and state.marked)
    state.idle_turns = 0 if state.marked else state.idle_turns + 1
    state.first_turns = max(state.first_turns - 1, 0)
    state.seat ^= 1
    state.marked = state.blue_played = state.brown_played = False
    _put_dice_away(state)
    for symbol in range(2):
        for board in range(MAX_BOARDS):
            state.claims[symbol, board] = state.forgotten[symbol, board]
            state.forgotten[symbol, board] = 0
    if played_out or state.idle_turns >= _MAX_IDLE_TURNS:
        state.phase = OVER
    else:
        state.phase = START
        _strike(sheet, state, state.unstruck)
        state.unstruck = 0


@entry
def play(sheet: Sheet, state: State, move: int) -> None:
    kind, detail = move & ~DETAIL_MASK, move & DETAIL_MASK
    if state.phase == ROLLING:
        if kind == BOTH_DICE:
            state.symbol = detail >> SYMBOL_SHIFT
        state.number = detail & NUMBER_MASK
        state.phase = ROLLED
        return
    _forget_and_drop_claims(sheet, state, move)
    if kind == MARK:
        _use_allowance(sheet, state, move)
        _place(sheet, state, move)
    elif kind == END:
        _end_turn(sheet, state)
    elif kind == ROLL:
        _roll(state, state.phase != ROLLED)
    elif kind == PICK:
        state.picks[state.seat] -= 1
        state.blue_played = True
        state.chain = NONE
        _place(sheet, state, move)
    elif kind == REROLL:
        state.rerolls[state.seat] -= 1
        state.brown_played = True
        _roll(state, True)
    else:
        state.changes[state.seat] -= 1
        state.brown_played = True
        state.symbol = detail if kind == CHANGE_SYMBOL else state.symbol
        state.number = detail if kind == CHANGE_NUMBER else state.number
