"""Events on a real Dask scheduler and workers, on loopback. test_cluster_logic.py has the rest."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from types import SimpleNamespace

import psutil
import pytest
import trio

from oxo_bots.best.weights import read_network
from oxo_server.errors import JobError
from oxo_server.executors import dask_relay, release
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.cluster import open_cluster
from oxo_server.executors.dask_client import DaskClient, DaskError
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant
from tests.commands import (
    OXO,
    ROOT,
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
from tests.contest.support import QUICK, enter, needs_sandbox
from tests.events.support import entrant, make_job
from tests.events.talkative import cores_by_game, needs_affinity, talkative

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
SET_BY_DASK = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "6640", "MALLOC_TRIM_THRESHOLD_": "65536"}


@contextmanager
def node(*arguments, cwd=None):
    options = {"cwd": cwd, "stderr": DEVNULL, "env": os.environ | SET_BY_DASK}
    with running(sys.executable, "-P", "-c", NODE, *arguments, **options) as process:
        yield process, process.stdout.readline().strip()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler that has one worker."""
    with node(cwd=tmp_path_factory.mktemp("cluster")) as (_, address):
        yield address


@contextmanager
def on_worker(cluster, **environment):
    from distributed import Client

    def start():
        from unittest.mock import patch

        patch.dict(os.environ, environment).start()

    def stop():
        from unittest.mock import patch

        patch.stopall()

    with Client(cluster, set_as_default=False) as client:
        client.run(start)
        try:
            yield
        finally:
            client.run(stop)


@needs_affinity
def test_a_worker_pins_its_games_and_keeps_its_bots_stderr(cluster):
    flags = ["--games", 2, "--pin", "--stderr", "err", "--dask", cluster]
    done = oxo("match", talkative("a"), talkative("b"), *flags)
    assert "each worker writes the files of --stderr on its own machine" in done.stderr
    assert {game: len(cores) for game, cores in cores_by_game().items()} == {"1-1": 1, "1-2": 1}


def test_a_healthy_cluster_plays_each_game_once_and_keeps_its_bots(cluster):
    bots = [f"{name}={scripted('pids', f'heard={name}.log')}" for name in "ab"]
    done = oxo("match", *bots, "--games", 6, "--dask", cluster, "--log", "wire.log")
    assert done.stderr == ""
    # Each bot is started once by the runner, to check it, and once by the worker.
    assert len(logged_pids()) == 4
    assert wait_until(lambda: not any(map(is_alive, logged_pids())))
    for name in "ab":
        lines = Path(f"{name}.log").read_text().splitlines()
        heard = Counter(json.loads(line)["type"] for line in lines)
        assert (heard["newgame"], heard["result"]) == (6, 6)
    assert Path("wire.log").read_text().count('"newgame"') == 12


def test_a_cluster_gives_the_same_games_even_if_a_worker_is_killed(cluster):
    bots = ["greedy", scripted("slow=0.001"), scripted()]
    event = ["tournament", *bots, "--format", "swiss", "--games", 16, "--seed", 1]
    here = oxo_json(*event, "--db", "here.db")
    with node(cluster) as (doomed, address), ThreadPoolExecutor() as threads:

        def has_bots():
            family = psutil.Process(doomed.pid).children(recursive=True)
            return len(family) >= 4 and family

        def kill_in_mid_game():
            family = wait_until(has_bots)
            doomed.kill()
            return family

        orphans = threads.submit(kill_in_mid_game)
        done = oxo(*event, "--dask", cluster, "--concurrency", 3, "--json")
    assert json.loads(done.stdout) == here, done.stderr
    assert f"worker {address} was lost" in done.stderr
    assert essence(stored()) == essence(stored("here.db"))
    assert [r.builds for r in stored()] == [r.builds for r in stored("here.db")]
    assert wait_until(lambda: not any(is_alive(orphan.pid) for orphan in orphans.result()))


def test_a_killed_runner_leaves_no_bots_on_the_cluster(cluster):
    bots = [scripted("hang", "pids", "heard=log"), scripted()]
    with running(*OXO, "match", *bots, "--tc", 600, "--dask", cluster) as runner:
        wait_until(lambda: Path("log").exists() and Path("log").read_text().count('"go"') > 1)
        assert is_alive(logged_pids()[-1])
        runner.kill()
    assert wait_until(lambda: not any(map(is_alive, logged_pids())))


def test_a_bots_fault_and_the_notices_about_it_come_back_from_the_cluster(cluster):
    done = oxo("match", scripted("crash"), scripted("noisy"), "--games", 2, "--dask", cluster)
    assert "my last" in done.stderr
    assert "prints lines that are not messages" in done.stderr
    assert [record.reason for record in stored()] == ["disconnect"] * 2


def test_a_bot_on_a_worker_has_the_environment_that_it_has_here(cluster, monkeypatch):
    for name in SET_BY_DASK:
        monkeypatch.delenv(name, raising=False)
    for name in ("LINES", "COLUMNS"):
        monkeypatch.setenv(name, "80")  # Pytest's readline sets these behind Python's back.
    monkeypatch.setenv("MY_WEIGHTS", "caf\udce9 net")
    Path("bot.sh").write_text(f"env -0 > env.$$; exec {scripted().removeprefix('cmd:')}")
    oxo("match", "cmd:sh bot.sh", scripted(), "--games", 1, "--dask", cluster)
    here, there = (set(path.read_bytes().split(b"\0")) for path in Path().glob("env.*"))
    assert b"MY_WEIGHTS=caf\xe9 net" in there
    differing = {variable.partition(b"=")[0] for variable in here ^ there}
    assert differing == set()


async def test_a_bot_needs_no_directory_on_a_worker_and_runners_share_its_threads(cluster, scratch):
    script = str(ROOT / "tests" / "scripted_bot.py")
    program = Program("cmd", (sys.executable, "-IS", script, f"heard={scratch}/log"), "/no/such")
    first, second = (Entrant(name, program, entrant("").limit) for name in "ab")
    notices, records = [], []

    async def store(record):
        records.append(record)

    def open_runner():
        config = PoolConfig(1, 60)
        return open_cluster(cluster, config, [program], notices.append, use_all_threads=True)

    async with open_runner() as one, open_runner() as other, trio.open_nursery() as nursery:
        for executor in (one, other):
            nursery.start_soon(executor.play, make_job(first, second), store)
    assert [record.reason in ("line", "exhausted") for record in records] == [True, True]
    assert "a runs in an empty directory, as its worker has no /no/such" in "".join(notices)
    # The worker has one thread, so the first game's moves all come before the second game.
    kinds = [json.loads(line)["type"] for line in Path("log").read_text().splitlines()]
    turns = [kind for kind in kinds if kind in ("oxi", "go")]
    assert turns == (["oxi"] * 2 + ["go"] * len(records[0].moves)) * 2


async def test_dasks_timers_are_slowed_only_while_an_event_runs(cluster):
    from distributed import Client

    def intervals_ms(dask_worker):
        return [dask_worker.periodic_callbacks[name].callback_time for name in ("tick", "profile")]

    with Client(cluster, set_as_default=False) as client:
        async with open_cluster(cluster, PoolConfig(1, 1), [], print, use_all_threads=True):
            assert [*client.run(intervals_ms).values()] == [[500, 500]]
        assert wait_until(lambda: [*client.run(intervals_ms).values()] == [[20, 10]])


def test_a_worker_with_edited_rules_plays_no_game(cluster, scratch):
    shutil.copytree(ROOT / "engine" / "oxo_engine", "edited/oxo_engine")
    rules = Path("edited/oxo_engine/catalog.py")
    rules.write_text(rules.read_text().replace("won_boards_close=False", "won_boards_close=True"))
    with on_worker(cluster, PYTHONPATH=f"{scratch / 'edited'}:{os.environ['PYTHONPATH']}"):
        done = oxo("match", scripted(), scripted(), "--dask", cluster, status=1)
    assert "no worker of the cluster can play:\n  worker tcp://127.0.0.1:" in done.stderr
    assert "is not the runner's: they differ in oxo_engine/catalog.py\n" in done.stderr
    assert stored() == []


def test_what_is_sent_to_a_worker_runs_without_oxo_and_says_that_it_is_missing():
    sources = "".join(Path(module.__file__).read_text() for module in (dask_relay, release))
    bare = subprocess.run([sys.executable, "-IS", "-"], input=sources.encode(), capture_output=True)
    difference = release.difference(release.installed_files(), json.loads(bare.stdout))
    assert difference == "oxo-arena is not installed there"


@pytest.mark.expects_traceback("ZeroDivisionError: a bug")
@pytest.mark.parametrize(
    ("target", "status", "games_stored"),
    [
        ("base.open_pool", 1, 0),
        ("local.Referee", 1, 0),
        ("local.LocalExecutor._release", 0, 1),
    ],
    ids=["at its start", "in a game", "after the last game"],
)
def test_a_crash_on_a_worker_is_shown_with_its_cause(
    cluster, scratch, monkeypatch, target, status, games_stored
):
    Path("buggy.py").write_text(
        "from oxo_server.executors import base, dask_worker, local\n"
        "def bug(*_, **__): raise ZeroDivisionError('a bug')\n"
        f"{target} = bug\n"
        "dask_worker.main()\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{os.environ['PYTHONPATH']}:{scratch}")
    buggy = SimpleNamespace(__name__="buggy")
    monkeypatch.setattr("oxo_server.executors.dask_client.dask_worker", buggy)
    done = oxo("match", scripted(), scripted(), "--games", 1, "--dask", cluster, status=status)
    assert "our process there crashed: ZeroDivisionError: a bug" in done.stderr
    assert "played again" not in done.stderr
    assert len(stored()) == games_stored


async def test_a_failed_call_stops_the_event_only_once_dask_has_given_up():
    def nthreads():
        raise OSError("no route")

    client = SimpleNamespace(nthreads=nthreads, status="connecting")
    with pytest.raises(DaskError, match="OSError: no route"):
        await DaskClient(client, "").workers()
    client.status = "closed"
    with pytest.raises(JobError, match="the connection to the Dask scheduler was lost"):
        await DaskClient(client, "").workers()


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


@needs_sandbox
def test_a_contests_entrants_travel_to_the_worker_and_are_built_there(
    cluster, scratch, monkeypatch
):
    monkeypatch.setenv("OXO_ENTRANT_CACHE", str(scratch / "runner"))
    build = {"bot.toml": 'build = "touch made"\nrun = "python3 -S bot.py"'}
    enter("a", build, start="open('made')")
    # This takes several messages.
    enter(
        "b", {"data": os.urandom(400_000).hex()}, start="assert len(open('data').read()) == 800_000"
    )
    Path("field/broken.py").write_text("def (\n")
    flags = ("contest", "field", *QUICK, "--seed", "the same on one machine")
    with on_worker(cluster, OXO_ENTRANT_CACHE=str(scratch / "worker")):
        done = oxo(*flags, "--dask", cluster)
    assert re.search(r"worker .*: Building a \[", done.stderr)
    assert len(list(Path("worker").glob("builds/*/files"))) == 2
    oxo(*flags, "--db", "local.db")
    assert essence(stored()) == essence(stored("local.db"))
    assert {record.cause for record in stored()} == {None, "build"}


def test_training_gives_the_same_network_on_a_cluster_even_if_a_worker_is_killed(cluster):
    plan = ["train", "--game", "ultimate", "--generations", 3, "--positions", 6000, "--nodes", 8]
    plan += ["--reuse", 1, "--test-games", 0]
    oxo(*plan, "--dir", "here")
    there = [*plan, "--dir", "there", "--dask", cluster]
    with node(cluster) as (doomed, _), running(*OXO, *there) as run:
        assert run.stdout.readline().startswith("Generation 1 ")
        doomed.kill()
        assert run.wait(60) == 0
    here, there = (read_network(Path(f"{name}/ultimate.npz")) for name in ("here", "there"))
    assert here.weights == there.weights != read_network(Path("here/start/ultimate.npz")).weights


def test_training_refuses_a_worker_with_another_release_and_waits_for_one_that_fits(cluster):
    def set_files(**files):
        from oxo_cli.train_cluster import LOADED_FILES

        LOADED_FILES.pop("oxo_bots/extra.py", None)
        LOADED_FILES.update(files)

    from distributed import Client

    plan = ["train", "--generations", 1, "--positions", 100, "--test-games", 0, "--dask", cluster]
    with Client(cluster) as client, ExitStack() as stack:
        client.run(set_files, **{"oxo_bots/extra.py": "0"})
        stack.callback(client.run, set_files)
        run = stack.enter_context(running(*OXO, *plan, stderr=PIPE))
        refused = next(line for line in run.stderr if "is refused" in line)
        assert "they differ in oxo_bots/extra.py" in refused
        assert "waiting for a Dask worker" in run.stderr.readline()
        stack.enter_context(node(cluster))
        assert run.stdout.readline().startswith("Generation 1 ")
