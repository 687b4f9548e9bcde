"""The network's arithmetic, its files, and `oxo train`."""

import signal
import subprocess
from pathlib import Path
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from oxo_bots.best.analysis import Analyser, SearchLimits
from oxo_bots.best.kernels.network import Weights
from oxo_bots.best.options import Settings
from oxo_bots.best.weights import (
    SHIPPED,
    Label,
    NetworkFile,
    layers_of,
    quantise,
    read_network,
    write_network,
)
from oxo_bots.house import frozen_gc
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.kernels.nested.encoding import encode_position
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import dtype_of
from oxo_bots.training.kernels import TRAINING_KERNELS, nested_games
from oxo_bots.training.kernels.gradient import Scratch
from oxo_bots.training.learner import random_weights
from oxo_bots.training.plan import Plan
from oxo_bots.training.run import TrainingRun
from oxo_bots.training.self_play import Chunk, play_chunk, self_play_for
from oxo_engine import InputError, get_game
from tests.bots.support import NEEDS_KERNELS, NESTED_GAMES, random_positions
from tests.commands import OXO, oxo, refusal, running

pytestmark = [pytest.mark.usefixtures("scratch", "trainer"), NEEDS_KERNELS]


@pytest.fixture(scope="session")
def trainer():
    with frozen_gc():
        load_kernels(print, TRAINING_KERNELS)


def plan_for(game, **changes):
    defaults = {"start": "random", "generations": 2, "positions": 2048, "nodes": 1, "reuse": 2}
    return Plan(
        game, **defaults | {"window": 2, "rate": 0.002, "hindsight": 0.8, "seed": 1} | changes
    )


@pytest.mark.parametrize("name", [*NESTED_GAMES, "wide"])
def test_the_search_and_the_trainer_see_the_same_network(engine, name):
    folder, errors = SHIPPED, []
    if name == "wide":
        folder, name, wide = Path.cwd(), "oxomium", random_weights(1, 256)
        wide.embedding[:] *= 10
        wide.output[:] *= 5
        write_network(folder / "oxomium.npz", NetworkFile(Label(2, name, ()), wide))
    weights, gradient = read_network(folder / f"{name}.npz").weights, Weights.paged()
    game = get_game(name)
    analyser = Analyser(engine, game, Settings(networks=str(folder)), SearchLimits(nodes=1))
    sample = np.zeros(1, dtype_of(nested_games.Sample))
    for position in random_positions(game, Random(name)):
        for choice in analyser.analyse(position, top=81).choices:
            if not choice.proven:
                sample["state"] = encode_position(position.play(choice.move))
                sample["target"] = 1 - choice.score
                # A generator at zero draws the symmetry that changes nothing.
                loss = nested_games.learn(weights, gradient, Scratch.paged(), Rng.zeroed(), sample)
                errors.append(loss**0.5)
    # The search rounds the weights and the products to integers.
    assert len(errors) > 150
    assert np.mean(errors) < 0.005
    assert max(errors) < 0.04


@pytest.mark.parametrize(("game", "width"), [("ultimate", 128), ("ultimate", 256), ("oxo-a", 128)])
def test_the_gradient_is_the_slope_of_the_output(game, width):
    weights, self_play = random_weights(1, width), self_play_for(get_game(game))
    samples = play_chunk(quantise(weights), Chunk(plan_for(game), 1, 110))[0][25:26]
    samples["target"] = 0

    def output(gradient):
        """Return the output before the sigmoid, and the error, which here equals the result."""
        result = self_play.add_gradients(weights, gradient, Scratch.paged(), Rng.zeroed(), samples)
        result **= 0.5
        return (2 * result - 1) / (1 - (2 * result - 1) ** 2) ** 0.5, result

    gradient = Weights.paged()
    _, error = output(gradient)
    for name in layers_of(weights):
        layer, slopes = getattr(weights, name).reshape(-1), getattr(gradient, name).reshape(-1)
        at = np.abs(slopes).argmax()
        outputs = []
        for step in 0.002, -0.004:
            layer[at] += step
            outputs.append(output(Weights.paged())[0])
        layer[at] += 0.002
        assert (outputs[0] - outputs[1]) / 0.004 == pytest.approx(slopes[at] / error, rel=0.03)


def test_no_oxo_target_depends_on_the_dice():
    network, plan = quantise(read_network(SHIPPED / "oxo.npz").weights), plan_for("oxo-a")
    samples = play_chunk(network, Chunk(plan, 1, 2200))[0]
    rolled = samples[samples["luck"] != 0]
    assert rolled["luck"].std() > 0.05
    assert abs(rolled["luck"].mean()) < 0.01
    plain = play_chunk(network, Chunk(replace(plan, hindsight=0), 1, 2200))[0]
    from_later = (samples["target"] - plain["target"])[samples["luck"] != 0]
    assert from_later.std() > 0.005
    assert abs(np.corrcoef(from_later, rolled["luck"])[0, 1]) < 0.2


def test_a_little_training_beats_random_weights_and_passes_the_test():
    flags = ["--generations", 6, "--positions", 10_000, "--nodes", 1, "--reuse", 5]
    test = ["--sprt", "0,100", "--test-nodes", 10]
    done = oxo("train", "--game", "ultimate", "--start", "random", "--rate", 0.003, *flags, *test)
    assert "Generation 6 of 6" in done.stdout
    assert "H1 accepted" in done.stdout
    (run,) = read_network(Path("train-ultimate/ultimate.npz")).label.history
    assert run.command.startswith("oxo train --game=ultimate --start=random --generations=6 ")


@pytest.mark.parametrize("game", ["oxomium", "oxo-d"])
def test_a_run_makes_the_same_network_however_it_is_stopped_and_shared_among_threads(game):
    plan = plan_for(game, generations=4, positions=2600, start="shipped")
    words = [*plan.command.split()[1:], "--test-games", 0, "--dir", "cut"]
    with running(*OXO, *words, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline().startswith("Generation 1 ")
        process.send_signal(signal.SIGSTOP)
        assert "another `oxo train` is using cut" in refusal(*words)
    with TrainingRun.open(plan, Path("cut")) as resumed:
        assert 0 < len(list(resumed.run(3))) < plan.generations
    with TrainingRun.open(plan, Path("whole")) as whole:
        assert len(list(whole.run(1))) == plan.generations
    first, second, old = map(read_network, (resumed.new_file, whole.new_file, whole.old_file))
    assert first.weights == second.weights != old.weights
    assert first.label.history[:-1] == old.label.history
    assert len(list(Path("whole").glob("samples-*"))) == plan.window
    another_plan = "--game", plan.game, "--dir", "whole"
    assert f"resume it with: {plan.command}" in refusal("train", *another_plan)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--game", "chess"], "unknown game"),
        (["--positions", 0], "positions must be from 100"),
        (["--window", 10**6], "window must be from 1 to 200"),
        (["--rate", "nan"], "rate must be from 0 to 0.1"),
        (["--width", 256], "only goes with --start random"),
        (["--start", "random", "--width", 100], "width must be 128 or 256"),
        (["--threads", 0], "threads must be from 1"),
        (["--sprt", "5"], "--sprt takes ELO0,ELO1"),
        (["--start", "nowhere.npz"], "cannot read nowhere.npz"),
        (["--start", SHIPPED / "oxo.npz"], "the other family of games"),
    ],
    ids=range(10),
)
def test_a_wrong_call_is_refused(flags, cause):
    assert cause in refusal("train", *flags)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": np.frombuffer(b'{"format": 3}', np.uint8)}, "not a network of format 1 or 2"),
        ({"output": np.full((1, 32), np.nan)}, "`output` has the wrong shape or range"),
        ({"inputs": np.zeros(3)}, "`inputs` has the wrong shape or range"),
        ({"inputs": np.zeros(1 << 20)}, "more than 4 MB"),
        ({"inputs": np.array([{}])}, "as a NumPy archive"),
    ],
    ids=range(5),
)
def test_a_damaged_network_is_refused(change, cause):
    with np.load(SHIPPED / "oxo.npz") as arrays:
        np.savez("oxo.npz", **dict(arrays) | change)
    with pytest.raises(InputError, match=cause):
        read_network(Path("oxo.npz"))


def test_the_shipped_networks_are_small_and_say_how_they_were_made():
    files = sorted(SHIPPED.iterdir())
    assert sum(file.stat().st_size for file in files) < 5_000_000
    for file in files:
        label = read_network(file).label
        assert label.network == file.stem
        assert "--start=random" in label.history[0].command
        assert all(run.cpu_seconds > 0 for run in label.history)
