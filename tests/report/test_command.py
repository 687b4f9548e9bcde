"""`oxo report`: which events it takes, and what it does to its folders."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from oxo_cli.report import check_destination, folders, private_folder
from oxo_cli.report.private_pages import file_name
from oxo_engine import InputError
from oxo_server.storage.database import Database
from tests.commands import ROOT, oxo, oxo_json, refusal
from tests.report.stored import (
    add_server_run,
    data_of,
    event_of,
    listing_of,
    rows_of,
    store,
    text_of,
)

pytestmark = pytest.mark.usefixtures("scratch")


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def test_json_names_the_site_and_each_private_page():
    store(event_of(["ann", "Zoë Müller"]))
    out = "résultats/week 1"
    assert oxo_json("report", out) == {
        "event": 1,
        "index": f"{out}/index.html",
        "private": f"{out}-private",
        "pages": {
            "ann": f"{out}-private/ann.html",
            "Zoë Müller": f"{out}-private/Zoe-Muller+d6e575a6b5.html",
        },
        "games": 2,
        "replays": 2,
    }
    assert len(files_in(f"{out}-private")) == 2
    assert Path(f"{out}-private").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", ["arena", "mixed", "settings", "unfinished"])
def test_every_event_of_the_first_release_is_reported(name):
    shutil.copy(ROOT / "tests" / "releases" / "0.1.0" / f"{name}.db", "oxo.db")
    with closing(sqlite3.connect("oxo.db")) as connection:
        events = connection.execute("SELECT id, kind, finished FROM events").fetchall()
    for event, kind, finished in events:
        written = oxo_json("report", "site", "--event", event)
        assert written["games"] == written["replays"] > 0
        assert len(listing_of("site")["players"]) == len(rows_of("site"))
        text = text_of("site/index.html")
        assert all(row["name"] in text for row in rows_of("site").values())
        assert ("unfinished" in text) == (kind == "event" and not finished)


def test_the_default_event_is_the_latest_with_something_to_show():
    store(event_of(["ann", "bob"]))
    store(event_of(["cat", "dan"]), stop_after=0)
    add_server_run()
    assert oxo_json("report", "site")["event"] == 2
    assert set(rows_of("site")) == {"cat", "dan"}
    oxo("report", "site", "--event", 3)
    assert "No rated games yet" in text_of("site/index.html")


def test_a_missing_or_damaged_event_is_named():
    assert "there is no such file" in refusal("report", "site", status=1)
    Database(Path("oxo.db"), create=True).close()
    assert "holds no match, tournament or ladder" in refusal("report", "site", status=1)
    store(event_of(["ann", "bob"]))
    assert "holds no event 7" in refusal("report", "site", "--event", 7, status=1)
    assert not Path("site").exists()
    with closing(Database(Path("oxo.db"))) as database:
        database.change("UPDATE records SET json = json_set(json, '$.moves[1]', 'z9') WHERE id = 2")
        assert "game 1-2 is damaged" in refusal("report", "site", status=1)
        database.change("UPDATE records SET json = '{}' WHERE id = 2")
        assert "a game of event 1 is damaged" in refusal("report", "site", status=1)


def test_writing_again_removes_our_stale_files_and_keeps_all_others():
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    others = ["site/CNAME", "site/.git/HEAD", "site/oxo-data/mine.js", "site-private/marks.html"]
    for path in map(Path, others):
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    store(event_of(["ann", "cat"]))
    oxo("report", "site")
    used = {data_of(Path("site/index.html"))["listing"], *listing_of("site")["replays"].values()}
    assert files_in("site") == {"index.html", "CNAME", ".git/HEAD", "oxo-data/mine.js", *used}
    assert files_in("site-private") == {"ann.html", "cat.html", "marks.html"}
    assert {Path(path).read_text() for path in others} == {"mine"}


def test_the_site_is_whole_at_every_step_of_writing_it_again(monkeypatch):
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    store(event_of(["cat", "dan"]))
    replace_file, seen = folders.replace_file, []

    def replace_and_read(path, text):
        replace_file(path, text)
        listing = listing_of("site")
        assert all(Path("site", replay).exists() for replay in listing["replays"].values())
        seen.append(listing["players"][0]["name"])

    monkeypatch.setattr(folders, "replace_file", replace_and_read)
    oxo("report", "site")
    assert (seen[0], seen[-1]) == ("ann", "cat")


def test_a_replay_is_made_once_unless_its_file_is_empty():
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    kept, emptied = (Path("site", path) for path in listing_of("site")["replays"].values())
    os.utime(kept, (1, 1))
    emptied.write_text("")
    oxo("report", "site")
    assert kept.stat().st_mtime == 1
    assert emptied.read_text()


def test_a_full_disk_is_named_and_leaves_the_earlier_site(monkeypatch):
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    before = files_in("site")
    store(event_of(["cat", "dan"]))

    def fail(path, *_, **__):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fail)
    assert "report to site: No space left on device" in refusal("report", "site", status=1)
    assert files_in("site") == before


@pytest.mark.parametrize(
    ("in_the_way", "out", "message"),
    [
        ("site/index.html", "site", "site/index.html was not written by `oxo report`"),
        ("site-private/ann.html", "site", "site-private/ann.html was not written by `oxo report`"),
        ("site", "site", "site: it is not a folder"),
        ("site-private", "site", "site-private: it is not a folder"),
        ("notes", "notes/site", "notes is not a folder"),
    ],
)
def test_somebody_elses_file_is_refused_and_left_alone(in_the_way, out, message):
    store(event_of(["ann", "bob"]))
    Path(in_the_way).parent.mkdir(exist_ok=True)
    Path(in_the_way).write_text("mine")
    assert message in refusal("report", out)
    assert Path(in_the_way).read_text() == "mine"
    assert files_in(".") == {"oxo.db", in_the_way}


def test_private_pages_cannot_end_up_in_a_site():
    store(event_of(["ann", "bob"]))
    oxo("report", "site")
    assert "site-private holds private pages" in refusal("report", "site-private")
    Path("other-private").symlink_to("other/inner")
    Path("other/inner").mkdir(parents=True)
    with pytest.raises(InputError, match="leads into the folder that is published"):
        check_destination(Path("other"))


def test_the_private_folder_is_beside_the_working_directory_too(scratch):
    store(event_of(["ann", "bob"]))
    done = oxo("report", ".", "--json")
    assert json.loads(done.stdout)["private"] == str(scratch.with_name("my bots-private"))
    assert "oxo.db is inside the folder to publish" in done.stderr
    with pytest.raises(InputError, match="its private pages go beside it"):
        private_folder(Path("/"))


def test_file_names_are_safe_and_differ_on_any_file_system():
    names = ["ann", "ann [1]", "ann (1)", "Ånn", "../ann", "CON", "index", "李", "王", "x" * 300]
    files = [file_name(name) for name in names]
    files += [file_name(name, has_namesake=True) for name in ("Bob", "bob")]
    assert len({name.lower() for name in files}) == len(files)
    for name in files:
        assert name.removesuffix(".html").replace("+", "").replace("-", "").isalnum()
        assert name.isascii()
        assert len(name) < 70
    assert not {"CON.html", "index.html"} & set(files)
