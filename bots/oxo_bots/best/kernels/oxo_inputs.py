"""The network's inputs for OXO: counts and odds from the mover's point of view, but never a cell.

That is why one network serves every sheet, including a user's own. Each count is one-hot encoded in
a range of inputs.
"""

from oxo_bots.best.kernels.network import MAX_HEADS, Inputs, activate, clear_inputs
from oxo_bots.best.kernels.oxo_boards import (
    CHAIN,
    CHAINS,
    CROSS_LINES,
    OPEN,
    OPEN_CROSSES,
    QUIET,
    REROLL,
    REROLL_SETTING_UP,
    SCORING,
    SETTING_UP,
    X2,
    Summaries,
    Summary,
    Survey,
    summarise,
)
from oxo_bots.best.kernels.oxo_chains import RANKS
from oxo_bots.kernels.intrinsics import count_bits
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.oxo.rules import count_free, may_pick
from oxo_bots.kernels.oxo.state import CROSS, NONE, NOUGHT, Sheet, State

# These are the kinds of position. An x2 mark, and a roll of the number die alone, each have one
# kind for every symbol face.
_MAY_PICK, _BOTH_DICE, _BROWN_PLAYED, _X2_MARKS, _NUMBER_DIE = 0, 1, 2, 3, 5
ACTIVE_INPUTS = 86
FORMAT_1_INPUTS = 1042
"""Networks of format 1 know only the inputs below this one."""
_HANDS = 12
_FEW_CELLS = 16  # Counts of cells up to this one are encoded exactly.


@inlined
def _one_hot(inputs: Inputs, value: int, size: int) -> None:
    """Take the next `size` inputs, and activate the one for this value, clamped to the range."""
    activate(inputs, inputs.next_index + min(max(value, 0), size - 1))
    inputs.next_index += size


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
def _kind(state: State) -> int:
    if state.x2:
        return _X2_MARKS + state.x2_symbol
    if state.symbol != NONE:
        return _NUMBER_DIE + state.symbol
    return _MAY_PICK if may_pick(state) else _BROWN_PLAYED if state.brown_played else _BOTH_DICE


@inlined
def _faces(summary: Summary, cells: int) -> int:
    """How many faces of the number die this set of cells shows."""
    return count_bits(summary.faces[cells])


@kernel
def _encode_symbol(
    sheet: Sheet, state: State, summary: Summary, inputs: Inputs, symbol: int
) -> None:
    """Encode this symbol's chain, the three that would follow it in turn, and its quiet marks."""
    chain = CHAIN + symbol * CHAINS
    first = summary.counts[chain]
    second = summary.counts[chain + 1] if first else 0
    third = summary.counts[chain + 2] if second else 0
    fourth = summary.counts[chain + 3] if third else 0
    _one_hot(inputs, first, 16)
    _one_hot(inputs, second, 16)
    _one_hot(inputs, third, 12)
    _one_hot(inputs, fourth, 8)
    _one_hot(inputs, min(first, 7) * 9 + _faces(summary, chain), 72)
    _one_hot(inputs, min(second, 7) * 9 + _faces(summary, chain + 1) if second else 0, 72)
    _one_hot(inputs, _faces(summary, chain + 2) if third else 0, 9)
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
    _one_hot(inputs, summary.counts[SCORING + symbol], 8)
    _one_hot(inputs, _faces(summary, QUIET + symbol), 9)
    _one_hot(inputs, _bucket(summary.counts[QUIET + symbol]), 32)


@kernel
def _encode_sheet(sheet: Sheet, state: State, summary: Summary, inputs: Inputs) -> None:
    """Encode the free cells, and which kinds of them the dice can still reach."""
    faces, free = summary.faces, count_free(sheet, state)
    _one_hot(inputs, count_bits(faces[CHAIN] | faces[CHAIN + CHAINS]), 9)
    _one_hot(inputs, count_bits(faces[QUIET + NOUGHT] | faces[QUIET + CROSS]), 9)
    _one_hot(inputs, _bucket(free), 32)
    _one_hot(inputs, 2 * summary.digits // max(free, 1), 10)
    for cells in OPEN, X2, REROLL:
        _one_hot(inputs, _faces(summary, cells), 9)
    _one_hot(inputs, summary.counts[OPEN_CROSSES], 10)
    _one_hot(inputs, (sheet.boards > 1) * 2 + (state.first_turns > 0), 4)


@kernel
def _encode_set_ups(sheet: Sheet, state: State, summary: Summary, inputs: Inputs) -> None:
    """Encode the longest chains of Os that one mark would make of the present one."""
    best, chain = summary.set_ups, summary.counts[CHAIN]
    mine = sheet.target - state.points[state.seat] - chain
    theirs = sheet.target - state.points[state.seat ^ 1] - chain
    for faces in 1, 2, 3, 4, 6:
        _one_hot(inputs, best.by_faces[faces], 18)
    for faces in 1, 2, 3:
        _one_hot(inputs, mine - best.by_faces[faces], 12)
        _one_hot(inputs, theirs - best.by_faces[faces], 12)
    for rank in range(1, RANKS):
        _one_hot(inputs, best.by_rank[rank], 16)
    _one_hot(inputs, best.by_symbol[NOUGHT], 16)
    _one_hot(inputs, best.by_symbol[CROSS], 16)
    _one_hot(inputs, mine - best.by_symbol[NOUGHT], 12)
    _one_hot(inputs, best.less_reply, 14)
    _one_hot(inputs, best.with_reply, 26)
    _one_hot(inputs, mine - best.with_reply, 12)
    _one_hot(inputs, theirs - best.with_reply, 12)
    _one_hot(inputs, min(best.likeliest + chain, 13) * 7 + min(best.likeliest_faces, 6), 98)
    _one_hot(inputs, best.likeliest_reply, 14)
    _one_hot(inputs, theirs + chain - best.likeliest_reply, 12)
    _one_hot(inputs, mine - best.likeliest, 12)


@kernel
def _count_set_ups(summary: Summary, inputs: Inputs) -> None:
    """Encode how many cells set up a chain of each symbol, and how many faces reach them."""
    by_nought, by_cross = SETTING_UP + NOUGHT, SETTING_UP + CROSS
    _one_hot(inputs, _bucket(summary.counts[by_nought]), 24)
    _one_hot(inputs, _bucket(summary.counts[by_cross]), 24)
    _one_hot(inputs, _faces(summary, by_nought) * 9 + _faces(summary, by_cross), 81)
    _one_hot(inputs, summary.counts[REROLL_SETTING_UP], 5)
    _one_hot(inputs, _bucket(summary.counts[CROSS_LINES]), 24)
    _one_hot(inputs, summary.counts[CROSS_LINES + 1], 12)
    _one_hot(inputs, summary.counts[CROSS_LINES + 2], 6)


@kernel
def list_inputs(
    sheet: Sheet, state: State, cache: Summaries, survey: Survey, inputs: Inputs
) -> None:
    """List the active inputs of a position in which the mover may roll, or has an x2 mark."""
    summarise(sheet, state, cache, survey)
    clear_inputs(inputs, _kind(state))
    seat, other, summary = state.seat, state.seat ^ 1, survey.summary
    for side in range(2):
        _one_hot(inputs, sheet.target - state.points[seat ^ side], 21)
        _one_hot(inputs, _hand(state, seat ^ side), _HANDS)
    _one_hot(inputs, state.points[seat] - state.points[other] + 12, 25)
    _one_hot(inputs, _hand(state, seat) * _HANDS + _hand(state, other), _HANDS * _HANDS)
    _one_hot(inputs, state.x2 * 2 + state.brown_played, 6)
    for symbol in range(2):
        _encode_symbol(sheet, state, summary, inputs, symbol)
    _encode_sheet(sheet, state, summary, inputs)
    _one_hot(inputs, inputs.kind, MAX_HEADS)
    _one_hot(inputs, inputs.kind * _HANDS + _hand(state, seat), MAX_HEADS * _HANDS)
    _encode_set_ups(sheet, state, summary, inputs)
    _count_set_ups(summary, inputs)
