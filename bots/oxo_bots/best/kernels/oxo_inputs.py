"""The network's inputs for OXO: counts and odds from the mover's point of view, but never a cell.

That is why one network serves every sheet, including a user's own. Each count is one-hot encoded in
a range of inputs.
"""

from oxo_bots.best.kernels.network import Inputs, activate
from oxo_bots.kernels.intrinsics import clone, count_bits
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.oxo.lines import count_lines, open_crosses, scoring_crosses, scoring_noughts
from oxo_bots.kernels.oxo.playout import threat_cells
from oxo_bots.kernels.oxo.rules import count_free, may_pick, open_cells
from oxo_bots.kernels.oxo.state import ANY_NUMBER, CROSS, NONE, NOUGHT, Sheet, State

# These are the network's heads. An x2 mark, and a roll of the number die alone, each have one head
# for every symbol face.
_MAY_PICK, _BOTH_DICE, _BROWN_PLAYED, _X2_MARKS, _NUMBER_DIE = 0, 1, 2, 3, 5
ACTIVE_INPUTS = 52
_HANDS = 12
_FEW_CELLS = 16  # Counts of cells up to this one are encoded exactly.


@kernel
def _one_hot(inputs: Inputs, value: int, size: int) -> None:
    """Take the next `size` inputs, and activate the one for this value, clamped to the range."""
    activate(inputs, inputs.next_index + min(max(value, 0), size - 1))
    inputs.next_index += size


@inlined
def _faces(sheet: Sheet, board: int, cells: int) -> int:
    """The set of the digits that these cells show."""
    faces = 0
    for number in range(ANY_NUMBER):
        faces |= (sheet.showing[number, board] & cells != 0) << number
    return faces


@inlined
def _bucket(cells: int) -> int:
    """Map a count of cells to a bucket from 0 to 31. Larger counts share wider buckets."""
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
def _play_chain(sheet: Sheet, after: State, symbol: int) -> tuple[int, int]:
    """Place a whole chain in `after`. Return its points, and the faces that would open it."""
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
            # An O can make a completion for another O, but an X never does for an X.
            while cells and symbol == NOUGHT:
                noughts |= cells
                cells = scoring_noughts(noughts, crosses)
            points += count_lines(noughts, crosses)
            after.placed[NOUGHT, board], after.placed[CROSS, board] = noughts, crosses
    return points, faces


@kernel
def _encode_chains(sheet: Sheet, state: State, inputs: Inputs, symbol: int) -> int:
    """Encode this symbol's chain, the one that it leaves in the other symbol, and two more.

    Return the faces that would open the first chain.
    """
    after = clone(state)
    first, first_faces = _play_chain(sheet, after, symbol)
    second, second_faces = _play_chain(sheet, after, symbol ^ 1) if first else (0, 0)
    third, third_faces = _play_chain(sheet, after, symbol) if second else (0, 0)
    fourth = _play_chain(sheet, after, symbol ^ 1)[0] if third else 0
    _one_hot(inputs, first, 16)
    _one_hot(inputs, second, 16)
    _one_hot(inputs, third, 12)
    _one_hot(inputs, fourth, 8)
    _one_hot(inputs, min(first, 7) * 9 + count_bits(first_faces), 72)
    _one_hot(inputs, min(second, 7) * 9 + count_bits(second_faces), 72)
    _one_hot(inputs, count_bits(third_faces), 9)
    # These say how close to the target each side would come, for each likely split of the chains.
    mine = sheet.target - state.points[state.seat]
    theirs = sheet.target - state.points[state.seat ^ 1]
    _one_hot(inputs, mine - first if first else 11, 12)
    _one_hot(inputs, mine - first - second if second else 11, 12)
    _one_hot(inputs, mine - first - third if third else 11, 12)
    _one_hot(inputs, theirs - first if first else 11, 12)
    _one_hot(inputs, theirs - first - second if second else 11, 12)
    _one_hot(inputs, theirs - second if second else 11, 12)
    _one_hot(inputs, theirs - second - third if third else 11, 12)
    is_forgotten = False
    for board in range(sheet.boards):
        is_forgotten |= state.forgotten[symbol, board] != 0
    _one_hot(inputs, first * is_forgotten, 12)
    return first_faces


@kernel
def _encode_marks(sheet: Sheet, state: State, inputs: Inputs, symbol: int) -> int:
    """Encode this symbol's scoring marks and quiet marks. Return the faces that fit a quiet one."""
    quiet_faces = completions = quiet_cells = 0
    for board in range(sheet.boards):
        cells = open_cells(sheet, state, board)
        quiet = cells & ~threat_cells(state, symbol, board)
        quiet_faces |= _faces(sheet, board, quiet)
        completions += count_bits(cells & state.scoring[symbol, board])
        quiet_cells += count_bits(quiet)
    _one_hot(inputs, completions, 8)
    _one_hot(inputs, count_bits(quiet_faces), 9)
    _one_hot(inputs, _bucket(quiet_cells), 32)
    return quiet_faces


@kernel
def _encode_sheet(sheet: Sheet, state: State, inputs: Inputs) -> None:
    """Encode the free cells, and which kinds of them the dice can still reach."""
    free_faces = x2_faces = reroll_faces = digits = open_count = 0
    for board in range(sheet.boards):
        cells = open_cells(sheet, state, board)
        free_faces |= _faces(sheet, board, cells)
        x2_faces |= _faces(sheet, board, cells & sheet.x2_cells[board])
        reroll_faces |= _faces(sheet, board, cells & sheet.reroll_cells[board])
        open_count += count_bits(
            open_crosses(state.placed[NOUGHT, board], state.placed[CROSS, board])
        )
        for number in range(ANY_NUMBER):
            digits += count_bits(sheet.showing[number, board] & cells)
    free = count_free(sheet, state)
    _one_hot(inputs, _bucket(free), 32)
    _one_hot(inputs, 2 * digits // max(free, 1), 10)
    _one_hot(inputs, count_bits(free_faces), 9)
    _one_hot(inputs, count_bits(x2_faces), 9)
    _one_hot(inputs, count_bits(reroll_faces), 9)
    _one_hot(inputs, open_count, 10)
    _one_hot(inputs, (sheet.boards > 1) * 2 + (state.first_turns > 0), 4)


@kernel
def list_inputs(sheet: Sheet, state: State, inputs: Inputs) -> None:
    """List the active inputs of a position in which the mover may roll, or has an x2 mark."""
    inputs.count, inputs.next_index, inputs.head = 0, 0, _head(state)
    seat, other = state.seat, state.seat ^ 1
    for side in range(2):
        _one_hot(inputs, sheet.target - state.points[seat ^ side], 21)
        _one_hot(inputs, _hand(state, seat ^ side), _HANDS)
    _one_hot(inputs, state.points[seat] - state.points[other] + 12, 25)
    _one_hot(inputs, _hand(state, seat) * _HANDS + _hand(state, other), _HANDS * _HANDS)
    _one_hot(inputs, state.x2 * 2 + state.brown_played, 6)
    scoring_faces = quiet_faces = 0
    for symbol in range(2):
        scoring_faces |= _encode_chains(sheet, state, inputs, symbol)
        quiet_faces |= _encode_marks(sheet, state, inputs, symbol)
    _one_hot(inputs, count_bits(scoring_faces), 9)
    _one_hot(inputs, count_bits(quiet_faces), 9)
    _encode_sheet(sheet, state, inputs)
