"""The page keeps its place: through reloads, dead connections, closed tabs and double clicks."""

import re
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.clients.web.browser.test_playing import (
    advice,
    cell,
    headline,
    key,
    leave_an_oxo_on_e5,
    record_of,
    request_held,
    resign,
    start,
)

pytestmark = pytest.mark.xdist_group("browser")

NUMBERS = count(1)


def with_fallible_network(context):
    context.clock.install()
    context.add_init_script(path=Path(__file__).with_name("network.js"))


@pytest.fixture(scope="module")
def shared_page(module_pages, shared_server):
    return module_pages.open(shared_server, prepare=with_fallible_network)


@pytest.fixture
def page(module_pages, shared_page):
    """A page that is ready to start a game. A test must leave it so, or at a game's result."""
    key(shared_page, "new").or_(key(shared_page, "start")).wait_for()
    if key(shared_page, "new").count():
        key(shared_page, "new").dispatch_event("click")
    yield shared_page
    module_pages.check()


def name_of(page):
    expect(page.get_by_label("Your name")).not_to_have_value("")
    return page.get_by_label("Your name").input_value()


def challenged(page, server, game="ultimate", seat=1, identity=None, **seek):
    """Have a new client challenge the page, which accepts. Return that client."""
    name = f"rival{next(NUMBERS)}"
    rival = server.join(name, **identity or {})
    rival.send("seek", game=game, opponent=name_of(page), seat=seat, **seek)
    page.get_by_role("button", name="Accept").dispatch_event("click")
    rival.name, rival.game_id = name, rival.until("newgame")["game_id"]
    page.locator(".stage").wait_for()
    return rival


def notice_the_cut(page):
    """Let the time pass in which a page pings, and misses the answer."""
    page.clock.fast_forward(5000)
    page.clock.fast_forward(5000)
    expect(headline(page)).to_have_text("Connection lost; trying again…")
    expect(page.locator(".clock")).to_have_text(["\N{EN DASH}:\N{EN DASH}\N{EN DASH}"] * 2)


def mend(page):
    page.evaluate("() => { mendNetwork(); dispatchEvent(new Event('online')); }")


def test_a_result_and_its_rematch_outlive_a_reload(page, shared_server):
    start(page, "ultimate", "best", level="1", tc="1800+10", seat="0")
    expect(headline(page)).to_have_text("Your turn")
    page.reload()
    resign(page)
    expect(headline(page)).to_have_text("best wins")
    page.reload()
    expect(headline(page)).to_have_text("best wins")
    # The record does not say how much time the player had left when resigning.
    expect(page.locator(".clock")).to_have_text(["", "30:00"])
    first = record_of(page, shared_server)
    expect(page.get_by_role("link", name="Replay")).to_have_attribute(
        "href", f"/game/{first.game_id}"
    )

    page.get_by_role("button", name="Rematch").dblclick(delay=30)
    resign(page)
    expect(headline(page)).to_have_text("best wins")
    second = record_of(page, shared_server)
    assert (second.players, second.versions) == (first.players[::-1], ("level 1", None))
    assert {limit.tc for limit in second.clock} == {"1800+10"}


def test_whoever_accepted_keeps_the_clock_in_a_rematch(page, shared_server):
    rival = challenged(page, shared_server, tc="95+3", identity={"explicit_accept": True})
    rival.send("resign")
    page.get_by_role("button", name="Rematch").dblclick(delay=30)
    assert rival.until("challenge")["tc"] == "95+3"
    expect(advice(page)).to_have_text(f"Waiting for {rival.name}…")
    assert rival.hears_nothing()
    rival.send("decline")
    expect(page.locator(".problem")).to_have_text(f"{rival.name} declined.")
    expect(headline(page)).to_have_text("You win")


def test_a_move_and_a_resignation_made_offline_arrive(page, shared_server):
    rival = challenged(page, shared_server)
    expect(headline(page)).to_have_text("Your turn")
    page.evaluate("cutNetwork()")
    cell(page, "e5").click()
    notice_the_cut(page)
    # Without word from the browser, the page still tries again by itself.
    page.evaluate("mendNetwork()")
    page.clock.fast_forward(10_000)
    expect(headline(page)).to_have_text(f"{rival.name} is thinking…")
    assert rival.until("position")["since"] == ["e5"]

    page.evaluate("cutNetwork()")
    resign(page)
    notice_the_cut(page)
    expect(advice(page)).to_contain_text("Your resignation is sent as soon as")
    mend(page)
    expect(headline(page)).to_have_text(f"{rival.name} wins")
    assert rival.until("result")["reason"] == "resign"


def test_a_game_lost_on_time_during_a_break_shows_its_result(page, shared_server):
    page.evaluate("cutNetworkAfter('go')")
    rival = challenged(page, shared_server, tc="0.3+0")
    assert rival.until("result")["reason"] == "time"
    notice_the_cut(page)
    mend(page)
    expect(headline(page)).to_have_text(re.compile(" wins"))
    expect(advice(page)).to_have_text(re.compile(r" ran out of time\.$"))
    expect(page.locator(".clock.low")).to_have_text("0:00.0")
    page.get_by_role("link", name="Replay").click()
    expect(page.locator(".replay .clock.low")).to_have_text("0:00.0")
    expect(page.locator("main")).to_contain_text("within 0.3 s and a margin of 0.1 s")
    expect(page.locator("main")).not_to_contain_text(" ms")
    page.go_back()


def test_a_game_that_began_and_ended_during_a_break_is_found(page, shared_server):
    ivy = shared_server.join("ivy", explicit_accept=True)
    page.clock.fast_forward(2000)
    with page.expect_response(re.compile("/api/history")):
        start(page, "oxo-b", "ivy")
    ivy.until("challenge")
    page.evaluate("cutNetwork()")
    ivy.send("accept")
    ivy.until("newgame")
    ivy.send("resign")
    ivy.until("result")
    mend(page)
    expect(headline(page)).to_have_text("You win, 0 to 0")
    assert ivy.hears_nothing()

    # A result that has been seen is not announced again.
    page.get_by_role("link", name="Rules").click()
    with page.expect_response(re.compile("/api/replay")) as response:
        page.reload()
    response.value.finished()
    assert page.evaluate("Object.keys(localStorage).filter((key) => /^game/.test(key))") == []
    expect(page.locator("#reminder")).to_be_empty()
    page.get_by_role("link", name="Play").click()

    key(page, "new").click()
    ivy.send("seek", game="oxo-b", opponent=name_of(page))
    page.locator(".challenge").wait_for()
    page.evaluate("cutNetwork()")
    with page.expect_response(re.compile("/api/history")):
        page.get_by_role("button", name="Accept").click()
    mend(page)
    expect(page.locator(".problem")).to_contain_text("lost before a game could begin")


def test_a_page_says_when_it_is_kept_waiting(page):
    with request_held(page, "**/api/server*", page.get_by_role("link", name="Connect").click):
        page.clock.fast_forward(5000)
        expect(page.locator("#waiting")).to_have_text("Waiting for the server…")
    expect(page.locator("h1")).to_have_text("Connect a bot")
    expect(page.locator("#waiting")).to_be_empty()
    page.get_by_role("link", name="Play").click()


def test_a_disconnected_opponent_is_not_thinking(page, shared_server):
    rival = challenged(page, shared_server, seat=0, identity={"resume": "secret"})
    expect(headline(page)).to_have_text(f"{rival.name} is thinking…")
    rival.close()
    expect(headline(page)).to_have_text("Your opponent has lost the connection")
    expect(advice(page)).to_contain_text("forfeits unless back within 30 s")
    expect(page.locator(".player").first).to_contain_text("offline")
    back = shared_server.join(rival.name, resume="secret")
    expect(headline(page)).to_have_text(f"{rival.name} is thinking…")
    back.send("resign")


def test_a_closed_tabs_game_goes_to_the_next_tab_and_an_open_ones_does_not(
    open_page, shared_server
):
    first = open_page(shared_server)
    name, rival = name_of(first), challenged(first, shared_server)
    second = open_page(shared_server, beside=first)
    assert name_of(second) != name
    cell(first, "e5").click()
    rival.until("go")
    first.close()
    rival.send("bestmove", move="d4")
    third = open_page(shared_server, "rules", beside=second)
    third.get_by_role("link", name="Go to it").click()
    expect(headline(third)).to_have_text("Your turn")
    expect(third.locator(".move")).to_have_text(["e5", "d4"])

    third.close()
    rival.send("resign")
    second.reload()
    expect(headline(second)).to_have_text("You win")
    assert second.evaluate("Object.keys(localStorage).filter((key) => /^game/.test(key))") == []


def test_watching_goes_on_after_a_break_with_the_right_clock(open_page, shared_server):
    ann, bob = shared_server.pair("ultimate", ("ann", "bob"), tc="600+100")
    page = open_page(shared_server, f"game/{ann.game_id}", prepare=with_fallible_network)
    expect(headline(page)).to_have_text("ann to move")
    page.evaluate("cutNetwork()")
    ann.send("bestmove", move="e5")
    notice_the_cut(page)
    mend(page)
    expect(headline(page)).to_have_text("bob to move")
    clocks = page.locator(".clock")
    stopped = clocks.first.inner_text()
    page.clock.fast_forward(3000)
    expect(clocks.last).to_have_text(re.compile(r"9:(5[0-6]|[0-4]\d)"))
    assert (clocks.first.inner_text(), stopped[:3]) == (stopped, "11:")

    page.evaluate("cutNetwork()")
    bob.send("resign")
    bob.until("result")
    mend(page)
    expect(page.locator(".replay .headline")).to_have_text("ann wins")


def test_a_seek_that_has_gone_is_not_answered_with_a_challenge(page, shared_server):
    gil, name = shared_server.join("gil", explicit_accept=True), name_of(page)
    gil.send("seek", game="oxo-a", opponent=name, tc="120+2")
    expect(page.locator(".challenge")).to_contain_text("gil challenges you to OXO A, 2 min + 2 s")
    gil.send("seek", game="oxo-b")
    page.clock.fast_forward(2000)
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    # The page's list is a moment old when its button is pressed.
    stale = key(page, "accept gil").element_handle()
    gil.send("leave")
    gil.send("isready")
    gil.until("readyok")
    stale.evaluate("(button) => button.click()")
    expect(page.locator(".problem")).to_have_text("gil is not seeking that game now.")
    assert gil.hears_nothing()


def test_a_chosen_opponent_stays_chosen_while_offline(page, shared_server):
    hal = shared_server.join("hal")
    page.clock.fast_forward(2000)
    opponent, begin = page.locator("select[name=opponent]"), key(page, "start")
    opponent.select_option("hal")
    hal.send("quit")
    hal.until("quit")
    page.clock.fast_forward(2000)
    expect(opponent.locator(":checked")).to_have_text("hal (offline)")
    expect(begin).to_be_disabled()
    hal = shared_server.join("hal", explicit_accept=True)
    page.clock.fast_forward(2000)
    expect(opponent.locator(":checked")).to_have_text("hal")

    # Neither a double click nor a double Enter cancels the seek that it has made.
    for press_twice in (lambda: begin.dblclick(delay=30), lambda: double_enter(page, begin)):
        press_twice()
        hal.until("challenge")
        expect(begin).to_have_text("Cancel")
        assert hal.hears_nothing()
        begin.dispatch_event("click")
        hal.until("cancelled")


@contextmanager
def in_one_instant(page):
    """Stop the page's clock, so that two presses are a double one however slow the machine is."""
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 2)
    yield
    page.clock.resume()


def double_enter(page, target):
    target.focus()
    with in_one_instant(page):
        page.keyboard.press("Enter", delay=50)
        page.keyboard.press("Enter")


def double_tap(page, target):
    """Click twice in one place, with no count, as a browser that does not count taps would."""
    target.hover()
    with in_one_instant(page):
        for _ in range(2):
            page.mouse.down()
            page.mouse.up()
            page.wait_for_timeout(50)


@pytest.mark.parametrize("how", ["click", "tap", "Enter"])
def test_a_double_press_chooses_no_symbol_and_makes_one_move(page, shared_server, how):
    def press_twice(target):
        page.keyboard.press("Shift")  # Another key parts this press from the last.
        if how == "click":
            target.dblclick(delay=50)
        else:
            (double_tap if how == "tap" else double_enter)(page, target)

    rival = challenged(page, shared_server, "oxo-a", seat=0, identity={"live": True})
    leave_an_oxo_on_e5(rival)
    key(page, "pick").click()
    press_twice(cell(page, "e5"))
    expect(page.locator(".symbol-choice")).to_be_visible()
    page.keyboard.press("o")
    strike = page.get_by_role("button", name="Strike the OXO")
    strike.wait_for()
    press_twice(strike)
    expect(page.locator(".points b").last).to_have_text("1")
    rival.send("resign")
    moves = rival.until("result")["moves"]
    assert moves[-3:-1] == ["end", "pick:O@e5"]
