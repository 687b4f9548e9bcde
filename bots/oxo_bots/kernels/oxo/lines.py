"""Finds O-X-O patterns on one board, for all 64 cells at once."""

from oxo_bots.kernels.intrinsics import count_bits
from oxo_bots.kernels.jit import inlined

_INNER_COLUMNS = 0x7E7E_7E7E_7E7E_7E7E
_INNER_ROWS = 0x00FF_FFFF_FFFF_FF00
_INNER = _INNER_COLUMNS & _INNER_ROWS
# For each direction, this holds the step between cells and the cells that can be a line's middle.
# No middle is within a step of the sign bit, so the bits that `>>` copies from it are always masked
# away.
DIRECTIONS = ((1, _INNER_COLUMNS), (8, _INNER_ROWS), (7, _INNER), (9, _INNER))


@inlined
def count_lines(noughts: int, crosses: int) -> int:
    count = 0
    for step, middles in DIRECTIONS:
        count += count_bits(noughts << step & noughts >> step & crosses & middles)
    return count


@inlined
def line_ends(centres: int, other_ends: int) -> int:
    """The cells that end a line whose middle and other end are in these sets."""
    ends = 0
    for step, middles in DIRECTIONS:
        ends |= (other_ends << step & centres & middles) << step
        ends |= (other_ends >> step & centres & middles) >> step
    return ends


@inlined
def _middles(one_end: int, other_end: int) -> int:
    """The cells between a cell of each set."""
    between = 0
    for step, middles in DIRECTIONS:
        either_way = one_end << step & other_end >> step | one_end >> step & other_end << step
        between |= either_way & middles
    return between


@inlined
def scoring_noughts(noughts: int, crosses: int) -> int:
    return line_ends(crosses, noughts) & ~(noughts | crosses)


@inlined
def scoring_crosses(noughts: int, crosses: int) -> int:
    return _middles(noughts, noughts) & ~(noughts | crosses)


@inlined
def open_crosses(noughts: int, crosses: int) -> int:
    """The Xs that lie between two free cells, where two more Os would score."""
    free = ~(noughts | crosses)
    return _middles(free, free) & crosses


@inlined
def threat_noughts(noughts: int, crosses: int) -> int:
    """The cells on which an O would leave a line one mark short of an OXO."""
    free = ~(noughts | crosses)
    return (line_ends(crosses, free) | line_ends(free, noughts)) & free


@inlined
def threat_crosses(noughts: int, crosses: int) -> int:
    free = ~(noughts | crosses)
    return _middles(noughts, free) & free


@inlined
def cross_set_ups(noughts: int, crosses: int) -> tuple[int, int, int]:
    """The cells on which an O would let Xs complete at least one, two and three more lines."""
    free = ~(noughts | crosses)
    one = two = three = 0
    for step, middles in DIRECTIONS:
        for cells in (
            (noughts << step & free & middles) << step,
            (noughts >> step & free & middles) >> step,
        ):
            one, two, three = one | cells, two | one & cells, three | two & cells
    return one & free, two & free, three & free
