"""Processes of our own. Each ends when its standard input does, so none outlives its parent."""

import os
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

import trio


@asynccontextmanager
async def open_helper(
    module: str,
    argument: str,
    *,
    pass_fds: Sequence[int] = (),
    exit_s: float = 0,
    environment: Mapping[str, str] = {},
) -> AsyncIterator[trio.Process]:
    """On leaving, it has `exit_s` in which to end by itself."""
    process = await trio.lowlevel.open_process(
        # With -P, a file in the working directory cannot shadow a library.
        [sys.executable, "-P", "-m", module, argument],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=pass_fds,
        env={**os.environ, **environment},
        start_new_session=True,  # Ctrl-C is for the parent to handle.
    )
    assert process.stdio
    try:
        yield process
    finally:
        with trio.CancelScope(shield=True):
            await process.stdio.send_stream.aclose()
            with trio.move_on_after(exit_s):
                await process.wait()
            process.kill()
            await process.wait()
            await process.stdio.aclose()
