"""What a server's ladder rates together, and what it says about builds and repeats."""

from msgspec.structs import replace

from oxo_engine import Limit
from oxo_server.storage.players import LADDER

ONE_ANCHOR = {"anchors": ["greedy"], "tc": "60"}


async def play_one_game(peer):
    await peer.ready_until("newgame")
    peer.send("leave")
    await peer.play_out()


def store_copies(arena, count, **changes):
    """Store the first game again, as a batch ladder's."""
    event, first = arena.database.add_event(LADDER, "{}"), arena.stored()[0]
    arena.database.add_games(
        replace(first, game_id=f"{event}-{number}", **changes) for number in range(1, count + 1)
    )


async def test_the_servers_own_clock_is_shown_unless_another_is_asked_for(start):
    arena = start(ladder=ONE_ANCHOR)
    ann = await arena.on_ladder("ann")
    await play_one_game(ann)
    store_copies(arena, 3, clock=(Limit(nodes=5),) * 2)
    own = await ann.ask("standings", game="oxomium")
    assert (own["games"], own["conditions"]) == (1, "60+0")
    assert own["all_conditions"] == ["60+0", "5 nodes a move"]
    assert (await ann.ask("standings", game="oxomium", conditions="5 nodes a move"))["games"] == 3
    for fields, games in ({}, 1), ({"conditions": "2"}, 3):
        profile = await ann.ask("profile", game="oxomium", name="ann", **fields)
        assert profile["standing"]["games"] == games
    assert (await ann.ask("standings", game="oxomium", conditions="3"))["code"] == "unknown"

    typist = await arena.connect()
    typist.type("id bob\nstandings oxomium")
    assert "table=2 (5 nodes a move)" in await typist.until_text("rated apart")
    typist.type("standings oxomium table=2")
    assert "3 games" in await typist.until_text("These games were at 5 nodes a move")

    # A server with another clock shows the earliest table until its own has games.
    later = await start(ladder=ONE_ANCHOR | {"tc": "7"}).join("cat")
    assert (await later.ask("standings", game="oxomium"))["conditions"] == "60+0"


async def test_repeats_narrow_neither_a_rating_nor_its_trend(start):
    arena = start(ladder=ONE_ANCHOR)
    ann = await arena.on_ladder("ann")
    await play_one_game(ann)
    before = await ann.ask("profile", game="oxomium", name="ann")
    store_copies(arena, 40)
    after = await ann.ask("profile", game="oxomium", name="ann")
    assert after["standing"].items() >= {"games": 41, "repeats": 40, "provisional": True}.items()
    assert after["standing"]["error95"] == before["standing"]["error95"]
    assert after["trend"][-1] == before["trend"][-1] | {"games": 41}


async def test_a_new_build_under_a_known_version_gets_a_notice(start):
    arena, token = start(ladder=ONE_ANCHOR), None
    for version, build, notices in [("1", "a", 0), ("1", "a", 0), ("1", "b", 1), ("2", "c", 0)]:
        ann = await arena.on_ladder("ann", token=token, version=version, build=build)
        token = ann.token
        await play_one_game(ann)
        assert sum("new build" in heard.get("message", "") for heard in ann.heard) == notices
        assert build in arena.stored()[-1].builds
    assert [entry["build"] for entry in arena.logged("new_build")] == ["b"]


async def test_a_clock_that_runs_out_on_a_lost_connection_names_that_cause(start):
    first, second = await start(ladder={"anchors": [], "tc": "5"}).rated_pair()
    await first.until("go")
    first.close()
    result = await second.ready_until("result")
    assert (result["winner"], result["reason"], result["cause"]) == (1, "time", "connection")
