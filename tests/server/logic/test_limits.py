"""The limits that a server puts on its clients, and how it stops."""

import pytest
import trio

from oxo_server.transport.throttle import BURST_S, Throttle
from tests.memory import Unready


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


async def test_an_idle_client_is_pinged_and_then_sent_away(start, nursery):
    arena = start(limits={"idle": 100})
    (ann, bob), awake, asleep = await arena.pair(), await arena.join("cat"), await arena.join("dan")

    async def move_slowly():
        await trio.sleep(90)
        ann.send("bestmove", move="e5")

    nursery.start_soon(move_slowly)
    for _ in range(3):
        await awake.expect("isready")
        awake.send("readyok")
    await asleep.expect("isready")
    assert "for 100 s" in await turned_away(asleep)
    assert [arena.state_of(name) for name in ("ann", "bob")] == ["PLAYING"] * 2
    await bob.until("go")


async def assert_ended_by_idle(arena, at_s):
    while not arena.logged("game_over"):
        await trio.sleep(1)
    assert at_s < trio.current_time() <= at_s + 3
    record = arena.stored()[0]
    assert (record.winner, record.reason, record.cause) == (1, "disconnect", "idle")
    assert record.detail == "ann made no move for 100 s"


CHATTER = [("isready", {}), ("readyok", {}), ("info", {}), ("bestmove", {"move": "a1"})]


@pytest.mark.parametrize("chatter", [[], CHATTER, [("events", {})]])
async def test_a_guest_who_does_not_move_loses_and_frees_its_house_bot(start, chatter):
    arena = start(limits={"idle": 100, "house_processes": 1})
    arena.query_delay_s = 30
    ann = await arena.join("ann", resume="mine")
    ann.send("seek", game="oxomium", opponent="mcts", tc="86400+86400")
    for _ in range(9):
        await trio.sleep(10)
        for kind, fields in chatter:
            ann.send(kind, **fields)
    await assert_ended_by_idle(arena, 100)
    assert (await ann.until("quit"))[
        "reason"
    ] == "you made no move for 100 s, and have lost the game"
    (warning,) = (m["message"] for m in ann.heard if m["type"] == "notice")
    assert warning == "move within 49 s, or you lose the game"
    bob = await arena.join("bob")
    bob.send("seek", game="oxomium", opponent="mcts")
    assert (await bob.until("go", "error"))["type"] == "go"


@pytest.mark.parametrize("returns", [0, 4])
async def test_neither_staying_away_nor_coming_back_restarts_idle(start, returns):
    arena = start(grace=1000, limits={"idle": 100})
    ann, _ = await arena.pair(identity={"resume": "mine"}, tc="86400")
    for _ in range(returns):
        await trio.sleep(10)
        ann.close()
        await trio.sleep(10)
        ann = await arena.join("ann", resume="mine")
    if not returns:
        ann.close()
    await assert_ended_by_idle(arena, 100)


async def test_each_move_has_idle_to_itself(start):
    arena = start(limits={"idle": 100})
    ann = await arena.join("ann")
    ann.send("seek", game="oxomium", opponent="random", tc="86400")
    for _ in range(3):
        go = await ann.until("go")
        await trio.sleep(90)
        ann.send("bestmove", move=go["legal"][0])
    await assert_ended_by_idle(arena, 370)


async def test_a_registered_player_has_its_whole_clock_except_against_a_house_bot(start):
    arena = start(limits={"idle": 100}, ladder={"anchors": ["random"], "tc": "300"})
    ann, bob, cat = await arena.member("ann"), await arena.member("bob"), await arena.join("cat")
    ann.send("seek", game="oxomium", opponent="random", tc="300")
    for peer in (bob, cat):
        peer.send("seek", game="oxomium", tc="300")
        await peer.expect("queued")
    dan = await arena.on_ladder("dan")
    await dan.ready_until("go")
    await assert_ended_by_idle(arena, 100)
    for peer in (bob, dan):
        assert (await peer.until("result"))["reason"] == "time"


async def seek_house_bots(arena, address, *bots):
    """Have a new guest seek each bot at the same moment. Return the peers, and who got a game."""
    peers = [await arena.join(f"guest{len(arena.logged('login'))}", address) for _ in bots]
    for peer, bot in zip(peers, bots, strict=True):
        peer.send("seek", game="oxomium", opponent=bot)
    return peers, [(await peer.until("go", "error"))["type"] == "go" for peer in peers]


@pytest.mark.parametrize(
    ("limits", "searching", "in_all"),
    [
        ({}, 2, 16),
        ({"house_processes": 3, "searching_processes": 2}, 1, 1),
        ({"house_processes_per_address": 4, "searching_processes_per_address": 3}, 3, 4),
    ],
)
async def test_an_address_gets_only_its_share_of_the_house_bots(start, limits, searching, in_all):
    arena = start(limits=limits)
    holders, playing = await seek_house_bots(arena, "2001:db8::1", *["mcts"] * 5)
    assert sum(playing) == searching
    assert "an address may play at most" in holders[playing.index(False)].heard[-1]["message"]
    _, others = await seek_house_bots(arena, "2001:db8::2", *["random"] * 16)
    assert sum(others) == in_all - searching
    assert (await seek_house_bots(arena, "192.0.2.1", "mcts"))[1] == [True]
    holders[playing.index(True)].send("resign")
    await holders[playing.index(True)].until("result")
    assert sum((await seek_house_bots(arena, "2001:db8::3", "best", "best"))[1]) == 1


async def test_a_trusted_address_may_have_every_house_bot(arena):
    assert sum((await seek_house_bots(arena, "127.0.0.1", *["mcts"] * 9))[1]) == 8


async def test_a_share_is_not_used_up_by_a_bot_that_fails_or_is_no_longer_wanted(start):
    arena = start(limits={"house_processes_per_address": 1})
    arena.pool.kinds["best"] = Unready
    ann = await arena.join("ann", "192.0.2.1")
    assert "could not be" in (await ann.ask("seek", game="oxomium", opponent="best"))["message"]
    ann.send("seek", game="oxomium", opponent="best")
    await trio.sleep(1)
    ann.send("seek", game="oxomium", opponent="mcts")
    assert (await ann.until("go", "error"))["type"] == "go"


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
