"""A database that is deleted, moved or replaced while it is being written to."""

import errno
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import trio

from oxo_cli.events.display import Display
from oxo_server.errors import DatabaseLostError
from oxo_server.events.runner import Runner
from oxo_server.storage.database import Database
from tests.commands import PATIENCE_S, oxo, scripted, stored
from tests.storage.support import game, ids_in, make_database, names_in, open_with_games
from tests.wire import serving

pytestmark = pytest.mark.usefixtures("scratch")
DB = Path("data/oxo.db")
BOTS = [f"{name}={scripted()}" for name in "ab"]


def rescued(text):
    return Path(re.search(r"is saved in (.*?\.db)", str(text))[1])


def unlink(*endings):
    for ending in endings:
        Path(f"{DB}{ending}").unlink()


@pytest.mark.parametrize(
    ("accident", "cause", "old_file"),
    [
        (DB.unlink, "oxo.db was deleted while", None),
        (lambda: unlink("", "-wal", "-shm"), "oxo.db was deleted while", None),
        (lambda: shutil.rmtree("data"), "oxo.db was deleted while", None),
        (lambda: DB.rename("new.db"), "oxo.db was renamed", "new.db"),
        (lambda: DB.parent.rename("new"), "oxo.db was renamed", "new/oxo.db"),
        (lambda: unlink("-wal"), "oxo.db-wal was deleted", DB),
        (lambda: unlink("-shm"), "oxo.db-shm was deleted", DB),
    ],
    ids=["deleted", "all", "folder", "renamed", "folder renamed", "wal", "shm"],
)
def test_the_commit_that_notices_is_saved_and_no_later_one_is_taken(accident, cause, old_file):
    with closing(open_with_games(DB, 2)) as database:
        accident()
        database.add_games([game(3)])
        with pytest.raises(DatabaseLostError, match=cause) as lost:
            database.add_games([game(4)])
    assert "oxo.db" not in lost.value.cause
    assert ids_in(rescued(lost.value)) == ["1-1", "1-2", "1-3"]
    assert not old_file or ids_in(old_file) == ["1-1", "1-2", "1-3"]
    assert not list(Path().glob("data/*wal"))


def test_closing_reports_a_loss_that_no_write_has():
    database = open_with_games(DB, 1)
    DB.unlink()
    with pytest.raises(DatabaseLostError) as lost:
        database.close()
    assert ids_in(lost.value.saved) == ["1-1"]


@pytest.mark.parametrize("put", [shutil.move, shutil.copyfile])
def test_a_file_that_takes_its_place_is_not_damaged(put):
    # The two files have the same size and header.
    other = make_database("other.db", 1, players=("cat", "dan"))
    content = other.read_bytes()
    with closing(Database(make_database(DB, 1))) as database:
        database.add_games([game(2)])
        put(other, DB)
        with pytest.raises(DatabaseLostError) as lost:
            database.check_files()
    assert DB.read_bytes() == content
    assert not {"oxo.db-wal", "oxo.db-shm"} & set(names_in("data"))
    if put is shutil.move:
        assert ids_in(lost.value.saved) == ["1-1", "1-2"]
    else:
        assert lost.value.saved is None
        assert rescued(lost.value).name.endswith("-damaged.db")
        assert b'"1-2"' in Path(str(lost.value).partition("is kept as ")[2]).read_bytes()


@pytest.mark.parametrize(
    ("kept", "added"), [(0, 0), (5000, 0), (0, 1 << 20)], ids=["emptied", "cut", "written over"]
)
def test_a_wal_that_is_overwritten_is_noticed_and_never_applied(kept, added):
    before = make_database(DB, 1).read_bytes()
    with closing(Database(DB)) as database:
        database.add_games([game(2)])
        log = Path(f"{DB}-wal")
        log.write_bytes(log.read_bytes()[:kept] + bytes(added))
        with pytest.raises(DatabaseLostError, match="-wal was overwritten") as lost:
            database.add_games([game(3)])
    assert "latest games" not in str(lost.value)
    assert DB.read_bytes() == before
    assert not {"oxo.db-wal", "oxo.db-shm"} & set(names_in("data"))


def test_a_new_wal_that_another_program_has_written_is_left_alone():
    with closing(Database(make_database(DB, 1))) as database:
        database.add_games([game(2)])
        unlink("-wal", "-shm")
        write = f"import sqlite3; sqlite3.connect('{DB}').executescript('CREATE TABLE theirs (a)')"
        subprocess.run([sys.executable, "-IS", "-c", write], check=True)
        files = {path: path.read_bytes() for path in (DB, Path(f"{DB}-wal"))}
        with pytest.raises(DatabaseLostError, match="-wal was replaced") as lost:
            database.check_files()
    assert {path: path.read_bytes() for path in files} == files
    assert ids_in(lost.value.saved) == ["1-1", "1-2"]


def test_a_commit_that_cannot_be_saved_fails(monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("oxo_server.storage.backup.sync_path", no_room)
    monkeypatch.setenv("HOME", str(Path.cwd()))
    with closing(open_with_games(DB, 1)) as database:
        DB.unlink()
        with pytest.raises(DatabaseLostError, match=r"No copy could be saved.*No space left"):
            database.add_games([game(2)])
    assert [Path(name).suffix for name in names_in("data")] == [".wal"]


def test_ordinary_use_by_others_is_no_loss():
    with closing(open_with_games(DB, 1)) as database, closing(sqlite3.connect(DB)) as other:
        for number, command in enumerate(["PASSIVE", "TRUNCATE", "RESTART", "FULL"], 2):
            other.executescript(f"VACUUM; PRAGMA wal_checkpoint({command})")
            database.check_files()
            os.utime(DB, (number, number))
            database.add_games([game(number)])
    assert names_in("data") == ["oxo.db"]


def test_closing_one_connection_leaves_the_locks_of_another():
    with closing(open_with_games(DB, 1)):
        Database(DB, create=True).close()
        # A process that finds no lock takes itself for the last, and removes the `-wal`.
        read = f"import sqlite3; c = sqlite3.connect('{DB}'); c.execute('PRAGMA schema_version')"
        subprocess.run([sys.executable, "-IS", "-c", f"{read}; c.close()"], check=True)
        assert "oxo.db-wal" in names_in("data")


@pytest.mark.parametrize("command", ["match", "ladder"])
def test_an_event_stops_and_every_game_that_it_showed_is_saved(command, monkeypatch):
    def log_game(self, record, *_):
        shown.append(record.game_id)
        DB.unlink(missing_ok=True)

    shown = []
    with monkeypatch.context() as patch:
        patch.setattr(Display, "log_game", log_game)
        flags = ["--games", 6, "--concurrency", 1, "--db", DB]
        error = oxo(command, *BOTS, *flags, status=1).stderr
    assert "was deleted while it was in use" in error
    assert ids_in(rescued(error)) == shown
    assert len(shown) < 6
    if command == "match":
        oxo(*shlex.split(error.partition("To go on: oxo ")[2]))
        assert len(stored(rescued(error))) == 6


def test_a_match_notices_in_the_middle_of_a_game(monkeypatch):
    async def never_end(*_):
        DB.unlink()
        await trio.sleep(PATIENCE_S)
        pytest.fail("the loss was not noticed")

    monkeypatch.setattr(Runner, "run", never_end)
    assert "was deleted" in oxo("match", *BOTS, "--db", DB, status=1).stderr


def test_an_idle_server_tells_its_clients_and_stops(tmp_path):
    with serving(tmp_path, "--no-web") as server:
        ann, bob = server.pair()
        ann.send("resign")
        bob.expect("result", winner=1)
        cat, _ = server.pair(names=("cat", "dan"))
        server.db.unlink()
        result = cat.until("result")
        assert result["reason"] == "aborted"
        assert result["detail"] == "it could not be stored: the database was deleted"
        bob.expect("quit", reason="the server is shutting down")
        assert server.process.wait() == 1
    *log, last_line = server.log.read_text().splitlines()
    assert any("database_lost" in line for line in log)
    assert [record.reason for record in stored(rescued(last_line))] == ["resign"]
