"""A game as a Gymnasium environment, in which one learner plays against a bot."""

from typing import Any, SupportsIndex

import gymnasium
import numpy as np

from oxo_engine import Game, IllegalMoveError, InputError, MoveError
from oxo_envs.checks import require_one_of, whole_number
from oxo_envs.encoding.base import Masks, Observations
from oxo_envs.episodes import Episodes
from oxo_envs.opponent import Opponent

MAX_OPENING = 16
_MAX_STARTS = 100


class SingleAgentEnv(Episodes, gymnasium.Env[Observations, SupportsIndex]):
    """Gymnasium's API, with `action_masks` for masked PPO. `oxo_envs.gym_env` returns one.

    `reset` and `step` return when the learner is to move, or the game is over.
    """

    def __init__(
        self,
        game: str | Game,
        opponent: Opponent,
        seat: int | None,
        opening: int,
        on_illegal: str,
        render_mode: str | None,
    ) -> None:
        super().__init__(game, render_mode)
        require_one_of("seat", seat, (0, 1, None))
        require_one_of("on_illegal", on_illegal, ("raise", "lose"))
        self.observation_space = self._new_observation_space()
        self.action_space = self._new_action_space()
        self._opponent = opponent
        self._fixed_seat = seat
        self._opening = whole_number("opening", opening, 0, MAX_OPENING)
        self._on_illegal = on_illegal
        self._seat = 0
        self._has_forfeited = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Start a game. A seed fixes the dice, the seats, the openings and the opponent's play."""
        super().reset(seed=seed)
        rng, self._has_forfeited = self.np_random, False
        # On a user's own boards, the opponent may win in its first turn.
        for _ in range(_MAX_STARTS):
            self._seat = int(rng.integers(2) if self._fixed_seat is None else self._fixed_seat)
            self._start_game(rng)
            self._opponent.new_game(self.encoding.game, int(rng.integers(2**63)))
            for _ in range(self._opening):
                if legal := self.position.legal_moves():
                    self._game_in_play().play(legal[rng.integers(len(legal))])
            self._let_opponent_play()
            if not self._is_over:
                return self._observe()
        raise InputError(f"{_MAX_STARTS} games in a row ended before the learner's first move")

    def step(self, action: SupportsIndex) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        """Play the learner's action, and then any moves of the opponent."""
        if self._is_over:
            raise RuntimeError("the game is over; call reset() to start another")
        try:
            self._play(action)
        except IllegalMoveError:
            if self._on_illegal == "raise":
                raise
            self._has_forfeited = True
        self._let_opponent_play()
        observation, info = self._observe()
        reward = -1.0 if self._has_forfeited else self._reward(self._seat)
        return observation, reward, self._is_over, False, info

    def action_masks(self) -> Masks:
        """Return which actions are legal."""
        return self.encoding.mask(self.position) & (not self._is_over)

    @property
    def _is_over(self) -> bool:
        return self._has_forfeited or self.position.outcome is not None

    def _let_opponent_play(self) -> None:
        while not self._is_over and self.position.seat != self._seat:
            move = self._opponent.choose(self.position, self.moves)
            try:
                self._game_in_play().play(move)
            except MoveError as error:
                # The caller would take an IllegalMoveError to be about the learner's action.
                raise RuntimeError(f"the opponent played {move!r:.80}: {error}") from None

    def _observe(self) -> tuple[Observations, dict[str, Any]]:
        self._show()
        info = {
            "action_mask": self.action_masks().astype(np.int8),
            "seat": self._seat,
            "illegal": self._has_forfeited,
        }
        return self.encoding.observation(self.position, self._seat), info
