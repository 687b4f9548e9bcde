"""The wire log of `--log`: a file of everything that is sent to and by the bots."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime

from oxo_protocol import MAX_LINE_BYTES
from oxo_protocol.text import printable, without_tokens
from oxo_server.errors import JobError


def append_all(fd: int, text: bytes) -> None:
    """Add text to a file that was opened for appending, or raise an OSError."""
    # A single appending write lets worker processes share the file. A disk that fills up takes only
    # a part of it, and gives its error at the next write.
    while text:
        text = text[os.write(fd, text) :]


class WireLog:
    """Appends timestamped lines to the file, with tokens removed and control codes escaped."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._has_failed = False

    def write(self, who: str, direction: str, data: bytes) -> None:
        prefix = f"{datetime.now():%H:%M:%S.%f} {who} {direction}"
        lines = (
            printable(without_tokens(line.decode(errors="replace")), MAX_LINE_BYTES)
            for line in data.splitlines()
        )
        try:
            append_all(self._fd, "".join(f"{prefix} {line}\n" for line in lines).encode())
        except OSError as error:
            self._report(error)

    def close(self) -> None:
        try:
            os.close(self._fd)  # A network file system may refuse the data only here.
        except OSError as error:
            self._report(error)

    def _report(self, error: OSError) -> None:
        # The games matter more than their log, so they go on.
        if not self._has_failed:
            self._has_failed = True
            print(f"the wire log is incomplete: {error.strerror}", file=sys.stderr)


@contextmanager
def open_wire_log(path: str | None) -> Iterator[WireLog | None]:
    if path is None:
        yield None
        return
    try:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    except OSError as error:
        raise JobError(f"cannot write to {path}: {error.strerror}") from None
    with closing(WireLog(fd)) as log:
        yield log
