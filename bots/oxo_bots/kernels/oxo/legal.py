"""The rules of OXO, first half: which moves are legal. Strikes are not moves here."""

from oxo_bots.kernels.intrinsics import count_bits, lowest_bit
from oxo_bots.kernels.jit import entry, inlined, kernel, spliced
from oxo_bots.kernels.moves import MoveList, add_move
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    ANY_SYMBOL,
    BOTH_DICE,
    CHANGE_NUMBER,
    CHANGE_SYMBOL,
    CROSS,
    END,
    MARK,
    NONE,
    NOUGHT,
    NUMBER_DIE,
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
)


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
    """The free cells that board A's duty leaves to the next mark."""
    if state.first_turns and not state.marked:
        return int(free_cells(state, board) & sheet.first_mark_cells[board])
    return free_cells(state, board)


@inlined
def plain_marks(sheet: Sheet, state: State, symbol: int, board: int) -> int:
    """The cells for a die mark, or for a claim, chain mark or x2 mark."""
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
    cells = 0
    for board in range(sheet.boards):
        cells |= sheet.showing[number, board] & open_cells(sheet, state, board)
    return cells != 0


@inlined
def may_pick(state: State) -> bool:
    return state.phase == START and state.picks[state.seat] > 0 and not state.blue_played


@inlined
def may_change(state: State) -> bool:
    """Once the dice are rolled."""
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
    """Whichever of the two is legal, on a board that is not full."""
    if state.phase == START:
        add_move(moves, ROLL)
    elif state.phase == PLACED or not number_fits(sheet, state, state.number):
        if state.may_roll_again if state.phase == PLACED else state.may_roll_number:
            add_move(moves, ROLL)
        add_move(moves, END)


@kernel
def list_rolls(state: State, moves: MoveList) -> None:
    """In order of symbol, then number."""
    moves.count = 0
    if state.symbol != NONE:
        for number in range(ANY_NUMBER + 1):
            add_move(moves, NUMBER_DIE | number)
        return
    for symbol in range(ANY_SYMBOL + 1):
        for number in range(ANY_NUMBER + 1):
            add_move(moves, BOTH_DICE | symbol << SYMBOL_SHIFT | number)


@spliced
def _add_changes(sheet: Sheet, state: State, moves: MoveList) -> None:
    for number in range(ANY_NUMBER):
        if number != state.number and number_fits(sheet, state, number):
            add_move(moves, CHANGE_NUMBER | number)
    for symbol in range(2):
        if symbol != state.symbol and number_fits(sheet, state, state.number):
            add_move(moves, CHANGE_SYMBOL | symbol)


@entry
def legal_moves(sheet: Sheet, state: State, moves: MoveList) -> None:
    """Of a game that is not over: the distinct rolls if one is due, else the player's moves."""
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
