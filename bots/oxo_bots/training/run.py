"""One run of training: generations of self-play and learning, each saved as it ends.

A generation's randomness comes from the plan's seed and its own number, so a run that is resumed
makes the same network as one that was never stopped.
"""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgspec
import numpy as np

from oxo_bots.best import weights as files
from oxo_bots.best.weights import HistoryEntry, Label, NetworkFile
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array
from oxo_bots.training.learner import BATCH, Learner, random_weights
from oxo_bots.training.plan import RANDOM, SHIPPED, Plan
from oxo_bots.training.self_play import self_play_for
from oxo_engine import InputError, get_game

_FINAL_RATE_SHARE = 0.02  # The learning rate falls linearly to this share of its first value.
_MAX_BYTES = 2 << 30  # This bounds a checkpoint, and one generation's samples.


class _Progress(msgspec.Struct):
    """How far a run has come. A checkpoint stores it as JSON, under the key `bookmark`."""

    format: Literal[1]
    plan: Plan
    generations: int = 0
    cpu_seconds: float = 0.0


class Generation(NamedTuple):
    """The summary of a finished generation."""

    number: int
    error: float
    """The root mean squared error over the generation's steps of learning."""
    cpu_seconds: float


class TrainingRun:
    """A run of training in one folder. It resumes from the folder's checkpoint if there is one."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        game = get_game(plan.game)
        self._name = files.network_name(game)
        self._self_play = self_play_for(game)
        self._checkpoint = folder / "checkpoint.npz"
        self._progress = _Progress(1, plan)
        self.old_file = files.network_path(folder / "start", self._name)
        self.new_file = files.network_path(folder, self._name)
        if not self._checkpoint.exists():
            first = self._initial_network()
            self.old_file.parent.mkdir(parents=True, exist_ok=True)
            files.write_network(self.old_file, first)
        start = files.read_network(self.old_file)
        self._history = start.label.history
        self._learner = Learner(start.weights)
        if self._checkpoint.exists():
            self._restore()

    @classmethod
    @contextlib.contextmanager
    def open(cls, plan: Plan, folder: Path) -> Iterator[Self]:
        """Open a run and lock its folder, because two runs would overwrite each other's files."""
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another `oxo train` is using {folder}") from None
            except OSError as error:
                advice = "use a --dir on a file system that has `flock`, such as a local disk"
                raise InputError(f"cannot lock {lock.name}: {error.strerror}; {advice}") from None
            yield cls(plan, folder)

    @property
    def generations_done(self) -> int:
        return self._progress.generations

    def run(self) -> Iterator[Generation]:
        """Run the remaining generations, and then write the network to `new_file`."""
        plan, progress = self._plan, self._progress
        kept = range(max(progress.generations - plan.window, 0), progress.generations)
        window = [self._read_samples(number) for number in kept]
        for number in range(progress.generations, plan.generations):
            began = time.process_time()
            random = np.random.default_rng([plan.seed, number])
            network = files.quantise(self._learner.weights)
            samples = self._self_play.play(network, plan, _seed_from(random))
            files.write_arrays(self._samples_file(number), {"samples": samples})
            window = [*window, samples][-plan.window :]
            error = self._learn(number, np.concatenate(window), random)
            progress.generations += 1
            progress.cpu_seconds += time.process_time() - began
            saved = self._learner.arrays | {"bookmark": files.json_array(progress)}
            files.write_arrays(self._checkpoint, saved)
            self._samples_file(number - plan.window).unlink(missing_ok=True)
            yield Generation(progress.generations, error, progress.cpu_seconds)
        history = (*self._history, HistoryEntry(plan.command, round(progress.cpu_seconds)))
        label = Label(1, self._name, history)
        files.write_network(self.new_file, NetworkFile(label, self._learner.weights))

    def _learn(self, number: int, samples: Array, random: np.random.Generator) -> float:
        """Train on random batches of the samples, and return the root mean squared error."""
        plan, rng = self._plan, Rng.zeroed()
        rng.state = np.uint64(_seed_from(random))
        steps = max(plan.positions * plan.reuse // BATCH, 1)
        losses = []
        for step in range(steps):
            fraction_done = (number + step / steps) / plan.generations
            rate = plan.rate * (1 - (1 - _FINAL_RATE_SHARE) * fraction_done)
            batch = samples.take(random.integers(len(samples), size=BATCH))
            losses.append(self._learner.learn(self._self_play, batch, rate, rng))
        return float(np.sqrt(np.mean(losses)))

    def _initial_network(self) -> NetworkFile:
        start = self._plan.start
        if start == RANDOM:
            return NetworkFile(Label(1, self._name, ()), random_weights(self._plan.seed))
        path = files.network_path(files.SHIPPED, self._name) if start == SHIPPED else Path(start)
        label, weights = files.read_network(path)
        if (label.network == "oxo") != (self._name == "oxo"):
            raise InputError(f"{path} is for the other family of games, not for {self._plan.game}")
        return NetworkFile(Label(1, self._name, label.history), weights)

    def _restore(self) -> None:
        saved = files.read_arrays(self._checkpoint, _MAX_BYTES)
        try:
            self._progress = msgspec.json.decode(saved["bookmark"].tobytes(), type=_Progress)
            for name, array in self._learner.arrays.items():
                array[...] = saved[name]
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{self._checkpoint} is not a checkpoint of format 1: {error}"
            ) from None
        if self._progress.plan != self._plan:
            raise InputError(
                f"{self._folder} holds another run; use another --dir, "
                f"or resume it with: {self._progress.plan.command}"
            )

    def _samples_file(self, number: int) -> Path:
        return self._folder / f"samples-{number + 1}.npz"

    def _read_samples(self, number: int) -> Array:
        return files.read_arrays(self._samples_file(number), _MAX_BYTES)["samples"]


def _seed_from(random: np.random.Generator) -> int:
    return int(random.integers(1 << 63))
