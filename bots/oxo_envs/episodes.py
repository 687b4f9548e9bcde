"""What the PettingZoo and Gymnasium environments share: one game after another, and rendering."""

from typing import Any, SupportsIndex

import numpy as np
from gymnasium import spaces

from oxo_engine import Game, Playthrough, Position
from oxo_engine.dice import SECRET_BYTES
from oxo_envs.checks import require_one_of
from oxo_envs.encoding import get_encoding


class Episodes:
    """The base of both environments. It plays by `oxo_engine`, so it has nothing to compile."""

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 2}  # noqa: RUF012
    render_mode: str | None

    def __init__(self, game: str | Game, render_mode: str | None) -> None:
        require_one_of("render_mode", render_mode, [*self.metadata["render_modes"], None])
        self.encoding = get_encoding(game)
        self.render_mode = render_mode
        self._playthrough: Playthrough | None = None

    @property
    def position(self) -> Position:
        """The game as a position of `oxo_engine`."""
        return self._game_in_play().position

    @property
    def moves(self) -> list[str]:
        """Every move and roll of this game so far."""
        return [*self._game_in_play().moves]

    def render(self) -> str | None:
        """Return the board as text, or in the mode "human", print it."""
        if self.render_mode == "human":
            print(self.position.draw(), end="\n\n")
        return self.position.draw() if self.render_mode == "ansi" else None

    def close(self) -> None:
        """There is nothing to release."""

    def _new_observation_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, self.encoding.high.copy(), dtype=np.int8)

    def _new_action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self.encoding.num_actions)

    def _game_in_play(self) -> Playthrough:
        if self._playthrough is None:
            raise RuntimeError("call reset() to start a game")
        return self._playthrough

    def _start_game(self, rng: np.random.Generator) -> None:
        self._playthrough = Playthrough(self.encoding.game, rng.bytes(SECRET_BYTES))

    def _play(self, action: SupportsIndex) -> None:
        self._game_in_play().play(self.encoding.legal_move_of(action, self.position))

    def _reward(self, seat: int) -> float:
        outcome = self.position.outcome
        if outcome is None or outcome.winner is None:
            return 0.0
        return 1.0 if outcome.winner == seat else -1.0

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()
