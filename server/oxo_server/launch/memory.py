"""Noticing a bot that uses too much memory.

A resource limit would count address space, of which Java, Node and Numba reserve far more than
they use, and the bot would die with no word of why. So we watch what is really resident.
"""

from contextlib import suppress
from itertools import count

import trio

_LOOK_S = 0.02
_LOOKS_FOR_EACH_CENSUS = 10  # Finding a process's children means reading every process.


async def wait_for_excess(pid: int, most_mb: int) -> None:
    """Return when the process and its descendants together hold more than `most_mb`."""
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        children: list[psutil.Process] = []
        for look in count():
            if look % _LOOKS_FOR_EACH_CENSUS == 0:
                children = await trio.to_thread.run_sync(parent.children, True)
            used = parent.memory_info().rss
            for child in children:
                with suppress(psutil.Error):
                    used += child.memory_info().rss
            if used > most_mb << 20:
                return
            await trio.sleep(_LOOK_S)
    await trio.sleep_forever()
