"""Making backups, and reading and restoring copies of every origin."""

import errno
import fcntl
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from oxo_server.errors import StorageError
from oxo_server.storage import backup, connection
from oxo_server.storage.database import Database
from oxo_server.storage.sync import sync_path
from tests.commands import ROOT, oxo, refusal
from tests.storage.support import game, ids_in, make_database, names_in, open_with_games

pytestmark = pytest.mark.usefixtures("scratch")
NOBODY = 65534
PAGE = 4096


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as opened:
        return opened.execute(statement).fetchall()


def zero_an_index(db):
    ((page,),) = run_sql(db, "SELECT rootpage FROM sqlite_master WHERE name = 'games_by_player0'")
    with db.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))


def change(old, new):
    return lambda db: db.write_bytes(db.read_bytes().replace(old, new, 1))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (zero_an_index, "it is damaged"),
        (change(b'["e5"]', b'["e4"]'), "disagrees with its row"),
        (change(b'"moves"', b'"mov\xff\0"'), "not a game record"),
        (change(b"CREATE TABLE names", b"CREATE \xff\xffBLE names"), "schema is damaged"),
        (lambda db: run_sql(db, "DELETE FROM records WHERE id = 2"), "game 1-2 has no record"),
        (lambda db: run_sql(db, "DELETE FROM events"), "row of `events` that is missing"),
        (lambda db: os.truncate(db, 5 * PAGE), "malformed"),
        (lambda db: os.truncate(db, 0), "it is empty"),
    ],
    ids=["index", "move", "json", "schema", "record", "event", "cut", "empty"],
)
def test_damage_is_refused_and_leaves_no_file(damage, cause):
    damage(make_database("oxo.db", 3))
    Path("copies").mkdir()
    assert cause in refusal("backup", "copies/a.db", status=1)
    assert names_in("copies") == []
    oxo("verify", "oxo.db", status=1)


@pytest.mark.parametrize("has_links", [True, False])
def test_a_copy_is_synced_before_it_has_its_name_and_replaces_nothing(monkeypatch, has_links):
    def no_links(*_):
        raise OSError(errno.EPERM, "no hard links")

    make_database("oxo.db", 1)
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", no_links)
    synced = []
    monkeypatch.setattr(backup, "sync_path", lambda p: synced.append((p.is_dir(), a.exists())))
    oxo("backup", a := Path("a.db"))
    assert (synced, ids_in(a)) == ([(False, False), (True, True)], ["1-1"])

    monkeypatch.setattr(backup, "sync_path", lambda _: Path("b.db").write_text("theirs"))
    assert "b.db exists already" in refusal("backup", "b.db", status=1)
    assert Path("b.db").read_text() == "theirs"
    Path("c.db-wal").write_text("SQLite would apply this to the copy")
    assert "c.db-wal exists already" in refusal("backup", "c.db", status=1)


@pytest.fixture
def public(monkeypatch):
    """A folder that any user can reach, which pytest's own are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o777)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        monkeypatch.chdir(folder)
        yield Path(folder)


@contextmanager
def read_only(folder):
    """Permissions do not stop root, so root becomes another user during the block."""
    for path in folder.iterdir():
        path.chmod(0o444)
    folder.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        with pytest.raises(PermissionError):
            (folder / "probe").touch()
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("origin", ["backup", "0.1.0", "plain", "-wal", "-wal -shm"])
def test_every_reading_command_works_in_a_read_only_folder(public, origin):
    def read(db):
        commands = [["export"], ["ratings"], ["show"], ["token", "--list"]]
        oxo("backup", "--db", db, copy := f"{db.parent.name}.db")
        printed = [oxo(*command, "--db", db).stdout for command in commands]
        return [*printed, oxo("verify", db).stdout, oxo("export", "--db", copy).stdout]

    db = public / "shelf" / "a.db"
    db.parent.mkdir()
    if origin == "0.1.0":
        shutil.copyfile(ROOT / "tests/releases/0.1.0/arena.db", db)
    elif origin == "plain":
        make_database(db, 3)
    else:
        with closing(open_with_games("live.db", 3)) as live:
            if origin == "backup":
                live.back_up(db)
            for ending in ("", *origin.split()) if origin != "backup" else ():
                shutil.copyfile(f"live.db{ending}", f"{db}{ending}")
    # This also imports all that the commands need, which the other user may be unable to read.
    expected = read(shutil.copytree(db.parent, public / "writable") / db.name)
    assert len(expected[0].splitlines()) == (16 if origin == "0.1.0" else 3)
    with read_only(db.parent):
        assert read(db) == expected
        assert oxo("token", "cat", "--db", db, status=1).stdout == ""
        if origin == "0.1.0":
            assert "Won" in oxo("resume", "--event", 1, "--db", db).stdout


def test_a_copy_is_put_in_wal_mode_by_its_first_write_and_not_by_a_read(monkeypatch):
    run_sql(make_database("oxo.db", 1), "VACUUM INTO 'copy.db'")
    oxo("export", "--db", "copy.db")
    assert run_sql("copy.db", "PRAGMA journal_mode") == [("delete",)]
    monkeypatch.setattr(connection, "LOCK_WAIT_S", 0)
    with (
        closing(Database(Path("copy.db"), wait_s=0)) as database,
        closing(sqlite3.connect("copy.db", isolation_level=None)) as reader,
    ):
        reader.executescript("BEGIN; SELECT * FROM games")
        with pytest.raises(StorageError, match="cannot be put in WAL mode while another program"):
            database.add_games([game(2)])
        reader.execute("COMMIT")
        database.add_games([game(2)])
        reader.executescript("BEGIN; SELECT * FROM games")
        database.add_games([game(3)])
    assert ids_in("copy.db") == ["1-1", "1-2", "1-3"]


def test_macos_is_asked_to_empty_the_drives_cache(monkeypatch):
    with closing(Database(Path("oxo.db"), create=True)) as database:
        for setting in ("fullfsync", "checkpoint_fullfsync"):
            assert list(database.select(f"PRAGMA {setting}")) == [(1,)]

    def full_fsync(_, command):
        calls.append(command)
        if failure:
            raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_fsync)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    for failure, expected in ((0, [51]), (errno.ENOTSUP, [51, "fsync"])):  # noqa: B007
        calls = []
        sync_path(Path("oxo.db"))
        assert calls == expected
    failure = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        sync_path(Path("oxo.db"))
