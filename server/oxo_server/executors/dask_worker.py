"""The part of an event that lives in a Dask worker: a trio thread that keeps the bots.

A resident lasts only while its runner keeps renewing it, so no bot outlives a runner that was
killed. The functions at the end are what Dask calls.
"""

import logging
import threading
from concurrent.futures import Future

import msgspec
import trio

from oxo_engine import GameRecord, InputError
from oxo_server.errors import JobError, first_cause
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.local import LocalExecutor
from oxo_server.model.job import Job

LEASE_S = 5.0

log = logging.getLogger(__name__)
_residents: dict[str, "_Resident"] = {}
_lock = threading.Lock()


class LapsedError(Exception):
    """The resident closed with the game unfinished. It can be played again."""


class _Resident:
    def __init__(self, run: str, pool_config: PoolConfig) -> None:
        self._run = run
        self._pool_config = pool_config
        self._token: Future[trio.lowlevel.TrioToken] = Future()
        self._stored: dict[str, trio.Event] = {}
        self._nursery: trio.Nursery | None = None
        threading.Thread(target=trio.run, args=(self._live,), daemon=True).start()

    @property
    def token(self) -> trio.lowlevel.TrioToken:
        return self._token.result()

    def start(self, ticket: str, job: Job, answer: Future[bytes]) -> None:
        if self._nursery is None:
            answer.set_exception(LapsedError())
        else:
            self._nursery.start_soon(self._play, ticket, job, answer)

    def announce(self, ticket: str) -> None:
        if stored := self._stored.pop(ticket, None):
            stored.set()

    def renew(self, seconds: float) -> None:
        if self._nursery:
            self._nursery.cancel_scope.deadline = trio.current_time() + seconds

    async def _live(self) -> None:
        try:
            async with self._pool_config.open_pool() as pool:
                self._executor = LocalExecutor(pool, self._pool_config.concurrency, log.warning)
                async with trio.open_nursery() as self._nursery:
                    self.renew(LEASE_S)
                    self._token.set_result(trio.lowlevel.current_trio_token())
                    try:
                        await trio.sleep_forever()
                    finally:
                        self._nursery = None
                        _residents.pop(self._run, None)
        except* JobError as errors:
            self._token.set_exception(first_cause(errors))

    async def _play(self, ticket: str, job: Job, answer: Future[bytes]) -> None:
        async def store(record: GameRecord) -> None:
            stored = self._stored.setdefault(ticket, trio.Event())
            answer.set_result(record.to_json())
            await stored.wait()

        try:
            await self._executor.play(job, store)
        except* (JobError, InputError) as errors:
            answer.set_exception(JobError(str(first_cause(errors))))
        finally:
            if not answer.done():
                answer.set_exception(LapsedError())


def play(run: str, pool_config: PoolConfig, ticket: str, packed_job: bytes) -> tuple[bytes, str]:
    """The record, and this worker's address. The bots wait for `announce` to hear the result."""
    from distributed import get_worker

    worker = get_worker()
    with _lock:
        if (resident := _residents.get(run)) is None:
            own = msgspec.structs.replace(pool_config, concurrency=worker.state.nthreads)
            resident = _residents[run] = _Resident(run, own)
    answer: Future[bytes] = Future()
    job = msgspec.msgpack.decode(packed_job, type=Job)
    try:
        resident.token.run_sync_soon(resident.start, ticket, job, answer)
    except trio.RunFinishedError:
        raise LapsedError from None
    return answer.result(), worker.address


def announce(run: str, ticket: str) -> None:
    if resident := _residents.get(run):
        resident.token.run_sync_soon(resident.announce, ticket)


def renew(run: str, seconds: float) -> None:
    if resident := _residents.get(run):
        resident.token.run_sync_soon(resident.renew, seconds)
