"""Playing and watching, in Chromium."""

import re
from random import Random

import pytest
from playwright.sync_api import expect

from oxo_bots.best.levels import LEVELS
from oxo_engine import GAMES
from tests.commands import stored

pytestmark = pytest.mark.xdist_group("browser")

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
# Where to click next: a strike, a symbol, a cell that scores, the green button, or any legal cell.
NEXT_CLICK = """(lot) => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    if (all("[data-key=again]").length) return "over";
    const choices = [".symbol-choice button", ".acting .legal:has(.gain)", ".acting ~ * .primary",
        ".acting .legal"].map(all).find((found) => found.length);
    const target = choices?.[Math.floor(lot * choices.length)];
    target?.scrollIntoView({ block: "center" });
    const box = target?.getBoundingClientRect();
    return box && [box.x + box.width / 2, box.y + box.height / 2];
}"""


def start(page, game, opponent="greedy", **fields):
    page.locator(f"input[value={game}]").check()
    for name, value in {"opponent": opponent, **fields}.items():
        page.locator(f"select[name={name}]").select_option(value)
    page.get_by_role("button", name="Start the game").click()


def cell(page, name):
    return page.locator(f"[data-cell={name}]")


def key(page, name):
    return page.locator(f'[data-key="{name}"]')


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.mark.parametrize("game", GAMES)
def test_a_whole_game_by_clicking(visit, server, game):
    on_phone, random = GAMES.index(game) % 3 == 0, Random(game)
    page = visit(server, **PHONE if on_phone else {})
    start(page, game, seat=str(GAMES.index(game) % 2))
    while True:
        place = page.wait_for_function(NEXT_CLICK, arg=random.random(), polling=5).json_value()
        if place == "over":
            break
        (page.touchscreen.tap if on_phone else page.mouse.click)(*place)
    (record,) = stored(server.db)
    assert (record.game, record.reason in ("line", "target", "exhausted")) == (game, True)
    verdict = {None: "A draw", GAMES.index(game) % 2: "You win"}.get(record.winner, "greedy wins")
    expect(page.locator(".headline")).to_contain_text(verdict)
    listed = [text.replace(" ", "") for text in page.locator(".move").all_text_contents()]
    assert listed == [f"[{move[1:]}]" if move[0] == "=" else move for move in record.moves]
    turns = page.locator(".moves li > :first-child").all_text_contents()
    assert turns == [str(number + 1) for number in range(len(turns))]
    assert page.locator(".problem").count() == 0
    assert fits_the_screen(page)


def test_best_plays_at_the_level_that_was_chosen(visit, server):
    page = visit(server)
    start(page, "ultimate", "best", level="5", seat="1")
    page.locator(".acting .legal").first.wait_for()
    expect(page.locator(".player").first).to_contain_text("level 5")
    page.get_by_role("button", name="Resign").click()
    page.get_by_role("button", name="Yes, resign").click()
    expect(page.locator(".headline")).to_have_text("best wins")
    assert stored(server.db)[0].info[0]["nodes"] == LEVELS[5].most_nodes


@pytest.fixture
def dice_game(visit, server):
    """A page in the first seat of oxo-b, and its opponent on a socket."""
    bob = server.join("bob")
    bob.send("seek", game="oxo-b", seat=1)
    page = visit(server)
    key(page, "accept bob").click()
    bob.until("newgame")
    return page, bob


def test_oxo_explains_its_dice_and_cards(dice_game):
    page, bob = dice_game
    advice = page.locator(".advice").first
    expect(advice).to_contain_text("Roll the dice")
    cell(page, "a1").click()
    expect(page.locator(".problem")).to_have_text("Roll first.")

    key(page, "pick").click()
    cell(page, "c3").click()
    page.get_by_role("button", name="Place O").click()
    expect(cell(page, "c3")).to_have_accessible_name("c3, O")
    expect(key(page, "pick")).to_be_disabled()
    key(page, "roll").click()
    expect(page.get_by_role("img", name=re.compile("The dice show"))).to_be_visible()
    key(page, "change").click()
    page.get_by_role("button", name=re.compile("Turn a die to")).first.click()
    expect(key(page, "change")).to_contain_text("×0")  # noqa: RUF001
    expect(key(page, "reroll")).to_be_disabled()
    assert bob.hears_nothing()


def test_an_oxo_left_unstruck_is_pointed_out_and_struck_by_a_click(visit, server):
    bob, page = server.join("bob"), visit(server)
    bob.send("seek", game="oxo-a", seat=0)
    key(page, "accept bob").click()
    # Beside the printed O-X-O on d4, e4 and f4, an O on e3 and then on e5 makes another.
    bob.until("go")
    for move in ("pick:O@e3", "roll"):
        bob.send("bestmove", move=move)
        legal = bob.until("go")["legal"]
    while "end" not in legal:
        bob.send("bestmove", move=next(m for m in legal if "@" in m and not m.endswith("e5")))
        legal = bob.until("go")["legal"]
    bob.send("bestmove", move="end")

    expect(page.locator(".headline")).to_have_text("Your turn")
    key(page, "pick").click()
    expect(cell(page, "e5")).to_have_accessible_name(re.compile("makes . OXO"))
    cell(page, "e5").click()
    page.keyboard.press("o")
    expect(page.locator(".advice").first).to_contain_text("only when you strike it")
    page.get_by_label("Point out OXOs").uncheck()
    expect(page.locator(".unstruck")).to_have_count(0)
    cell(page, "e3").click()
    expect(page.locator(".player").nth(1)).to_contain_text("1 / 15")
    expect(page.locator("line.seat1")).to_have_count(1)


def test_two_people_play_by_keyboard_through_a_reload(visit, server):
    ann, bob = visit(server), visit(server)
    for page, name in ((ann, "Ann"), (bob, "Bob")):
        page.get_by_label("Your name").fill(name)
        page.get_by_label("Your name").blur()
    start(ann, "oxomium", "Bob")
    bob.get_by_role("button", name="Accept").press("Enter")
    expect(ann.locator(".headline")).to_have_text("Your turn")
    while not ann.evaluate("document.activeElement.dataset.cell"):
        ann.keyboard.press("Tab")
    for pressed in ("ArrowRight", "ArrowDown", "Enter"):
        ann.keyboard.press(pressed)
    expect(cell(bob, "e5")).to_have_accessible_name("e5, X")

    bob.reload()
    cell(bob, "d4").and_(bob.locator(".legal")).click()
    expect(cell(ann, "a1")).to_be_focused()
    bob.get_by_role("link", name="Rules").click()
    bob.get_by_role("link", name="Go to it").click()
    bob.get_by_role("button", name="Resign").click()
    bob.get_by_role("button", name="Yes, resign").click()
    expect(ann.locator(".headline")).to_have_text("You win")
    assert [(r.players, r.moves) for r in stored(server.db)] == [(("Ann", "Bob"), ["e5", "d4"])]

    bob.get_by_role("button", name="Rematch").click()
    ann.get_by_role("button", name="Accept").click()
    expect(bob.locator(".headline")).to_have_text("Your turn")


def test_a_live_view_ends_in_a_replay(visit, server):
    ann, bob = server.pair()
    ann.send("bestmove", move="e5")
    page = visit(server, "live")
    page.get_by_role("link", name=ann.game_id).click()
    expect(page.locator(".headline")).to_have_text("bob to move")
    expect(page.locator(".clock").first).to_have_text(re.compile(r"\d+:\d\d"))
    bob.send("bestmove", move="d4")
    expect(cell(page, "d4")).to_have_accessible_name("d4, O")
    ann.send("resign")
    expect(page.locator(".headline")).to_have_text("bob wins")
    page.reload()
    expect(page).to_have_url(re.compile(f"/game/{ann.game_id}"))
    expect(page.locator(".move")).to_have_text(["e5", "d4"])
