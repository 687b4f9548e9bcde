import shlex
import sys
from functools import cache
from pathlib import Path


def picky(*habits):
    script = Path(__file__).with_name("picky_bot.py")
    return f"cmd:{shlex.join([sys.executable, '-IS', str(script), *habits])}"


def codingame(choice):
    """A CodinGame program that prints `choice`, which may use the list `offered`."""
    source = (
        "import sys\n"
        "while sys.stdin.readline():\n"
        "    offered = sorted(input() for _ in range(int(input())))\n"
        f"    print({choice})\n"
    )
    return f"cg=codingame:{shlex.join([sys.executable, '-IS', '-c', source])}"


def best_by_exhaustion(position):
    """Every move that keeps the best result, by a search that shares nothing with the bots."""

    @cache
    def reaches(position, goal):
        """Whether the mover can force this result, where a loss is -1, a draw 0 and a win 1."""
        if outcome := position.outcome:
            return {None: 0, position.seat: 1}.get(outcome.winner, -1) >= goal
        replies = [position.play(move) for move in position.legal_moves()]
        # The order saves time, and changes no result.
        replies.sort(key=lambda reply: (not reply.outcome, len(reply.legal_moves())))
        return any(not reaches(reply, 1 - goal) for reply in replies)

    for goal in (1, 0):
        if best := [m for m in position.legal_moves() if not reaches(position.play(m), 1 - goal)]:
            return tuple(sorted(best))
    return ()
