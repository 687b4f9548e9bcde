"""`oxo train --dask`: plays the chunks of self-play as tasks on a Dask cluster.

The scheduler need not have this package. So a task names nothing but the standard library, and
looks up `play_task` on its worker.
"""

import logging
import operator
import pkgutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from oxo_bots.best.kernels.network import Network
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.kernels.structs import Array, paged_array
from oxo_bots.training.kernels import TRAINING_KERNELS
from oxo_bots.training.run import PlayChunks
from oxo_bots.training.self_play import Chunk, play_chunk, self_play_for
from oxo_engine import get_game
from oxo_server.errors import JobError
from oxo_server.executors import release
from oxo_server.executors.base import describe_error
from oxo_server.executors.dask_client import connect

LOADED_FILES = release.installed_files()
"""The release as it was when this process loaded it. A worker keeps that until it is restarted."""
_POLL_S = 2.0
_loading = threading.Lock()

Played = tuple[bytes, float]


def play_task(network_bytes: bytes, chunk_json: bytes) -> Played:
    """Play one chunk on a worker."""
    with _loading:
        load_kernels(logging.getLogger(__name__).warning, TRAINING_KERNELS)
    networks = paged_array(Network, 1)
    np.frombuffer(networks.data, np.uint8)[:] = np.frombuffer(network_bytes, np.uint8)
    samples, seconds = play_chunk(networks[0], msgspec.json.decode(chunk_json, type=Chunk))
    return samples.tobytes(), seconds


class _Cluster:
    """Plays chunks on the workers that have this release, as they come and go."""

    def __init__(self, client: Any, notify: Callable[[str], None]) -> None:
        self._client, self._notify = client, notify
        self._is_fit: dict[str, bool] = {}

    def play(self, network: Network, chunks: list[Chunk]) -> list[tuple[Array, float]]:
        played: list[Played] = []
        try:
            while len(played) < len(chunks):
                played += self._play_until_workers_change(network, chunks[len(played) :])
        except Exception as error:  # Dask raises again whatever a task raised.
            advice = "run the same command again to resume"
            raise JobError(
                f"self-play failed on Dask ({describe_error(error)}); {advice}"
            ) from None
        sample_type = self_play_for(get_game(chunks[0].plan.game)).sample_type
        return [(np.frombuffer(samples, sample_type), seconds) for samples, seconds in played]

    def _play_until_workers_change(self, network: Any, chunks: list[Chunk]) -> Iterator[Played]:
        workers = self._wait_for_workers()

        def submit(*call: object) -> Any:
            return self._client.submit(*call, workers=workers, pure=False)

        task = submit(pkgutil.resolve_name, f"{__name__}:{play_task.__name__}")
        shared = submit(bytes, bytes(network.data))
        futures = [
            submit(operator.call, task, shared, msgspec.json.encode(each)) for each in chunks
        ]
        for future in futures:
            while True:
                try:
                    yield future.result(_POLL_S)
                    break
                except TimeoutError:
                    # Dask would wait for ever for workers that have gone, and ignore new ones.
                    if self._fit_workers() != workers:
                        self._notify("the cluster's workers changed, so the tasks are sent again")
                        return

    def _wait_for_workers(self) -> list[str]:
        if not (workers := self._fit_workers()):
            self._notify("waiting for a Dask worker that has this release of oxo-arena")
        while not workers:
            time.sleep(_POLL_S)
            workers = self._fit_workers()
        return workers

    def _fit_workers(self) -> list[str]:
        workers = sorted(self._client.nthreads())
        if new := [worker for worker in workers if worker not in self._is_fit]:
            name = f"{__name__}:LOADED_FILES"
            answers = self._client.run(pkgutil.resolve_name, name, workers=new, on_error="return")
            for worker, files in answers.items():
                if isinstance(files, Exception):
                    fault: str | None = f"it cannot load this release: {describe_error(files)}"
                else:
                    fault = release.difference(LOADED_FILES, files)
                if fault:
                    self._notify(f"worker {worker} is refused, because {fault}")
                self._is_fit[worker] = not fault
        return [worker for worker in workers if self._is_fit.get(worker)]


@contextmanager
def cluster_self_play(address: str, notify: Callable[[str], None]) -> Iterator[PlayChunks]:
    with connect(address, notify) as client:
        yield _Cluster(client, notify).play
