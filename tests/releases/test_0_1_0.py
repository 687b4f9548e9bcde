"""What release 0.1.0 stored must open, whole, in every later one. Never make its files again.

The database has two matches, a Swiss, a batch of ladder games, a match that was interrupted, and a
run of the server that was killed with one game in play.
"""

import json
import shutil
from pathlib import Path

import pytest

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
