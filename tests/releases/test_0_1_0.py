"""What release 0.1.0 stored must open, whole, in every later one. Never make its files again.

The database has two matches, a Swiss, a batch of ladder games, a match that was interrupted, and a
run of the server that was killed with one game in play.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from oxo_server.storage.database import Database
from oxo_server.storage.snapshots import read_snapshot
from tests.commands import oxo, oxo_json, stored
from tests.wire import serving

FILES = Path(__file__).with_name("0.1.0")
EXPORT = FILES / "games.jsonl"
ANNS_TOKEN = "oxo_cdd6ebaabbbbc81bf3beb6e8379116a59f3aab59b4aa7f05"


@pytest.fixture
def db(scratch):
    return shutil.copy(FILES / "arena.db", scratch / "server.db")


def test_the_export_verifies_and_can_be_shown():
    assert "all 16" in oxo("verify", EXPORT).stdout
    assert "oxo-d  game 2-1: greedy against random" in oxo("show", EXPORT, "2-1").stdout


def test_the_database_gives_every_field_that_it_gave(db):
    now = oxo("export", "--db", db).stdout.splitlines()
    for old, new in zip(EXPORT.read_text().splitlines(), now, strict=True):
        assert json.loads(old).items() <= json.loads(new).items()


def test_the_ladder_keeps_its_results(db):
    rows = oxo_json("ratings", "--db", db, "--ladder")["ratings"]
    assert [(row["name"], row["version"], row["wins"], row["losses"]) for row in rows] == [
        ("greedy", None, 4, 1),
        ("random", None, 1, 3),
        ("ann", "1", 0, 1),
    ]


def test_the_league_can_be_changed_and_changed_back(db):
    before = [oxo_json(command, "--db", db) for command in ("ratings", "players", "events")]
    oxo("league", "rename", "ann", "anna", "--force", "--db", db)
    oxo("league", "hide", 1, 2, "--db", db)
    assert "anna" in {row["name"] for row in oxo_json("ratings", "--db", db)["ratings"]}
    assert oxo_json("events", "--db", db)["total"] == before[2]["total"] - 2
    oxo("league", "undo", 1, 2, 3, "--db", db)
    assert [oxo_json(command, "--db", db) for command in ("ratings", "players", "events")] == before


def test_the_interrupted_match_is_finished(db):
    before = stored(db)
    assert oxo_json("resume", "--db", db, "--concurrency", 1)["games"] == 6
    added = [record.game_id for record in stored(db) if record not in before]
    assert added == ["5-3", "5-4", "5-5", "5-6"]


def test_a_server_knows_the_token_the_events_and_the_game_that_was_cut_short(db):
    with serving(db.parent) as server:
        ann = server.member("ann", ANNS_TOKEN)
        assert ann.ask("record", game_id="6-3")["game"]["reason"] == "aborted"
        assert [row["points"] for row in ann.ask("event", event=3)["rows"]] == [1.5, 1.5, 1, 0]


@pytest.fixture
def mixed_db(scratch):
    """Ladder games at two limits and with an option set, and an SPRT of two games repeated."""
    return shutil.copy(FILES / "mixed.db", scratch / "server.db")


def test_games_that_were_rated_together_are_rated_apart(mixed_db):
    def games_of_random():
        rows = oxo_json("ratings", "--db", mixed_db, "--ladder")["ratings"]
        return {(r["conditions"], r["version"]): r["games"] for r in rows if r["name"] == "random"}

    deep, shallow = "2000 nodes a move", "20 nodes a move"
    assert games_of_random() == {(deep, None): 6, (deep, "Seed=7"): 2, (shallow, None): 4}
    flags = ["--db", mixed_db, "--nodes", 2000, "--games", 1, "--set", "random.Seed=7"]
    assert oxo_json("ladder", "greedy", "random", *flags)["warnings"] == []
    assert games_of_random() == {(deep, None): 6, (deep, "Seed=7"): 3, (shallow, None): 4}


def test_the_same_command_goes_on_with_the_players_that_it_made(scratch):
    db = shutil.copy(FILES / "settings.db", scratch)
    settings = ["--nodes", 20, "--set", "a.nodes=100", "--set", "b.seed=7"]
    result = oxo_json("ladder", "a=greedy", "b=random", *settings, "--games", 1, "--db", db)
    assert ([row["games"] for row in result["ratings"]], result["warnings"]) == ([3, 3], [])


def test_a_verdict_that_came_from_repeats_is_withdrawn(mixed_db):
    with closing(Database(mixed_db)) as database:
        assert not list(database.select("PRAGMA foreign_key_check"))
        ((old,),) = database.select("SELECT json FROM bulletins")
        shown = read_snapshot(database, 4)
    assert json.loads(old)["sprt"]["verdict"] == "H0"
    assert (shown.sprt.verdict, shown.match.error95) == (None, None)
    assert [warning.code for warning in shown.warnings] == ["repeats"]
    result = oxo_json("resume", "--db", mixed_db)
    assert (result["distinct"], result["verdict"]) == (2, None)
    rows = oxo_json("ratings", "--db", mixed_db)["ratings"]
    assert [row["games"] - row["repeats"] for row in rows if row["name"] == "a"] == [2]


def test_a_database_that_cannot_be_upgraded_in_place_is_still_read(db, monkeypatch):
    # File permissions would not stop root, so we have SQLite open the file as it then would.
    def read_only(path, **options):
        return connect(path and f"{path.as_uri()}?mode=ro", uri=True, **options)

    connect, before = sqlite3.connect, db.read_bytes()
    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert len(oxo("export", "--db", db).stdout.splitlines()) == 16
    assert "readonly" in oxo("token", "bob", "--db", db, status=1).stderr
    assert db.read_bytes() == before
