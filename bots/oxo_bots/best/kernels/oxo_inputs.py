"""What the network sees of OXO: counts and odds, from the mover's side, and never a cell.

So one network serves every sheet, a user's own too. Each count turns on one input of its range.
"""

from oxo_bots.best.kernels.network import Inputs, turn_on
from oxo_bots.kernels.intrinsics import clone, count_bits
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.oxo.legal import count_free, may_pick, open_cells
from oxo_bots.kernels.oxo.lines import bare_crosses, count_lines, scoring_crosses, scoring_noughts
from oxo_bots.kernels.oxo.playout import loud_cells
from oxo_bots.kernels.oxo.state import ANY_NUMBER, CROSS, NONE, NOUGHT, Sheet, State

# The heads. Those for x2 marks and for the number die alone have one for each symbol face.
_MAY_PICK, _BOTH_DICE, _BROWN_PLAYED, _X2_MARKS, _NUMBER_DIE = 0, 1, 2, 3, 5
INPUTS_ON = 52
_HANDS = 12
_FEW_CELLS = 16  # Up to here the exact number counts.


@kernel
def _count(inputs: Inputs, value: int, values: int) -> None:
    """Take the next range of inputs, and turn on the nearest to this value."""
    turn_on(inputs, inputs.taken + min(max(value, 0), values - 1))
    inputs.taken += values


@inlined
def _faces(sheet: Sheet, board: int, cells: int) -> int:
    """The set of the digits that these cells show."""
    faces = 0
    for number in range(ANY_NUMBER):
        faces |= (sheet.showing[number, board] & cells != 0) << number
    return faces


@inlined
def _coarse(cells: int) -> int:
    """From 0 to 31."""
    if cells <= _FEW_CELLS:
        return cells
    return _FEW_CELLS + (cells - _FEW_CELLS) // 4 if cells <= 64 else 28 + (cells - 64) // 48


@inlined
def _hand(state: State, seat: int) -> int:
    return int(min(state.picks[seat], 2) * 4 + state.changes[seat] * 2 + state.rerolls[seat])


@inlined
def _head(state: State) -> int:
    if state.x2:
        return _X2_MARKS + state.x2_symbol
    if state.symbol != NONE:
        return _NUMBER_DIE + state.symbol
    return _MAY_PICK if may_pick(state) else _BROWN_PLAYED if state.brown_played else _BOTH_DICE


@kernel
def _harvest(sheet: Sheet, after: State, symbol: int) -> tuple[int, int]:
    """Place a whole chain. Returns its points, and the faces that would open it."""
    points = faces = 0
    for board in range(sheet.boards):
        noughts, crosses = after.placed[NOUGHT, board], after.placed[CROSS, board]
        cells = (
            scoring_noughts(noughts, crosses)
            if symbol == NOUGHT
            else scoring_crosses(noughts, crosses)
        )
        if cells:
            faces |= _faces(sheet, board, cells)
            points -= count_lines(noughts, crosses)
            crosses |= cells * symbol
            while cells and symbol == NOUGHT:  # Each O can prepare another; an X never an X.
                noughts |= cells
                cells = scoring_noughts(noughts, crosses)
            points += count_lines(noughts, crosses)
            after.placed[NOUGHT, board], after.placed[CROSS, board] = noughts, crosses
    return points, faces


@kernel
def _count_cascade(sheet: Sheet, state: State, inputs: Inputs, symbol: int) -> int:
    """A harvest leaves one in the other symbol, and so on. Returns the faces for the first."""
    after = clone(state)
    first, first_faces = _harvest(sheet, after, symbol)
    second, second_faces = _harvest(sheet, after, symbol ^ 1) if first else (0, 0)
    third, third_faces = _harvest(sheet, after, symbol) if second else (0, 0)
    fourth = _harvest(sheet, after, symbol ^ 1)[0] if third else 0
    _count(inputs, first, 16)
    _count(inputs, second, 16)
    _count(inputs, third, 12)
    _count(inputs, fourth, 8)
    _count(inputs, min(first, 7) * 9 + count_bits(first_faces), 72)
    _count(inputs, min(second, 7) * 9 + count_bits(second_faces), 72)
    _count(inputs, count_bits(third_faces), 9)
    # How near to the target each side would come, with each likely share of the harvests.
    mine = sheet.target - state.points[state.seat]
    theirs = sheet.target - state.points[state.seat ^ 1]
    _count(inputs, mine - first if first else 11, 12)
    _count(inputs, mine - first - second if second else 11, 12)
    _count(inputs, mine - first - third if third else 11, 12)
    _count(inputs, theirs - first if first else 11, 12)
    _count(inputs, theirs - first - second if second else 11, 12)
    _count(inputs, theirs - second if second else 11, 12)
    _count(inputs, theirs - second - third if third else 11, 12)
    is_forgotten = False
    for board in range(sheet.boards):
        is_forgotten |= state.forgotten[symbol, board] != 0
    _count(inputs, first * is_forgotten, 12)
    return first_faces


@kernel
def _count_marks(sheet: Sheet, state: State, inputs: Inputs, symbol: int) -> int:
    """Those that score, and the quiet ones. Returns the faces for a quiet one."""
    quiet_faces = completions = quiet_cells = 0
    for board in range(sheet.boards):
        cells = open_cells(sheet, state, board)
        quiet = cells & ~loud_cells(state, symbol, board)
        quiet_faces |= _faces(sheet, board, quiet)
        completions += count_bits(cells & state.scoring[symbol, board])
        quiet_cells += count_bits(quiet)
    _count(inputs, completions, 8)
    _count(inputs, count_bits(quiet_faces), 9)
    _count(inputs, _coarse(quiet_cells), 32)
    return quiet_faces


@kernel
def _count_sheet(sheet: Sheet, state: State, inputs: Inputs) -> None:
    """What the dice can still reach."""
    free_faces = x2_faces = reroll_faces = digits = bare = 0
    for board in range(sheet.boards):
        cells = open_cells(sheet, state, board)
        free_faces |= _faces(sheet, board, cells)
        x2_faces |= _faces(sheet, board, cells & sheet.x2_cells[board])
        reroll_faces |= _faces(sheet, board, cells & sheet.reroll_cells[board])
        bare += count_bits(bare_crosses(state.placed[NOUGHT, board], state.placed[CROSS, board]))
        for number in range(ANY_NUMBER):
            digits += count_bits(sheet.showing[number, board] & cells)
    free = count_free(sheet, state)
    _count(inputs, _coarse(free), 32)
    _count(inputs, 2 * digits // max(free, 1), 10)
    _count(inputs, count_bits(free_faces), 9)
    _count(inputs, count_bits(x2_faces), 9)
    _count(inputs, count_bits(reroll_faces), 9)
    _count(inputs, bare, 10)
    _count(inputs, (sheet.boards > 1) * 2 + (state.first_turns > 0), 4)


@kernel
def list_inputs(sheet: Sheet, state: State, inputs: Inputs) -> None:
    """Of a position in which the mover may roll, or has an x2 mark to place."""
    inputs.count, inputs.taken, inputs.head = 0, 0, _head(state)
    seat, other = state.seat, state.seat ^ 1
    for side in range(2):
        _count(inputs, sheet.target - state.points[seat ^ side], 21)
        _count(inputs, _hand(state, seat ^ side), _HANDS)
    _count(inputs, state.points[seat] - state.points[other] + 12, 25)
    _count(inputs, _hand(state, seat) * _HANDS + _hand(state, other), _HANDS * _HANDS)
    _count(inputs, state.x2 * 2 + state.brown_played, 6)
    scoring_faces = quiet_faces = 0
    for symbol in range(2):
        scoring_faces |= _count_cascade(sheet, state, inputs, symbol)
        quiet_faces |= _count_marks(sheet, state, inputs, symbol)
    _count(inputs, count_bits(scoring_faces), 9)
    _count(inputs, count_bits(quiet_faces), 9)
    _count_sheet(sheet, state, inputs)
