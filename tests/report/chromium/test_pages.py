"""Reports as a reader uses them, opened from files."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from oxo_engine import GAMES
from oxo_server.referee.seat import Fault
from oxo_server.stats.sprt import Sprt
from tests.commands import oxo, oxo_json
from tests.report.stored import (
    MARKUP,
    add_server_run,
    entrant,
    event_of,
    forfeited,
    lost_by,
    played,
    store,
)

pytestmark = pytest.mark.usefixtures("scratch")


def test_a_cell_of_the_cross_table_leads_to_its_games_and_their_replays(open_report):
    store(event_of(["ann", "Zoë & Bo", "cat"], game="oxo-a"))
    oxo("report", "les résultats")
    page = open_report("les résultats/index.html")
    page.get_by_title("Zoë & Bo against cat").click()
    expect(page.locator("#view h1")).to_have_text("Zoë & Bo against cat")
    expect(page.locator("#view tbody tr")).to_have_count(2)
    page.locator("#view tbody a").first.click()
    expect(page.locator(".headline")).to_contain_text("Zoë & Bo wins")
    expect(page.locator("summary")).to_contain_text("Dice checked")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert "all 1" in oxo("verify", download.value.path()).stdout

    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    page.wait_for_url(lambda url: url.endswith("move=1"))
    page.reload()
    expect(page.locator(".headline")).to_contain_text("Move 1 of")
    page.go_back()
    expect(page.locator("#view h1")).to_have_text("Zoë & Bo against cat")
    page.get_by_role("link", name="Standings").click()
    expect(page.locator(".cross-table")).to_be_visible()
    expect(page).to_have_title("Round robin of 3 bots · OXO Arena")


def test_forfeits_are_listed_with_their_reason_and_have_no_replay(open_report):
    failure = Fault("disconnect", "does not build: main.c:1: error", "build")
    field = ["ann", entrant("bob", failure=failure), entrant("cat", failure=failure)]
    store(event_of(field, games=1), forfeited)
    oxo("report", "site")
    page = open_report("site/index.html")
    expect(page.locator("#tables td .problem")).to_have_text(["does not build"] * 2)
    page.get_by_role("link", name="bob").first.click()
    rows = page.locator("#view tbody tr")
    expect(rows.locator("td:nth-child(3)")).to_have_text(["0\N{EN DASH}0", "1\N{EN DASH}0"])
    expect(rows).to_contain_text(["forfeit: a failed build"] * 2)
    expect(rows.locator("a")).to_have_count(0)


def test_a_servers_ladders_replay_all_eight_games_on_a_phone(open_report):
    for game in GAMES:
        store(event_of(["ann", "bob"], games=1, game=game), played, ladder=True)
    oxo("report", "site", "--event", add_server_run())
    page = open_report("site/index.html", viewport={"width": 360, "height": 700})
    expect(page.locator("svg.interval")).to_have_count(2 * len(GAMES))
    for event in range(1, len(GAMES) + 1):
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.evaluate(f"location.hash = '#game?id={event}-1'")
        expect(page.locator("#view h1")).to_contain_text(f"game {event}-1")
        assert page.locator(".sheet .mark").count() > 10
        expect(page.locator("#view .problem, a[href^='/']")).to_have_count(0)


def test_a_replay_does_not_undo_a_step_to_another_game(open_report):
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    page = open_report("site/index.html", "#game?id=1-1")
    expect(page.locator("#view h1")).to_contain_text("game 1-1")
    # The replay rewrites the address a moment after each key. Here that comes before `hashchange`.
    page.evaluate("() => { window.setTimeout = (action) => { window.due = action; }; }")
    page.keyboard.press("ArrowLeft")
    address = page.evaluate(
        "() => { location.hash = '#game?id=1-2'; due(); return location.hash; }"
    )
    assert address == "#game?id=1-2"


def test_a_static_host_serves_it_from_any_folder(open_report, scratch):
    store(event_of(["ann", "bob"], format="match", sprt=Sprt(0, 5)))
    oxo("report", "week 1")
    handler = partial(SimpleHTTPRequestHandler, directory=scratch)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,)).start()
        try:
            page = open_report(f"http://127.0.0.1:{host.server_port}/week%201/")
            expect(page.get_by_text("Likelihood of superiority")).to_be_visible()
            expect(page.get_by_text("Log-likelihood ratio", exact=True)).to_be_visible()
            page.get_by_role("link", name="Games").click()
            page.get_by_role("link", name="1-2").click()
            expect(page.locator(".headline")).to_have_text("ann wins")
        finally:
            host.shutdown()


def test_an_entrants_text_stays_text_and_its_page_works_alone(open_report):
    def play(job):
        info = [{"string": MARKUP}] * 6
        return lost_by(job, MARKUP, detail=MARKUP, stderr=[MARKUP], info=info)

    store(event_of(["ann", entrant(MARKUP, version=f"v{MARKUP}")]), play)
    Path("mail").mkdir()
    shutil.copy(oxo_json("report", "site")["pages"][MARKUP], "mail/page.html")
    shown = MARKUP.partition("\u2028")[0]

    page = open_report("site/index.html")
    page.locator("#tables a", has_text=shown).first.click()
    page.get_by_role("link", name="1-1").click()
    expect(page.locator(".thought")).to_contain_text(shown)
    expect(page.locator("main img")).to_have_count(0)

    page = open_report("mail/page.html")
    expect(page.locator("h1")).to_contain_text(f"Feedback for {shown}")
    expect(page.locator("pre")).to_have_text(MARKUP.replace("\u2028", "\\u2028"))
    page.locator("tbody").get_by_role("link", name="1-1").click()
    expect(page.locator(".thought")).to_contain_text(f"“{MARKUP}”")
    expect(page.locator("main img")).to_have_count(0)


def test_the_policy_stops_a_script_that_got_into_the_page(open_report):
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    index = Path("site/index.html")
    scripts = '<script>window.ran = 1</script><script src="data:,window.ran = 1"></script>'
    index.write_text(index.read_text().replace("<h1>", f"{scripts}<h1>"))
    page = open_report(index)
    expect(page.locator(".cross-table")).to_be_visible()
    assert page.evaluate("window.ran") is None
    assert len(open_report.errors) == 2
    open_report.errors.clear()


def test_a_wrong_or_outdated_link_says_why_nothing_is_shown(open_report):
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    page = open_report("site/index.html", "#game?id=9-9")
    expect(page.locator("#view .problem")).to_have_text("This report has no replay of game 9-9.")
    store(event_of(["cat", "dan"]))
    oxo("report", "site")
    page.evaluate("location.hash = '#game?id=1-1'")
    expect(page.locator("#view .problem")).to_contain_text("reload the page")


def test_back_from_a_replay_returns_to_the_same_place_in_the_list(open_report):
    store(event_of(["ann", "bob"], games=110))
    oxo("report", "site")
    page = open_report("site/index.html", "#games")
    page.get_by_role("button", name="Show more").click()
    link = page.get_by_role("link", name="1-30", exact=True)
    link.focus()
    top = link.bounding_box()["y"]
    link.press("Enter")
    expect(page.locator("#view h1")).to_contain_text("game 1-30")
    page.go_back()
    expect(page.locator("#view tbody tr")).to_have_count(100)
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == pytest.approx(top, abs=1)
    page.reload()
    expect(link).to_be_visible()
    assert link.bounding_box()["y"] == pytest.approx(top, abs=1)
