"""Chromium, and pages in it. A script error, or a request to another site, fails the test."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.commands import PATIENCE_S

AXE = Path(__file__).parents[4] / ".venv/npm/node_modules/axe-core/axe.min.js"
# The headless shell is Chromium without its user interface, which makes it the quickest.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
DISABLED_FEATURES = (
    # Even a headless Chromium loads its address bar's pop-ups for each new context, which takes
    # longer than our page does.
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    # These start processes that the tests have no use for.
    "ProactivelySwapBrowsingInstance",
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    # Our list replaces Playwright's own, so it repeats these. Most would contact other hosts.
    "AimEnabled",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
)
# This goes through the page's router, which is faster than loading its scripts again. It removes
# the old content first, so that a test cannot mistake that for the new.
FOLLOW_A_LINK = """(href) => {
    const link = Object.assign(document.createElement("a"), { href });
    document.querySelector("main").replaceChildren(link);
    link.click();
}"""
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--disable-software-rasterizer",
    f"--disable-features={','.join(DISABLED_FEATURES)}",
]


# While Playwright is open, it keeps an asyncio loop running in this thread. So it must be closed
# before any test outside this package runs.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        candidates = [os.environ.get("OXO_BROWSER"), *BROWSERS, playwright.chromium.executable_path]
        path = next(filter(None, map(shutil.which, filter(None, candidates))), None)
        if path is None:
            complain = pytest.fail if os.environ.get("OXO_NO_SKIPS") else pytest.skip
            complain("the web page's tests need Chromium on PATH, or its path in OXO_BROWSER")
        expect.set_options(timeout=1000 * PATIENCE_S)
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


class Pages:
    """Opens pages, each as a new visitor, and collects their errors."""

    def __init__(self, browser):
        self._browser = browser
        self._contexts = []
        self._errors = []

    def open(self, server, path="", *, prepare=None, beside=None, **options):
        """`prepare` is given a new visitor's context. With `beside`, it is that page's visitor."""
        errors = self._errors
        if not beside:
            self._contexts.append(self._browser.new_context(base_url=server.url, **options))
        context = beside.context if beside else self._contexts[-1]
        if prepare:
            prepare(context)
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line))
        page.on("request", lambda got: got.url.startswith(server.url) or errors.append(got.url))
        page.goto(f"/{path}")
        return page

    def check(self):
        found, self._errors[:] = list(self._errors), []
        assert found == []

    def close(self):
        for context in self._contexts:
            context.close()
        self.check()


@pytest.fixture
def open_page(browser):
    """Opens a page that lasts for one test."""
    pages = Pages(browser)
    yield pages.open
    pages.close()


@pytest.fixture(scope="module")
def module_pages(browser):
    """For pages that a module's tests share. Each test calls `check` when it has finished."""
    pages = Pages(browser)
    yield pages
    pages.close()


@pytest.fixture(scope="package")
def assert_accessible():
    if not AXE.exists():
        complain = pytest.fail if os.environ.get("OXO_NO_SKIPS") else pytest.skip
        complain("axe-core is missing; `python3 tasks.py lint` installs it")

    def check(page, theme="light"):
        if not page.evaluate("'axe' in window"):
            page.evaluate(f"() => {{ {AXE.read_text()} }}")
        page.emulate_media(color_scheme=theme)
        found = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in found] == []

    return check


@pytest.fixture(scope="module")
def shared_page(module_pages, site):
    """A page on the module's own `site`, which is a server."""
    page = module_pages.open(site, "rules")
    page.locator("h1").wait_for()
    return page


@pytest.fixture
def go_to(module_pages, shared_page):
    """Takes the page that these tests share to a path, and returns it."""

    def follow_link(path):
        # A link to another place in the same game would not build its page again.
        for href in ("/nowhere", f"/{path}"):
            shared_page.evaluate(FOLLOW_A_LINK, href)
            shared_page.locator("h1").wait_for()
        return shared_page

    yield follow_link
    module_pages.check()
