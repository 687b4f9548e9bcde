"""Steps a second of `Batch` on one core, against OpenSpiel from Python and against `oxo_engine`.

Every contender plays uniformly random moves, and choosing them is on its clock. A step is one move
of a player, with any roll that follows it. In OpenSpiel a free move counts as two steps.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from random import Random

import oxo_envs
from benchmarks._running import Targets, use_one_core
from oxo_engine import GAMES, Playthrough, get_game

SPEEDUP = 20
_ROUNDS = 5

Steps = Iterator[int]
"""Plays without end, and now and then yields how many steps it has made since the last time."""


def batch_steps(game: str, size: int) -> Steps:
    batch = oxo_envs.Batch(game, size, seed=1)
    while True:
        batch.step(batch.random_actions())  # This makes the observations and masks.
        yield size


def engine_steps(game: str) -> Steps:
    random, rules = Random(1), get_game(game)
    while True:
        playthrough, steps = Playthrough(rules, random.randbytes(32)), 0
        while legal := playthrough.position.legal_moves():
            playthrough.play(random.choice(legal))
            steps += 1
        yield steps


def openspiel_steps(observes: bool) -> Steps:
    import pyspiel

    random, game = Random(1), pyspiel.load_game("ultimate_tic_tac_toe")
    while True:
        state, steps = game.new_initial_state(), 0
        while legal := state.legal_actions():
            if observes:
                state.observation_tensor()
                state.legal_actions_mask()
            state.apply_action(random.choice(legal))
            steps += 1
        yield steps


def pettingzoo_steps(game: str) -> Steps:
    env, random = oxo_envs.env(game), Random(1)
    while True:
        env.reset(seed=random.getrandbits(32))
        steps = 0
        while len(legal := env.last()[0]["action_mask"].nonzero()[0]):
            env.step(random.choice(legal))
            steps += 1
        yield steps


def rates(seconds: float, *contenders: Steps) -> list[float]:
    """Return each one's median steps a second. They take turns, so that all meet the same noise."""

    def rate(steps: Steps) -> float:
        next(steps)
        count, started = 0, time.perf_counter()
        while (spent := time.perf_counter() - started) < seconds / _ROUNDS:
            count += next(steps)
        return count / spent

    rounds = [[rate(steps) for steps in contenders] for _ in range(_ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1024, help="games in a batch")
    parser.add_argument("--seconds", type=float, default=2, help="for each figure")
    arguments = parser.parse_args()
    if find_spec("pyspiel") is None:
        sys.exit("This needs OpenSpiel: pip install open_spiel")
    use_one_core()
    size, seconds = arguments.size, arguments.seconds

    with Targets() as targets:
        for game in GAMES:
            batch, engine, pettingzoo = rates(
                seconds, batch_steps(game, size), engine_steps(game), pettingzoo_steps(game)
            )
            about = f"Batch {batch:,.0f}, oxo_engine {engine:,.0f}, PettingZoo {pettingzoo:,.0f}"
            if game == "oxo-a":
                targets.at_least(f"{game}, times oxo_engine", batch / engine, SPEEDUP, about)
            else:
                print(f"{game}, times oxo_engine: {batch / engine:.3g} {about}", flush=True)
        batch, observing, bare = rates(
            seconds, batch_steps("ultimate", size), openspiel_steps(True), openspiel_steps(False)
        )
        about = f"Batch {batch:,.0f}, OpenSpiel {observing:,.0f}"
        targets.at_least("ultimate, times OpenSpiel", batch / observing, SPEEDUP, about)
        print(f"ultimate, times OpenSpiel with no observations: {batch / bare:.3g} ({bare:,.0f})")


if __name__ == "__main__":
    main()
