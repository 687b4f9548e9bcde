"""The pages about stored results stay true, keep their reader's place, and survive a bad part."""

import re
from contextlib import closing
from itertools import count
from urllib.parse import urlencode

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from oxo_protocol.text import normalise_version
from oxo_server.stats.sprt import Sprt
from oxo_server.storage.database import Database
from oxo_server.storage.event_lock import lock_event
from oxo_server.storage.game_filter import CAUSES
from oxo_server.storage.players import LADDER, LOBBY
from tests.clients.web.browser.conftest import FOLLOW_A_LINK
from tests.commands import oxo, wait_until
from tests.report.stored import brief, event_of, lost_by
from tests.server.support import made_up
from tests.stored_events import StoredEvent
from tests.wire import serving

pytestmark = pytest.mark.xdist_group("browser")

ACCENTED = normalise_version("v2\n\u0301")
LONG_NAMES, LONG_VERSION = [letter * 40 for letter in "WM"], "W" * 64
WINDOW = {"width": 1000, "height": 600}
COUNT_REQUESTS = """{
    const send = fetch;
    window.requestsOpen = 0;
    window.fetch = (...request) => {
        requestsOpen++;
        return send(...request).finally(() => requestsOpen--);
    };
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory, numbers = tmp_path_factory.mktemp("results"), count(1)

    def add_games(*games, event=1, **fields):
        with closing(Database(directory / "server.db")) as database:
            database.add_games(made_up(event, next(numbers), *game, **fields) for game in games)

    with closing(Database(directory / "server.db", create=True)) as database:
        database.add_event(LADDER, "{}")
        database.add_event(LOBBY, "{}")
    add_games(("ann", "cat", 1), reason="disconnect", cause="crash")
    add_games(*[("ann", "greedy", int(n % 4 == 0)) for n in range(120)])
    add_games(*[("ann", "cat", 0), (f"dot@{ACCENTED}", "cat", 0)] * 3)
    add_games(("ann", "cat", 0), event=2, rated=False)
    add_games(("ann", "cat", 0), conditions="500 ms a move")
    long = [f"{name}@{LONG_VERSION}" for name in LONG_NAMES]
    add_games((*long, 0), (long[0], "greedy", 1), reason="disconnect", cause="memory")
    with serving(directory) as server:
        server.add_games = add_games
        yield server


@pytest.fixture(scope="module")
def shared_page(module_pages, site):
    page = module_pages.open(site, "static/icon.svg", viewport=WINDOW)
    page.clock.install()
    page.add_init_script(COUNT_REQUESTS)
    page.goto("/rules")
    page.locator("h1").wait_for()
    return page


@pytest.fixture
def go_to(module_pages, shared_page):
    def follow_link(path):
        shared_page.mouse.move(0, 0)
        shared_page.evaluate(FOLLOW_A_LINK, f"/{path}")
        shared_page.locator("h1").wait_for()
        return shared_page

    yield follow_link
    shared_page.unroute_all()
    shared_page.set_viewport_size(WINDOW)
    module_pages.check()


def refresh_until(page, text, *, is_shown=True):
    """Bring on the page's next refresh, and more if need be, until its text is as wanted."""

    def is_as_wanted():
        if (text in page.inner_text("main")) == is_shown:
            return True
        if not page.evaluate("requestsOpen"):
            page.clock.fast_forward(30_000)
        return False

    wait_until(is_as_wanted)


def game_rows(page):
    return page.locator("tbody tr:has(.how)")


def figure(page, title):
    return page.locator(".figures div", has=page.get_by_text(title, exact=True)).locator("dd")


def test_an_events_page_follows_it_through_a_kill_a_resume_and_an_extension(go_to, site):
    settings = event_of(["eve", "fay"], games=12, format="match", sprt=Sprt(0.5, 2.5))
    event = StoredEvent(site.db, settings).add_games(4).save_standings()
    with lock_event(site.db, event.number):
        page = go_to(f"event/{event.number}")
        expect(page.locator(".state")).to_have_text("running")
        expect(page.get_by_role("heading", name="SPRT")).to_contain_text("+0.5 against +2.5")
        expect(page.locator("main")).to_contain_text("0.1 s a move")
        event.add_games(2)
        refresh_until(page, "count 4 of its 6 games so far")
        refresh_until(page, f"{event.number}-6")
    refresh_until(page, "These standings count only 4 of the 6 stored games")
    expect(page.locator(".state")).to_have_text("stopped")

    event.add_games(2).save_standings().finish()
    refresh_until(page, "finished")
    expect(page.locator("tbody b").first).to_have_text("8")
    expect(page.locator("main")).not_to_contain_text("count only")
    with closing(Database(site.db)) as database:
        database.reopen_event(event.number, settings.to_json())
    event.add_games(2)
    refresh_until(page, f"{event.number}-10")


def test_faults_and_aborted_games_are_shown_and_lead_to_those_games(go_to, site):
    def play(job):
        aborted = replace(brief(job), winner=None, reason="aborted", cause="stall")
        return {1: lost_by(job, "fay"), 2: aborted}.get(job.number) or brief(job)

    page = go_to("events")
    event = StoredEvent(site.db, event_of(["eve", "fay"], games=4), play)
    event.add_games(4).save_standings().finish()
    refresh_until(page, "Round robin of 2 bots")
    page.get_by_role("link", name="Round robin of 2 bots").click()
    expect(page.locator(".mishaps")).to_contain_text("Aborted, and counted for nobody: 1 game")
    expect(page.locator("tr", has_text="a crash (1)")).to_contain_text("fay")
    page.get_by_role("link", name="a crash (1)").click()
    expect(game_rows(page)).to_have_text([re.compile(f"{event.number}-1.*a crash")])


def test_a_batch_ladder_has_a_page_that_leads_to_its_table(go_to, site):
    flags = ["--game", "ultimate", "--games", 2, "--tc", "600+5", "--concurrency", 1]
    oxo("ladder", "greedy", "random", *flags, "--workers", 1, "--db", site.db)
    page = go_to("events")
    page.get_by_role("link", name="Ladder batch of 2 bots").click()
    expect(page.locator("main")).to_contain_text("finished Ultimate · 10 min + 5 s · 2 games")
    expect(page.locator("section", has_text="in this batch").locator("tbody tr")).to_have_count(2)
    page.get_by_role("link", name="the ladder").click()
    expect(page.locator("main")).to_contain_text("2 bots and 2 games at 10 min + 5 s")


def test_a_bots_chart_ends_at_its_heading_and_its_list_is_of_the_games_counted(go_to):
    page = go_to("bot/oxomium/cat")
    rating = figure(page, "Elo, provisional").inner_text()
    expect(page.get_by_role("img", name=f"ending at {rating}")).to_be_visible()
    expect(figure(page, "Rated games")).to_have_text("7")
    expect(game_rows(page)).to_have_count(7)
    page.get_by_role("combobox", name="Games").select_option("any")
    expect(game_rows(page)).to_have_count(9)


def test_a_filter_is_kept_in_the_address(go_to):
    page = go_to("bot/oxomium/ann")
    opponent = page.get_by_label("Opponent")
    opponent.fill("cat")
    opponent.press("Enter")
    expect(game_rows(page)).to_have_count(4)
    expect(opponent).to_be_focused()
    page.get_by_label("Result").select_option("loss")
    page.get_by_role("combobox", name="Ending").select_option("crash")
    expect(page).to_have_url(re.compile(r"/ann\?opponent=cat&result=loss&cause=crash$"))
    page.get_by_role("link", name="1-1", exact=True).click()
    page.locator(".headline").wait_for()
    page.go_back()
    expect(game_rows(page)).to_have_count(1)
    expect(page.get_by_label("Result")).to_have_value("loss")
    offered = page.get_by_role("combobox", name="Ending").evaluate(
        "list => [...list.options].map(o => o.value)"
    )
    assert {*offered, "aborted"} == {"", *CAUSES}

    go_to("games?name=greedy&result=win&opponent=ann")
    expect(game_rows(page)).to_have_count(30)
    opponent.fill("nobody")
    opponent.press("Enter")
    expect(page.locator(".problem:visible")).to_contain_text("no player called 'nobody'")


def test_a_version_with_an_accent_after_an_escape_has_its_page(go_to):
    page = go_to("ladder/oxomium")
    expect(page.locator(".problem:visible")).to_have_count(0)
    page.get_by_role("link", name="dot").click()
    expect(figure(page, "Rated games")).to_have_text("3")
    expect(game_rows(page)).to_have_count(3)


def test_a_bad_row_profile_or_chart_costs_only_itself(go_to, shared_page):
    def spoil_a_row(route):
        answer = route.fetch().json()
        del answer["rows"][0]["games"]
        route.fulfill(json=answer)

    def spoil_the_trend(route):
        route.fulfill(json=route.fetch().json() | {"trend": None})

    shared_page.route("**/api/standings?*", spoil_a_row)
    shared_page.route("**/api/profile?*name=dot*", lambda route: route.fulfill(status=500))
    page = go_to("ladder/oxomium")
    expect(page.locator("tbody tr")).to_have_count(6)
    expect(page.locator("td .problem")).to_have_text(["cannot be shown"])
    expect(page.locator(".chart polyline")).to_have_count(3)
    expect(page.get_by_text("The line of dot")).to_contain_text("the server failed to answer")

    go_to(f"bot/oxomium/dot?{urlencode({'version': ACCENTED})}")
    expect(page.locator(".problem:visible")).to_contain_text("Its rating cannot be shown")
    expect(game_rows(page)).to_have_count(3)

    page.route("**/api/profile?*", spoil_the_trend)
    page.route("**/api/history?*", lambda route: route.abort())
    go_to("bot/oxomium/cat")
    expect(page.locator(".problem:visible")).to_contain_text(["The chart", "The games"])
    expect(figure(page, "Rated games")).to_have_text("7")


def test_the_ladder_refreshes_and_says_when_it_cannot(go_to, site):
    page = go_to("ladder/oxomium")
    page.get_by_role("link", name="cat").focus()
    page.route("**/api/*", lambda route: route.abort())
    refresh_until(page, "This page may be out of date: the server cannot be reached")
    page.unroute_all()
    site.add_games(("newcomer", "greedy", 0))
    refresh_until(page, "newcomer")
    refresh_until(page, "out of date", is_shown=False)
    expect(page.get_by_role("link", name="cat")).to_be_focused()


@pytest.mark.parametrize("path", ["games?name=ann", "bot/oxomium/ann"])
def test_neither_a_refresh_nor_a_replay_loses_the_place_in_a_list(go_to, site, path):
    page = go_to(path)
    page.get_by_role("button", name="Show more").dblclick()
    expect(game_rows(page).nth(99)).to_be_attached()
    rows, link = game_rows(page).count(), page.get_by_role("link", name="1-60", exact=True)
    link.focus()
    top = pytest.approx(link.bounding_box()["y"], abs=1)
    newcomer = f"new{len(path)}"
    site.add_games(*[("ann", newcomer, 0)] * 3)
    refresh_until(page, f"ann\t1\N{EN DASH}0\t{newcomer}")
    wait_until(lambda: not page.evaluate("requestsOpen"))
    expect(game_rows(page)).to_have_count(rows + 3)
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == top

    link.press("Enter")
    page.locator(".headline").wait_for()
    site.add_games(*[("ann", newcomer, 0)] * 2)
    page.go_back()
    expect(game_rows(page)).to_have_count(rows + 5)
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == top


def test_a_search_that_has_not_reached_the_oldest_game_does_not_say_that_none_match(
    go_to, shared_page
):
    def search_in_vain(route):
        route.fulfill(json={"games": [], "next": 2})

    shared_page.route("**/api/history?*", search_in_vain)
    page = go_to("games?cause=crash")
    expect(page.get_by_text("None of the latest games match")).to_be_visible()
    page.unroute_all()
    page.get_by_role("button", name="Search older games").click()
    expect(game_rows(page)).to_have_text([re.compile("^1-1ann")])


def test_a_list_that_cannot_keep_up_with_its_new_rows_says_so(go_to):
    def answer_with_a_new_event(route):
        route.fulfill(json={"events": [event | {"event": next(numbers)}], "next": 1})

    page, numbers = go_to("events"), count(1000)
    event = page.request.get("/api/events?ladders=true").json()["events"][0]
    link = page.locator("tbody a").first
    link.focus()
    page.route("**/api/events?*", answer_with_a_new_event)
    refresh_until(page, "This list is no longer kept up to date")
    expect(link).to_be_focused()
    page.get_by_role("button", name="Start it again").click()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_a_change_of_hash_does_not_build_the_page_again(go_to):
    page = go_to("games")
    page.evaluate(
        """() => {
            window.title = document.querySelector("h1");
            window.hashes = [];
            addEventListener("hashchange", () => hashes.push(location.hash));
            document.body.append(Object.assign(document.createElement("a"), { href: "/games#2" }));
            document.body.lastChild.click();
            document.body.lastChild.remove();
        }"""
    )
    page.go_back()
    wait_until(lambda: page.evaluate("hashes") == ["#2", ""] and not page.evaluate("requestsOpen"))
    assert page.evaluate("title.isConnected")


def test_no_protocol_text_or_bare_milliseconds_are_shown(go_to):
    for path, text in {
        "event/999": "There is no match or tournament 999.",
        "event/abc": "This address is not valid.",
        "bot/oxomium/zed": "Its rating cannot be shown: 'zed' has no rated games of oxomium.",
    }.items():
        expect(go_to(path).locator(".problem:visible")).to_have_text(text)
    page = go_to("ladder/oxomium")
    expect(page.get_by_role("link", name="0.5 s a move")).to_be_visible()
    clocks = {
        "600+5": "10 min + 5 s",
        "10+0.1": "10 s + 0.1 s",
        "1:30": "1 min 30 s",
        "5400+0": "1 h 30 min",
    }
    script = "async (all) => all.map((await import('/static/js/words.js')).clockName)"
    assert page.evaluate(script, list(clocks)) == list(clocks.values())
    script = "async () => (await import('/static/js/api.js')).ask('record', { game_id: '9-9' })"
    assert page.evaluate(f"({script})().catch((error) => error.status)") == 404


def test_the_longest_names_fit_a_phone(go_to, site, shared_page):
    settings = event_of(LONG_NAMES, format="match", sprt=Sprt(0, 5))
    event = StoredEvent(site.db, settings).add_games(2).save_standings()
    shared_page.set_viewport_size({"width": 375, "height": 553})
    bot = f"bot/oxomium/{LONG_NAMES[0]}"
    for path in ("ladder/oxomium", "events", f"event/{event.number}", "games", bot):
        page = go_to(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
    expect(page.get_by_text("too much memory used", exact=True).first).to_be_visible()
