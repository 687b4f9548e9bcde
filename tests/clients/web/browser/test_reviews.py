"""Replays with `best`'s review and tried moves, and every view of a game on a phone."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from oxo_engine import GameRecord, Limit, get_game
from oxo_server.storage.database import Database
from oxo_server.storage.players import LADDER
from tests.clients.web.browser.test_playing import advice, cell, headline, key, request_held
from tests.commands import wait_until
from tests.wire import serving

pytestmark = pytest.mark.xdist_group("browser")

SCREENS = [(390, 720), (375, 553), (667, 331), (553, 320), (1280, 720)]
LONG_NAMES = {"players": ("W" * 40, "M" * 40), "versions": ("1234567890" * 4, "9" * 64)}
# Returns whatever of a stage is cut off or outside the window, and any digits too small to read.
OUT_OF_VIEW = """(leastPx) => {
    const needed = ".headline, .clock, .points, .controls :is(button, .button), .field-of-play";
    const isOut = (element) => {
        const box = element.getBoundingClientRect();
        const frame = element.closest(".card, .board-area").getBoundingClientRect();
        return box.top < 0 || box.bottom > Math.min(innerHeight, frame.bottom + 1)
            || box.left < 0 || box.right > Math.min(innerWidth, frame.right + 1);
    };
    const tooSmall = (digits) => parseFloat(getComputedStyle(digits).fontSize) < leastPx
        || digits.offsetWidth > digits.parentNode.offsetWidth;
    const all = (selector) => [...document.querySelectorAll(selector)];
    const tooWide = document.documentElement.scrollWidth > innerWidth ? [document.body] : [];
    return [...all(needed).filter(isOut), ...all(".digits").filter(tooSmall), ...tooWide]
        .map((element) => element.className || element.textContent.slice(0, 20));
}"""
GAMES = {
    "1-1": ("ultimate", "e4 e2 d4 b2 f4 h2 a1 b3 e9 e8", {}),
    "1-2": ("oxo-a", "pick:O@e3 roll =JJ O@h1 end roll =O6 O@c3 end", {}),
    "1-3": ("oxo-d", "", {}),
    "1-4": ("oxo-all", "roll =JJ O@j10 end roll =X3", LONG_NAMES),
}


def resigned(game_id, game, moves, fields):
    moves, facts = moves.split(), {"players": ("ann", "bob")} | fields
    return GameRecord(
        format=1,
        game_id=game_id,
        game=game,
        layout=get_game(game).layout,
        clock=(Limit.from_tc("6000+5"),) * 2,
        winner=1,
        reason="resign",
        opening=0,
        moves=moves,
        times_ms=[None if move[0] == "=" else 1 for move in moves],
        **facts,
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reviews")
    with closing(Database(directory / "server.db", create=True)) as database:
        database.add_event(LADDER, "{}")
        database.add_games([resigned(game_id, *game) for game_id, game in GAMES.items()])
    with serving(directory) as server:
        # On a new machine `best` compiles first, which can take longer than a question may wait.
        early = server.join("early")
        wait_until(lambda: "score" in early.ask("evaluation", game_id="1-1"))
        yield server


def test_a_review_shows_a_mistake_the_better_move_and_the_luck(go_to, site):
    page = go_to("game/1-2")
    page.get_by_role("button", name="Review").click()
    summary = page.locator(".review .summary")
    expect(summary).to_contain_text(re.compile(r"ann made \d mistake"))
    asker = site.join("asker")
    scores = [at["score"] for at in asker.ask("review", game_id="1-2")["positions"]]
    luck = scores[3] - scores[2] + scores[7] - scores[6]
    assert scores[3] > scores[2], "a free choice of both dice is the best roll there is"
    favoured = "ann" if luck > 0 else "bob"
    expect(summary).to_contain_text(f"worth {abs(luck):.0%} of a win to {favoured}")

    page.get_by_role("button", name="Move 4: ann placed O on h1").click()
    expect(headline(page)).to_have_text("Move 4 of 9")
    expect(page.locator(".remark")).to_contain_text("Better was placing")
    better = page.locator(".cell.suggested").first.get_attribute("data-cell")
    link = page.get_by_role("link", name="Lasting link")
    expect(link).to_have_attribute("href", "/game/1-2?review=1#4")

    page.get_by_role("button", name="Try the better move").click()
    expect(page.locator(".remark")).to_contain_text(re.compile(r"best (expects \d+% for|rates it)"))
    assert page.url.split("#")[1].startswith("3:")
    expect(page.locator(".cell.last")).to_have_count(2)
    assert better != "h1"
    page.get_by_role("button", name="Back to game").click()
    expect(headline(page)).to_have_text("Move 4 of 9")
    page.get_by_role("button", name="Try moves").click()
    expect(page.locator(".variation .move").last).to_have_text("O@h1")
    page.go_back()
    expect(headline(page)).to_have_text("Move 4 of 9")


def test_moves_can_be_tried_and_the_board_says_where_each_one_leads(go_to):
    page = go_to("game/1-1#6")
    expect(advice(page)).to_contain_text("h2 points to board 5, which is won and closed")
    page.get_by_role("button", name="Try moves").click()
    expect(page.locator(".remark")).to_contain_text("Its choice is")
    expect(page.locator(".cell.suggested.legal")).to_have_count(1)
    cell(page, "b8").hover()
    expect(page.locator(".small-board.next .board-number")).to_have_text(list("12346789"))
    cell(page, "a7").hover()
    expect(page.locator(".small-board.next .board-number")).to_have_text("1")

    cell(page, "a7").click()
    expect(advice(page)).to_contain_text("Play a dotted cell in board 1.")
    cell(page, "i9").click()
    expect(page.locator(".problem")).to_have_text("You must play in board 1.")
    page.reload()
    expect(page.locator(".move").last).to_have_text("a7")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".move").last).to_have_text("h2")
    with request_held(page, "**/api/evaluation*ply=2*", lambda: go_to("game/1-1#2:z9")):
        expect(page.locator(".problem")).to_contain_text("is not a move")


def test_a_tried_roll_is_chosen_and_board_as_duty_lapses_with_a_mark(go_to):
    page = go_to("game/1-2#0:")
    expect(advice(page)).to_contain_text("next to the printed OXO")
    key(page, "roll").click()
    page.get_by_label("The roll").select_option("=O6")
    page.get_by_role("button", name="Use this roll").press("Enter")
    expect(page.locator(".cell.legal")).to_have_count(2)  # Of the sixes, c3 and g3 are beside it.
    expect(advice(page)).to_contain_text("next to the printed OXO")
    page = go_to("game/1-2#3:")
    expect(advice(page)).to_contain_text("Place O or X on any outlined cell.")
    expect(advice(page)).not_to_contain_text("printed OXO")


def test_unless_oxos_are_pointed_out_nothing_gives_a_claim_or_a_chain_away(go_to):
    with_claim = "pick:O@a1,roll,=JJ,O@b6,end,pick:X@b2,roll,=JJ,X@b5,end"
    page = go_to(f"game/1-3#0:{with_claim},roll,=O4,O@c3")
    expect(cell(page, "b4")).to_have_class(re.compile("legal.*special"))
    page.get_by_label("Point out OXOs").uncheck()
    expect(page.locator(".cell.special.legal, .gain, .unstruck")).to_have_count(0)
    cell(page, "b4").click()
    expect(page.locator(".move").last).to_have_text("O@b4")

    refusals = set()
    for moves in (with_claim, "roll,=JJ,O@b6,end"):
        page = go_to(f"game/1-3#0:{moves}")
        expect(key(page, "roll")).to_have_class("primary")
        expect(page.locator(".cell.legal")).to_have_count(0)
        cell(page, "h8").click()
        refusals.add(page.locator(".prompt-text .problem").inner_text())
    assert len(refusals) == 1
    page.get_by_label("Point out OXOs").check()


def assert_in_view(page, least_digit_px=11):
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(OUT_OF_VIEW, least_digit_px) == [], (width, height)


def test_a_game_with_the_longest_names_fits_every_screen(go_to, site):
    rival, page = site.join("W" * 40, version="1234567890" * 4), go_to("play")
    page.get_by_label("Your name").fill("M" * 40)
    page.get_by_label("Your name").blur()
    assert wait_until(lambda: rival.send("list") or "M" * 40 in rival.until("lobby")["clients"])
    page.set_viewport_size({"width": 375, "height": 553})
    rival.send("seek", game="oxo-all", opponent="M" * 40, seat=1, tc="6000+5")
    page.evaluate("scrollTo(0, 0)")
    expect(page.get_by_role("button", name="Accept")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Accept").click()
    key(page, "roll").wait_for()
    assert_in_view(page)
    page.keyboard.press("r")
    key(page, "change").click()
    assert_in_view(page)
    rival.send("resign", detail="x" * 200, cause="memory")
    rival.until("result")
    rival.send("seek", game="oxo-all", opponent="M" * 40)
    page.locator(".challenge").wait_for()
    assert_in_view(page, least_digit_px=0)  # The board of a finished game gives way to the words.
    rival.send("quit")
    key(page, "new").click()
    for path in ("game/1-4#5", "game/1-4", "game/1-1"):
        assert_in_view(go_to(path))


def test_of_four_boards_a_phone_shows_one_with_something_to_do(go_to):
    page = go_to("game/1-4#3")
    page.set_viewport_size({"width": 375, "height": 553})
    current = page.locator(".framed.current .board-letter")
    expect(current).to_have_text("D")
    with request_held(page, "**/api/evaluation*", lambda: go_to("game/1-4#4:pick:X@k10,roll,=O3")):
        expect(page.locator(".current .legal .gain")).to_have_count(1)
        page.get_by_role("button", name=re.compile(r"Board C, \d+ playable")).click()
    expect(page.locator(".remark")).to_contain_text("Its choice is")
    expect(current).to_have_text("C")
    page.locator(".current .legal").first.click()
    expect(page.locator(".move").last).to_have_text(re.compile("O@[a-h](9|1.)"))
    expect(page.locator(".remark")).to_contain_text("Its choice is")
    assert_in_view(page)


def test_axe_finds_nothing_in_any_view_of_a_game(go_to, site, assert_accessible):
    ann, _ = site.pair("oxo-c", ("cy", "di"))
    for path, ready, theme in [
        (f"watch/{ann.game_id}", ".stage", "dark"),
        ("play", "[data-key=start]:enabled", "light"),
        ("rules", ".sheet", "dark"),
        ("connect", "pre", "light"),
        ("game/1-2?review=1#4", ".summary", "light"),
        ("game/1-1#6:", ".suggested", "dark"),
    ]:
        page = go_to(path)
        page.locator(ready).first.wait_for()
        assert_accessible(page, theme)


def test_the_rules_and_the_way_to_connect_are_whole(go_to):
    text = go_to("rules").inner_text("main")
    for words in ("Board C has three digits", "twenty turns", "pick:X@f7", "follow the mark"):
        assert words in text
    text = go_to("connect").inner_text("main")
    for words in ("pip install .", "oxo token my-bot", "--token-file my-bot.token", '"token"'):
        assert words in text
