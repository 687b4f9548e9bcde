"""A file of everything said to and by the bots."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from oxo_protocol import MAX_LINE_BYTES
from oxo_protocol.text import printable, without_tokens
from oxo_server.errors import JobError


class WireLog:
    def __init__(self, fd: int) -> None:
        self._fd = fd

    def write(self, who: str, direction: str, data: bytes) -> None:
        prefix = f"{datetime.now():%H:%M:%S.%f} {who} {direction}"
        lines = (
            printable(without_tokens(line.decode(errors="replace")), MAX_LINE_BYTES)
            for line in data.splitlines()
        )
        # One appending write, so that workers can share the file. No game is lost for its sake.
        with suppress(OSError):
            os.write(self._fd, "".join(f"{prefix} {line}\n" for line in lines).encode())


@contextmanager
def open_wire_log(path: str | None) -> Iterator[WireLog | None]:
    if path is None:
        yield None
        return
    try:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    except OSError as error:
        raise JobError(f"cannot write to {path}: {error.strerror}") from None
    try:
        yield WireLog(fd)
    finally:
        os.close(fd)
