"""OpenSpiel's MCTS bot, playing `ultimate` through the kit.

pip install open_spiel
oxo match "cmd:python openspiel_bot.py" mcts --game ultimate --movetime 100
"""

import math

import pyspiel

from oxo_clients import Turn, run_bot
from oxo_engine import Position

GAME = pyspiel.load_game("ultimate_tic_tac_toe")
COLUMNS = "abcdefghi"
EXPLORATION = 1.4
MEMORY_MB = 512
MAX_SIMULATIONS = 10**9
TIME_SHARE = 0.8  # OpenSpiel needs the rest of the time to free its tree.


def board_and_cell(move: str) -> tuple[int, int]:
    row, column = int(move[1]) - 1, COLUMNS.index(move[0])
    return row // 3 * 3 + column // 3, row % 3 * 3 + column % 3


def chooses_board(state: pyspiel.State) -> bool:
    """A free move is two actions in OpenSpiel: the board, and then the cell."""
    return state.action_to_string(state.legal_actions()[0]).startswith("Choose")


def replay(moves: list[str]) -> pyspiel.State:
    state = GAME.new_initial_state()
    for move in moves:
        board, cell = board_and_cell(move)
        if chooses_board(state):
            state.apply_action(board)
        state.apply_action(cell)
    return state


def search(state: pyspiel.State, turn: Turn, seconds: float) -> int:
    seed = turn.random.getrandbits(31)
    bot = pyspiel.MCTSBot(
        GAME,
        pyspiel.RandomRolloutEvaluator(1, seed),
        uct_c=EXPLORATION,
        max_simulations=max(min(turn.nodes or MAX_SIMULATIONS, MAX_SIMULATIONS), 2),
        max_memory_mb=MEMORY_MB,
        solve=True,
        seed=seed,
        verbose=False,
        max_wall_clock_time=-1 if math.isinf(seconds) else max(seconds, 0.001),
    )
    return bot.step(state)


def choose(position: Position, turn: Turn) -> str:
    state, seconds = replay(list(turn.moves)), TIME_SHARE * turn.budget_ms() / 1000
    legal = {board_and_cell(move): move for move in position.legal_moves()}
    board = next(iter(legal))[0]
    if chooses_board(state):
        seconds /= 2
        board = search(state, turn, seconds)
        state.apply_action(board)
    return legal[board, search(state, turn, seconds)]


if __name__ == "__main__":
    run_bot(choose, name="openspiel", games=["ultimate"])
