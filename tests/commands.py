"""Running `oxo`, and bots, as a user would."""

import io
import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import psutil
import pytest

from oxo_engine import GameRecord, verify
from oxo_server.cli import main
from oxo_server.storage.database import Database

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "clients" / "examples"
OXO = [sys.executable, "-P", "-m", "oxo_server"]
PATIENCE_S = 90  # Only a failing test waits this long.


def oxo(*arguments, status=0, **options):
    done = subprocess.run(
        [*OXO, *map(str, arguments)], capture_output=True, text=True, timeout=170, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "oxo_server" not in done.stderr, "a traceback of ours:\n" + done.stderr
    return done


def refusal(*arguments, status=2):
    """What a call that fails before any game prints. Run in this process, to save its start-up."""
    printed = io.StringIO()
    with redirect_stderr(printed), redirect_stdout(printed), pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    assert ended.value.code == status, printed.getvalue()
    return printed.getvalue()


def oxo_json(*arguments, **options):
    return json.loads(oxo(*arguments, "--json", **options).stdout)


@contextmanager
def running(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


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
