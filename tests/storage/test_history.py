"""The filters of the question `history`."""

from contextlib import closing
from pathlib import Path

import pytest

from oxo_protocol.queries import GetHistory
from oxo_server.queries.answers import answer
from oxo_server.storage import history
from oxo_server.storage.database import Database
from oxo_server.storage.players import LADDER
from tests.commands import oxo
from tests.server.support import made_up

FORFEIT = {"reason": "aborted", "cause": "start", "forfeit": True}
GAMES = [
    ("ann@1", "bob@1", 1, {"reason": "disconnect", "cause": "crash"}),
    ("bob@2", "ann@1", 1, {"reason": "time"}),
    ("ann@2", "cat", None, {"reason": "exhausted"}),
    ("cat", "ann@2", None, {"reason": "aborted", "cause": "stall"}),
    ("ann@2", "cat", None, FORFEIT),
    ("ann@2", "cat", 0, {"conditions": "it's 5 nodes"}),
    *[("cat", "dan", 0, {})] * 120,
]


def stored_games(path):
    with closing(Database(path, create=True)) as database:
        event = database.add_event(LADDER, "{}")
        database.add_games(made_up(event, n, *g[:3], **g[3]) for n, g in enumerate(GAMES, 1))
    return closing(Database(path))


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with stored_games(tmp_path_factory.mktemp("history") / "oxo.db") as database:
        yield database


def pages(database, **fields):
    """Return the games' numbers on each page."""
    found, offset = [], 0
    while offset is not None:
        page = answer(GetHistory(**fields, offset=offset), database, None)
        found.append([int(game.game_id.partition("-")[2]) for game in page.games])
        offset = page.next
    return found


@pytest.mark.parametrize(
    ("fields", "numbers"),
    [
        ({"name": "ann", "opponent": "BOB"}, [2, 1]),
        ({"name": "ann", "opponent": "bob [2]"}, [2]),
        ({"name": "cat", "opponent": "ann", "result": "draw"}, [3]),
        ({"name": "ann", "result": "win"}, [6, 2]),
        ({"name": "ann", "result": "loss"}, [5, 1]),
        ({"name": "ann", "version": "1", "cause": "crash,time"}, [2, 1]),
        ({"name": "ann", "rated": True}, [6, 3, 2, 1]),
        ({"name": "ann", "rated": False}, [5, 4]),
        ({"name": "ann", "game": "ultimate", "result": "win"}, []),
        ({"conditions": "it's 5 nodes"}, [6]),
        ({"event": 1, "result": "aborted"}, [4]),
        ({"event": 9, "result": "aborted"}, []),
        ({"cause": "forfeit"}, [5]),
    ],
)
def test_a_filter_picks_its_games(database, fields, numbers):
    assert pages(database, **fields) == [numbers]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"result": "win"}, "give a name"),
        ({"opponent": "ann"}, "give a name"),
        ({"name": "ann", "opponent": "zed"}, "no player called 'zed'"),
        ({"cause": "') OR 1 --"}, "unknown cause"),
    ],
)
def test_a_filter_that_names_nothing_is_refused(database, fields, words):
    assert words in answer(GetHistory(**fields), database, None).message


@pytest.mark.parametrize("scope", [{}, {"event": 1}, {"name": "cat"}])
def test_one_question_searches_only_so_many_games(database, monkeypatch, scope):
    monkeypatch.setattr(history, "MAX_SEARCHED", 55)
    assert pages(database, cause="stall", **scope) == [[], [], [4]]
    found = pages(database, cause="resign", **scope)
    assert [number for page in found for number in page] == list(range(126, 5, -1))


@pytest.mark.usefixtures("scratch")
def test_games_between_merged_players_are_not_rated_and_an_old_name_is_followed():
    with stored_games(Path("oxo.db")) as database:
        oxo("league", "merge", "dan", "cat", "--force")
        assert pages(database, name="cat", rated=True) == [[6, 3]]
        assert pages(database, name="ann", opponent="dan", result="win") == [[6]]
