"""Reporting the web process's failures on standard error, which is the server's log.

A browser that finds a way to cause a failure can repeat it at will. So that it cannot flood the
log, each kind of failure is reported only the first time.
"""

import sys
import traceback

from starlette.types import ASGIApp, Receive, Scope, Send

from oxo_protocol.text import printable

_reported: set[tuple[type[Exception], str, int | None]] = set()


def report_once(error: Exception) -> None:
    """Print the traceback, unless the same line has raised this type of error before."""
    frames = traceback.extract_tb(error.__traceback__)
    key = (type(error), frames[-1].filename, frames[-1].lineno)
    if key not in _reported:
        _reported.add(key)
        # An error's message may quote what a browser sent.
        lines = "".join(traceback.format_exception(error)).splitlines()
        print("\n".join(map(printable, lines)), file=sys.stderr, flush=True)


def reporting_failures(app: ASGIApp) -> ASGIApp:
    """Report what the app raises. Uvicorn does not, since its own log is turned off."""

    async def reporting(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except Exception as error:
            report_once(error)
            raise

    return reporting
