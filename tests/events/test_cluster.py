"""Events on a real Dask scheduler and workers, on loopback."""

import json
import logging
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from types import SimpleNamespace

import psutil
import pytest

from oxo_server.errors import JobError
from oxo_server.executors import dask_worker
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.cluster import MAX_ATTEMPTS, DaskExecutor
from tests.commands import (
    OXO,
    essence,
    is_alive,
    logged_pids,
    oxo,
    oxo_json,
    running,
    scripted,
    stored,
    wait_until,
)
from tests.events.support import entrant, make_job

pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.xdist_group("cluster")]

# With no argument this is a scheduler and its first worker, which share one slow import of Dask.
# With a scheduler's address it is one more worker. It prints the address of what it started.
NODE = """
import asyncio, sys
from distributed import Scheduler, Worker

async def main():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    scheduler = None if sys.argv[1:] else await Scheduler(port=0, **loopback)
    worker = await Worker(scheduler.address if scheduler else sys.argv[1], nthreads=1, **loopback)
    print((scheduler or worker).address, flush=True)
    await worker.finished()

asyncio.run(main())
"""


@contextmanager
def node(*arguments, cwd=None):
    with running(sys.executable, "-P", "-c", NODE, *arguments, cwd=cwd, stderr=DEVNULL) as process:
        yield process, process.stdout.readline().strip()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler that has one worker."""
    with node(cwd=tmp_path_factory.mktemp("cluster")) as (_, address):
        yield address


@contextmanager
def patched_on_workers(cluster, target, **behaviour):
    """Replace something in `oxo_server.executors` with a mock, in the workers' processes."""
    from distributed import Client

    def start():
        from unittest.mock import patch

        patch(f"oxo_server.executors.{target}", **behaviour).start()

    def stop():
        from unittest.mock import patch

        patch.stopall()

    with Client(cluster, set_as_default=False) as client:
        client.run(start)
        try:
            yield
        finally:
            client.run(stop)


def test_a_healthy_cluster_plays_each_game_once_and_keeps_its_bots(cluster):
    bots = [f"{name}={scripted('pids', f'heard={name}.log')}" for name in "ab"]
    done = oxo("match", *bots, "--games", 6, "--dask", cluster)
    assert done.stderr == ""
    # Each bot is started once by the runner, to check it, and once by the worker.
    assert len(logged_pids()) == 4
    assert wait_until(lambda: not any(map(is_alive, logged_pids())))
    for name in "ab":
        lines = Path(f"{name}.log").read_text().splitlines()
        heard = Counter(json.loads(line)["type"] for line in lines)
        assert (heard["newgame"], heard["result"]) == (6, 6)


def test_a_cluster_gives_the_same_games_even_if_a_worker_is_killed(cluster):
    bots = ["greedy", scripted("slow=0.001"), scripted()]
    event = ["tournament", *bots, "--format", "swiss", "--games", 16, "--seed", 1]
    here = oxo_json(*event, "--db", "here.db")
    with node(cluster) as (doomed, _), ThreadPoolExecutor() as threads:

        def has_bots():
            family = psutil.Process(doomed.pid).children()
            return len(family) >= 3 and family

        def kill_in_mid_game():
            family = wait_until(has_bots)
            doomed.kill()
            return family

        orphans = threads.submit(kill_in_mid_game)
        done = oxo(*event, "--dask", cluster, "--concurrency", 3, "--json")
    assert json.loads(done.stdout) == here, done.stderr
    assert essence(stored()) == essence(stored("here.db"))
    assert not any(is_alive(orphan.pid) for orphan in orphans.result())


def test_a_killed_runner_leaves_no_bots_on_the_cluster(cluster):
    bots = [scripted("hang", "pids", "heard=log"), scripted()]
    with running(*OXO, "match", *bots, "--tc", 600, "--dask", cluster) as runner:
        wait_until(lambda: Path("log").exists() and Path("log").read_text().count('"go"') > 1)
        assert is_alive(logged_pids()[-1])
        runner.kill()
    assert wait_until(lambda: not any(map(is_alive, logged_pids())))


def test_a_bots_fault_comes_back_from_the_cluster(cluster):
    done = oxo("match", scripted("crash"), scripted(), "--games", 2, "--dask", cluster)
    assert "my last" in done.stderr
    assert [record.reason for record in stored()] == ["disconnect"] * 2


@pytest.mark.expects_traceback("ZeroDivisionError: a bug")
@pytest.mark.parametrize(
    ("target", "games_stored"),
    [
        ("base.open_pool", 0),
        ("local.Referee", 0),
        ("local.LocalExecutor._release", 1),
    ],
    ids=["at its start", "in a game", "after the last game"],
)
def test_a_crash_of_a_workers_loop_stops_the_event_with_its_cause(cluster, target, games_stored):
    with patched_on_workers(cluster, target, side_effect=ZeroDivisionError("a bug")):
        done = oxo("match", scripted(), scripted(), "--games", 1, "--dask", cluster, status=1)
    assert "crashed: ZeroDivisionError: a bug" in done.stderr
    assert "played again" not in done.stderr
    assert len(stored()) == games_stored


def test_a_worker_whose_lease_expires_is_reported_and_given_up_on(cluster):
    with patched_on_workers(cluster, "dask_worker.LEASE_S", new=0):
        done = oxo("match", scripted(), scripted(), "--games", 1, "--dask", cluster, status=1)
    assert done.stderr.count("without a word from the runner; its games are played again") == 1
    assert f"lost {MAX_ATTEMPTS} times. The last time, a worker stopped its bots" in done.stderr


def test_a_wrong_address_is_explained_and_dasks_log_is_shown_without_repeats(monkeypatch):
    def resolve_address(address):
        for attempt in range(3):
            error = OSError("no route")
            logging.getLogger("distributed.comm").error("attempt %d", attempt, exc_info=error)
        return real(address)

    from distributed.comm.addressing import resolve_address as real

    monkeypatch.setattr("distributed.comm.addressing.resolve_address", resolve_address)
    done = oxo("match", scripted(), scripted(), "--dask", "nonsense://127.0.0.1:1", status=1)
    assert "cannot reach Dask" in done.stderr
    logged = [line for line in done.stderr.splitlines() if line.startswith("Dask")]
    assert logged == ["Dask: attempt 0 (OSError: no route)"]


async def test_each_failed_renewal_is_reported_once_and_a_crash_is_raised():
    answers = iter(
        [
            {"a": None, "b": None},
            {"a": None, "b": OSError("reset 1")},
            {"a": None, "b": OSError("reset 2")},
            {"a": None},
            TimeoutError("no answer"),
            TimeoutError("no answer"),
            {"a": JobError("it crashed")},
        ]
    )

    def run(function, *_, **options):
        assert (function, options["on_error"]) == (dask_worker.renew_lease, "return")
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    notices = []
    executor = DaskExecutor(SimpleNamespace(run=run), PoolConfig(1, 1), notices.append)
    for _ in range(6):
        await executor._renew_once()
    with pytest.raises(JobError, match="it crashed"):
        await executor._renew_once()
    assert notices == [
        "a call to worker b failed: OSError: reset 1",
        "worker b has left the cluster; its games are played again",
        "cannot reach the Dask scheduler: TimeoutError: no answer",
        "no worker of the cluster answers; waiting for one",
    ]


async def test_a_game_that_keeps_killing_workers_is_reported_and_given_up_on():
    from distributed import KilledWorker

    def submit(*_, key):
        raise KilledWorker(key, SimpleNamespace(address="a"), 3)

    notices = []
    executor = DaskExecutor(SimpleNamespace(submit=submit), PoolConfig(1, 1), notices.append)
    with pytest.raises(JobError, match="The last time, worker a died during a game"):
        await executor.play(make_job(entrant("a"), entrant("b")), store=None)
    assert notices == ["worker a died during a game; its games are played again"]
