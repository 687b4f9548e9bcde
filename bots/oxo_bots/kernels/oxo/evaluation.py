"""The hand-written evaluation of an OXO position in which the mover is about to roll.

One scoring mark opens a chain, which takes every completion of its symbol. So a position is worth
the lead, plus the cards in hand, plus each chain's points times the probability of opening it. The
weights are in points, and were tuned by self-play.
"""

import math

from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.moves import LOSS, WIN, for_seat
from oxo_bots.kernels.oxo.lines import count_lines, scoring_crosses, scoring_noughts
from oxo_bots.kernels.oxo.rules import count_free, may_change, may_pick, open_cells
from oxo_bots.kernels.oxo.state import ANY_NUMBER, CROSS, NONE, NOUGHT, Sheet, State

_PICK_VALUE = 3.0
_CHANGE_VALUE = 2.0
_REROLL_VALUE = 0.8
_CARDS_FADE_CELLS = 24.0  # With fewer free cells than this, cards start to lose their value.
_CARDS_FADE_POINTS = 6.0  # They also do when the leader is this close to the target.
_THREAT_SHARE = 0.2  # Each point of a chain that is left to the opponent costs this much.
_POINTS_PER_CELL = 0.4
_VARIANCE = 3.0  # This is the variance of the final lead, for each point still to be scored.
_NUMBER_FACES = 10  # J is on two of them.


@kernel
def chain_points(sheet: Sheet, state: State, symbol: int) -> tuple[int, int]:
    """Return the points of this symbol's whole chain, and those that it leaves in the other."""
    gained = left = 0
    for board in range(sheet.boards):
        if not state.scoring[NOUGHT, board] | state.scoring[CROSS, board]:
            continue
        noughts, crosses = state.placed[NOUGHT, board], state.placed[CROSS, board]
        before = count_lines(noughts, crosses)
        if symbol == CROSS:
            crosses |= state.scoring[CROSS, board]
        with_crosses = count_lines(noughts, crosses)
        # An O can make a completion for another O, but an X never makes one for an X.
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
def _hand_value(state: State, seat: int) -> float:
    return float(
        _PICK_VALUE * state.picks[seat]
        + _CHANGE_VALUE * state.changes[seat]
        + _REROLL_VALUE * state.rerolls[seat]
    )


@kernel
def _expected_result(
    sheet: Sheet, state: State, free: int, gained: int, left: int, spent: float
) -> float:
    """The mover's expected result after a turn.

    The turn scores `gained` points, leaves a chain of `left` points, and uses cards worth `spent`.
    """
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
        threat = max(threat, left - _PICK_VALUE * fade)
    cards = _hand_value(state, seat) - spent - _hand_value(state, other)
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
def _chain_results(
    sheet: Sheet, state: State, free: int, gained: int, left: int
) -> tuple[float, float, float]:
    """The expected results if a chain is opened by the dice alone, by `change`, and by `pick`."""
    by_dice = by_change = by_pick = LOSS
    if gained:
        by_dice = _expected_result(sheet, state, free, gained, left, 0.0)
        if may_change(state):
            by_change = _expected_result(sheet, state, free, gained, left, _CHANGE_VALUE)
        # After a pick the mover still rolls, and so gets the first try at what is left.
        if may_pick(state):
            by_pick = _expected_result(
                sheet, state, free, gained, 0, _PICK_VALUE - _THREAT_SHARE * left
            )
    return by_dice, by_change, by_pick


@kernel
def evaluate(sheet: Sheet, state: State) -> float:
    """Return seat 0's expected result, averaged over the rolls."""
    free = count_free(sheet, state)
    o_gain, o_left = chain_points(sheet, state, NOUGHT)
    x_gain, x_left = chain_points(sheet, state, CROSS)
    miss = _expected_result(sheet, state, free, 0, max(o_gain, x_gain), 0.0)
    if o_gain + x_gain == 0:
        return for_seat(state.seat, miss)
    o_by_dice, o_by_change, o_by_pick = _chain_results(sheet, state, free, o_gain, o_left)
    x_by_dice, x_by_change, x_by_pick = _chain_results(sheet, state, free, x_gain, x_left)

    total = 0.0
    for number in range(ANY_NUMBER + 1):
        o_fits = _reaches(sheet, state, NOUGHT, number)
        x_fits = _reaches(sheet, state, CROSS, number)
        # `change` can turn the number to reach this symbol's chain, or the symbol to reach the
        # other's.
        with_o = max(o_by_dice if o_fits else miss, o_by_change, x_by_change * x_fits)
        with_x = max(x_by_dice if x_fits else miss, x_by_change, o_by_change * o_fits)
        with_either = max(with_o, with_x)
        if state.symbol == NONE:
            expected = (with_o + with_x + with_either) / 3
        else:
            expected = (with_o, with_x, with_either)[state.symbol]
        total += 2 * expected if number == ANY_NUMBER else expected
    return for_seat(state.seat, max(total / _NUMBER_FACES, o_by_pick, x_by_pick))
