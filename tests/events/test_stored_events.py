"""What a server says of an event from what its runner has stored."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import trio
from msgspec.structs import replace

from oxo_protocol.queries import ResultWarning
from oxo_server.events import snapshots
from oxo_server.events.runner import Runner
from oxo_server.queries.stored_events import latest_events, read_event
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Database
from oxo_server.storage.players import EVENT
from tests.report.stored import brief, event_of, lost_by
from tests.stored_events import StoredEvent

pytestmark = pytest.mark.usefixtures("scratch")
DB, MATCH = Path("oxo.db"), event_of(["ann", "bob"], games=6, format="match")


@pytest.fixture
def database():
    with closing(Database(DB, create=True)) as database:
        yield database


def test_a_resume_that_has_yet_to_count_its_games_leaves_the_saved_standings(database):
    StoredEvent(DB, MATCH).add_games(4).save_standings()
    trio.run(snapshots.save, Runner(MATCH, 1, AsyncDatabase(database)), print)
    assert read_event(database, 1).rows[0].points == 4


def test_a_finished_event_whose_last_standings_were_not_saved_says_so(database):
    StoredEvent(DB, MATCH).add_games(4).save_standings().add_games(2).finish()
    assert "only 4 of the 6" in read_event(database, 1).warnings[0].message


def test_carried_games_count_among_an_events_own(database):
    StoredEvent(DB, MATCH).add_games(2)
    database.add_event(EVENT, MATCH.to_json(), lambda new: database.carry_over(new, [(1, 2)]))
    assert [event.stored for event in latest_events(database, None, 9, ladders=False)] == [1, 2]


def test_damaged_standings_cost_only_themselves_and_are_saved_again(database):
    first, _ = (StoredEvent(DB, MATCH).add_games(2).save_standings() for _ in range(2))
    database.change("UPDATE bulletins SET json = 'torn' WHERE event = 1")
    listed = latest_events(database, None, 9, ladders=False)
    assert [(event.players, event.stored) for event in listed] == [(["ann", "bob"], 2)] * 2
    assert [w.code for w in read_event(database, 1).warnings] == ["standings", "unreadable"]
    first.save_standings()
    assert read_event(database, 1).warnings == ()


def test_warnings_that_do_not_fit_are_counted(database, monkeypatch):
    monkeypatch.setattr(Runner, "warnings", lambda _: [ResultWarning("build", "Mixed.")] * 12)
    StoredEvent(DB, MATCH).save_standings()
    assert "5 more warnings (build)" in read_event(database, 1).warnings[-1].message


def test_standings_that_were_saved_without_faults_get_them_from_the_games(database):
    def play(job):
        aborted = replace(brief(job), winner=None, reason="aborted")
        return aborted if job.number == 1 else lost_by(job, "bob")

    StoredEvent(DB, MATCH, play).add_games(3).save_standings()
    new = read_event(database, 1)
    ((text,),) = database.select("SELECT json FROM bulletins")
    old = json.loads(text)
    del old["aborted"], old["causes"], old["rows"][1]["causes"]
    database.change("UPDATE bulletins SET json = ?", json.dumps(old))
    assert (new.aborted, new.causes, new.rows[1].causes) == (1, {"crash": 2}, {"crash": 2})
    assert read_event(database, 1) == new


def test_the_events_of_release_0_1_0_have_their_states_and_sizes():
    shutil.copy(Path(__file__).parents[1] / "releases/0.1.0/arena.db", DB)
    with closing(Database(DB)) as database:
        listed = latest_events(database, None, 3, ladders=True)
        batch = read_event(database, 4)
    assert [(event.format, event.state, event.stored) for event in listed] == [
        ("match", "stopped", 2),
        ("ladder", "finished", 4),
        ("swiss", "finished", 4),
    ]
    assert (batch.about.entrants, batch.rows, batch.warnings[0].code) == (2, [], "standings")
