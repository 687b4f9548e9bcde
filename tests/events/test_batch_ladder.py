"""`oxo ladder`, which adds a batch of rated games to a database's ladder."""

import signal
from collections import Counter

import pytest

from tests.commands import OXO, oxo, oxo_json, refusal, running, scripted, stored
from tests.events.support import quick

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.usefixtures("memory_bots")
def test_a_ladder_lasts_and_a_new_version_gets_the_games():
    field = [quick("greedy", 0.15), quick("random"), quick("mine", version=1), quick("other")]
    flags = ["--db", "my ladder.db", "--seed", 1, "--concurrency", 1]
    shown = oxo("ladder", *field, "--games", 200, *flags).stdout
    assert "[200/200]" in shown
    assert "mine [1]" in shown

    result = oxo_json("ladder", *field, quick("mine", version=2), "--games", 20, *flags)
    rows = {(row["name"], row["version"]): row for row in result["ratings"]}
    assert result["added"] == 20
    assert rows["mine", "2"]["games"] >= 17
    assert rows["mine", "2"]["provisional"]
    assert next(iter(rows)) == ("greedy", None)
    assert [(row.pop("status", None), row.pop("causes", None)) for row in rows.values()] == [
        ("ok", {})
    ] * 5
    assert result["ratings"] == oxo_json("ratings", "--db", "my ladder.db")["ratings"]

    records = stored("my ladder.db")
    assert len(records) == 220
    assert all(record.rated for record in records)
    assert records[0].moves[:4] != records[200].moves[:4]
    first, second = (Counter(record.players[seat] for record in records) for seat in (0, 1))
    assert all(abs(first[name] - second[name]) <= 4 for name in first)


def test_a_faulty_bot_loses_and_ctrl_c_keeps_what_was_played():
    flags = ["--games", 10**6, "--concurrency", 2, "--workers", 1]
    with running(*OXO, "ladder", "random", scripted("crash"), *flags) as run:
        assert any(line.startswith("[3/") for line in run.stdout)
        run.send_signal(signal.SIGINT)
        shown, errors = run.communicate()
    assert run.returncode == 1
    assert "my last" in errors
    assert f"{len(stored())} of 1,000,000 games were added" in errors
    assert "anchor" in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["random"], "number of bots"),
        (["random", "greedy", "--game", "oxo-a", "--paired-dice"], "never shares dice"),
        (["random", "remote:ann"], "oxo serve"),
    ],
)
def test_a_wrong_call(arguments, cause):
    assert cause in refusal("ladder", *arguments)
