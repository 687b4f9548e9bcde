"""Each line of docs/sandbox.md, tried by an entrant on files and listeners that the test made."""

import json
import os
import shlex
import shutil
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import trio

from oxo_server.launch import cores, sandbox
from tests.commands import (
    OXO,
    is_alive,
    oxo,
    oxo_json,
    refusal,
    running,
    stored,
    wait_until,
)
from tests.contest.support import (
    QUICK,
    as_ordinary_user,
    bot_source,
    by_name,
    enter,
    facts,
    needs_sandbox,
)

pytestmark = [needs_sandbox, pytest.mark.xdist_group("sandbox")]
both_users = pytest.mark.parametrize("run", [oxo, as_ordinary_user], ids=["as-is", "not-root"])
SEED = "a-seed-that-no-bot-may-learn"

SNOOP = """
import ctypes, glob, importlib.util, mmap, os, socket, subprocess

def works(action):
    try:
        return action() is not False
    except (OSError, ImportError):
        return False

def reach(family, address):
    socket.socket(family).connect(address)

def snoop(paths, port, unix, abstract, pid):
    libc = ctypes.CDLL(None)
    own = "".join(
        open(name, errors="replace").read()
        for name in glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline")
        if os.access(name, os.R_OK)
    )
    tries = {path: lambda path=path: os.stat(path) for path in paths} | {
        "tcp": lambda: reach(socket.AF_INET, ("127.0.0.1", port)),
        "unix socket": lambda: reach(socket.AF_UNIX, unix),
        "abstract socket": lambda: reach(socket.AF_UNIX, abstract),
        "other families": lambda: socket.socket(socket.AF_VSOCK),
        "the runner": lambda: pid > 100 and os.kill(pid, 0),
        "other processes": lambda: len(glob.glob("/proc/[0-9]*")) > 5,
        "the environment": lambda: "organisers-secret" in own,
        "the seed": lambda: "a-seed-" + "that" in own,
        "root": lambda: os.getuid() == 0,
        "capabilities": lambda: "CapEff:\\t" + "0" * 16 not in open("/proc/self/status").read(),
        "writing to the system": lambda: open("/usr/lib/oxo-test", "x"),
        "a namespace": lambda: libc.unshare(0x10000000) == 0,
        "uncounted memory": lambda: os.memfd_create("x"),
        "shared memory": lambda: libc.shmget(0, 4096, 0o600) >= 0,
        "the house bots": lambda: __import__("oxo_bots.house"),
        "its own files": lambda: open("snoop.py").read(),
        "the kit": lambda: __import__("oxo_clients"),
        "the system's programs": lambda: subprocess.run(["sh", "-c", "ls /"], capture_output=True),
        "scratch": lambda: [open(f"{d}/x", "w") for d in (".", "/tmp", "/dev/shm")],
    }
    return sorted(name for name, action in tries.items() if works(action))
"""
ALLOWED = ["its own files", "scratch", "the kit", "the system's programs"]


@both_users
def test_a_build_and_a_bot_see_only_their_own(run, scratch, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TOKEN", "organisers-secret")
    monkeypatch.setenv("HOME", str(home := scratch / "home"))
    home.mkdir()
    (home / "diary").write_text("private")
    neighbour = enter("neighbour")
    # A socket's path must be short.
    unix, abstract = tmp_path_factory.mktemp("s") / "s", f"\0oxo-test-{os.getpid()}"
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))]
        for address in (str(unix), abstract):
            listeners.append(stack.enter_context(socket.socket(socket.AF_UNIX)))
            listeners[-1].bind(address)
            listeners[-1].listen()
        paths = [neighbour / "bot.py", home / "diary", "oxo.db", "cache", "../cache", "wire.log"]
        paths = [*(str(Path(path).resolve()) for path in paths), "../neighbour", __file__]
        port = listeners[0].getsockname()[1]
        call = f"snoop.snoop(*{(paths, port, str(unix), abstract, os.getpid())})"
        files = {
            "snoop.py": SNOOP,
            "build.py": f"import json, snoop\njson.dump({call}, open('built.json', 'w'))",
            "bot.toml": 'build = "python3 build.py"\nrun = "python3 bot.py"',
        }
        look = f"import snoop\ntell(game={call}, build=json.load(open('built.json')))"
        enter("snoop", files, first_move=look)
        run("contest", "field", *QUICK, "--games", 1, "--seed", SEED, "--log", "wire.log")
        assert facts() == [{"game": ALLOWED, "build": ALLOWED}]
        for listener in listeners:
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()
    assert SEED not in Path("wire.log").read_text()


def test_without_the_sandbox_the_same_snoop_finds_what_it_looks_for(scratch):
    diary = scratch / "diary"
    diary.write_text("private")
    enter("a")
    look = f"tell(sees=os.path.exists({str(diary)!r}), kit=bool(__import__('oxo_clients')))"
    enter("b", {"bot.toml": 'run = "python3 bot.py"'}, first_move=look)
    oxo("contest", "field", *QUICK, "--games", 1, "--no-sandbox", "--log", "wire.log")
    assert facts() == [{"sees": True, "kit": True}]


REMEMBER = """
    places = ["save.txt", "new.txt", {others}]
    tell(found=[open(place).read() for place in places if os.path.exists(place)])
    for place in places:
        open(place, "w").write("corrupt")
"""


@pytest.mark.parametrize(
    ("flag", "others"), [("--sandbox", "'/tmp/x', '/dev/shm/x'"), ("--no-sandbox", "")]
)
def test_nothing_carries_over_and_copies_share_nothing(flag, others):
    first = enter("a", {"save.txt": "as handed in"}, first_move=REMEMBER.format(others=others))
    shutil.copytree(first, "field/copy")
    before = {path: path.stat().st_mtime_ns for path in Path("field").rglob("*")}
    oxo("contest", "field", *QUICK, flag, "--log", "wire.log")
    assert facts() == [{"found": ["as handed in"]}] * 4
    assert {path: path.stat().st_mtime_ns for path in Path("field").rglob("*")} == before


def test_a_large_file_can_be_read_and_not_changed():
    enter("a")
    look = "tell(size=len(open('net').read()), writable=os.access('net', os.W_OK))"
    enter("b", {"net": "x" * (2 << 20)}, first_move=look)
    oxo("contest", "field", *QUICK, "--games", 1, "--log", "wire.log")
    assert facts() == [{"size": 2 << 20, "writable": False}]


EXCESSES = {
    "memory": "hoard = b'x' * (200 << 20)",
    "memory in children": """
        import time
        for _ in range(4):
            if not os.fork():
                os.setsid()
                hoard = b'x' * (40 << 20)
                time.sleep(60)
        time.sleep(60)
    """,
    "processes": """
        import time
        for _ in range(1000):
            os.posix_spawn("/bin/sleep", ["sleep", "60"], {})
    """,
    "processes as threads": """
        import threading, time
        for _ in range(80):
            threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
        time.sleep(0.01)
    """,
    "disk": "for _ in range(200): open('big', 'ab').write(b'x' * (1 << 20))",
    "disk with the error caught": """
        try:
            for _ in range(200): open('/dev/shm/big', 'ab').write(b'x' * (1 << 20))
        except OSError:
            pass
    """,
    "disk in empty files": "for name in range(30_000): open(f'/tmp/{name}', 'w')",
    "output": "for _ in range(20): sys.stderr.write('x' * (1 << 20))",
    "output in lines": "print('\\n' * 200_000)",
}


@both_users
def test_passing_a_cap_loses_that_game_with_the_cause(run):
    enter("a modest one", first_move="open('some', 'wb').write(b'x' * (30 << 20))")
    for name, excess in EXCESSES.items():
        enter(name, first_move=excess)
    flags = ("--format", "gauntlet", "--games", 1, "--memory", 120, "--json")
    rows = by_name(json.loads(run("contest", "field", *QUICK, *flags).stdout))
    expected = {name: {name.split()[0]: 1} for name in EXCESSES}
    assert {name: row["causes"] for name, row in rows.items()} == {"a modest one": {}} | expected
    assert {row["status"] for row in rows.values()} == {"ok"}
    assert all("more than its" in record.detail for record in stored())


def test_a_build_that_passes_a_limit_costs_only_its_entrant(monkeypatch):
    monkeypatch.setattr("oxo_server.launch.build_process.MAX_BUILD_S", 1)
    enter("a")
    for name, command in {"slow": "sleep 60", "loud": "yes"}.items():
        enter(name, {"bot.toml": f'build = "{command}"\nrun = "python3 bot.py"'})
    rows = by_name(oxo_json("contest", "field", *QUICK))
    assert "took more than 1 s" in rows["slow"]["status"]
    assert "printed more than its 8 MB" in rows["loud"]["status"]
    assert rows["a"]["wins"] == 4


def test_a_crash_is_reported_by_its_signal():
    enter("a")
    enter("b", first_move="os.abort()")
    oxo("contest", "field", *QUICK, "--games", 1)
    assert stored()[0].detail == "b died of signal 6 (Aborted)"


WHERE = """
    import threading
    os.sched_setaffinity(0, range(os.cpu_count()))
    seen = []
    thread = threading.Thread(target=lambda: seen.extend(os.sched_getaffinity(0)))
    thread.start()
    thread.join()
    tell(game=game, cores=seen)
"""


def test_each_bot_is_kept_to_a_core_of_its_own():
    if len(set(cores.core_pairs()[0])) < 2:
        pytest.skip("this machine has one core")
    for name in "ab":
        enter(name, first_move=WHERE)
    done = oxo(
        "contest", "field", *QUICK, "--concurrency", 999, "--workers", 2, "--log", "wire.log"
    )
    assert f"the games at once are {len(cores.core_pairs())}" in done.stderr
    for game in ("1-1", "1-2"):
        ([first], [second]) = (fact["cores"] for fact in facts() if fact["game"] == game)
        assert first != second


@pytest.mark.parametrize("second", [0, 1], ids=["one-core", "two-cores"])
def test_a_bot_is_stopped_during_its_opponents_move(second, monkeypatch):
    pair = cores.core_pairs()[0]
    monkeypatch.setattr(cores, "core_pairs", lambda: [(pair[0], pair[second])])
    enter("a", each_move="if moves == 2 and game == '1-1': import time; time.sleep(0.4)")
    spin = """
        import threading, time
        def spin():
            while game is None or game.startswith("check"):
                time.sleep(0.001)
            longest, last = 0.3, time.monotonic()
            while True:
                if (now := time.monotonic()) - last > longest:
                    tell(stopped=True)
                last = now
        threading.Thread(target=spin, daemon=True).start()
    """
    enter("b", start=spin, first_move="time.sleep(0.05)", each_move="time.sleep(0.002)")
    oxo("contest", "field", *QUICK, "--games", 1, "--log", "wire.log")
    assert {"stopped": True} in facts()
    assert all(record.reason in ("line", "exhausted") for record in stored())


async def test_a_pair_of_cores_is_held_by_one_game_at_a_time():
    holding, served = set(), []

    async def hold():
        async with cores.reserve_cores(print) as pair:
            assert pair not in holding
            holding.add(pair)
            await trio.sleep(0.02)
            holding.remove(pair)
            served.append(pair)

    async with trio.open_nursery() as nursery:
        for _ in range(len(cores.core_pairs()) + 2):
            nursery.start_soon(hold)
    assert len(served) == len(cores.core_pairs()) + 2


def test_nothing_outlives_a_runner_that_is_killed():
    leave = "import time\nif not os.fork(): os.setsid(); os.fork()\ntell(left=True)\ntime.sleep(90)"
    enter("a")
    enter("b", first_move=leave)
    with running(*OXO, "contest", "field", *QUICK, "--log", "wire.log") as runner:
        wait_until(lambda: Path("wire.log").exists() and len(facts()) == 3)
        descendants = [child.pid for child in psutil.Process(runner.pid).children(recursive=True)]
        runner.kill()
        assert len(descendants) >= 8
        wait_until(lambda: not any(map(is_alive, descendants)))


def test_a_command_sees_its_own_folder_and_not_the_organisers(scratch):
    for name in ("ann", "bo"):
        Path(name).mkdir()
        Path(name, "helper.py").write_text("")
    look = """
        tell(sees=sorted(os.listdir()), own=sorted(os.listdir('ann')))
        import helper
    """
    Path("ann/bot.py").write_text(bot_source(first_move=look))
    Path("bo/bot.py").write_text(bot_source())
    Path("alone.py").write_text(bot_source(first_move="tell(sees=os.listdir())"))
    bots = (
        "ann=cmd:python3 ann/bot.py",
        f"bo=cmd:{shlex.quote(sys.executable)} bo/bot.py",
        "cmd:python3 alone.py",
    )
    done = oxo(
        "tournament", *bots, "random", *QUICK, "--games", 1, "--sandbox", "--log", "wire.log"
    )
    assert f"ann sees {scratch / 'ann'}" in done.stderr
    assert sorted(map(str, facts())) == sorted(
        map(str, [{"sees": ["ann"], "own": ["bot.py", "helper.py"]}, {"sees": ["alone.py"]}] * 3)
    )
    assert [record.cause for record in stored()] == [None] * 6


def test_two_bots_in_one_folder_see_only_the_files_that_they_name():
    Path("bots").mkdir()
    for name in "ab":
        Path("bots", f"{name}.py").write_text(
            bot_source(first_move="tell(sees=os.listdir('bots'))")
        )
    bots = (f"{name}=cmd:python3 -S bots/{name}.py" for name in "ab")
    oxo("ladder", *bots, *QUICK, "--games", 1, "--sandbox", "--log", "wire.log")
    assert sorted(fact["sees"] for fact in facts()) == [["a.py"], ["b.py"]]


@pytest.fixture
def telltale(scratch):
    """A field whose code leaves a mark if it is ever run."""
    mark = scratch / "ran"
    for name in "ab":
        build = {"bot.toml": f'build = ["touch", "{mark}"]\nrun = "python3 bot.py"'}
        enter(name, build, start=f"open({str(mark)!r}, 'w')")
    return mark


def fake_bubblewrap(monkeypatch, complaint):
    Path("bin").mkdir()
    Path("bin/bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n")
    Path("bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)


@pytest.mark.parametrize(
    "command",
    [
        ("contest", "field"),
        ("ladder", "--from", "field"),
        ("check", "field/a"),
        ("match", "cmd:python3 field/a/bot.py", "random", "--sandbox"),
    ],
    ids=lambda command: command[0],
)
def test_without_bubblewrap_no_entrants_code_runs(command, telltale, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    said = refusal(*command, status=1)
    assert "apt install bubblewrap" in said
    assert "--no-sandbox" in said
    assert not telltale.exists()


@pytest.mark.parametrize(
    ("complaint", "mark", "advice"),
    [
        ("setting up uid map: Permission denied", "apparmor", "apparmor_parser"),
        ("No permissions to create new namespace", "docker", "seccomp=unconfined"),
        ("No permissions to create new namespace", None, "max_user_namespaces"),
        ("Unknown option --size", None, "0.8 or later"),
    ],
)
def test_a_refused_sandbox_says_how_to_mend_it(complaint, mark, advice, telltale, monkeypatch):
    fake_bubblewrap(monkeypatch, complaint)
    monkeypatch.setattr(sandbox, "_APPARMOR_SWITCH", Path("apparmor"))
    monkeypatch.setattr(sandbox, "_CONTAINER_MARKS", [Path("docker")])
    Path(mark or "neither").write_text("1\n")
    said = refusal("contest", "field", status=1)
    assert complaint in said
    assert advice in said
    assert not telltale.exists()


def test_only_no_sandbox_goes_on_without_it(telltale, monkeypatch):
    with monkeypatch.context() as mac:
        mac.setattr(sandbox.sys, "platform", "darwin")
        assert "only on Linux" in refusal("contest", "field", status=1)
    assert not telltale.exists()
    fake_bubblewrap(monkeypatch, "refused")
    assert oxo_json("contest", "field", *QUICK, "--no-sandbox")["played"] == 2
    assert telltale.exists()


def test_a_kernel_that_does_not_limit_processes_is_refused(telltale, monkeypatch):
    monkeypatch.setattr(sandbox, "_set_limits", lambda pid, confinement: None)
    assert "does not limit the processes" in refusal("contest", "field", status=1)


def test_a_database_that_bots_could_read_is_refused(telltale):
    database = Path(sys.prefix, "lib", "oxo.db")
    assert "that every bot sees" in refusal("contest", "field", "--db", database, status=1)
    assert not database.exists()


def test_a_short_seed_for_dice_is_warned_of():
    enter("a")
    enter("b")
    flags = ("contest", "field", *QUICK, "--game", "oxo-a", "--games", 1)
    assert [w["code"] for w in oxo_json(*flags, "--seed", 1)["warnings"]] == ["seed"]
    assert oxo_json(*flags, "--seed", SEED)["warnings"] == []
