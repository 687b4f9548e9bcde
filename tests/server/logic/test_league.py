"""A server that is running while the league is changed."""

import trio

from tests.commands import oxo
from tests.server.logic.test_ladder import LIGHT


def change(arena, *arguments):
    oxo("league", *arguments, "--db", arena.database.path)


async def test_a_retired_client_gets_no_games_until_that_is_undone(start):
    arena = start(ladder=LIGHT)
    ann = await arena.on_ladder("ann", version="1")
    await ann.play_out()
    ann.send("leave")
    change(arena, "retire", "ann [1]")
    ann.send("ladder", game="oxomium")
    assert "retired" in (await ann.until("notice"))["message"]
    games = len(arena.stored())
    await trio.sleep(10)
    assert not [record for record in arena.stored()[games:] if "ann" in record.players]
    guest = await arena.join("guest")
    rows = (await guest.ask("standings", game="oxomium"))["rows"]
    assert "ann" not in {row["name"] for row in rows}
    assert (await guest.ask("profile", game="oxomium", name="ann"))["standing"]["retired"]
    change(arena, "undo")
    assert "no longer retired" in (await ann.until("notice"))["message"]
    assert (await ann.play_out())["game_id"]


async def test_the_answers_follow_a_rename_a_pin_and_a_hidden_event(start):
    arena = start(ladder=LIGHT)
    ann, guest = await arena.on_ladder("ann"), await arena.join("guest")
    await ann.play_out()
    ann.send("quit")
    change(arena, "rename", "ann", "anna", "--force")
    change(arena, "pin", "anna=1200")
    standings = await guest.ask("standings", game="oxomium")
    assert standings["anchor"].items() >= {"name": "anna", "elo": 1200, "pinned": True}.items()
    assert [warning["code"] for warning in standings["warnings"]] == ["pinned"]
    assert (await guest.ask("profile", game="oxomium", name="ann"))["standing"]["name"] == "anna"
    assert "anna" in (await guest.ask("history", name="ann"))["games"][0]["players"]
    change(arena, "hide", 1)
    assert (await guest.ask("standings", game="oxomium"))["rows"] == []
    assert (await guest.ask("history"))["games"] == []


async def test_a_client_that_is_merged_into_an_anchor_never_meets_it(start):
    arena = start(ladder=LIGHT)
    ann = await arena.on_ladder("ann", version="1")
    await ann.play_out()
    await ann.play_out()
    ann.send("leave")
    change(arena, "merge", "ann [1]", "greedy", "--force")
    games = len(arena.stored())
    ann.send("ladder", game="oxomium")
    for _ in range(6):
        await ann.play_out()
    own = [record for record in arena.stored()[games:] if "ann" in record.players]
    assert {name for record in own for name in record.players} == {"ann", "random"}
    profile = await (await arena.join("guest")).ask("profile", game="oxomium", name="ann")
    assert profile["standing"]["name"] == "greedy"
