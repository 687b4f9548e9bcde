"""The rules of OXO on bitboards: first which moves are legal, and then what each move does.

Strikes are not moves here. Every OXO is struck as soon as the rules allow.
"""

from oxo_bots.kernels.intrinsics import count_bits, lowest_bit
from oxo_bots.kernels.jit import entry_point, inlined, kernel, numba_inlined
from oxo_bots.kernels.moves import MoveList, add_move, result_of_lead
from oxo_bots.kernels.oxo.lines import count_lines, scoring_crosses, scoring_noughts
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    ANY_SYMBOL,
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
    NUMBER_DIE,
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
    join_mark,
    split_mark,
)

_X2_MARKS = 2
_MAX_IDLE_TURNS = 20


@inlined
def free_cells(state: State, board: int) -> int:
    return int(~(state.placed[NOUGHT, board] | state.placed[CROSS, board]))


@kernel
def count_free(sheet: Sheet, state: State) -> int:
    count = 0
    for board in range(sheet.boards):
        count += count_bits(free_cells(state, board))
    return count


@inlined
def open_cells(sheet: Sheet, state: State, board: int) -> int:
    """The free cells that may take the next mark. Board A restricts each player's first mark."""
    if state.first_turns and not state.marked:
        return int(free_cells(state, board) & sheet.first_mark_cells[board])
    return free_cells(state, board)


@inlined
def plain_marks(sheet: Sheet, state: State, symbol: int, board: int) -> int:
    """The cells on which this symbol may go as a die mark, claim, chain mark or x2 mark."""
    cells = 0
    if state.phase == ROLLED:
        if state.symbol != symbol ^ 1:
            cells = sheet.showing[state.number, board]
    else:
        cells = state.claims[symbol, board]
        if state.chain == symbol:
            cells |= state.scoring[symbol, board]
        if state.x2_symbol == symbol:
            cells |= ~(sheet.x2_cells[board] | sheet.reroll_cells[board])
    return cells & open_cells(sheet, state, board)


@kernel
def number_fits(sheet: Sheet, state: State, number: int) -> bool:
    """Whether any open cell shows this number."""
    cells = 0
    for board in range(sheet.boards):
        cells |= sheet.showing[number, board] & open_cells(sheet, state, board)
    return cells != 0


@inlined
def may_pick(state: State) -> bool:
    return state.phase == START and state.picks[state.seat] > 0 and not state.blue_played


@inlined
def may_change(state: State) -> bool:
    """Whether the mover may play `change`, given that the dice are rolled."""
    return bool(state.changes[state.seat] > 0) and not state.brown_played


@inlined
def may_reroll(state: State) -> bool:
    return state.phase != START and state.rerolls[state.seat] > 0 and not state.brown_played


@kernel
def add_marks(moves: MoveList, kind: int, symbol: int, board: int, cells: int) -> None:
    while cells:
        cell = lowest_bit(cells)
        cells ^= 1 << cell
        add_move(moves, kind | join_mark(symbol, board, cell))


@kernel
def add_roll_and_end(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Add `roll` and `end` where they are legal. The sheet must not be full."""
    if state.phase == START:
        add_move(moves, ROLL)
    elif state.phase == PLACED or not number_fits(sheet, state, state.number):
        if state.may_roll_again if state.phase == PLACED else state.may_roll_number:
            add_move(moves, ROLL)
        add_move(moves, END)


@kernel
def list_rolls(state: State, moves: MoveList) -> None:
    """Fill `moves` with the distinct rolls, ordered by symbol and then by number."""
    moves.count = 0
    if state.symbol != NONE:
        for number in range(ANY_NUMBER + 1):
            add_move(moves, NUMBER_DIE | number)
        return
    for symbol in range(ANY_SYMBOL + 1):
        for number in range(ANY_NUMBER + 1):
            add_move(moves, BOTH_DICE | symbol << SYMBOL_SHIFT | number)


@numba_inlined
def _add_changes(sheet: Sheet, state: State, moves: MoveList) -> None:
    for number in range(ANY_NUMBER):
        if number != state.number and number_fits(sheet, state, number):
            add_move(moves, CHANGE_NUMBER | number)
    for symbol in range(2):
        if symbol != state.symbol and number_fits(sheet, state, state.number):
            add_move(moves, CHANGE_SYMBOL | symbol)


@entry_point
def legal_moves(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Fill `moves` with the rolls if one is due, or else the player's moves.

    The game must not be over.
    """
    if state.phase == ROLLING:
        list_rolls(state, moves)
        return
    moves.count = 0
    if count_free(sheet, state) == 0:
        add_move(moves, END)
        return
    for symbol in range(2):
        for board in range(sheet.boards):
            add_marks(moves, MARK, symbol, board, plain_marks(sheet, state, symbol, board))
            if may_pick(state):
                add_marks(moves, PICK, symbol, board, open_cells(sheet, state, board))
    add_roll_and_end(sheet, state, moves)
    if state.phase == ROLLED and may_change(state):
        _add_changes(sheet, state, moves)
    if may_reroll(state):
        add_move(moves, REROLL)


@entry_point
def final_result(state: State) -> float:
    return result_of_lead(state.points[0] - state.points[1])


@inlined
def _strike(sheet: Sheet, state: State, lines: int) -> None:
    state.points[state.seat] = min(state.points[state.seat] + lines, sheet.target)
    if state.points[state.seat] == sheet.target:
        state.phase = OVER


@numba_inlined
def _forget_and_drop_claims(sheet: Sheet, state: State, move: int) -> None:
    """Drop the claims. Unless this move scores, the scoring marks on offer become forgotten."""
    symbol, board, cell = split_mark(move)
    scores = move & ~DETAIL_MASK == MARK and state.scoring[symbol, board] & cell != 0
    for symbol in range(2):
        for board in range(sheet.boards):
            if not scores and state.scoring[symbol, board]:
                on_offer = plain_marks(sheet, state, symbol, board) & state.scoring[symbol, board]
                state.forgotten[symbol, board] |= on_offer
            state.claims[symbol, board] = 0


@numba_inlined
def _use_allowance(sheet: Sheet, state: State, move: int) -> None:
    """Count a plain mark as the die mark or as an x2 mark. Claims and chain marks are free."""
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
def _clear_dice(state: State) -> None:
    """Clear the dice, and with them the chain and whatever a special cell granted."""
    state.symbol = state.number = state.chain = state.x2_symbol = NONE
    state.x2 = 0
    state.may_roll_again = state.may_roll_number = False


@inlined
def _roll(state: State, both: bool) -> None:
    if both:
        _clear_dice(state)
    state.number = NONE
    state.may_roll_number = both
    state.phase = ROLLING


@numba_inlined
def _end_turn(sheet: Sheet, state: State) -> None:
    played_out = count_free(sheet, state) == 0 and not (state.unstruck and state.marked)
    state.idle_turns = 0 if state.marked else state.idle_turns + 1
    state.first_turns = max(state.first_turns - 1, 0)
    state.seat ^= 1
    state.marked = state.blue_played = state.brown_played = False
    _clear_dice(state)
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


@entry_point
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
