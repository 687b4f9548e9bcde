"""The limits that a server puts on its clients, and how it stops."""

import pytest
import trio

from oxo_server.transport.throttle import BURST_S, Throttle


async def turned_away(peer):
    message = (await peer.expect("error", code="limit"))["message"]
    await peer.expect("quit")
    return message


async def test_the_limit_on_connections(start):
    arena = start(limits={"connections": 2})
    ann, _ = await arena.pair()
    assert "at most 2 connections" in await turned_away(await arena.connect())
    await ann.until("go")
    assert await ann.hears_nothing()


async def test_a_closed_connection_counts_against_its_address_for_a_second(start):
    arena = start(limits={"connections_per_address": 1})
    (await arena.connect("2001:db8::1")).close()
    await trio.sleep(0.9)
    assert "an address may have at most 1" in await turned_away(await arena.connect("2001:db8::2"))
    await trio.sleep(0.2)
    assert await (await arena.connect("2001:db8::2")).hears_nothing()


async def test_an_idle_client_is_pinged_and_then_sent_away(start):
    arena = start(limits={"idle": 100})
    (ann, bob), awake, asleep = await arena.pair(), await arena.join("cat"), await arena.join("dan")
    for _ in range(3):
        await awake.expect("isready")
        awake.send("readyok")
    await asleep.expect("isready")
    assert "for 100 s" in await turned_away(asleep)
    await ann.until("go")
    assert await bob.hears_nothing()


async def test_the_limits_on_watchers_and_house_bots(start):
    arena = start(limits={"watchers": 1, "house_processes": 2, "searching_processes": 1})
    ann, bob, cat = [await arena.join(name) for name in ("ann", "bob", "cat")]
    ann.send("seek", game="oxomium", opponent="mcts")
    game_id = (await ann.until("newgame"))["game_id"]
    assert "searching" in (await bob.ask("seek", game="oxomium", opponent="best"))["message"]
    (await arena.join("dan")).send("seek", game="oxomium", opponent="random")
    await trio.testing.wait_all_tasks_blocked()
    assert (await bob.ask("seek", game="oxomium", opponent="greedy"))["code"] == "limit"
    bob.send("watch", game_id=game_id)
    await bob.expect("newgame")
    assert (await cat.ask("watch", game_id=game_id))["code"] == "limit"
    assert await ann.play_out() == await bob.until("result")


async def test_the_throttle_allows_a_burst_then_its_rate_and_warns_once():
    warnings = []
    throttle = Throttle(10, lambda: warnings.append(trio.current_time()))
    for _ in range(10 * BURST_S + 100):
        trio.lowlevel.current_clock().jump(throttle.pause_s())
        throttle.charge_line()
    assert trio.current_time() == pytest.approx(10, abs=0.2)
    assert warnings == [0]
    throttle.expect_answer()
    assert throttle.pause_s() == 0


async def test_draining_lets_games_end_and_starts_no_more(start, nursery):
    arena = start(drain=20, ladder={"anchors": [], "tc": "600"})
    (first, second), seeker = await arena.rated_pair(), await arena.join("cat")
    _, slow = await arena.pair(names=("dan", "eve"))
    seeker.send("seek", game="ultimate")
    await seeker.expect("queued")

    async def stop():
        await arena.server.drain()
        await arena.server.shut_down()

    nursery.start_soon(stop)
    await seeker.expect("error", code="limit", request="seek")
    assert (await seeker.ask("seek", game="ultimate"))["code"] == "limit"
    first.send("resign")
    await second.expect("result", winner=1, reason="resign")
    assert (await second.ready_until("newgame", "quit"))["reason"] == "the server is shutting down"
    await slow.expect("result", winner=None, reason="aborted")
    assert trio.current_time() == 20
