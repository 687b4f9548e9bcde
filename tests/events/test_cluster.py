"""Events on a real Dask scheduler and workers, on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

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

pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.xdist_group("cluster")]
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def dask(*arguments, cwd):
    return running(*DASK, *arguments, *LOOPBACK, cwd=cwd, stdout=None, stderr=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and a way to add a worker to the one that it has."""
    home = tmp_path_factory.mktemp("cluster")
    file = home / "scheduler.json"

    @contextmanager
    def worker():
        with dask("worker", address, "--nthreads", 1, "--no-nanny", cwd=home) as process:
            yield process

    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", 0, "--scheduler-file", file, cwd=home))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        stack.enter_context(worker())
        yield address, worker


def test_a_cluster_gives_the_same_games_even_if_a_worker_is_killed(cluster):
    address, worker = cluster
    bots = ["greedy", scripted("slow=0.001"), scripted()]
    event = ["tournament", *bots, "--format", "swiss", "--games", 16, "--seed", 1]
    here = oxo_json(*event, "--db", "here.db")
    with (
        worker() as doomed,
        running(*OXO, *event, "--dask", address, "--concurrency", 3, "--json") as runner,
    ):

        def in_mid_game():
            family = psutil.Process(doomed.pid).children()
            return len(family) >= 3 and family

        orphans = wait_until(in_mid_game)
        doomed.kill()
        output, errors = runner.communicate()
    assert json.loads(output) == here, errors
    assert essence(stored()) == essence(stored("here.db"))
    assert not any(is_alive(orphan.pid) for orphan in orphans)


def test_a_killed_runner_leaves_no_bots_on_the_cluster(cluster):
    bots = [scripted("hang", "pids", "heard=log"), scripted()]
    with running(*OXO, "match", *bots, "--tc", 600, "--dask", cluster[0]) as runner:
        wait_until(lambda: Path("log").exists() and Path("log").read_text().count('"go"') > 1)
        assert is_alive(logged_pids()[-1])
        runner.kill()
    assert wait_until(lambda: not any(map(is_alive, logged_pids())))


def test_a_bots_fault_comes_back_from_the_cluster(cluster):
    done = oxo("match", scripted("crash"), scripted(), "--games", 2, "--dask", cluster[0])
    assert "my last" in done.stderr
    assert [record.reason for record in stored()] == ["disconnect"] * 2


def test_a_wrong_address_is_explained():
    done = oxo("match", scripted(), scripted(), "--dask", "nonsense://127.0.0.1:1", status=1)
    assert "cannot reach Dask" in done.stderr
