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
from oxo_bots.best.weights import Label, NetworkFile, Run
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array
from oxo_bots.training.learner import BATCH, Learner, random_weights
from oxo_bots.training.plan import RANDOM, SHIPPED, Plan
from oxo_bots.training.teachers import teacher_for
from oxo_engine import InputError, get_game

_LAST_RATE_SHARE = 0.02  # The rate falls in a straight line to this share of the first.
_MOST_BYTES = 2 << 30  # In a checkpoint, or in one generation's samples.


class _Bookmark(msgspec.Struct):
    format: Literal[1]
    plan: Plan
    generations: int = 0
    cpu_seconds: float = 0.0


class Generation(NamedTuple):
    number: int
    error: float
    """The root of the mean squared error, over its steps of learning."""
    cpu_seconds: float


class Course:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        game = get_game(plan.game)
        self._name = files.network_name(game)
        self._teacher = teacher_for(game)
        self._checkpoint = folder / "checkpoint.npz"
        self._bookmark = _Bookmark(1, plan)
        self.old_file = files.file_in(folder / "start", self._name)
        self.new_file = files.file_in(folder, self._name)
        if not self._checkpoint.exists():
            first = self._first_network()
            self.old_file.parent.mkdir(parents=True, exist_ok=True)
            files.write_network(self.old_file, first)
        start = files.read_network(self.old_file)
        self._history = start.label.history
        self._learner = Learner(start.weights)
        if self._checkpoint.exists():
            self._restore()

    @classmethod
    @contextlib.contextmanager
    def claimed(cls, plan: Plan, folder: Path) -> Iterator[Self]:
        """Two runs in one folder would spoil each other's files."""
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another `oxo train` is using {folder}") from None
            yield cls(plan, folder)

    @property
    def generations_done(self) -> int:
        return self._bookmark.generations

    def run(self) -> Iterator[Generation]:
        """Whatever is left of the plan. Then `new_file` holds the network."""
        plan, bookmark = self._plan, self._bookmark
        kept = range(max(bookmark.generations - plan.window, 0), bookmark.generations)
        window = [self._read_samples(number) for number in kept]
        for number in range(bookmark.generations, plan.generations):
            began = time.process_time()
            random = np.random.default_rng([plan.seed, number])
            network = files.quantise(self._learner.weights)
            samples = self._teacher.play(network, plan, _seed_from(random))
            files.write_arrays(self._samples_file(number), {"samples": samples})
            window = [*window, samples][-plan.window :]
            error = self._learn(number, np.concatenate(window), random)
            bookmark.generations += 1
            bookmark.cpu_seconds += time.process_time() - began
            saved = self._learner.arrays | {"bookmark": files.as_array(bookmark)}
            files.write_arrays(self._checkpoint, saved)
            self._samples_file(number - plan.window).unlink(missing_ok=True)
            yield Generation(bookmark.generations, error, bookmark.cpu_seconds)
        history = (*self._history, Run(plan.command, round(bookmark.cpu_seconds)))
        label = Label(1, self._name, history)
        files.write_network(self.new_file, NetworkFile(label, self._learner.weights))

    def _learn(self, number: int, samples: Array, random: np.random.Generator) -> float:
        plan, rng = self._plan, Rng.zeroed()
        rng.state = np.uint64(_seed_from(random))
        steps = max(plan.positions * plan.reuse // BATCH, 1)
        losses = []
        for step in range(steps):
            progress = (number + step / steps) / plan.generations
            rate = plan.rate * (1 - (1 - _LAST_RATE_SHARE) * progress)
            batch = samples.take(random.integers(len(samples), size=BATCH))
            losses.append(self._learner.learn(self._teacher, batch, rate, rng))
        return float(np.sqrt(np.mean(losses)))

    def _first_network(self) -> NetworkFile:
        start = self._plan.start
        if start == RANDOM:
            return NetworkFile(Label(1, self._name, ()), random_weights(self._plan.seed))
        path = files.file_in(files.SHIPPED, self._name) if start == SHIPPED else Path(start)
        label, weights = files.read_network(path)
        if (label.network == "oxo") != (self._name == "oxo"):
            raise InputError(f"{path} is for the other family of games, not for {self._plan.game}")
        return NetworkFile(Label(1, self._name, label.history), weights)

    def _restore(self) -> None:
        saved = files.read_arrays(self._checkpoint, _MOST_BYTES)
        try:
            self._bookmark = msgspec.json.decode(saved["bookmark"].tobytes(), type=_Bookmark)
            for name, array in self._learner.arrays.items():
                array[...] = saved[name]
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{self._checkpoint} is not a checkpoint of format 1: {error}"
            ) from None
        if self._bookmark.plan != self._plan:
            raise InputError(
                f"{self._folder} holds another run; use another --dir, "
                f"or resume it with: {self._bookmark.plan.command}"
            )

    def _samples_file(self, number: int) -> Path:
        return self._folder / f"samples-{number + 1}.npz"

    def _read_samples(self, number: int) -> Array:
        return files.read_arrays(self._samples_file(number), _MOST_BYTES)["samples"]


def _seed_from(random: np.random.Generator) -> int:
    return int(random.integers(1 << 63))
