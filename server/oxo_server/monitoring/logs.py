"""The server's structured log, on standard error. Logging never waits, even if nobody reads it."""

import logging
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import structlog
from structlog import processors

Level = Literal["debug", "info", "warning", "error"]
Format = Literal["json", "text"]

_MAX_QUEUED = 10_000  # When this many lines are waiting, more are dropped and counted.
_FLUSH_S = 1.0  # At exit, we wait this long for the last lines to be written.

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


class _QueueLogger:
    """A logger for structlog that leaves the writing to a thread."""

    def __init__(self) -> None:
        self._lines = queue.SimpleQueue[str | None]()
        self._dropped = 0
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def enqueue(self, line: str | None) -> None:
        if self._lines.qsize() < _MAX_QUEUED:
            self._lines.put(line)
        else:
            self._dropped += 1

    debug = info = warning = error = exception = enqueue

    def close(self) -> None:
        self.enqueue(None)
        self._writer.join(_FLUSH_S)

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            data = f"{line}\n".encode(errors="backslashreplace")
            # If stderr itself fails, there is nowhere left to report that.
            with suppress(OSError):
                while data:
                    data = data[os.write(2, data) :]
            if self._dropped and self._lines.empty():
                dropped, self._dropped = self._dropped, 0
                log.error("log_lines_dropped", lines=dropped)


@contextmanager
def logging_to_stderr(level: Level, form: Format) -> Iterator[None]:
    """Send `log` to standard error during the block."""
    logger = _QueueLogger()
    text = processors.KeyValueRenderer(key_order=["timestamp", "level", "event"])
    structlog.configure(
        processors=[
            processors.add_log_level,
            processors.TimeStamper("iso"),
            processors.format_exc_info,
            processors.JSONRenderer() if form == "json" else text,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelName(level.upper())),
        logger_factory=lambda *_: logger,
        cache_logger_on_first_use=True,
    )
    try:
        yield
    finally:
        logger.close()
