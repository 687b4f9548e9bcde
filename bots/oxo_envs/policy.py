"""Playing a trained policy in the arena, as a bot of the kit."""

from collections.abc import Callable
from typing import SupportsIndex

from oxo_clients import Bot, Turn
from oxo_engine import Game, Position
from oxo_envs.encoding import get_encoding
from oxo_envs.encoding.base import Masks, Observations

Policy = Callable[[Observations, Masks], SupportsIndex]


def policy_bot(policy: Policy) -> Bot:
    """Return a bot, for `run_bot`, that plays the action of `policy(observation, mask)`.

    An action that the mask forbids raises an IllegalMoveError. It is never replaced by a legal one,
    since the bot's results would then not be the policy's.
    """
    return _PolicyBot(policy)


class _PolicyBot(Bot):
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def new_game(self, game: Game) -> None:
        get_encoding(game)  # This builds the game's tables before the clock starts.

    def choose(self, position: Position, turn: Turn) -> str:
        encoding = get_encoding(position.game)
        action = self._policy(encoding.observation(position), encoding.mask(position))
        return encoding.legal_move_of(action, position)
