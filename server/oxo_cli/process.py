"""Making this process fit for a long job."""

import io
import resource
import sys
from contextlib import suppress

_MOST_DESCRIPTORS = 65_536


def prepare_process() -> None:
    # The usual 1,024 is 300 bots, or a thousand clients.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MOST_DESCRIPTORS)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    # A name that the terminal's encoding lacks must not end a match.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
