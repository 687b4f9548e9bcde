import gc
import weakref

import trio

from oxo_server.serve.garbage_collection import collect_garbage


class Knot:
    def __init__(self):
        self.itself = self


async def test_garbage_is_collected_once_there_is_much_of_it():
    async with trio.open_nursery() as nursery:
        nursery.start_soon(collect_garbage)
        await trio.sleep(0.5)
        first = weakref.ref(Knot())
        await trio.sleep(60)
        assert first() is not None
        for _ in range(200_000):
            Knot()
        await trio.sleep(2)
        assert first() is None
        nursery.cancel_scope.cancel()
    assert gc.isenabled()
