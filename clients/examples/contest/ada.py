"""A single file on the kit. It takes a win when it sees one."""

from oxo_clients import Turn, run_bot
from oxo_engine import Position


def choose(position: Position, turn: Turn) -> str:
    for move in position.legal_moves():
        outcome = position.play(move).outcome
        if outcome and outcome.winner == position.seat:
            return move
    return turn.random.choice(position.legal_moves())


run_bot(choose)
