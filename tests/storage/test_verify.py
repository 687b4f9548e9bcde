"""`oxo verify` must not pass what it has not checked."""

from pathlib import Path

import pytest

from tests.commands import oxo, refusal
from tests.storage.support import game, make_database

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize("content", [b"", b"\n \r\n", b"\xef\xbb\xbf", b"\xff\xfe\r\0\n\0", None])
def test_no_games_is_a_failure(content):
    if content is None:
        make_database("games", 0)
    else:
        Path("games").write_bytes(content)
    assert refusal("verify", "games", status=1) == "oxo: games holds no games to check\n"


def test_a_databases_games_are_replayed():
    assert oxo("verify", make_database("good.db", 2)).stdout == "games that hold: all 2\n"
    assert "game 1-1: move 1" in refusal("verify", make_database("a.db", 1, moves=["z"]), status=1)


def test_what_could_not_be_checked_is_counted():
    games = [game(1), game(2, moves=[], times_ms=[]), game(3, clock=None)]
    Path("games").write_bytes(b"\n".join(record.to_json() for record in games))
    assert oxo("verify", "games").stderr.splitlines() == [
        "games in which no player moved: 1 of 3",
        "games with no `clock` to check their times against: 1 of 3",
    ]
