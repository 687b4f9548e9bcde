"""A bot on the kit: it wins when it can, scores when it can, and otherwise plays at random.

oxo match "cmd:python kit_bot.py" random
python kit_bot.py --connect 127.0.0.1:7878 --seek oxomium --opponent greedy
"""

from oxo_clients import Turn, run_bot
from oxo_engine import Position


def choose(position: Position, turn: Turn) -> str:
    me = position.seat

    def evaluate(move: str) -> tuple[bool, int, float]:
        after = position.play(move)
        wins = after.outcome is not None and after.outcome.winner == me
        points = after.score[me] if after.score else 0
        return wins, points, turn.random.random()

    return max(position.legal_moves(), key=evaluate)


if __name__ == "__main__":
    run_bot(choose, name="opportunist")
