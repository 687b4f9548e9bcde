"""Running `oxo`, and bots, as a user would."""

import io
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import psutil
import pytest

from oxo_cli import main
from oxo_engine import GameRecord, verify
from oxo_server.storage.database import Database
from tests.tracebacks.plugin import check_stderr

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "clients" / "examples"
OXO = [sys.executable, "-P", "-m", "oxo_cli"]
PATIENCE_S = 90  # Only a failing test waits this long.


def oxo(*arguments, status=0):
    """Run `oxo` in this process, which saves its start-up. Its bots are real processes."""
    arguments = list(map(str, arguments))
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main(arguments)
    texts = (stream.buffer.getvalue().decode() for stream in (out, err))
    return _checked(subprocess.CompletedProcess(arguments, ended.value.code, *texts), status)


def oxo_process(*arguments, status=0, **options):
    """Run `oxo` as a process, for what only that can show: its input, environment or imports."""
    command = [*OXO, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=170, **options)
    return _checked(done, status)


def _checked(done, status):
    check_stderr(done.stderr)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refusal(*arguments, status=2):
    """Return everything that a call prints when it fails."""
    done = oxo(*arguments, status=status)
    return done.stdout + done.stderr


def oxo_json(*arguments, status=0):
    return json.loads(oxo(*arguments, "--json", status=status).stdout)


@contextmanager
def running(*command, **options):
    """Start a process, and kill it after the block."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
            if process.stderr and not process.stderr.closed:
                # A child of the process may still hold the pipe open, so this read must not wait.
                os.set_blocking(process.stderr.fileno(), False)
                check_stderr((process.stderr.buffer.read() or b"").decode(errors="replace"))


def python_bot(script, *arguments, kind="cmd"):
    return f"{kind}:{shlex.join([sys.executable, str(script), *map(str, arguments)])}"


def scripted(*habits):
    """A BOT with these habits; see scripted_bot.py."""
    script = Path(__file__).with_name("scripted_bot.py")
    return f"cmd:{shlex.join([sys.executable, '-IS', str(script), *habits])}"


def stored(db="oxo.db"):
    """Every game in the database, each of which must verify."""
    database = Database(Path(db))
    records = [GameRecord.from_json(line) for line in database.exported_games()]
    database.close()
    for record in records:
        verify(record)
    return records


def essence(records):
    """What must not depend on how an event was run."""
    return [(r.game_id, r.game, r.players, r.moves, r.winner, r.reason, r.secret) for r in records]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def logged_pids():
    """The processes of scripted bots with the habit `pids`."""
    path = Path("pids")
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []
