"""Setting up this process for a long job: its limit on open files, and its output's encoding."""

import io
import resource
import sys
from contextlib import suppress

_MAX_DESCRIPTORS = 65_536


def prepare_process() -> None:
    # The usual limit of 1,024 descriptors allows only 300 bots, or a thousand clients.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MAX_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MAX_DESCRIPTORS)
    if 0 <= soft < wanted:
        # macOS may refuse. The old limit suits most jobs, and one that exceeds it reports that.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    # A name that the terminal's encoding lacks must not end a match.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
