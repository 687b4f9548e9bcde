"""Structured logs on standard error. Writing one never waits, even if nobody reads them."""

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

_MOST_WAITING = 10_000  # Past this, lines are dropped, and counted.
_LAST_LINES_S = 1.0

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


class _Outbox:
    def __init__(self) -> None:
        self._lines = queue.Queue[str | None](_MOST_WAITING)
        self._dropped = 0
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def post(self, line: str | None) -> None:
        try:
            self._lines.put_nowait(line)
        except queue.Full:
            self._dropped += 1

    debug = info = warning = error = exception = post

    def close(self) -> None:
        self.post(None)
        self._writer.join(_LAST_LINES_S)

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            data = f"{line}\n".encode(errors="backslashreplace")
            with suppress(OSError):
                while data:
                    data = data[os.write(2, data) :]
            if self._dropped and self._lines.empty():
                dropped, self._dropped = self._dropped, 0
                log.error("log_lines_dropped", lines=dropped)


@contextmanager
def logging_to_stderr(level: Level, form: Format) -> Iterator[None]:
    outbox = _Outbox()
    text = processors.KeyValueRenderer(key_order=["timestamp", "level", "event"])
    structlog.configure(
        processors=[
            processors.add_log_level,
            processors.TimeStamper("iso"),
            processors.format_exc_info,
            processors.JSONRenderer() if form == "json" else text,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelName(level.upper())),
        logger_factory=lambda *_: outbox,
        cache_logger_on_first_use=True,
    )
    try:
        yield
    finally:
        outbox.close()
