"""The warnings about unequal time and aborted games, from records alone."""

import pytest

from oxo_engine import Limit
from oxo_server.events.audit import Audit
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant, Event, Openings
from oxo_server.model.tally import Tally
from oxo_server.referee.scoresheet import Scoresheet
from oxo_server.storage.database import Result
from tests.events.support import make_job


def warnings_after(kind, limit, own_ms, other_ms, reason="resign"):
    """Play a game in which the first bot, of this kind, takes 900 ms to start."""
    own, other = (Entrant(k, Program(k, ("x",)), limit) for k in (kind, "house"))
    job = make_job(own, other)
    sheet = Scoresheet(job.config(), (own.name, other.name))
    for spent_ms in [900, other_ms, *[own_ms, other_ms] * 4]:
        sheet.play(sheet.position.legal_moves()[0], spent_ms, None)
    record = sheet.record(None if reason == "aborted" else 0, reason, None)
    settings = {"games": 1, "seed": "1", "openings": Openings(), "margin_ms": 0, "timeout_s": 1}
    event = Event(format="match", rules=(job.rules,), entrants=(own, other), **settings)
    tally = Tally(2)
    audit = Audit(event, tally)
    tally.add(job, Result.of(record))
    audit.add(job, record)
    return {warning.code: warning.message for warning in audit.warnings()}


def test_far_more_time_than_a_codingame_program_takes_is_reported():
    (message,) = warnings_after("codingame", Limit(10_000), 90, 500).values()
    assert "took 90.0 ms a move where its opponents took 500.0 ms" in message


@pytest.mark.parametrize(
    ("kind", "own_ms", "other_ms"), [("codingame", 90, 200), ("codingame", 1, 15), ("cmd", 1, 500)]
)
def test_like_times_are_not_reported_nor_is_a_bot_that_sees_its_clock(kind, own_ms, other_ms):
    assert warnings_after(kind, Limit(10_000), own_ms, other_ms) == {}


def test_a_codingame_program_cannot_keep_to_a_node_limit():
    assert [*warnings_after("codingame", Limit(nodes=100), 1, 1)] == ["nodes"]


def test_many_aborted_games_are_reported():
    assert [*warnings_after("cmd", Limit(10_000), 1, 1, "aborted")] == ["aborted"]
