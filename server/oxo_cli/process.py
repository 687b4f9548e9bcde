"""Setting up this process for a long job: its limit on open files, and its output's encoding."""

import io
import resource
import sys

# The usual limit, of 1,024 on Linux and 256 on macOS, allows few bots or clients.
_USUAL_DESCRIPTORS = 65_536


def prepare_process() -> None:
    # A job that runs out of descriptors all the same reports that.
    _raise_soft_limit(_USUAL_DESCRIPTORS)
    # A name that the terminal's encoding lacks must not end a match.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def allow_open_files(wanted: int) -> int:
    """Raise the limit on open files towards `wanted`, and return the limit that is in force."""
    import ctypes

    _raise_soft_limit(wanted)
    # Newer versions of macOS accept any limit, and still enforce kern.maxfilesperproc. This call
    # allows for that, and `getrlimit` does not.
    return int(ctypes.CDLL(None).getdtablesize())


def _raise_soft_limit(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return
    # macOS says that its hard limit is infinite, and may refuse anything above OPEN_MAX or
    # kern.maxfilesperproc. So we bisect for the highest value that is accepted.
    attempt = highest = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    while soft < highest:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (attempt, hard))
            soft = attempt
        except (ValueError, OSError):
            highest = attempt - 1
        attempt = (soft + highest + 1) // 2
