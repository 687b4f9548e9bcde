"""Loaded by every Python process that a test starts, however deep, because it is on PYTHONPATH.

Once the process writes a traceback to its standard error, this copies that and everything after it
to a file, which plugin.py looks for. So it makes no difference whether the stream goes to a pipe
that nobody reads, to a terminal or to /dev/null.
"""

import atexit
import gc
import os
import sys

_report = None


def _copy(text):
    global _report
    if _report is None and "Traceback (most recent call last)" in text:
        path = f"{os.environ['OXO_TEST_TRACEBACKS']}/{os.getpid()}"
        _report = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        text = f"{' '.join(sys.orig_argv)}\n{text}"
    if _report is not None:
        _write_fd(_report, text.encode(errors="replace"))


def _watched_write(text):
    _copy(text)
    return _write_text(text)


def _watched_write_fd(fd, data):
    # The server's log goes straight to the descriptor.
    if fd == 2:
        _copy(bytes(data).decode(errors="replace"))
    return _write_fd(fd, data)


if "OXO_TEST_TRACEBACKS" in os.environ and sys.stderr:
    _write_text, sys.stderr.write = sys.stderr.write, _watched_write
    _write_fd, os.write = os.write, _watched_write_fd
    # The suite starts hundreds of short processes. Collecting garbage during their imports, and
    # again as they exit, would take a quarter of their time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
