"""Finding moves that lead to a nested position, because bots and records know a game by its moves.

The search takes marks off the board, last move first. It rests on one count. Every mark sends the
other player to a board, and while that board is open the player has to answer there. So a player's
*surplus* in a board, its marks there less the times that it was sent there, is the number of free
moves that it made there, and in an open board that is never negative.

Every limit counts steps and not time, so a position gives the same moves on every machine.
"""

from functools import reduce
from random import Random

from oxo_engine.errors import UnreachableError
from oxo_engine.nested.grid import FULL, HAS_LINE, NAMES, PLACES, cell_name
from oxo_engine.nested.position import NestedPosition

MAX_STEPS = 20_000
# Release 0.1.0 gave the first move list in the order of `legal_moves`, and seeded matches repeat
# from those moves. It seldom found any for more marks than this, where the order is costly to keep.
MAX_MARKS_IN_ORDER = 36

# An early wrong choice can take very long to refute, so many short tries beat one long one.
_STEPS_A_TRY = 200
_ANY_BOARD = 9
_MEMBERS = tuple(tuple(i for i in range(9) if mask >> i & 1) for mask in range(FULL + 1))
"""The boards or cells in a set."""


def find_moves(target: NestedPosition) -> tuple[str, ...]:
    """Return legal moves from the start to this position, or raise an UnreachableError."""
    start = target.game.start()
    by_x, by_o = (marks.bit_count() for marks in target.marks)
    if by_x - by_o != target.seat:
        raise UnreachableError(
            f"no legal moves lead to this position: X has {by_x} marks and O has {by_o},"
            f" so it cannot be {'XO'[target.seat]}'s turn"
        )
    try:
        moves = _search(start, target, MAX_STEPS)
    except _OutOfStepsError:
        raise UnreachableError(
            "no moves to this position were found; give it as a move list"
        ) from None
    if moves is None:
        raise UnreachableError("no legal moves lead to this position")
    if len(moves) <= MAX_MARKS_IN_ORDER:
        moves = _first_in_order(moves, target)
    if reduce(NestedPosition.play, moves, start) != target:
        raise AssertionError(f"the moves that were found do not lead to {target.fen()}")
    return tuple(moves)


class _OutOfStepsError(Exception):
    """A search has used up its steps."""


def _search(start: NestedPosition, target: NestedPosition, steps: int) -> list[str] | None:
    """Return moves from one position to another that has all its marks, or None if none exist."""
    if start.marks == target.marks:
        return [] if start == target else None
    random = Random(0)
    dead_ends: set[int] = set()
    for _ in range(steps // _STEPS_A_TRY):
        try:
            return _BackwardSearch(start, target, random, dead_ends).run()
        except _OutOfStepsError:
            continue
    raise _OutOfStepsError


def _first_in_order(moves: list[str], target: NestedPosition) -> list[str]:
    """Replace each move by the first legal one from which the target can still be reached."""
    position = target.game.start()
    for ply in range(len(moves)):
        legal = position.legal_moves()
        for move in legal[: legal.index(moves[ply])]:
            board, cell, *_ = PLACES[move]
            if target.marks[position.seat] >> 9 * board + cell & 1:
                try:
                    rest = _search(position.play(move), target, MAX_STEPS // 10)
                except _OutOfStepsError:
                    continue  # The moves in hand lead there too.
                if rest is not None:
                    moves = [*moves[:ply], move, *rest]
                    break
        position = position.play(moves[ply])
    return moves


class _BackwardSearch:
    """One depth-first try at taking back the marks that `target` has and `start` lacks."""

    def __init__(
        self, start: NestedPosition, target: NestedPosition, random: Random, dead_ends: set[int]
    ) -> None:
        self._start, self._target = start, target
        self._random = random.random  # This is the one method whose results Python keeps stable.
        self._dead_ends = dead_ends
        self._steps_left = _STEPS_A_TRY
        self._cells = [[marks >> 9 * board & FULL for board in range(9)] for marks in target.marks]
        """The cells that are marked, by seat and board."""
        self._senders = [[0] * 10, [0] * 10]
        """The boards that have a mark to take back, by seat and the mark's cell."""
        self._surplus = [[0] * 10, [0] * 10]
        """The surplus of the marks to take back, by seat and board."""
        for seat in (0, 1):
            added = target.marks[seat] ^ start.marks[seat]
            for board in range(9):
                for cell in _MEMBERS[added >> 9 * board & FULL]:
                    self._senders[seat][cell] |= 1 << board
                    self._surplus[seat][board] += 1
                    self._surplus[1 - seat][cell] -= 1

    def run(self) -> list[str] | None:
        start, target = self._start, self._target
        next_board = _ANY_BOARD if target.target is None else target.target
        self._surplus[target.seat][next_board] += 1  # The last move has had no answer yet.
        if start.target is not None:
            self._surplus[start.seat][start.target] -= 1
        marks = sum(target.marks) - sum(start.marks)
        if start.outcome or any(marks >> 9 * board & FULL for board in _MEMBERS[start.closed]):
            return None
        if any(map(self._is_short, _MEMBERS[FULL ^ target.closed])):
            return None
        return self._take_back(1 - target.seat, next_board, marks, target.closed, is_last=True)

    def _take_back(
        self, seat: int, next_board: int, marks: int, closed: int, *, is_last: bool = False
    ) -> list[str] | None:
        """Return moves that make these marks, the last by `seat`, before a move in `next_board`."""
        if not marks:
            return [] if self._start.target in (None, next_board) else None
        key = marks << 4 | next_board
        if key in self._dead_ends:
            return None
        self._steps_left -= 1
        if self._steps_left < 0:
            raise _OutOfStepsError
        if self._is_connected(seat, next_board, closed):
            for _, board, cell in sorted(self._choices(seat, next_board, closed, is_last)):
                self._toggle(seat, board, cell, next_board, 1)
                if not self._is_short(board):
                    fewer = marks ^ 1 << 9 * board + cell
                    moves = self._take_back(1 - seat, board, fewer, closed & ~(1 << board))
                    if moves is not None:
                        moves.append(NAMES[cell_name(board, cell)])
                        return moves
                self._toggle(seat, board, cell, next_board, -1)
        self._dead_ends.add(key)
        return None

    def _toggle(self, seat: int, board: int, cell: int, next_board: int, sign: int) -> None:
        """Take a mark off, with a sign of 1, or put it back, with -1."""
        self._cells[seat][board] ^= 1 << cell
        self._senders[seat][cell] ^= 1 << board
        # These two cancel unless the next move was a free one.
        self._surplus[1 - seat][next_board] -= sign
        self._surplus[1 - seat][cell] += sign

    def _is_short(self, board: int) -> bool:
        return self._surplus[0][board] < 0 or self._surplus[1][board] < 0

    def _choices(
        self, seat: int, next_board: int, closed: int, is_last: bool
    ) -> list[tuple[float, int, int]]:
        """Return each move that can have been the latest, as its rank, its board and its cell."""
        surplus = self._surplus[1 - seat]
        cells: tuple[int, ...] = (next_board,)
        if surplus[next_board] > 0 and not (is_last and next_board != _ANY_BOARD):
            cells += _MEMBERS[closed]
        choices = []
        for cell in cells:
            for board in _MEMBERS[self._senders[seat][cell]]:
                if self._can_be_latest(seat, board, cell, is_last):
                    # Free moves and closed boards are hard to fit in later, so they go first.
                    rank = self._random() - (closed >> board & 1)
                    if cell != next_board:
                        rank += -1 if surplus[cell] < 0 else 1
                    choices.append((rank, board, cell))
        return choices

    def _can_be_latest(self, seat: int, board: int, cell: int, is_last: bool) -> bool:
        """Return whether the board had its present owner, and the game went on, until this mark."""
        mine, theirs = self._cells[seat][board], self._cells[1 - seat][board]
        won = self._target.won
        has_line_without = HAS_LINE[mine ^ 1 << cell]
        wins_board = won[seat] >> board & 1 and HAS_LINE[mine] and not has_line_without
        if is_last and (HAS_LINE[won[1 - seat]] or HAS_LINE[won[seat] ^ wins_board << board]):
            return False
        if self._target.game.won_boards_close:
            return not (has_line_without or HAS_LINE[theirs])
        return not (wins_board and HAS_LINE[theirs])

    def _is_connected(self, seat: int, next_board: int, closed: int) -> bool:
        """Return whether a chain of earlier moves could still reach every mark to take back."""
        reached = [0, 0]
        fresh: tuple[int, ...] = (next_board,)
        while fresh:
            senders, surplus = self._senders[seat], self._surplus[1 - seat]
            boards = 0
            for board in fresh:
                boards |= senders[board]
                if surplus[board] > 0 or closed >> board & 1:
                    for cell in _MEMBERS[closed]:
                        boards |= senders[cell]
            fresh = _MEMBERS[boards & ~reached[seat]]
            reached[seat] |= boards
            seat = 1 - seat
        return not any(boards & ~reached[s] for s in (0, 1) for boards in self._senders[s])
