"""Train a small policy by self-play, with NumPy alone, and then play it as a bot.

python learner.py --train
oxo match "cmd:python learner.py --weights policy.npz" greedy --game ultimate --games 1000

It is for the nested games. One small network looks at each of the nine boards in turn, and learns
by advantage actor-critic (A2C).
"""

import argparse
import os
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy reads this when it is imported.

import numpy as np

import oxo_envs
from oxo_clients import run_bot

NESTED_GAMES = ("oxomium", "ultimate", "ultimate-count")
GAMES, STEPS = 64, 16  # Each update learns from this many steps of this many games.
HIDDEN = 64
LEARNING_RATE = 0.01
GAE_LAMBDA = 0.8
ENTROPY_BONUS = 0.02

# The network's outputs for a small board: playing on each cell, sending the opponent to this board,
# and this board's share of the position's value.
PLAY, SEND, VALUE, OUTPUTS = slice(9), 9, 10, 11
# `ACTIONS[board, cell]` is the action of that cell, which is also its index in a flattened plane.
ACTIONS = np.arange(81).reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)

Weights = dict[str, np.ndarray]


def inputs_of(observations: np.ndarray) -> np.ndarray:
    """Return a row for each small board: its cells in every plane, and which board it is."""
    count = len(observations)
    cells = observations.reshape(count, -1, 81)[:, :, ACTIONS].swapaxes(1, 2).reshape(count, 9, -1)
    places = np.broadcast_to(np.eye(9), (count, 9, 9))
    return np.concatenate([cells, places], axis=2, dtype=np.float32).reshape(9 * count, -1)


def forward(weights: Weights, inputs: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the hidden layer, each move's probability by board and cell, and the mover's value."""
    hidden = np.maximum(inputs @ weights["hidden"], 0)
    outputs = (hidden @ weights["output"]).reshape(-1, 9, OUTPUTS)
    logits = (outputs[:, :, PLAY] + outputs[:, None, :, SEND]).reshape(-1, 81)
    logits[~masks[:, ACTIONS.ravel()]] = -np.inf
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return hidden, odds / odds.sum(1, keepdims=True), outputs[:, :, VALUE].mean(1)


def self_play(
    weights: Weights, batch: oxo_envs.Batch, rng: np.random.Generator
) -> list[np.ndarray]:
    """Play STEPS steps. Return each one's inputs, hidden layer, policy, move and advantage."""
    steps, outcomes = [], []
    while True:
        inputs = inputs_of(batch.observations)
        hidden, policy, value = forward(weights, inputs, batch.masks)
        sign = (1 - 2 * batch.seats).astype(np.float32)  # This converts to seat 0's view and back.
        if len(steps) == STEPS:
            break
        cumulative = policy.cumsum(1)
        moves = (cumulative > rng.random((GAMES, 1)) * cumulative[:, -1:]).argmax(1)
        rewards, done = batch.step(ACTIONS.flat[moves])
        steps.append((inputs, hidden, policy, moves))
        outcomes.append((rewards[:, 0], done, sign, sign * value))

    # This is generalised advantage estimation, from the last step back to the first.
    advantages, target = [], sign * value
    for reward, done, sign, value in reversed(outcomes):
        target = np.where(done, reward, target)
        advantages.append(sign * (target - value))
        target = value + GAE_LAMBDA * (target - value)
    return [*map(np.concatenate, (*zip(*steps, strict=True), advantages[::-1]))]


def gradient(weights: Weights, samples: list[np.ndarray]) -> Weights:
    """Return the direction that improves the policy, its entropy, and the value's accuracy."""
    inputs, hidden, policy, moves, advantages = samples
    surprise = -np.log(policy + 1e-9)
    entropy = (policy * surprise).sum(1, keepdims=True)
    by_logit = policy * (ENTROPY_BONUS * (surprise - entropy) - advantages[:, None])
    by_logit[np.arange(len(moves)), moves] += advantages
    by_output = np.empty((len(moves), 9, OUTPUTS), np.float32)
    by_output[:, :, PLAY] = by_logit.reshape(-1, 9, 9)
    by_output[:, :, SEND] = by_logit.reshape(-1, 9, 9).sum(1)
    by_output[:, :, VALUE] = advantages[:, None] / 9
    by_output = by_output.reshape(-1, OUTPUTS)
    by_hidden = by_output @ weights["output"].T * (hidden > 0)
    return {"hidden": inputs.T @ by_hidden, "output": hidden.T @ by_output}


def train(game: str, updates: int, seed: int) -> Weights:
    batch, rng = oxo_envs.Batch(game, GAMES, seed=seed), np.random.default_rng(seed)
    shapes = {
        "hidden": (inputs_of(batch.observations).shape[1], HIDDEN),
        "output": (HIDDEN, OUTPUTS),
    }
    weights = {name: 0.1 * rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    mean, square = dict.fromkeys(weights, 0.0), dict.fromkeys(weights, 0.0)
    started = time.perf_counter()
    for update in range(1, updates + 1):
        # This is Adam, with a learning rate that falls to zero.
        rate = LEARNING_RATE * (1 - (update - 1) / updates) * (1 - 0.99**update) ** 0.5
        for name, slope in gradient(weights, self_play(weights, batch, rng)).items():
            mean[name] = 0.9 * mean[name] + 0.1 * slope
            square[name] = 0.99 * square[name] + 0.01 * slope**2
            weights[name] += rate * mean[name] / (np.sqrt(square[name]) + 1e-8)
        if update % 500 == 0 or update == updates:
            print(f"update {update:,} of {updates:,}, {time.perf_counter() - started:.0f} s")
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a policy, or play it as a bot.")
    parser.add_argument("--weights", type=Path, default="policy.npz")
    parser.add_argument("--train", action="store_true")
    parser.add_argument("--game", default="ultimate", choices=NESTED_GAMES)
    parser.add_argument("--updates", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_known_args()[0]  # The kit reads the other flags, such as --connect.
    if arguments.train:
        parser.parse_args()  # In training, an unknown flag is a mistake.
        weights = train(arguments.game, arguments.updates, arguments.seed)
        with arguments.weights.open("wb") as file:
            np.savez(file, game=arguments.game, **weights)
        return

    if not arguments.weights.exists():
        parser.error(f"there is no {arguments.weights}; make it with --train")
    weights = dict(np.load(arguments.weights))

    def policy(observation: np.ndarray, mask: np.ndarray) -> int:
        _, probabilities, _ = forward(weights, inputs_of(observation[None]), mask[None])
        return ACTIONS.flat[probabilities.argmax()]

    run_bot(oxo_envs.policy_bot(policy), games=[str(weights["game"])])


if __name__ == "__main__":
    main()
