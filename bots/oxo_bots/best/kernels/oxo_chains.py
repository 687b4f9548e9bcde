"""What the chains on one OXO board are worth, and what one more mark could make of them.

A *set-up* is a mark that scores nothing, but opens or lengthens a chain. Most games are decided by
one: a player spends a `pick` on it, and then rolls for the chain with `change` in hand.
"""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.intrinsics import count_bits, lowest_bit
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.oxo.lines import (
    count_lines,
    line_ends,
    scoring_crosses,
    scoring_noughts,
    threat_crosses,
)
from oxo_bots.kernels.oxo.state import ANY_NUMBER, CROSS, NOUGHT, Sheet
from oxo_bots.kernels.structs import Array, Int8, Struct

RANKS = 4
_VECTOR_LANES = 4
_Column = Annotated[Array, (np.int64, 2 * 64)]


class SetUps(Struct):
    """The best set-ups for a chain of Os, on one board or on a whole sheet.

    Each figure is in points, beyond those of the chain that is there already.
    """

    by_faces: Annotated[Array, (np.int8, ANY_NUMBER + 1)]
    """The longest chain that at least this many faces of the number die would open."""
    by_symbol: Annotated[Array, (np.int8, 2)]
    """The longest chain that a mark of this symbol sets up."""
    by_rank: Annotated[Array, (np.int8, RANKS)]
    """The chains of the best few set-ups, longest first."""
    with_reply: Int8
    less_reply: Int8
    """The highest sum and difference of a chain and its *reply*, the chain of Xs that it leaves."""
    likeliest: Int8
    likeliest_faces: Int8
    likeliest_reply: Int8
    """These three describe the set-up with the highest `promise`."""


class Candidates(Struct):
    """One board's set-ups, stored by column so that the loops over them can use SIMD."""

    noughts: _Column
    crosses: _Column
    faces: _Column
    points: _Column
    reply: _Column


@inlined
def faces_on(sheet: Sheet, board: int, cells: int) -> int:
    """The set of the digits that these cells show."""
    faces = 0
    for number in range(ANY_NUMBER):
        faces |= (sheet.showing[number, board] & cells != 0) << number
    return faces


@inlined
def after_nought_chain(noughts: int, crosses: int, opening: int) -> int:
    """The Os once a chain is complete. An O can make a completion for another, unlike an X."""
    while opening:
        noughts |= opening
        opening = scoring_noughts(noughts, crosses)
    return noughts


@inlined
def cross_chain_points(noughts: int, crosses: int) -> int:
    return count_lines(noughts, scoring_crosses(noughts, crosses))


@inlined
def promise(points: int, faces: int) -> int:
    """A chain's points times the chance in ten that the number die fits it, jokers included."""
    return points * (faces + 2)


@inlined
def set_up_cells(noughts: int, crosses: int, symbol: int) -> int:
    """The cells on which this symbol would open or lengthen a chain of Os, without scoring."""
    chained = after_nought_chain(noughts, crosses, scoring_noughts(noughts, crosses))
    if symbol == CROSS:
        return threat_crosses(chained, crosses) & ~scoring_crosses(noughts, crosses)
    untouched = ~(chained | crosses)
    return line_ends(crosses, untouched) & untouched


@inlined
def _keep_likeliest(summary: SetUps, points: int, faces: int, reply: int) -> None:
    if promise(points, faces) > promise(summary.likeliest, summary.likeliest_faces):
        summary.likeliest, summary.likeliest_faces, summary.likeliest_reply = points, faces, reply


@inlined
def _rank(summary: SetUps, points: int) -> None:
    for rank in range(RANKS):
        held = summary.by_rank[rank]
        summary.by_rank[rank], points = max(held, points), min(held, points)


@inlined
def _record(summary: SetUps, symbol: int, points: int, faces: int, reply: int) -> None:
    summary.by_faces[faces] = max(summary.by_faces[faces], points)
    summary.by_symbol[symbol] = max(summary.by_symbol[symbol], points)
    summary.with_reply = max(summary.with_reply, points + reply)
    summary.less_reply = max(summary.less_reply, points - reply)
    _keep_likeliest(summary, points, faces, reply)
    _rank(summary, points)


@inlined
def _clear(summary: SetUps) -> None:
    for faces in range(ANY_NUMBER + 1):
        summary.by_faces[faces] = 0
    for rank in range(RANKS):
        summary.by_rank[rank] = 0
    summary.by_symbol[NOUGHT] = summary.by_symbol[CROSS] = 0
    summary.with_reply = summary.less_reply = 0
    summary.likeliest = summary.likeliest_faces = summary.likeliest_reply = 0


@inlined
def _add_candidates(found: Candidates, count: int, noughts: int, crosses: int, symbol: int) -> int:
    cells = set_up_cells(noughts, crosses, symbol)
    while cells:
        cell = 1 << lowest_bit(cells)
        cells ^= cell
        found.noughts[np.uint64(count)] = noughts | cell * (1 - symbol)
        found.crosses[np.uint64(count)] = crosses | cell * symbol
        count += 1
    return count


@inlined
def _play_chains(sheet: Sheet, board: int, found: Candidates, count: int) -> None:
    """Play out every candidate's chain side by side."""
    # The loops run on into unused candidates, because a part of a vector would take longer.
    places = range(np.uint64(count + -count % _VECTOR_LANES))
    for at in places:
        opening = scoring_noughts(found.noughts[at], found.crosses[at])
        found.noughts[at] |= opening
        found.faces[at] = count_bits(faces_on(sheet, board, opening))
    placed = 1
    while placed:
        placed = 0
        for at in places:
            opening = scoring_noughts(found.noughts[at], found.crosses[at])
            found.noughts[at] |= opening
            placed |= opening
    for at in places:
        found.points[at] = count_lines(found.noughts[at], found.crosses[at])
        found.reply[at] = cross_chain_points(found.noughts[at], found.crosses[at])


@kernel
def find_set_ups(
    sheet: Sheet, board: int, noughts: int, crosses: int, found: Candidates, best: SetUps
) -> None:
    chained = after_nought_chain(noughts, crosses, scoring_noughts(noughts, crosses))
    first_cross = _add_candidates(found, 0, noughts, crosses, NOUGHT)
    count = _add_candidates(found, first_cross, noughts, crosses, CROSS)
    _play_chains(sheet, board, found, count)
    _clear(best)
    lines = count_lines(chained, crosses)
    for at in range(np.uint64(count)):
        symbol = NOUGHT if at < first_cross else CROSS
        _record(best, symbol, found.points[at] - lines, found.faces[at], found.reply[at])
    for faces in range(ANY_NUMBER, 0, -1):
        best.by_faces[faces - 1] = max(best.by_faces[faces - 1], best.by_faces[faces])


@inlined
def merge_set_ups(total: SetUps, board: SetUps) -> None:
    for faces in range(ANY_NUMBER + 1):
        total.by_faces[faces] = max(total.by_faces[faces], board.by_faces[faces])
    for symbol in range(2):
        total.by_symbol[symbol] = max(total.by_symbol[symbol], board.by_symbol[symbol])
    for rank in range(RANKS):
        _rank(total, board.by_rank[rank])
    total.with_reply = max(total.with_reply, board.with_reply)
    total.less_reply = max(total.less_reply, board.less_reply)
    _keep_likeliest(total, board.likeliest, board.likeliest_faces, board.likeliest_reply)
