"""Standard streams that are full, closed or a broken pipe."""

import io
import os
import subprocess
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import pytest

from oxo_cli import main
from oxo_cli.events.display import Display
from oxo_cli.streams import OutputError, guarded_streams
from oxo_server.errors import JobError
from oxo_server.storage import names
from oxo_server.storage.database import Database
from tests.commands import OXO, oxo, scripted, stored
from tests.storage.support import make_database

pytestmark = pytest.mark.usefixtures("scratch")
BOTS = [f"{name}={scripted()}" for name in "ab"]
FULL = "oxo: cannot write to standard output: No space left on device"
needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def full():
    return Path("/dev/full").open("w")


def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return os.fdopen(writer, "w")


def failure(stdout, *arguments):
    """Return the standard error. Closing `stdout` flushes it, as Python does at exit."""
    errors = io.StringIO()
    with stdout, redirect_stdout(stdout), redirect_stderr(errors):  # noqa: SIM117
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
    assert ended.value.code == 1
    return errors.getvalue()


@needs_dev_full
@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "--version",
        "export",
        "show",
        "verify oxo.db",
        "ratings --csv",
        "stats --wdl 1,2,3",
        "stats --wdl 1,2,3 --json",
    ],
)
def test_a_full_disk_gives_one_line_and_a_closed_pipe_none(command):
    make_database("oxo.db", 2)
    assert failure(full(), *command.split()) == f"{FULL}\n"
    assert failure(broken_pipe(), *command.split()) == ""


@needs_dev_full
def test_a_token_that_nobody_saw_changes_nothing():
    assert failure(full(), "token", "ann") == f"{FULL}; ann is not registered\n"
    failure(broken_pipe(), "token", "ann")
    token = oxo("token", "ann").stdout
    assert failure(full(), "token", "ann", "--replace") == f"{FULL}; ann keeps its old token\n"
    failure(broken_pipe(), "token", "ann", "--replace")
    with closing(Database(Path("oxo.db"))) as database:
        assert names.registrations(database) == [("ann", names.hash_of(token))]


def test_of_two_commands_that_register_one_name_the_second_fails(monkeypatch):
    oxo("token", "ann")
    monkeypatch.setattr(names, "registration_of", lambda *_: None)
    assert "printed is not valid" in oxo("token", "ann", status=1).stderr


@needs_dev_full
def test_an_event_whose_output_fills_up_loses_no_game(monkeypatch):
    def fill_up(*_):
        with full() as device:
            os.dup2(device.fileno(), stdout.fileno())

    stdout = Path("out").open("w")  # noqa: SIM115
    with monkeypatch.context() as patch:
        patch.setattr(Display, "report_fault", fill_up)
        error = failure(stdout, "match", *BOTS, "--games", 2, "--concurrency", 1)
    assert error == f"{FULL}\nTo go on: oxo resume --db oxo.db --event 1\n"
    assert len(stored()) == 1
    assert f"{FULL}; the games are stored, and `oxo resume" in failure(full(), "resume", "--json")
    assert len(stored()) == 2


@needs_dev_full
def test_a_failure_that_the_command_outlives_still_fails_it():
    with (
        full() as stdout,
        redirect_stdout(stdout),
        pytest.raises(OutputError),
        guarded_streams(),
        suppress(JobError),
    ):
        print("lost", flush=True)


@needs_dev_full
def test_a_full_standard_error_stops_nothing_but_fails_the_command():
    with full() as stderr, redirect_stderr(stderr), pytest.raises(SystemExit) as ended:
        main(["match", *BOTS, "--games", "2", "--json"])
    assert (ended.value.code, len(stored())) == (1, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("token ann >&-", "cannot write to standard output: it is closed; ann is not registered"),
        ("verify - <&-", "cannot read standard input: Bad file descriptor"),
    ],
    ids=["output", "input"],
)
def test_a_closed_stream_is_explained(line, message):
    done = subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *OXO], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, f"oxo: {message}\n")
