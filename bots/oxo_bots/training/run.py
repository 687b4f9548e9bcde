"""One run of training: generations of self-play and learning, each saved as it ends.

A generation's randomness comes from the plan's seed and its own number, and its work is split in
the same way on every machine. So the network depends neither on the number of cores nor on whether
the run was stopped and resumed.
"""

import contextlib
import fcntl
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from oxo_bots.best import weights as files
from oxo_bots.best.kernels.network import LANES, Network
from oxo_bots.best.weights import FORMAT, HistoryEntry, Label, NetworkFile
from oxo_bots.kernels.structs import Array
from oxo_bots.training.checkpoint import Progress, read_checkpoint, read_samples, write_checkpoint
from oxo_bots.training.learner import BATCH, Learner, random_weights
from oxo_bots.training.plan import RANDOM, SHIPPED, Plan
from oxo_bots.training.self_play import Chunk, play_chunk, self_play_for
from oxo_engine import InputError, get_game

_FINAL_RATE_SHARE = 0.02  # The learning rate falls linearly to this share of its first value.
_CHUNK_POSITIONS = 2500

PlayChunks = Callable[[Network, list[Chunk]], Iterable[tuple[Array, float]]]
"""Gives the result of `play_chunk` for each chunk, in their order."""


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
        self_play = self_play_for(game)
        self._checkpoint = folder / "checkpoint.npz"
        self._progress = Progress(FORMAT, plan)
        self.old_file = files.network_path(folder / "start", self._name)
        self.new_file = files.network_path(folder, self._name)
        if not self._checkpoint.exists():
            first = self._initial_network()
            self.old_file.parent.mkdir(parents=True, exist_ok=True)
            files.write_network(self.old_file, first)
        start = files.read_network(self.old_file)
        self._history = start.label.history
        self._learner = Learner(start.weights, self_play)
        # Each generation's samples replace those of the oldest one.
        self._window = np.zeros((plan.window, plan.positions), self_play.sample_type)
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

    def run(self, cores: int, elsewhere: PlayChunks | None = None) -> Iterator[Generation]:
        """Run the remaining generations, and then write the network to `new_file`.

        Self-play runs on this many local cores like the learning, unless it is sent `elsewhere`.
        """
        plan, progress = self._plan, self._progress
        for number in range(max(progress.generations - plan.window, 0), progress.generations):
            read_samples(self._samples_file(number), self._window[number % plan.window])
        with ThreadPoolExecutor(cores) as threads:
            for number in range(progress.generations, plan.generations):
                random = np.random.default_rng([plan.seed, number])
                self._play(number, random, elsewhere or partial(_play_on_threads, threads))
                error = self._learn(number, random, threads, cores)
                progress.generations += 1
                write_checkpoint(self._checkpoint, progress, self._learner)
                self._samples_file(number - plan.window).unlink(missing_ok=True)
                yield Generation(progress.generations, error, progress.cpu_seconds)
        history = (*self._history, HistoryEntry(plan.command, round(progress.cpu_seconds)))
        label = Label(FORMAT, self._name, history)
        files.write_network(self.new_file, NetworkFile(label, self._learner.weights))

    def _play(self, number: int, random: np.random.Generator, play_chunks: PlayChunks) -> None:
        """Make one generation's samples, and save them."""
        samples = self._window[number % self._plan.window]
        parts = np.array_split(samples, -(-len(samples) // _CHUNK_POSITIONS))
        chunks = [Chunk(self._plan, int(random.integers(1 << 63)), len(part)) for part in parts]
        results = play_chunks(files.quantise(self._learner.weights), chunks)
        for part, (played, seconds) in zip(parts, results, strict=True):
            part[:] = played
            self._progress.cpu_seconds += seconds
        files.write_arrays(self._samples_file(number), {"samples": samples})

    def _learn(
        self, number: int, random: np.random.Generator, threads: Executor, cores: int
    ) -> float:
        """Train on random batches of the window, and return the root mean squared error."""
        plan, samples, began = self._plan, self._window[: number + 1].ravel(), time.process_time()
        self._learner.seed(random)
        steps = max(plan.positions * plan.reuse // BATCH, 1)
        losses = []
        for step in range(steps):
            fraction_done = (number + step / steps) / plan.generations
            rate = plan.rate * (1 - (1 - _FINAL_RATE_SHARE) * fraction_done)
            batch = samples.take(random.integers(len(samples), size=BATCH))
            losses.append(self._learner.learn(batch, rate, threads, cores))
        self._progress.cpu_seconds += time.process_time() - began
        return float(np.sqrt(np.mean(losses)))

    def _initial_network(self) -> NetworkFile:
        start = self._plan.start
        if start == RANDOM:
            weights = random_weights(self._plan.seed, self._plan.width or LANES)
            return NetworkFile(Label(FORMAT, self._name, ()), weights)
        path = files.network_path(files.SHIPPED, self._name) if start == SHIPPED else Path(start)
        label, weights = files.read_network(path)
        if (label.network == "oxo") != (self._name == "oxo"):
            raise InputError(f"{path} is for the other family of games, not for {self._plan.game}")
        return NetworkFile(Label(FORMAT, self._name, label.history), weights)

    def _restore(self) -> None:
        self._progress = read_checkpoint(self._checkpoint, self._name, self._learner)
        if self._progress.plan != self._plan:
            raise InputError(
                f"{self._folder} holds another run; use another --dir, "
                f"or resume it with: {self._progress.plan.command}"
            )

    def _samples_file(self, number: int) -> Path:
        return self._folder / f"samples-{number + 1}.npz"


def _play_on_threads(
    threads: Executor, network: Network, chunks: list[Chunk]
) -> Iterable[tuple[Array, float]]:
    return threads.map(partial(play_chunk, network), chunks)
