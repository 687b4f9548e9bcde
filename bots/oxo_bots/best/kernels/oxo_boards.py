"""Summaries of an OXO sheet's marks: everything that the network's inputs say about the cells.

A move changes one board, and many moves differ only in their cards or dice. So each board's summary
is cached, and those of a sheet's boards are merged.
"""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.oxo_chains import (
    Candidates,
    SetUps,
    after_nought_chain,
    faces_on,
    find_set_ups,
    merge_set_ups,
    set_up_cells,
)
from oxo_bots.kernels.intrinsics import count_bits
from oxo_bots.kernels.jit import inlined, kernel, numba_inlined
from oxo_bots.kernels.oxo.lines import (
    count_lines,
    cross_set_ups,
    open_crosses,
    scoring_crosses,
    scoring_noughts,
    threat_crosses,
    threat_noughts,
)
from oxo_bots.kernels.oxo.rules import open_cells
from oxo_bots.kernels.oxo.state import ANY_NUMBER, CROSS, MAX_BOARDS, NOUGHT, Sheet, State
from oxo_bots.kernels.structs import Array, Flag, Int64, Struct, paged_array

CHAINS = 4
# A summary describes these sets of cells. The first three have one set for each symbol.
SCORING, QUIET, SETTING_UP, CROSS_LINES = 0, 2, 4, 6
"""`CROSS_LINES + n` is the cells on which an O would let Xs complete more than n lines."""
OPEN, X2, REROLL, REROLL_SETTING_UP, OPEN_CROSSES = range(9, 14)
CHAIN = 14
"""`CHAIN + symbol * CHAINS + n` is the cells that open the nth chain, if the symbols take turns."""
_SETS = CHAIN + 2 * CHAINS

_CACHE_BITS = 12
_HASH = 0x2545_F491_4F6C_DD1D


class Summary(Struct):
    """What one board holds, or a whole sheet."""

    noughts: Int64
    crosses: Int64
    open_cells: Int64
    is_known: Flag
    counts: Annotated[Array, (np.int16, _SETS)]
    """The size of each set of cells. For a chain, this is its points."""
    faces: Annotated[Array, (np.uint8, _SETS)]
    """The digits that each set of cells shows."""
    digits: Annotated[int, np.int16]
    """How many digits the open cells show in all."""
    set_ups: SetUps


if TYPE_CHECKING:
    Summaries = list[Summary]
else:
    Summaries = Annotated[Array, Summary]


def new_cache() -> Summaries:
    """Room for the summaries of the boards that were met lately. It serves a single sheet."""
    return paged_array(Summary, MAX_BOARDS << _CACHE_BITS)  # type: ignore[return-value]


@inlined
def _describe(summary: Summary, sheet: Sheet, board: int, kind: int, cells: int) -> None:
    summary.counts[kind], summary.faces[kind] = count_bits(cells), faces_on(sheet, board, cells)


@kernel
def _describe_chains(summary: Summary, sheet: Sheet, board: int, first: int) -> None:
    noughts, crosses = summary.noughts, summary.crosses
    for n in range(CHAINS):
        kind, is_nought = CHAIN + first * CHAINS + n, first ^ n & 1 == NOUGHT
        cells = (
            scoring_noughts(noughts, crosses) if is_nought else scoring_crosses(noughts, crosses)
        )
        summary.counts[kind] = summary.faces[kind] = 0
        if cells:
            before = count_lines(noughts, crosses)
            if is_nought:
                noughts = after_nought_chain(noughts, crosses, cells)
            else:
                crosses |= cells
            summary.counts[kind] = count_lines(noughts, crosses) - before
            summary.faces[kind] = faces_on(sheet, board, cells)


@numba_inlined
def _describe_cells(summary: Summary, sheet: Sheet, board: int) -> None:
    noughts, crosses, cells = summary.noughts, summary.crosses, summary.open_cells
    summary.counts[SCORING + NOUGHT] = count_bits(cells & scoring_noughts(noughts, crosses))
    summary.counts[SCORING + CROSS] = count_bits(cells & scoring_crosses(noughts, crosses))
    _describe(summary, sheet, board, QUIET + NOUGHT, cells & ~threat_noughts(noughts, crosses))
    _describe(summary, sheet, board, QUIET + CROSS, cells & ~threat_crosses(noughts, crosses))
    by_nought = set_up_cells(noughts, crosses, NOUGHT)
    by_cross = set_up_cells(noughts, crosses, CROSS)
    _describe(summary, sheet, board, SETTING_UP + NOUGHT, by_nought)
    _describe(summary, sheet, board, SETTING_UP + CROSS, by_cross)
    for n, setting_up in enumerate(cross_set_ups(noughts, crosses)):
        summary.counts[CROSS_LINES + n] = count_bits(setting_up)
    _describe(summary, sheet, board, OPEN, cells)
    _describe(summary, sheet, board, X2, cells & sheet.x2_cells[board])
    _describe(summary, sheet, board, REROLL, cells & sheet.reroll_cells[board])
    summary.counts[REROLL_SETTING_UP] = count_bits(
        (by_nought | by_cross) & sheet.reroll_cells[board]
    )
    summary.counts[OPEN_CROSSES] = count_bits(open_crosses(noughts, crosses))
    summary.digits = 0
    for number in range(ANY_NUMBER):
        summary.digits += count_bits(sheet.showing[number, board] & cells)


@kernel
def _board_summary(
    sheet: Sheet, state: State, board: int, cache: Summaries, scratch: Candidates
) -> Summary:
    noughts, crosses = state.placed[NOUGHT, board], state.placed[CROSS, board]
    cells = open_cells(sheet, state, board)
    slot = (noughts * _HASH + crosses) * _HASH >> 64 - _CACHE_BITS & (1 << _CACHE_BITS) - 1
    summary: Summary = cache[board << _CACHE_BITS | slot]
    is_same = summary.noughts == noughts and summary.crosses == crosses
    if not (summary.is_known and is_same and summary.open_cells == cells):
        summary.noughts, summary.crosses, summary.open_cells = noughts, crosses, cells
        summary.is_known = True
        _describe_cells(summary, sheet, board)
        _describe_chains(summary, sheet, board, NOUGHT)
        _describe_chains(summary, sheet, board, CROSS)
        find_set_ups(sheet, board, noughts, crosses, scratch, summary.set_ups)
    return summary


@inlined
def _merge(total: Summary, board: Summary) -> None:
    for kind in range(_SETS):
        total.counts[kind] += board.counts[kind]
        total.faces[kind] |= board.faces[kind]
    total.digits += board.digits
    merge_set_ups(total.set_ups, board.set_ups)


class Survey(Struct):
    """The summary of one position's sheet, and the scratch space for making it."""

    summary: Summary
    scratch: Candidates


@kernel
def summarise(sheet: Sheet, state: State, cache: Summaries, survey: Survey) -> None:
    survey.summary = _board_summary(sheet, state, 0, cache, survey.scratch)
    for board in range(1, sheet.boards):
        _merge(survey.summary, _board_summary(sheet, state, board, cache, survey.scratch))
