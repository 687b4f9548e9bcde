"""A build's output: what is kept of it for the entrant, and the one line for its status."""

import re

from oxo_server.referee.seat import Fault

MAX_LOG_BYTES = 64 * 1024
_MAX_LINE_CHARS = 1000
_CUT = b"\n[...]\n"
_COLOUR = re.compile(r"\x1b\[[0-9;]*+[A-Za-z]")
_FOLDERS = re.compile(r"""(?<![\w.+)-])/(?:[^\s/:'"`]++/)++""")
_NODE_ERROR = re.compile(r"^(.{1,300}:\d+)\n.*+\n.*+\n\n?(SyntaxError: .*)", re.M)
_RUST_ERROR = re.compile(r"^(error.*+)\n *+--> (.*)", re.M)
# These are tried in turn, since the linker and make end with lines that say little.
_ERROR_LINES = [
    re.compile(r"^(?!collect2|clang: |error: linking).*(\berror(\[\w+\])?|Error): "),
    re.compile(r"undefined reference|multiple definition|not found|No such file|cannot find"),
    re.compile(r"\*\*\* "),
]
_NEEDS_CRATES = re.compile(
    r"^error: no matching package|--offline was specified|offline mode", re.M
)
_HOST_TROUBLE = re.compile(
    r"Error 127|not found\n|No space left|Cannot allocate memory|Resource temporarily unavailable"
    r"|Killed signal|Too many open files"
)


def shortened(log: str) -> str:
    """Return the start and the end of a log that is too long to keep."""
    data = log.encode(errors="replace")
    if len(data) > MAX_LOG_BYTES:
        half = (MAX_LOG_BYTES - len(_CUT)) // 2
        data = data[:half] + _CUT + data[-half:]
    return data.decode(errors="ignore")


def is_ordinary_failure(fault: Fault) -> bool:
    """Return whether the command gave up by itself, and was not stopped."""
    return fault.detail.startswith("exited with status")


def may_pass_next_time(fault: Fault, log: str) -> bool:
    """Return whether the cause may lie with this machine: its load, or a missing program."""
    is_missing_program = fault.detail.endswith("status 127")
    return not is_ordinary_failure(fault) or is_missing_program or bool(_HOST_TROUBLE.search(log))


def describe_failure(fault: Fault, log: str) -> str:
    """Say why a build failed, in words that follow the entrant's name."""
    cause = f"its build {fault.detail}"
    if is_ordinary_failure(fault):
        if _NEEDS_CRATES.search(log):
            return (
                "does not build: it needs crates from the network, which a build cannot reach; "
                "include them with `cargo vendor`"
            )
        cause = _first_error(_COLOUR.sub("", log)) or cause
    return "does not build: " + " ".join(_FOLDERS.sub("", cause).split())


def _first_error(log: str) -> str | None:
    if found := _NODE_ERROR.search(log):
        return f"{found[1]}: {found[2]}"
    if found := _RUST_ERROR.search(log):
        return f"{found[2]}: {found[1]}"
    lines = [line[:_MAX_LINE_CHARS] for line in log.splitlines() if line.strip()]
    matches = (line for pattern in _ERROR_LINES for line in lines if pattern.search(line))
    return next(matches, lines[-1] if lines else None)
