"""What waits for the answer to a client's question, and what does not."""

import gc
import weakref

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_server.serve.questions import MAX_HELD_LINES

ALONE = {"anchors": [], "tc": "10"}


async def types_heard(peer, count):
    return [(await peer.read())["type"] for _ in range(count)]


async def test_a_move_overtakes_a_question_and_all_else_keeps_its_order(start):
    arena = start(ladder=ALONE)
    first, second = await arena.rated_pair()
    go = await first.until("go")
    arena.query_delay_s, asked_at = 3, trio.current_time()
    for kind in ("events", "isready", "nonsense", "history", "list", "info"):
        first.send(kind)
    first.send("bestmove", id=go["id"], move=go["legal"][0])
    await second.until("go")
    assert trio.current_time() == asked_at
    assert await types_heard(first, 5) == ["events", "readyok", "error", "history", "lobby"]


async def test_a_resignation_overtakes_a_question(arena):
    ann, bob = await arena.pair()
    arena.query_delay_s = 100
    ann.send("events")
    ann.send("resign")
    await bob.expect("result", reason="resign")
    assert trio.current_time() == 0
    await ann.until("events")


@pytest.mark.parametrize(
    "answer",
    [{"type": "readyok"}, {"type": "accept"}, {"type": "seek", "game": "oxo-a", "opponent": "Ann"}],
)
async def test_accepting_a_challenge_overtakes_a_question(arena, answer):
    ann, bob = await arena.join("ann"), await arena.join("bob")
    arena.query_delay_s = 100
    bob.send("events")
    bob.send("list")
    await wait_all_tasks_blocked()
    ann.send("seek", game="oxo-a", opponent="bob")
    await bob.until("isready")
    bob.send(**answer)
    await ann.until("newgame")
    assert trio.current_time() == 0


async def test_a_decline_stays_ahead_of_its_readyok(arena):
    ann, bob = await arena.join("ann"), await arena.join("bob")
    arena.query_delay_s = 100
    ann.send("seek", game="oxo-a", opponent="bob")
    await bob.until("isready")
    for kind in ("events", "decline", "readyok"):
        bob.send(kind)
    assert (await ann.until("newgame", "error"))["code"] == "declined"


@pytest.mark.parametrize("ending", ["leave", "quit"])
async def test_a_ladder_gives_no_game_to_one_that_asks_and_then_leaves(start, ending):
    arena = start(ladder=ALONE)
    ann, bob = [await arena.on_ladder(name) for name in ("ann", "bob")]
    for peer in (ann, bob):
        await peer.expect("isready")
    arena.query_delay_s = 5
    for kind in ("readyok", "events", ending):
        ann.send(kind)
    await trio.sleep(1)
    bob.send("readyok")
    await ann.expect("events")


async def test_leaving_a_ladder_stays_behind_a_request_that_it_undoes(start):
    arena = start(ladder=ALONE)
    ann = await arena.on_ladder("ann")
    arena.query_delay_s = 5
    ann.send("events")
    ann.send("ladder", game="ultimate")
    ann.send("leave")
    ann.send("isready")
    assert await types_heard(ann, 3) == ["events", "queued", "readyok"]
    assert arena.state_of("ann") == "IDLE"


async def test_a_late_move_or_resignation_does_not_land_in_the_next_game(start):
    arena = start(ladder=ALONE | {"tc": "600"})
    peers = [await arena.on_ladder(name) for name in ("ann", "bob")]
    for peer in peers:
        await peer.expect("isready")
    arena.query_delay_s = 5
    for peer in peers:
        peer.send("events")
        peer.send("bestmove", move="z9")
        peer.send("resign")
        peer.send("readyok")
    for peer in peers:
        await peer.expect("newgame")
        await peer.until("events")
        await peer.expect("error", code="unexpected", request="resign")
        assert await peer.hears_nothing()


@pytest.mark.parametrize("ending", ["quit", "close"])
async def test_a_script_gets_every_answer_before_its_end(arena, ending):
    ann = await arena.join("ann")
    arena.query_delay_s = 0.001
    for _ in range(MAX_HELD_LINES // 2 + 10):
        ann.send("history", offset=10**6)
        ann.send("isready")
    ann.send("quit") if ending == "quit" else ann.close()
    count = MAX_HELD_LINES // 2 + 10
    assert await types_heard(ann, 2 * count) == ["history", "readyok"] * count


async def test_a_seeker_that_asks_and_quits_gets_its_answer(arena):
    ann = await arena.join("ann")
    arena.query_delay_s = 1
    ann.send("seek", game="oxo-a")
    ann.send("events")
    ann.send("quit")
    ann.close()
    assert await types_heard(ann, 3) == ["queued", "events", "quit"]


@pytest.mark.parametrize(("lines", "padding"), [(MAX_HELD_LINES, 0), (2, 40_000)])
async def test_a_player_past_the_limit_is_refused_and_its_move_is_read(arena, lines, padding):
    ann, bob = await arena.pair()
    await ann.until("go")
    arena.query_delay_s = 100
    ann.send("events")
    for _ in range(lines + 1):
        ann.send("isready", padding="." * padding)
    ann.send("bestmove", move="e5")
    await ann.expect("error", code="limit", request="isready")
    await bob.expect("position", since=["e5"])
    assert trio.current_time() == 0
    assert await types_heard(ann, 1 + lines) == ["events", *["readyok"] * lines]
    assert await ann.hears_nothing()


async def test_held_questions_are_paced_and_do_not_slow_the_reading_of_a_move(start):
    arena = start(limits={"lines_per_second": 100})
    ann, _ = await arena.pair()
    await ann.until("go")
    arena.query_delay_s = 20
    ann.send("events")
    await wait_all_tasks_blocked()
    arena.query_delay_s = 0
    for _ in range(50):
        ann.send("events")
    await wait_all_tasks_blocked()
    assert arena.client("ann")._throttle.pause_s() == 0
    for _ in range(51):
        await ann.expect("events")
        assert arena.client("ann")._throttle.pause_s() == 0
    assert trio.current_time() == pytest.approx(20 + 49 * 0.16)


@pytest.mark.parametrize("how", ["lost", "replaced"])
async def test_a_player_that_goes_is_removed_at_once_and_its_question_cancelled(start, how):
    arena = start()
    ann, bob = await arena.pair(identity={"resume": "mine"} if how == "replaced" else {})
    arena.query_delay_s = 100
    ann.send("events")
    ann.send("seek", game="oxo-a")
    await wait_all_tasks_blocked()
    assert arena.questions_open == 1
    if how == "lost":
        ann.close()
        await bob.expect("result", reason="disconnect")
    else:
        await (await arena.join("ann", resume="mine")).expect("newgame")
    await wait_all_tasks_blocked()
    assert (arena.questions_open, trio.current_time()) == (0, 0)


async def test_waiting_for_an_answer_is_not_silence(start):
    arena = start(limits={"idle": 20}, ladder=ALONE | {"heartbeat": 5, "answer": 5})
    peers = [await arena.join("ann"), await arena.on_ladder("bob")]
    arena.query_delay_s = 100
    for peer in peers:
        peer.send("events")
    for peer in peers:
        await peer.expect("events")


async def test_a_bug_in_answering_drops_only_that_client(arena):
    ann, bob = await arena.pair()
    arena.query_delay_s = "not a number"
    ann.send("events")
    await bob.expect("result", reason="aborted", cause="server")
    (entry,) = arena.logged("client_dropped_by_our_fault")
    arena.logs.remove(entry)


async def test_a_client_that_has_gone_is_freed_without_the_garbage_collector(arena):
    ann, bob = await arena.join("ann"), await arena.join("bob")
    clients = [weakref.ref(arena.client(name)) for name in ("ann", "bob")]
    arena.query_delay_s = 5
    gc.disable()
    try:
        ann.send("seek", game="oxo-a", opponent="bob")
        await bob.until("isready")
        for peer in (ann, bob):
            for kind in ("events", "nonsense", "resign", "events", "list"):
                peer.send(kind)
        await ann.until("events")
        ann.close()
        bob.close()
        await trio.sleep(20)
        assert [client() for client in clients] == [None, None]
    finally:
        gc.enable()
