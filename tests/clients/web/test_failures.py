"""The web process's own failures reach the log, and cannot flood it."""

import pytest

from oxo_clients.web.failures import reporting_failures


async def test_each_kind_of_failure_is_reported_once_and_safely(capsys):
    async def app(scope, receive, send):
        raise scope["error"]

    for error in (ValueError("first \x1b[2J"), ValueError("second"), KeyError("third")):
        with pytest.raises(type(error)):
            await reporting_failures(app)({"error": error}, None, None)
    log = capsys.readouterr().err
    assert r"ValueError: first \x1b[2J" in log
    assert "second" not in log
    assert "KeyError: 'third'" in log
