"""The pages about stored games, in Chromium."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from oxo_server.storage.database import Database
from oxo_server.storage.players import LADDER
from tests.clients.web.browser.test_playing import PHONE, cell, fits_the_screen
from tests.commands import oxo, oxo_json, scripted, stored
from tests.server.support import made_up
from tests.wire import serving

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    db = ["--db", directory / "server.db", "--seed", 1, "--concurrency", 1, "--workers", 1]
    talker = scripted(f"info={MARKUP}", "name=talker")
    oxo("match", talker, "greedy", "--game", "oxo-d", "--games", 2, *db)
    sprt = oxo_json("match", "greedy", "random", "--sprt", "0,100", *db)
    table = oxo_json("tournament", "greedy", "random", "other=random", *db)
    with closing(Database(directory / "server.db")) as database:
        event = database.add_event(LADDER, "{}")
        games = [(f"C# bot@{MARKUP}", "greedy", int(n % 4 == 0)) for n in range(120)]
        database.add_games(made_up(event, number, *game) for number, game in enumerate(games, 1))
        other_clock = {"conditions": "5 nodes a move"}
        database.add_games([made_up(event, 999, "deep", "greedy", 0, **other_clock)])
    fixed = ["--set", "a.Seed=1", "--set", "b.Seed=1", "--openings", "none", "--games", 4]
    oxo("match", f"a={scripted()}", f"b={scripted()}", *fixed, *db)
    params = ["--param", "Depth", "--param", f"{MARKUP[:8]}=0.5,0,1", "--games", 2]
    tuned = oxo_json("tune", f"ann={scripted(f'x={{{MARKUP[:8]}}}')}", *params, *db)
    with serving(directory) as server:
        server.sprt, server.table, server.tuned = sprt, table, tuned
        yield server


def test_a_replay_steps_by_key_keeps_its_place_and_downloads(go_to, site, tmp_path):
    record, page = stored(site.db)[0], go_to("game/1-1")
    headline = page.locator(".headline")
    expect(headline).to_contain_text("greedy wins")
    rolls = sum(move[0] == "=" for move in record.moves)
    expect(page.get_by_text(f"all {rolls} rolls follow")).to_be_visible()
    expect(page.locator(".chart polyline.series").first).to_have_attribute(
        "points", re.compile(",")
    )

    for pressed in ("Home", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(pressed)
    expect(headline).to_have_text(f"Move 1 of {len(record.moves)}")
    expect(page.locator(".thought")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    page.keyboard.press("ArrowDown")
    turn = record.moves[: record.moves.index("end") + 1]
    expect(page).to_have_url(re.compile(f"#{len(turn)}$"))
    page.reload()
    symbol, name = next(move for move in turn if "@" in move).removeprefix("pick:").split("@")
    expect(cell(page, name)).to_have_accessible_name(re.compile(f"{name}, {symbol}"))

    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(tmp_path / "game.jsonl")
    assert "all 1" in oxo("verify", tmp_path / "game.jsonl").stdout


def test_forged_dice_are_shown_up(go_to, site):
    with closing(sqlite3.connect(site.db, isolation_level=None)) as forger:
        change = "UPDATE records SET json = replace(json, ?, ?) WHERE id = 2"
        secret = stored(site.db)[1].secret
        forger.execute(change, (secret, "0" * 64))
        page = go_to("game/1-2")
        expect(page.locator(".problem")).to_contain_text("not the SHA-256 of the secret")
        forger.execute(change, ("0" * 64, secret))


def test_the_ladder_leads_to_a_bot_and_its_games_come_in_pages(go_to):
    page = go_to("ladder")
    expect(page.locator("tbody tr")).to_have_text(
        [re.compile(r"\+\d+± \d+12075%"), re.compile("anchor")]
    )
    expect(page.locator(".chart polyline")).to_have_count(1)
    page.get_by_role("link", name="C# bot").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"C# bot {MARKUP}")
    expect(page.locator(".band")).to_be_visible()
    opponents, games = page.locator("tbody").all()
    expect(opponents.locator("td")).to_have_text(["greedy", "0", "90", "0", "30", "75%"])
    for count in (100, 120):
        page.get_by_role("button", name="Show more").click()
        expect(games.locator("tr")).to_have_count(count)
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("OXOmium ladder")


def test_the_ladder_follows_a_pin_and_a_retirement(go_to, site):
    changes = [["pin", "greedy=1000"], ["retire", "greedy"]]
    made = [oxo_json("league", *change, "--db", site.db)["changes"][0] for change in changes]
    try:
        page = go_to("ladder")
        expect(page.locator("tbody tr")).to_have_text([re.compile(r"\+1,?1\d\d± ")])
        expect(page.locator("main")).to_contain_text("Ratings are pinned: greedy to 1000")
        expect(page.locator("main")).not_to_contain_text("is rated 0")
        expect(go_to("bot/oxomium/greedy").locator("main")).to_contain_text("Rankretired")
    finally:
        oxo("league", "undo", *(change["number"] for change in made), "--db", site.db)


def test_events_show_the_sprt_and_the_cross_table(go_to, site):
    page = go_to("events")
    page.get_by_role("link", name="greedy against random").click()
    expect(page.get_by_text("H1 accepted")).to_be_visible()
    expect(page.get_by_text(f"+{site.sprt['llr']:.2f}")).to_be_visible()
    trail = page.locator("polyline.series").get_attribute("points").split()
    assert len(trail) > site.sprt["games"] // 2

    page.goto("/event/3")
    leader = page.locator("tbody tr").first.locator("td")
    expect(leader.nth(1)).to_have_text(site.table["standings"][0]["name"])
    assert re.fullmatch(r"· \S+/2 \S+/2", " ".join(leader.all_inner_texts()[7:]))


def test_a_tuning_run_shows_each_parameters_path(go_to, site):
    page = go_to("events")
    page.get_by_role("link", name="Tuning ann").click()
    card = page.locator("section", has=page.get_by_role("heading", name=MARKUP[:8]))
    assert float(card.locator("dd").first.inner_text()) == site.tuned["best"][MARKUP[:8]]
    expect(page.locator("polyline.series")).to_have_count(2)
    typist = site.connect()
    typist.type("id bea\nevent 6")
    assert "tuning ann" in typist.until_text("Depth: 1, from 1")


def test_a_match_of_repeats_shows_a_warning_in_place_of_its_elo(go_to, site):
    page = go_to("event/5")
    expect(page.locator(".problem").first).to_contain_text("2 of 4 games are repeats")
    expect(page.locator(".figures dd").first).to_have_text("withheld")
    typist = site.connect()
    typist.type("id ann\nevent 5")
    typist.until_text("Warning: 2 of 4 games are repeats")


def test_each_limit_has_its_own_table(go_to):
    page = go_to("ladder")
    page.get_by_role("link", name="5 nodes a move").click()
    page.get_by_role("link", name="deep").click()
    page.get_by_role("link", name="greedy").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("greedy")
    expect(page.get_by_role("link", name="OXOmium at 5 nodes a move")).to_be_visible()


def test_every_page_fits_a_phone_and_the_theme_is_the_systems_until_chosen(open_page, site):
    page = open_page(site, color_scheme="dark", **PHONE)
    page.locator("h1").wait_for()
    paths = "play live ladder bot/oxomium/greedy events event/2 event/3 games game/1-1 game/2-1"
    for path in (*paths.split(), "event/6", "rules", "connect"):
        assert page.goto(f"/{path}").status == 200
        assert page.get_by_role("heading", level=1).inner_text() != "Nothing to show"
        assert fits_the_screen(page), path
    assert f"127.0.0.1:{site.port}" in page.inner_text("main")

    def is_light():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) > 128

    assert not is_light()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert is_light()


def test_what_is_not_there_is_explained(go_to):
    page = go_to("game/9-9")
    expect(page.locator(".problem")).to_have_text("No game '9-9' is stored.")
    assert page.goto("/nowhere").status == 404
    expect(page.locator(".problem")).to_have_text("There is no such page.")


def test_a_faults_cause_is_shown_to_a_watcher_and_in_the_replay(open_page, server):
    ann, _ = server.pair()
    page = open_page(server, f"watch/{ann.game_id}")
    expect(page.locator("main")).to_contain_text("bob")
    ann.send("resign", detail=MARKUP, cause="memory")
    ending = f'Too much memory used: ann resigned, saying "{MARKUP}".'
    expect(page.locator("main")).to_contain_text(ending)
    page.goto(f"/game/{ann.game_id}")
    expect(page.locator("main")).to_contain_text(ending)


def test_axe_finds_nothing_in_the_pages_about_results(go_to, assert_accessible):
    paths = "live ladder bot/oxomium/greedy events event/2 event/3 event/6 games?name=other nowhere"
    for number, path in enumerate(paths.split()):
        assert_accessible(go_to(path), ("light", "dark")[number % 2])
