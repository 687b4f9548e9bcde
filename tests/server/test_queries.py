"""Standings, profiles and stored games over the protocol."""

import json
import signal
from contextlib import closing
from random import Random
from unittest.mock import Mock

import psutil
import pytest
import trio

from oxo_engine import GameRecord, verify
from oxo_protocol import MAX_LINE_BYTES
from oxo_protocol.queries import GetEvents
from oxo_server.queries import client, watchdog
from oxo_server.storage.database import Database
from oxo_server.storage.players import LADDER
from tests.commands import is_alive, oxo, scripted, stored, wait_until
from tests.server.support import made_up
from tests.wire import serving

WIDE = [f"{number:02}" + "\U00020000" * 38 + "@" + "\U00020000" * 64 for number in range(60)]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """ann@1 scores three in four against greedy; ann@2 has met 60 bots with the longest names."""
    directory, random = tmp_path_factory.mktemp("archive"), Random(1)
    games = [("ann@1", "greedy", int(n % 4 == 0)) for n in range(200)]
    games += [("greedy", "ann@1", int(n % 4 > 0)) for n in range(200)]
    random.shuffle(games)
    games += [("ann@2", name, 1) for name in WIDE] + [(name, WIDE[0], 0) for name in WIDE[1:]]
    with closing(Database(directory / "server.db", create=True)) as database:
        event = database.add_event(LADDER, "{}")
        database.add_games(made_up(event, number, *game) for number, game in enumerate(games, 1))
        database.add_games([made_up(event, 999, "ann@1", "greedy", None, reason="aborted")])
    talker = scripted("info=\U00020000\U00020000\U00020000", "name=talker")
    flags = ["--game", "oxo-all", "--games", 1, "--seed", 1, "--db", directory / "server.db"]
    oxo("match", talker, talker, *flags)
    with serving(directory) as server:
        server.reader = server.join("reader")
        yield server


def pages(peer, kind, **fields):
    offset = 0
    while offset is not None:
        page = peer.ask(kind, **fields, offset=offset)
        assert len(peer.last_line.encode()) <= MAX_LINE_BYTES
        offset = page.get("next")
        yield page


def test_standings(archive):
    first, second = pages(archive.reader, "standings", game="oxomium")
    assert [row["rank"] for row in first["rows"] + second["rows"]] == list(range(1, 64))
    assert (first["games"], first["players"]) == (519, 63)
    assert archive.reader.ask("standings", game="oxo-all")["rows"] == []


def test_a_profile_has_each_opponent_and_a_trend_that_ends_at_the_rating(archive):
    profile = archive.reader.ask("profile", game="oxomium", name="ANN", version="1")
    standing, trend = profile["standing"], profile["trend"]
    assert standing["elo"] == pytest.approx(191, abs=2)
    assert profile["opponents"] == [
        {"name": "greedy", "version": None, "elo": 0, "wins": 300, "draws": 0, "losses": 100}
    ]
    assert (trend[0]["games"], trend[-1]["games"]) == (1, 400)
    assert (trend[-1]["elo"], trend[-1]["error95"]) == (standing["elo"], standing["error95"])
    assert trend[1]["error95"] > 3 * trend[-1]["error95"]
    newest = list(pages(archive.reader, "profile", game="oxomium", name="ann"))
    assert newest[0]["versions"] == ["2", "1"]
    assert sum(len(page["opponents"]) for page in newest) == 60


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({}, 521),
        ({"event": 1}, 520),
        ({"name": "Ann"}, 461),
        ({"name": "ann", "version": "2", "game": "oxomium"}, 60),
        ({"name": "ann", "game": "ultimate"}, 0),
        ({"name": "'; DROP TABLE games; --"}, 0),
    ],
)
def test_a_history_has_each_game_once_the_newest_first(archive, fields, count):
    games = [game for page in pages(archive.reader, "history", **fields) for game in page["games"]]
    places = [tuple(map(int, game["game_id"].split("-"))) for game in games]
    assert places == sorted({*places}, reverse=True)
    assert len(places) == count


def test_a_long_record_comes_in_pages_that_make_the_stored_game(archive):
    first, *rest = (p["game"] for p in pages(archive.reader, "record", game_id="2-1", info=True))
    assert rest
    for page in rest:
        first |= {key: first[key] + page[key] for key in ("moves", "times_ms", "info")}
    record = GameRecord.from_json(json.dumps(first))
    verify(record)
    assert record == stored(archive.db)[-1]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("standings", {"game": "chess"}),
        ("profile", {"game": "oxomium", "name": "nobody"}),
        ("history", {"game": "oxomium"}),
        ("record", {"game_id": "9" * 30 + "-1"}),
    ],
)
def test_what_is_not_there_is_explained(archive, kind, fields):
    assert (
        archive.reader.ask(kind, **fields).items() >= {"code": "unknown", "request": kind}.items()
    )


def test_netcat_gets_every_answer_before_its_quit(archive):
    peer = archive.connect()
    peer.type(
        "id me\nstandings oxomium\nprofile oxomium ann version=1\nhistory ann\nrecord 2-1\nquit"
    )
    text = peer.until_text("Goodbye")
    for expected in (
        "The oxomium ladder: 519 games",
        "For more, add: offset=50",
        "   300      0    100  greedy, +0",
        "Game 1-999: oxomium, ann [1] * greedy (aborted)",
        "Game 2-1: oxo-all, talker",
    ):
        assert expected in text


async def test_a_stopped_query_process_is_killed_and_another_answers(tmp_path, monkeypatch):
    Database(tmp_path / "server.db", create=True).close()
    queries, others = client.QueryClient(tmp_path / "server.db"), psutil.Process().children()
    # Only the stopped process is given so little time. The failure's log entry restores the rest.
    log = Mock(**{"error.side_effect": lambda *_, **__: monkeypatch.undo()})
    monkeypatch.setattr(client, "log", log)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(queries.run)
        assert (await queries.ask(GetEvents(), None)).events == []
        (stopped,) = set(psutil.Process().children()) - set(others)
        stopped.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(watchdog, "IDLE_S", watchdog.CHECK_S)
        assert (await queries.ask(GetEvents(), None)).events == []
        nursery.cancel_scope.cancel()
    assert "did not run" in log.error.call_args.kwargs["cause"]
    assert not stopped.is_running()


def test_the_query_process_and_its_fitter_end_with_a_server_that_is_killed(tmp_path):
    with closing(Database(tmp_path / "server.db", create=True)) as database:
        database.add_games([made_up(database.add_event(LADDER, "{}"), 1, "ann", "bob", 0)])
    with serving(tmp_path) as server:
        assert server.join("reader").ask("standings", game="oxomium")["games"] == 1
        family = psutil.Process(server.process.pid).children(recursive=True)
        helpers = [p for p in family if any("oxo_server.queries" in word for word in p.cmdline())]
        assert len(helpers) == 2
        helpers[1].send_signal(signal.SIGSTOP)
        server.process.kill()
        wait_until(lambda: not any(is_alive(helper.pid) for helper in helpers))
