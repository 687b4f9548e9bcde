"""Only one process may hold an event."""

import errno
import fcntl
import os
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from oxo_server.storage.database import Database
from oxo_server.storage.event_lock import EventLockedError, lock_event, new_locked_event
from oxo_server.storage.players import LOBBY
from tests.commands import refusal, scripted

pytestmark = pytest.mark.usefixtures("scratch")
DB, LOCK = Path("oxo.db"), Path("oxo.db-event1.lock")


def assert_held():
    with pytest.raises(EventLockedError), lock_event(DB, 1):
        pass


def test_a_lock_on_a_file_that_the_last_holder_unlinked_does_not_count(monkeypatch):
    def release_and_lock(file, flags):
        first.close()
        flock(file, flags)

    first, flock = ExitStack(), fcntl.flock
    first.enter_context(lock_event(DB, 1))
    monkeypatch.setattr(fcntl, "flock", release_and_lock)
    with lock_event(DB, 1):
        assert_held()
    assert not LOCK.exists()


def test_a_holder_whose_file_was_deleted_leaves_the_next_holders_file():
    first = ExitStack()
    first.enter_context(lock_event(DB, 1))
    LOCK.unlink()
    with lock_event(DB, 1):
        first.close()
        assert_held()


def test_asking_whether_an_event_runs_does_not_keep_it_from_being_resumed(monkeypatch):
    with LOCK.open("a") as asker:
        fcntl.flock(asker, fcntl.LOCK_SH)
        monkeypatch.setattr(time, "sleep", lambda _: fcntl.flock(asker, fcntl.LOCK_UN))
        with lock_event(DB, 1):
            assert_held()


def test_release_0_1_0_and_we_see_each_others_locks():
    with LOCK.open("a") as theirs:
        fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert_held()
    with lock_event(DB, 1), LOCK.open("a") as theirs, pytest.raises(BlockingIOError):
        fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_new_event_is_locked_before_another_server_can_take_it_for_a_dead_one(monkeypatch):
    seen = []
    with closing(Database(DB, create=True)) as database, closing(Database(DB)) as other:
        monkeypatch.setattr(fcntl, "flock", lambda *_: seen.append(list(other.select(query))))
        query = "SELECT id FROM events"
        with new_locked_event(database, LOBBY, "{}") as event:
            assert (seen, list(other.select(query))) == ([[]], [(event,)])


@pytest.mark.parametrize(
    "command", [["serve", "--port", 0], ["match", f"a={scripted()}", f"b={scripted()}"]]
)
def test_a_file_system_without_flock_is_explained(monkeypatch, command):
    def no_flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", no_flock)
    # A server that runs in this process would take over its log.
    monkeypatch.setattr("structlog.configure", lambda **_: None)
    assert "No locks available; keep the database on a" in refusal(*command, status=1)
