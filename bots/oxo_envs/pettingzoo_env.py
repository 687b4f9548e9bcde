"""A game as a PettingZoo environment, in which two agents take turns."""

from typing import Any, SupportsIndex

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv  # type: ignore[import-untyped]

from oxo_engine import Game
from oxo_envs.episodes import Episodes

_AGENTS = ("player_0", "player_1")


class TwoAgentEnv(Episodes, AECEnv):  # type: ignore[misc]
    """PettingZoo's AEC API. `oxo_envs.env` returns one.

    In OXO, `agent_selection` stays the same for all the moves of a turn.
    """

    def __init__(self, game: str | Game, render_mode: str | None) -> None:
        super().__init__(game, render_mode)
        name = f"{self.encoding.game.name.replace('-', '_')}_v{self.encoding.version}"
        self.metadata = self.metadata | {"name": name, "is_parallelizable": False}
        self.possible_agents = [*_AGENTS]
        self.action_spaces = {agent: self._new_action_space() for agent in _AGENTS}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._new_observation_space(),
                action_mask=spaces.Box(0, 1, (self.encoding.num_actions,), np.int8),
            )
            for agent in _AGENTS
        }
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game. A seed fixes its dice, and those of the later games that are given none."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._start_game(self._rng)
        self.agents = [*_AGENTS]
        self.agent_selection = _AGENTS[self.position.seat]
        self.rewards = dict.fromkeys(_AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(_AGENTS, 0.0)
        self.terminations = dict.fromkeys(_AGENTS, False)
        self.truncations = dict.fromkeys(_AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in _AGENTS}
        self._skip_agent_selection = None
        self._show()

    def observe(self, agent: str) -> dict[str, Any]:
        """Return the game from this agent's side. Only the mover's mask allows any action."""
        seat, position = _AGENTS.index(agent), self.position
        mask = self.encoding.mask(position) & (seat == position.seat)
        return {
            "observation": self.encoding.observation(position, seat),
            "action_mask": mask.astype(np.int8),
        }

    def step(self, action: SupportsIndex) -> None:
        """Play the selected agent's action. Once the game is over, each agent steps with None."""
        self._game_in_play()
        if not self.agents:
            raise RuntimeError("the game is over; call reset() to start another")
        # We never truncate a game, but a caller may.
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self._play(action)
        self.agent_selection = _AGENTS[self.position.seat]
        if self.position.outcome:
            self.rewards = {agent: self._reward(seat) for seat, agent in enumerate(_AGENTS)}
            self.terminations = dict.fromkeys(_AGENTS, True)
            self._accumulate_rewards()
        self._show()
