"""The games as learning environments, with one encoding of observations and actions for each.

>>> encoding = get_encoding("ultimate")
>>> encoding.shape, encoding.action_of("e5")
((7, 9, 9), 40)

Importing this package loads only NumPy and the kit, so a policy's bot starts quickly and runs in
the sandbox. `Batch` loads Numba, and `env` and `gym_env` need the extra `learn`.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from oxo_clients import Bot
from oxo_engine import Game, IllegalMoveError
from oxo_envs.batch import Batch
from oxo_envs.encoding import Encoding, Symmetry, get_encoding
from oxo_envs.policy import policy_bot

if TYPE_CHECKING:
    from oxo_envs.gymnasium_env import SingleAgentEnv
    from oxo_envs.pettingzoo_env import TwoAgentEnv

__all__ = [
    "Batch",
    "Encoding",
    "IllegalMoveError",
    "Symmetry",
    "env",
    "get_encoding",
    "gym_env",
    "policy_bot",
]


def env(game: str | Game, *, render_mode: str | None = "ansi") -> TwoAgentEnv:
    """Return a game with PettingZoo's AEC API. The agents `player_0` and `player_1` are the seats.

    `render()` returns the board as text. With the `render_mode` "human", each step prints it.
    """
    _require_learn_extra("pettingzoo")
    from oxo_envs.pettingzoo_env import TwoAgentEnv

    return TwoAgentEnv(game, render_mode)


def gym_env(
    game: str | Game,
    opponent: str | Bot = "greedy",
    *,
    seat: int | None = None,
    nodes: int = 1000,
    level: int | None = None,
    opening: int = 0,
    on_illegal: Literal["raise", "lose"] = "raise",
    render_mode: str | None = "ansi",
) -> SingleAgentEnv:
    """Return a Gymnasium environment in which the learner plays a house bot, or any kit `Bot`.

    The learner has this `seat`, or by default a random one in each game. `nodes` limits each search
    of the opponent, and `level` weakens `best`. Each game starts with `opening` random moves. An
    action that `action_masks()` forbids raises an IllegalMoveError, unless `on_illegal` is "lose".
    """
    _require_learn_extra("gymnasium")
    from oxo_envs.gymnasium_env import SingleAgentEnv
    from oxo_envs.opponent import Opponent

    return SingleAgentEnv(
        game, Opponent(opponent, nodes, level), seat, opening, on_illegal, render_mode
    )


def _require_learn_extra(module: str) -> None:
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"this environment needs {module}; in OXO Arena's folder, run: pip install '.[learn]'",
            name=module,
        )
