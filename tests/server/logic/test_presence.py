"""What a page needs to keep its place: who is connected, a game's settings, and taking a seek."""

import trio


async def test_the_opponent_and_watchers_hear_of_a_lost_connection(arena):
    ann, bob = await arena.pair(identity={"resume": "secret", "live": True})
    await ann.until("go")
    ann.close()
    await bob.expect("presence", seat=0, grace_ms=30_000)
    await trio.sleep(10)
    cat = await arena.join("cat")
    cat.send("watch", game_id=bob.game_id)
    assert (await cat.until("presence"))["grace_ms"] == 20_000

    bob.close()
    await cat.expect("presence", seat=1, grace_ms=30_000)
    ann = await arena.join("ann", resume="secret", live=True)
    assert await cat.read() == {"type": "presence", "game_id": bob.game_id, "seat": 0}
    assert (await ann.until("presence"))["seat"] == 1


async def test_a_player_that_is_not_live_is_not_told(arena):
    ann, bob = await arena.pair(identity={"resume": "secret"})
    ann.close()
    assert await bob.hears_nothing()


async def test_an_immediate_seek_takes_a_waiting_one_and_never_waits_itself(arena):
    ann, bob = await arena.join("ann"), await arena.join("bob")
    taking = {"game": "oxo-a", "opponent": "ann", "tc": "60+1", "immediate": True}
    for tc in (None, "90+1"):
        if tc:
            ann.send("seek", game="oxo-a", tc=tc)
            await ann.expect("queued")
        bob.send("seek", **taking)
        await bob.expect("error", code="unknown", message="ann is not seeking that game now")
        assert await ann.hears_nothing()
    bob.send("seek", **taking | {"tc": "90+1"})
    assert (await bob.until("newgame"))["tc"] == "90+1"
