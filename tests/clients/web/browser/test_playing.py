"""Playing and watching, in Chromium. The tests share a server, so each has names of its own."""

import re
from contextlib import closing, contextmanager
from random import Random

import pytest
from playwright.sync_api import expect

from oxo_bots.best.levels import LEVELS
from oxo_engine import GAMES, GameRecord, verify
from oxo_server.storage.database import Database

pytestmark = pytest.mark.xdist_group("browser")

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
CLICKS_PER_BATCH = 30
# Makes a batch of clicks, and returns where the last one is due, or null once the game is over.
#
# A click by mouse or touch costs Chromium ten times as much as the page's own handlers do, mostly
# in layout and painting. So the page is hidden while this script clicks its elements. The test
# makes a real click to end each batch, and the first time that each kind of target comes up.
PLAY_A_BATCH = """async ({ lots, kindsClicked }) => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    // By preference: a symbol, a cell that scores, the green button, and any legal cell.
    const kinds = [".symbol-choice button", ".acting .legal:has(.gain)", ".controls .primary",
        ".acting .legal"];
    const pageChanges = () => new Promise((resolve) => {
        const observer = new MutationObserver(() => resolve(observer.disconnect()));
        observer.observe(document.body, { attributes: true, childList: true, subtree: true });
    });
    if (await window.lastClickHit === false) throw new Error("a real click missed its target");

    let kind, target;
    document.body.style.display = "none";
    for (const lot of lots) {
        target?.click();
        const isOver = () => all("[data-key=again]").length > 0;
        while (!isOver() && !(kind = kinds.find((one) => all(one).length))) await pageChanges();
        target = isOver() ? null : all(kind)[Math.floor(lot * all(kind).length)];
        if (!target || !kindsClicked.includes(kind)) break;
    }
    document.body.style.display = "";
    if (!target) return null;

    window.lastClickHit = new Promise((resolve) => addEventListener("click",
        (event) => setTimeout(resolve, 0, event.composedPath().includes(target)),
        { capture: true, once: true }));
    // Of four boards, a phone shows the one that has the focus.
    target.focus();
    for (const shield of all(".click-shield")) shield.remove();
    const box = target.getBoundingClientRect();
    return { kind, place: [box.x + box.width / 2, box.y + box.height / 2] };
}"""


@pytest.fixture(scope="module")
def finished_pages():
    """The page for each device, if its last game was played to the end."""
    return {}


@pytest.fixture
def setup_page(module_pages, finished_pages, shared_server):
    """Returns a page that is ready to start a game. Reusing one is faster than loading another."""

    def for_device(on_phone):
        if page := finished_pages.pop(on_phone, None):
            key(page, "new").click()
            return page
        return module_pages.open(shared_server, **PHONE if on_phone else {})

    yield for_device
    module_pages.check()


def record_of(page, shared_server):
    """Return the stored record of the game that the page shows."""
    game_id = page.locator("h1 .version").inner_text().removeprefix("game ")
    with closing(Database(shared_server.db)) as database:
        records = map(GameRecord.from_json, database.exported_games())
        (record,) = (record for record in records if record.game_id == game_id)
    verify(record)
    return record


def start(page, game, opponent="greedy", **fields):
    page.locator(f"input[value={game}]").check()
    for name, value in {"opponent": opponent, **fields}.items():
        page.locator(f"select[name={name}]").select_option(value)
    page.get_by_role("button", name="Start the game").click()


def cell(page, name):
    return page.locator(f"[data-cell={name}]")


def key(page, name):
    return page.locator(f'[data-key="{name}"]')


def headline(page):
    return page.locator(".headline")


def advice(page):
    return page.locator(".advice")


def resign(page):
    page.get_by_role("button", name="Resign").click()
    page.get_by_role("button", name="Yes, resign").click()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@contextmanager
def request_held(page, address, action):
    """Run an action, and keep the request that it makes from the server until the block ends."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)
    with page.expect_request(address):
        action()
    yield
    held[0].continue_()


@pytest.mark.parametrize("game", GAMES)
def test_a_whole_game_by_clicking(setup_page, finished_pages, shared_server, game):
    on_phone, random = GAMES.index(game) % 3 == 0, Random(game)
    page = setup_page(on_phone)
    start(page, game, seat=str(GAMES.index(game) % 2))
    kinds_clicked = []
    while True:
        lots = [random.random() for _ in range(CLICKS_PER_BATCH)]
        click = page.evaluate(PLAY_A_BATCH, {"lots": lots, "kindsClicked": kinds_clicked})
        if click is None:
            break
        kinds_clicked.append(click["kind"])
        (page.touchscreen.tap if on_phone else page.mouse.click)(*click["place"])
    record = record_of(page, shared_server)
    assert (record.game, record.reason in ("line", "target", "exhausted")) == (game, True)
    verdict = {None: "A draw", GAMES.index(game) % 2: "You win"}.get(record.winner, "greedy wins")
    expect(headline(page)).to_contain_text(verdict)
    listed = [text.replace(" ", "") for text in page.locator(".move").all_text_contents()]
    assert listed == [f"[{move[1:]}]" if move[0] == "=" else move for move in record.moves]
    turns = page.locator(".moves li > :first-child").all_text_contents()
    assert turns == [str(number + 1) for number in range(len(turns))]
    assert page.locator(".problem").count() == 0
    assert re.search(
        "make a line|first to|No move is left|is full|in a row", advice(page).inner_text()
    )
    assert fits_the_screen(page)
    finished_pages[on_phone] = page


def test_best_plays_at_the_level_that_was_chosen(setup_page, shared_server):
    page = setup_page(on_phone=False)
    start(page, "ultimate", "best", level="5", seat="1")
    page.locator(".acting .legal").first.wait_for()
    expect(page.locator(".player").first).to_contain_text("level 5")
    resign(page)
    expect(headline(page)).to_have_text("best wins")
    assert record_of(page, shared_server).info[0]["nodes"] == LEVELS[5].max_nodes


@pytest.fixture
def dice_game(open_page, shared_server):
    """A page in the first seat of oxo-b, and its opponent on a socket."""
    cat = shared_server.join("cat")
    cat.send("seek", game="oxo-b", seat=1)
    page = open_page(shared_server)
    key(page, "accept cat").click()
    cat.until("newgame")
    return page, cat


def test_oxo_explains_its_dice_and_cards(dice_game):
    page, cat = dice_game
    expect(advice(page)).to_contain_text("Roll the dice")
    cell(page, "a1").click()
    expect(page.locator(".problem")).to_contain_text("Roll first")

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
    assert cat.hears_nothing()


def leave_an_oxo_on_e5(rival):
    """Play the first turn of oxo-a, after which an O on e5 scores."""
    # Beside the printed O-X-O on d4, e4 and f4, an O on e3 and then on e5 makes another.
    rival.until("go")
    for move in ("pick:O@e3", "roll"):
        rival.send("bestmove", move=move)
        legal = rival.until("go")["legal"]
    while "end" not in legal:
        rival.send("bestmove", move=next(m for m in legal if "@" in m and not m.endswith("e5")))
        legal = rival.until("go")["legal"]
    rival.send("bestmove", move="end")


def test_an_oxo_left_unstruck_is_pointed_out_and_struck_by_a_click(open_page, shared_server):
    dan, page = shared_server.join("dan"), open_page(shared_server)
    dan.send("seek", game="oxo-a", seat=0)
    key(page, "accept dan").click()
    leave_an_oxo_on_e5(dan)

    expect(headline(page)).to_have_text("Your turn")
    key(page, "pick").click()
    expect(cell(page, "e5")).to_have_accessible_name(re.compile("makes . OXO"))
    cell(page, "e5").click()
    page.keyboard.press("o")
    expect(advice(page)).to_contain_text("only when you strike it")
    page.get_by_label("Point out OXOs").uncheck()
    expect(page.locator(".unstruck")).to_have_count(0)
    cell(page, "e3").click()
    expect(page.locator(".player").nth(1)).to_contain_text("1 / 15")
    expect(page.locator("line.seat1")).to_have_count(1)

    # The leader resigns. The winner's points come first, on every page.
    resign(page)
    expect(headline(page)).to_have_text("dan wins, 0 to 1")
    expect(advice(page)).to_contain_text("resigned while ahead")
    page.get_by_role("link", name="Replay").click()
    expect(page.locator(".replay .headline")).to_have_text("dan wins, 0 to 1")


def test_two_people_play_by_keyboard_through_a_reload(open_page, shared_server):
    ann, bob = open_page(shared_server), open_page(shared_server)
    for page, name in ((ann, "Ann"), (bob, "Bob")):
        page.get_by_label("Your name").fill(name)
        page.get_by_label("Your name").blur()
    start(ann, "oxomium", "Bob")
    bob.get_by_role("button", name="Decline").click()
    expect(ann.locator(".problem")).to_have_text("Bob declined.")
    ann.get_by_role("button", name="Start the game").click()
    ann.get_by_role("button", name="Cancel").click()
    expect(bob.get_by_text("The challenge from Ann was withdrawn.")).to_be_visible()
    expect(bob.get_by_role("button", name="Accept")).to_have_count(0)
    ann.get_by_role("button", name="Start the game").click()
    bob.get_by_role("button", name="Accept").press("Enter")
    expect(headline(ann)).to_have_text("Your turn")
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
    resign(bob)
    expect(headline(ann)).to_have_text("You win")
    record = record_of(ann, shared_server)
    assert (record.players, record.moves) == (("Ann", "Bob"), ["e5", "d4"])

    bob.get_by_role("button", name="Rematch").click()
    ann.get_by_role("button", name="Accept").click()
    expect(headline(bob)).to_have_text("Your turn")


def test_a_live_view_ends_in_a_replay(open_page, shared_server):
    eve, fay = shared_server.pair(names=("eve", "fay"))
    eve.send("bestmove", move="e5")
    page = open_page(shared_server, "live")
    page.get_by_role("link", name=eve.game_id, exact=True).click()
    expect(headline(page)).to_have_text("fay to move")
    expect(page.locator(".clock").first).to_have_text(re.compile(r"\d+:\d\d"))
    fay.send("bestmove", move="d4")
    expect(cell(page, "d4")).to_have_accessible_name("d4, O")
    eve.send("resign")
    expect(headline(page)).to_have_text("fay wins")
    page.reload()
    expect(page).to_have_url(re.compile(f"/game/{eve.game_id}"))
    expect(page.locator(".move")).to_have_text(["e5", "d4"])
