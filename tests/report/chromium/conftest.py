"""Opening a report in Chromium. A script error, or a request outside the report, fails the test."""

from pathlib import Path

import pytest

from tests.clients.web.browser.conftest import browser  # noqa: F401 - it is a fixture
from tests.commands import PATIENCE_S


@pytest.fixture
def open_report(browser):  # noqa: F811
    """Opens a file, or an address that the test serves itself."""
    contexts, errors = [], []

    def open_(page, fragment="", **options):
        url = page if "://" in str(page) else Path(page).resolve().as_uri()
        allowed = (url.rpartition("/")[0], "data:", "blob:")
        contexts.append(browser.new_context(**options))
        tab = contexts[-1].new_page()
        tab.set_default_timeout(1000 * PATIENCE_S)
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("dialog", lambda dialog: errors.append(dialog.message))
        tab.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        tab.on("request", lambda got: got.url.startswith(allowed) or errors.append(got.url))
        tab.goto(url + fragment)
        return tab

    open_.errors = errors
    yield open_
    for context in contexts:
        context.close()
    assert errors == []
