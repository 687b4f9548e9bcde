import gc
import weakref
from contextlib import contextmanager

import pytest
import trio
from structlog.testing import capture_logs

from oxo_server.serve.garbage_collection import collect_garbage


class Knot:
    def __init__(self):
        self.itself = self


@pytest.fixture
async def collecting():
    """Collects as a server does, for the clients that are put in the list."""
    clients = []
    async with trio.open_nursery() as nursery:
        nursery.start_soon(collect_garbage, clients)
        await trio.sleep(0.1)
        yield clients
        nursery.cancel_scope.cancel()


@contextmanager
def watching_collections():
    """Yields how many objects each collection scans."""
    scanned = []

    def note(phase, info):
        if phase == "start":
            scanned.append(len(gc.get_objects()))

    gc.callbacks.append(note)
    try:
        yield scanned
    finally:
        gc.callbacks.remove(note)


async def test_no_collection_scans_more_than_the_newest_objects(collecting):
    collecting += range(1000)
    with watching_collections() as scanned:
        heap = [Knot() for _ in range(60_000)]
        for number in range(len(heap)):
            # As many objects die as are made, which Python does not count.
            heap[number].itself = []
            if number % 5000 == 0:
                await trio.sleep(1)
        young = weakref.ref(Knot())
        await trio.sleep(1)
    assert young() is None
    assert 0 < max(scanned) < 12_000


async def test_frozen_cycles_are_freed_once_the_heap_outgrows_its_clients(collecting):
    collecting += range(1000)
    heap = [Knot() for _ in range(250_000)]
    first = weakref.ref(heap[0])
    del heap
    with capture_logs() as logs:
        await trio.sleep(10)
        assert first() is not None
        collecting.clear()
        await trio.sleep(20)
    assert first() is None
    assert [entry["event"] for entry in logs] == ["full_collection"]


async def test_a_turnover_in_tasks_that_all_wake_at_once_is_collected_in_parts(collecting):
    collecting += range(1000)
    wake = trio.Event()

    async def replace_objects():
        held = [[] for _ in range(10)]
        await wake.wait()
        for number in range(len(held)):
            held[number] = []
        await trio.sleep(1)

    async with trio.open_nursery() as nursery:
        for _ in range(5000):
            nursery.start_soon(replace_objects)
        await trio.sleep(1)
        with watching_collections() as scanned:
            wake.set()
            await trio.sleep(0.9)
    assert max(scanned) < 30_000


async def test_connections_and_games_leave_no_cycles(start):
    """A frozen cycle is not freed, so any that this finds would be a leak."""
    arena = start(grace=1, ladder={"anchors": ["random"], "wait": 0})

    async def visit(number):
        ann, bob = await arena.pair("oxo-a", names=(f"ann{number}", f"bob{number}"))
        watcher = await arena.join(f"cat{number}")
        watcher.send("watch", game_id=ann.game_id)
        ann.type("nonsense")
        ann.send("bestmove", move="zz")
        await ann.ask("standings", game="oxomium")
        ann.send("resign")
        await watcher.until("result")
        ann.send("seek", game="oxomium", opponent=f"bob{number}", tc="1")
        await bob.ready_until("result")
        ann.send("seek", game="oxomium", opponent="random")
        await ann.until("go")
        member = await arena.on_ladder(f"dan{number}")
        await member.ready_until("go")
        typist = await arena.connect()
        typist.type(f"id eve{number}\nseek oxomium greedy")
        await typist.until_text("Your move")
        for peer in (ann, bob, watcher, member, typist):
            peer.close()
        await trio.sleep(10)

    await visit(0)  # The first visit fills caches.
    gc.collect()
    gc.freeze()
    gc.disable()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        await visit(1)
        gc.collect()
        assert [type(found).__name__ for found in gc.garbage] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()
        gc.unfreeze()
