"""Judging an OXO position in which the mover is about to roll.

One scoring mark opens a chain that takes every completion of its symbol: a *harvest*. So a
position is worth the lead, the cards in hand, and each harvest times the odds of reaching it.
The weights are in points, and were chosen by self-play.
"""

import math

from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.moves import LOSS, WIN, for_seat
from oxo_bots.kernels.oxo.legal import count_free, may_change, may_pick, open_cells
from oxo_bots.kernels.oxo.lines import count_lines, scoring_crosses, scoring_noughts
from oxo_bots.kernels.oxo.state import ANY_NUMBER, CROSS, NONE, NOUGHT, Sheet, State

_PICK_WORTH = 3.0
_CHANGE_WORTH = 2.0
_REROLL_WORTH = 0.8
_CARDS_FADE_CELLS = 24.0  # With fewer free cells than this, a card has fewer chances left.
_CARDS_FADE_POINTS = 6.0  # Likewise when the leader is this near the target.
_THREAT_SHARE = 0.2  # What a harvest left to the opponent costs, for each of its points.
_POINTS_PER_CELL = 0.4
_VARIANCE = 3.0  # Of the final lead, for each point still to come.
_NUMBER_FACES = 10  # J is on two of them.


@kernel
def harvest(sheet: Sheet, state: State, symbol: int) -> tuple[int, int]:
    """The points in a whole chain, and those that it leaves in the other symbol."""
    gained = left = 0
    for board in range(sheet.boards):
        if not state.scoring[NOUGHT, board] | state.scoring[CROSS, board]:
            continue
        noughts, crosses = state.placed[NOUGHT, board], state.placed[CROSS, board]
        before = count_lines(noughts, crosses)
        if symbol == CROSS:
            crosses |= state.scoring[CROSS, board]
        with_crosses = count_lines(noughts, crosses)
        # Each O can prepare another; an X never prepares an X.
        previous = ~noughts
        while noughts != previous:
            previous = noughts
            noughts |= scoring_noughts(noughts, crosses)
        with_noughts = count_lines(noughts, crosses)
        if symbol == CROSS:
            gained += with_crosses - before
            left += with_noughts - with_crosses
        else:
            gained += with_noughts - before
            left += count_lines(noughts, crosses | scoring_crosses(noughts, crosses)) - with_noughts
    return gained, left


@inlined
def _hand_worth(state: State, seat: int) -> float:
    return float(
        _PICK_WORTH * state.picks[seat]
        + _CHANGE_WORTH * state.changes[seat]
        + _REROLL_WORTH * state.rerolls[seat]
    )


@kernel
def _outlook(sheet: Sheet, state: State, free: int, gained: int, left: int, spent: float) -> float:
    """The mover's expected result after a turn that gains points, leaves some and spends cards."""
    seat, other = state.seat, state.seat ^ 1
    mine, theirs = state.points[seat] + gained, state.points[other]
    if mine >= sheet.target:
        return WIN
    to_target = sheet.target - max(mine, theirs)
    fade = min(1.0, free / _CARDS_FADE_CELLS, to_target / _CARDS_FADE_POINTS)
    threat = _THREAT_SHARE * left
    if state.picks[other]:
        if theirs + left >= sheet.target:
            threat = left
        threat = max(threat, left - _PICK_WORTH * fade)
    cards = _hand_worth(state, seat) - spent - _hand_worth(state, other)
    lead = mine - theirs - threat + cards * fade
    to_come = min(to_target, free * _POINTS_PER_CELL) + 0.5
    return float(0.5 + 0.5 * lead / math.sqrt(lead * lead + _VARIANCE * to_come))


@inlined
def _reaches(sheet: Sheet, state: State, symbol: int, number: int) -> bool:
    """Whether these dice would fit a scoring mark."""
    cells = 0
    for board in range(sheet.boards):
        scoring = state.scoring[symbol, board] & open_cells(sheet, state, board)
        cells |= scoring & sheet.showing[number, board]
    return cells != 0


@kernel
def _harvest_outlooks(
    sheet: Sheet, state: State, free: int, gained: int, left: int
) -> tuple[float, float, float]:
    """For a harvest reached by the dice alone, with `change`, and with `pick`."""
    by_dice = by_change = by_pick = LOSS
    if gained:
        by_dice = _outlook(sheet, state, free, gained, left, 0.0)
        if may_change(state):
            by_change = _outlook(sheet, state, free, gained, left, _CHANGE_WORTH)
        if may_pick(state):  # The mover still rolls, so has the first try at what is left.
            by_pick = _outlook(sheet, state, free, gained, 0, _PICK_WORTH - _THREAT_SHARE * left)
    return by_dice, by_change, by_pick


@kernel
def evaluate(sheet: Sheet, state: State) -> float:
    """Seat 0's expected result."""
    free = count_free(sheet, state)
    o_gain, o_left = harvest(sheet, state, NOUGHT)
    x_gain, x_left = harvest(sheet, state, CROSS)
    miss = _outlook(sheet, state, free, 0, max(o_gain, x_gain), 0.0)
    if o_gain + x_gain == 0:
        return for_seat(state.seat, miss)
    o_by_dice, o_by_change, o_by_pick = _harvest_outlooks(sheet, state, free, o_gain, o_left)
    x_by_dice, x_by_change, x_by_pick = _harvest_outlooks(sheet, state, free, x_gain, x_left)

    total = 0.0
    for number in range(ANY_NUMBER + 1):
        o_fits = _reaches(sheet, state, NOUGHT, number)
        x_fits = _reaches(sheet, state, CROSS, number)
        # `change` turns either the number to this symbol's harvest, or the symbol to the other.
        with_o = max(o_by_dice if o_fits else miss, o_by_change, x_by_change * x_fits)
        with_x = max(x_by_dice if x_fits else miss, x_by_change, o_by_change * o_fits)
        with_either = max(with_o, with_x)
        if state.symbol == NONE:
            expected = (with_o + with_x + with_either) / 3
        else:
            expected = (with_o, with_x, with_either)[state.symbol]
        total += 2 * expected if number == ANY_NUMBER else expected
    return for_seat(state.seat, max(total / _NUMBER_FACES, o_by_pick, x_by_pick))
