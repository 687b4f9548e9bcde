"""What a site says of an event or a ladder, and what it leaves out of a large one."""

from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from oxo_cli.report import event_results, ladder_results, site
from oxo_server.storage.database import Database
from oxo_server.storage.players import EVENT
from tests.commands import oxo, oxo_json
from tests.report.stored import (
    add_server_run,
    brief,
    data_of,
    entrant,
    event_of,
    listing_of,
    lost_by,
    rows_of,
    store,
    text_of,
)

pytestmark = pytest.mark.usefixtures("scratch")
FIELD = ["ann", "bob", "cat", "dan", "eve"]


@pytest.mark.parametrize("format", ["round-robin", "gauntlet", "swiss", "knockout"])
def test_the_standings_are_those_of_the_event(format):
    store(event_of(FIELD, format=format))
    oxo("report", "site")
    keys = ("rank", "name", "points", "wins", "draws", "losses", "elo", "error95", "remark")
    expected = [[row[key] for key in keys] for row in oxo_json("resume")["standings"]]
    rows = list(rows_of("site").values())
    assert [[row[key] for key in keys] for row in rows] == expected
    games = listing_of("site")["games"]
    for index, row in enumerate(rows):
        for other, score in enumerate(row["against"]):
            between = [game for game in games if sorted(game["seats"]) == sorted((index, other))]
            won = sum(game["seats"][game["winner"]] == index for game in between)
            assert score == ([won, len(between)] if between else None)


def test_an_unfinished_knockout_has_no_winner():
    store(event_of(FIELD[:4], format="knockout"), stop_after=3)
    assert oxo_json("report", "site")["games"] == 3
    assert "This event is unfinished" in text_of("site/index.html")
    assert {row["remark"] for row in rows_of("site").values()} == {"still in"}


def test_faults_and_warnings_are_readable_without_javascript():
    def play(job):
        return replace(lost_by(job, "bob"), moves=["e5"], times_ms=[1.0])

    store(event_of([entrant("ann", version="1.2"), "bob"], games=8, format="match"), play)
    oxo("report", "site")
    text = text_of("site/index.html")
    assert "1 ann 1.2 8 8 0 0" in text
    assert "crash 8" in text
    assert "Warning: 6 of 8 games are repeats" in text
    assert "Limit 100 ms a move Margin 20 ms" in text


def test_a_contest_that_is_run_again_shows_the_games_that_it_carried_over():
    event = event_of(["ann", "bob"], is_contest=True)
    store(event, lambda job: lost_by(job, "bob", stderr=["an old bug"]))
    with closing(Database(Path("oxo.db"))) as database:
        rows = list(database.rows_of(1))
        database.add_event(EVENT, event.to_json(), lambda new: database.carry_over(new, rows))
    written = oxo_json("report", "site")
    assert (written["event"], rows_of("site")["ann"]["points"]) == (2, 2)
    assert set(listing_of("site")["replays"]) == {"1-1", "1-2"}
    assert "an old bug" in text_of(written["pages"]["bob"])


def test_two_versions_of_one_bot_are_told_apart():
    twins = [entrant(f"ab [{version}]", player="ab", version=version) for version in "12"]
    store(event_of(twins), lambda job: lost_by(job, "ab [1]", stderr=["only in one"]))
    pages = oxo_json("report", "site")["pages"]
    assert "only in one" in text_of(pages["ab [1]"])
    assert "only in one" not in text_of(pages["ab [2]"])


def test_a_ladder_has_the_games_of_every_batch_in_its_table_and_no_others():
    store(event_of(["ann", "bob"]), ladder=True)
    store(event_of(["ann", "other"], game="oxomium"), ladder=True)
    store(event_of(["ann", "unrated"]))
    store(event_of(["ann", "cat"]), lambda job: lost_by(job, "cat"), ladder=True)
    assert set(oxo_json("report", "site")["pages"]) == {"ann", "cat"}
    rated = oxo_json("ratings", "--ladder", "--game", "ultimate")["ratings"]
    rows = rows_of("site")
    assert [(name, row["elo"]) for name, row in rows.items()] == [
        (row["name"], row["elo"]) for row in rated
    ]
    assert rows["ann"]["against"] == [None, [2, 2], [2, 2]]
    assert rows["cat"]["faults"] == "crash 2"
    assert [game["game_id"] for game in listing_of("site")["games"]] == ["4-2", "4-1", "1-2", "1-1"]


def test_a_server_shows_each_of_its_ladders_and_gives_each_name_one_page():
    store(event_of([entrant("ann", version="1"), "bob"]), ladder=True)
    store(event_of([entrant("ann", version="2"), "cat"], game="oxomium"), ladder=True)
    pages = oxo_json("report", "site", "--event", add_server_run())["pages"]
    titles = [table["title"] for table in data_of(Path("site/index.html"))["tables"]]
    assert titles == ["oxomium at 100 ms a move", "ultimate at 100 ms a move"]
    assert set(pages) == {"ann", "bob", "cat"}
    assert "in its 4 games" in text_of(pages["ann"])


def test_every_pairing_gets_its_latest_replays_before_any_gets_more(monkeypatch):
    monkeypatch.setattr(site, "MAX_REPLAYS", 8)
    monkeypatch.setattr(event_results, "MAX_LISTED_GAMES", 15)
    store(event_of(FIELD[:3], games=6))
    oxo("report", "site")
    numbers = sorted(int(game[2:]) for game in listing_of("site")["replays"])
    assert numbers == [7, 8, 13, 14, 15, 16, 17, 18]
    assert len(list(Path("site/oxo-data").iterdir())) == 8 + 1
    text = text_of("site/index.html")
    assert "Only the latest 15 of the 18 games are listed" in text
    assert "Only 8 games have a replay" in text
    assert rows_of("site")["ann"]["games"] == 12


def test_a_large_ladder_shows_its_leaders_and_this_batchs_entrants(monkeypatch):
    for name, limit in (("MAX_ROWS", 3), ("MAX_CROSS_TABLE_ROWS", 2), ("MAX_LISTED_GAMES", 5)):
        monkeypatch.setattr(ladder_results, name, limit)
    store(event_of(FIELD), brief, ladder=True)
    store(event_of(["ann", "eve", "new"]), ladder=True, stop_after=2)
    oxo("report", "site")
    assert {name: len(row["against"]) for name, row in rows_of("site").items()} == {
        "ann": 2,
        "bob": 2,
        "cat": 0,
        "eve": 0,
    }
    text = text_of("site/index.html")
    assert "Only the latest 5 of the 22 games" in text
    assert "show 4 of its 5 bots" in text
    assert "Not rated new has no rated games" in text
