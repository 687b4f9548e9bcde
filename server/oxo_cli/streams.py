"""Standard streams that are closed, full or a broken pipe.

A failed write to standard output raises an error of ours, which no handler of a file's or a
socket's OSError can take for its own. A failed write to standard error stops nothing, since it has
nowhere to be reported but the exit status.
"""

import errno
import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from oxo_server.errors import JobError
from oxo_server.storage.sync import sync


class OutputError(JobError):
    """Standard output could not be written."""


class ReaderGoneError(Exception):
    """The reader of standard output, such as `head`, has had enough. This needs no message."""


def reopen_closed_streams() -> None:
    """Fill descriptors 0 to 2, or a file or socket of ours would get one and be sent our output."""
    # Using the new standard input or output fails, as using a closed one should.
    streams = (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_RDWR),
    )
    for name, mode, flags in streams:
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, flags)  # This is the lowest one that is free.
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace"))


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Guard standard output and error during the block, and flush both after it."""
    originals = sys.stdout, sys.stderr
    lost_output: list[OSError] = []
    lost_errors: list[OSError] = []

    def on_lost_output(error: OSError) -> None:
        lost_output.append(error)
        _raise_output_error(error)

    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # Under PYTHONUNBUFFERED, Python ignores a write that a full disk takes only a part of.
        file = os.fdopen(sys.stdout.fileno(), "wb", closefd=False)
        sys.stdout = io.TextIOWrapper(
            file, sys.stdout.encoding, sys.stdout.errors, line_buffering=True
        )
    stdout = _Guard(sys.stdout, on_lost_output)
    # The terminal client handles a terminal that hangs up, and needs its OSError for that.
    if not sys.stdout.isatty():
        sys.stdout = stdout
    sys.stderr = _Guard(sys.stderr, lost_errors.append)
    try:
        yield
    except SystemExit as exit_request:
        if exit_request.code:
            raise
    except BaseException:
        # The error in hand is the one to report.
        with suppress(OutputError, ReaderGoneError):
            stdout.flush()
        raise
    finally:
        sys.stdout, sys.stderr = originals
    stdout.flush()
    if lost_output:
        _raise_output_error(lost_output[0])  # The command took it for a warning.
    if lost_errors:
        raise JobError(f"cannot write to standard error: {lost_errors[0].strerror}")


def sync_output() -> None:
    """Flush standard output. If it is a file, wait for the disk, which may refuse it only then."""
    sys.stdout.flush()
    try:
        descriptor = sys.stdout.fileno()
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            sync(descriptor)
    except io.UnsupportedOperation:
        pass  # It is a stream in memory.
    except OSError as error:
        _raise_output_error(error)


def discard_output(stream: IO[Any]) -> None:
    """Send what the stream still holds to /dev/null, or Python's flush at exit would fail too."""
    with open(os.devnull, "wb") as null:  # noqa: PTH123
        os.dup2(null.fileno(), stream.fileno())


class _Guard:
    """Stands for a stream. After a failed write it discards all output, and calls `on_failure`."""

    def __init__(self, stream: IO[Any], on_failure: Callable[[OSError], None]) -> None:
        self._stream = stream
        self._on_failure = on_failure

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "_Guard":
        return _Guard(self.__getattr__("buffer"), self._on_failure)

    def write(self, data: str | bytes) -> int:
        try:
            self._stream.write(data)
        except OSError as error:
            self._fail(error)
        return len(data)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._fail(error)

    def _fail(self, error: OSError) -> None:
        discard_output(self._stream)
        self._on_failure(error)


def _raise_output_error(error: OSError) -> None:
    if isinstance(error, BrokenPipeError):
        raise ReaderGoneError from None
    cause = "it is closed" if error.errno == errno.EBADF else error.strerror
    raise OutputError(f"cannot write to standard output: {cause}") from None
