import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.commands import PATIENCE_S

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
NO_EMULATED_GPU = ["--disable-gpu", "--disable-software-rasterizer"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        candidates = [os.environ.get("OXO_BROWSER"), *BROWSERS, playwright.chromium.executable_path]
        path = next(filter(None, map(shutil.which, filter(None, candidates))), None)
        if path is None:
            complain = pytest.fail if os.environ.get("OXO_NO_SKIPS") else pytest.skip
            complain("the web page's tests need Chromium on PATH, or its path in OXO_BROWSER")
        expect.set_options(timeout=1000 * PATIENCE_S)
        yield playwright.chromium.launch(executable_path=path, args=QUIET + NO_EMULATED_GPU)


@pytest.fixture
def visit(browser):
    """Opens a page as a new visitor. A script error, or a request elsewhere, fails the test."""
    contexts, troubles = [], []

    def open_page(server, path="", **options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", troubles.append)
        page.on("console", lambda line: "Security Policy" in line.text and troubles.append(line))
        page.on("request", lambda got: got.url.startswith(server.url) or troubles.append(got.url))
        page.goto(f"/{path}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []
