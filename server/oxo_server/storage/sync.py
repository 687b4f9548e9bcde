"""Making what we have written survive a power cut."""

import errno
import fcntl
import os
from pathlib import Path

_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY)


def sync(descriptor: int) -> None:
    """Return once the file is on the disk, or raise an OSError."""
    # On macOS, fsync leaves the data in the drive's cache.
    if full_fsync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_fsync)
            return
        except OSError as error:
            # On a file system without it, fsync is the most that can be done, as in SQLite.
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def sync_path(path: Path) -> None:
    """Sync a file, or the names in a folder. It must not be a database that is open."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    except OSError as error:
        # Some file systems have no way to sync a folder.
        if not (error.errno in _UNSUPPORTED and path.is_dir()):
            raise
    finally:
        os.close(descriptor)
