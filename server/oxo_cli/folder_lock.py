"""Keeping two commands from writing to one folder at the same time."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oxo_engine.errors import format_path
from oxo_server.errors import JobError


@contextmanager
def locked_folder(folder: Path, kind: str, *, waits: bool) -> Iterator[None]:
    """Hold a folder's lock while a `kind` of output, such as a report, is written to it.

    If another command has the lock, this either waits for it or raises a JobError.
    """
    descriptor, name = os.open(folder, os.O_RDONLY), format_path(folder)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise JobError(f"another command is writing to {name}") from None
        except OSError as error:
            # NFS cannot lock a folder, and is still a good place for a site or a dataset.
            advice = f"so write only one {kind} to it at a time"
            print(f"{name} cannot be locked ({error.strerror}), {advice}", file=sys.stderr)
        yield
    finally:
        os.close(descriptor)
