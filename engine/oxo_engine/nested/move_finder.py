"""Finding moves that lead to a nested position, because bots and records know a game by its moves.

The search takes marks off the board, last move first. It rests on one count. Every mark sends the
other player to a board, and while that board is open the player has to answer there. So a player's
*surplus* in a board, its marks there less the times that it was sent there, is how many free moves
it made there, and in an open board that is never negative.

Every limit counts steps and not time, so a position gives the same moves on every machine.
"""

from functools import reduce
from random import Random

from oxo_engine.errors import UnreachableError
from oxo_engine.nested.grid import CENTRE, FULL, HAS_LINE, cell_name
from oxo_engine.nested.position import NestedPosition

MAX_STEPS = 100_000
_STEPS_A_TRY = 200
_ANY_BOARD = 9

_MEMBERS = tuple(tuple(i for i in range(9) if mask >> i & 1) for mask in range(FULL + 1))
"""The boards or cells in a set."""


def find_moves(target: NestedPosition) -> tuple[str, ...]:
    """Return legal moves from the start to this position, or raise an UnreachableError."""
    start = target.game.start()
    if target == start:
        return ()
    by_x, by_o = (marks.bit_count() for marks in target.marks)
    if by_x - by_o != target.seat:
        raise UnreachableError(
            f"no legal moves lead to this position: X has {by_x} marks and O has {by_o},"
            f" so it cannot be {'XO'[target.seat]}'s turn"
        )
    moves = _search_backwards(target)
    if reduce(NestedPosition.play, moves, start) != target:
        raise AssertionError(f"the moves found do not lead to {target.fen()}")
    return moves


class _OutOfStepsError(Exception):
    """A search has used up its steps."""


def _search_backwards(target: NestedPosition) -> tuple[str, ...]:
    # An early wrong choice can take very long to refute, so many short tries beat one long one.
    random = Random(0)
    dead_ends: set[int] = set()
    for _ in range(MAX_STEPS // _STEPS_A_TRY):
        try:
            moves = _BackwardSearch(target, random, dead_ends).run()
        except _OutOfStepsError:
            continue
        if moves is None:
            raise UnreachableError("no legal moves lead to this position")
        return moves
    raise UnreachableError("no moves to this position were found; give it as a move list")


class _BackwardSearch:
    """One depth-first try at taking every mark off the board."""

    def __init__(self, target: NestedPosition, random: Random, dead_ends: set[int]) -> None:
        self._target = target
        self._random = random.random
        self._dead_ends = dead_ends
        self._steps_left = _STEPS_A_TRY
        self._cells = [[marks >> 9 * b & FULL for b in range(9)] for marks in target.marks]
        """The cells that are still marked, by seat and board."""
        self._senders = [
            [sum((cells[b] >> cell & 1) << b for b in range(9)) for cell in range(9)] + [0]
            for cells in self._cells
        ]
        """The boards in which a cell is still marked, by seat and cell."""
        self._surplus = [
            [
                self._cells[seat][b].bit_count() - self._senders[1 - seat][b].bit_count()
                for b in range(9)
            ]
            + [0]
            for seat in (0, 1)
        ]

    def run(self) -> tuple[str, ...] | None:
        target = self._target
        board = _ANY_BOARD if target.target is None else target.target
        self._surplus[target.seat][board] += 1  # The last move has had no answer yet.
        if target.game.starts_in_centre:
            self._surplus[0][CENTRE] -= 1
        if any(self._is_short(b) for b in _MEMBERS[FULL & ~target.closed]):
            return None
        marks = target.marks[0] | target.marks[1]
        moves = self._take_back(1 - target.seat, board, marks, target.closed, is_last=True)
        return None if moves is None else tuple(moves)

    def _is_short(self, board: int) -> bool:
        return self._surplus[0][board] < 0 or self._surplus[1][board] < 0

    def _take_back(
        self, seat: int, answered_in: int, marks: int, closed: int, is_last: bool = False
    ) -> list[str] | None:
        """Return the moves that made these marks. `seat` made the last, and the answer came in a board."""
        if not marks:
            return (
                []
                if self._target.game.start().target in (None, answered_in) and not is_last
                else None
            )
        key = marks << 4 | answered_in
        if key in self._dead_ends:
            return None
        self._steps_left -= 1
        if self._steps_left < 0:
            raise _OutOfStepsError
        cells, senders, surplus = self._cells[seat], self._senders[seat], self._surplus[1 - seat]
        if is_last or self._is_connected(seat, answered_in, closed):
            for _, board, cell in sorted(self._choices(seat, answered_in, closed, is_last)):
                cells[board] ^= 1 << cell
                senders[cell] ^= 1 << board
                surplus[answered_in] -= 1
                surplus[cell] += 1
                if not self._is_short(board):
                    moves = self._take_back(
                        1 - seat, board, marks ^ 1 << 9 * board + cell, closed & ~(1 << board)
                    )
                    if moves is not None:
                        moves.append(cell_name(board, cell))
                        return moves
                cells[board] ^= 1 << cell
                senders[cell] ^= 1 << board
                surplus[answered_in] += 1
                surplus[cell] -= 1
        self._dead_ends.add(key)
        return None

    def _choices(
        self, seat: int, answered_in: int, closed: int, is_last: bool
    ) -> list[tuple[float, int, int]]:
        target, surplus = self._target, self._surplus[1 - seat]
        sent_to: tuple[int, ...] = (answered_in,)
        if surplus[answered_in] > 0 and not (is_last and target.target is not None):
            sent_to += _MEMBERS[closed]
        choices = []
        for cell in sent_to:
            for board in _MEMBERS[self._senders[seat][cell]]:
                mine, theirs = self._cells[seat][board], self._cells[1 - seat][board]
                has_line, keeps_line = HAS_LINE[mine], HAS_LINE[mine ^ 1 << cell]
                wins = has_line and not keeps_line and target.won[seat] >> board & 1
                if target.game.won_boards_close:
                    if keeps_line or HAS_LINE[theirs]:
                        continue
                elif wins and HAS_LINE[theirs]:
                    continue
                if is_last and any(
                    HAS_LINE[won ^ (1 << board if wins and s == seat else 0)]
                    for s, won in enumerate(target.won)
                ):
                    continue
                rank = self._random()
                if cell != answered_in:
                    rank += -1 if surplus[cell] < 0 else 1
                if closed >> board & 1:
                    rank -= 1
                if has_line and not keeps_line and not target.won[seat] >> board & 1:
                    rank -= 1
                choices.append((rank, board, cell))
        return choices

    def _is_connected(self, seat: int, answered_in: int, closed: int) -> bool:
        """Return whether a chain of earlier moves could still reach every board with marks."""
        reached = [0, 0]
        fresh: tuple[int, ...] = (answered_in,)
        while fresh:
            senders, surplus = self._senders[seat], self._surplus[1 - seat]
            boards = 0
            for board in fresh:
                boards |= senders[board]
                if closed and (surplus[board] > 0 or closed >> board & 1):
                    for cell in _MEMBERS[closed]:
                        boards |= senders[cell]
            fresh = _MEMBERS[boards & ~reached[seat]]
            reached[seat] |= boards
            seat = 1 - seat
        return not any(
            self._cells[s][board] for s in (0, 1) for board in _MEMBERS[FULL ^ reached[s]]
        )
