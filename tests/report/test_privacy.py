"""What is kept out of the site, and what each private page holds."""

import json
from contextlib import closing
from html import unescape
from pathlib import Path

import pytest
from msgspec.structs import replace

from oxo_cli.report import private_pages
from oxo_cli.report.privacy import Redactor, public_version
from oxo_engine import GameRecord, verify
from oxo_server.referee.seat import Fault
from oxo_server.storage.database import Database
from oxo_server.storage.feedback import Feedback, Finding, write_feedback
from tests.commands import oxo, oxo_json, scripted
from tests.report.stored import (
    MARKUP,
    SEED,
    brief,
    data_of,
    entrant,
    event_of,
    everything_in,
    forfeited,
    lost_by,
    played,
    rows_of,
    store,
    text_of,
    unpacked,
)

pytestmark = pytest.mark.usefixtures("scratch")


def test_a_real_events_secrets_stay_out_of_the_site(scratch):
    bots = [f"ann={scripted('crash')}", f"bob={scripted('info=musing')}"]
    oxo("match", *bots, "--games", 2, "--game", "oxo-a", "--seed", SEED)
    oxo("report", "site")
    public = everything_in("site")
    for secret in (SEED, "my last", "musing", "scripted_bot", str(scratch), "site-private"):
        assert secret not in public
    assert "ann exited with status 3" in public
    replays = [each for path in Path("site").rglob("1-*.js") for each in unpacked(path.read_text())]
    assert len(replays) == 2
    for replay in replays:
        verify(GameRecord.from_json(json.dumps(replay["game"])))
        assert not {"options", "builds", "stderr"} & set(replay["game"])
    assert '"score": 0.25' in public
    ann, bob = (everything_in(f"site-private/{name}.html") for name in ("ann", "bob"))
    assert ("my last" in ann, "my last" in bob) == (True, False)
    assert "musing" not in ann
    assert SEED not in ann + bob


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "cannot start `python3 'my bots/a.py' --key=k3y`: it quit\n  | k3y",
            "cannot start …: it quit",
        ),
        ("ann quit (its worker has no /home/teacher/class 3b)", "ann quit (its worker has no …)"),
        ("cannot read '/srv/other/file', or ~/book", "cannot read '…', or …"),
        ("does not build: bot.c:1:2: error: #error my idea", "does not build"),
        ("cannot read books/best one.bin", "cannot read …"),
        ('ann resigned, saying "KeyError: k3y"', "ann resigned after a failure"),
        ("ann played 'e5': 1/2 of C/C++ is fine", "ann played 'e5': 1/2 of C/C++ is fine"),
    ],
)
def test_commands_paths_and_last_words_are_taken_out_of_text(text, shown):
    ann = entrant("ann", ("python3", "my bots/a.py", "--key=k3y"), (("B", "books/best one.bin"),))
    assert Redactor(event_of([ann, "bob"])).text(text) == shown


def test_an_options_path_is_not_in_a_ladders_versions_or_warnings():
    def play(job):
        return replace(brief(job), moves=["e5"], times_ms=[1.0])

    books = [(("Book", f"/home/teacher/a secret/{number}"),) for number in (1, 2)]
    bots = [entrant(name, options=book) for name, book in zip(("ann", "bob"), books, strict=True)]
    store(event_of(bots, games=8), play, ladder=True)
    store(event_of(["cat", "dan"]), ladder=True)
    oxo("report", "site")
    assert "A few lines of play decide the rating of ann [Book=…#" in text_of("site/index.html")
    assert "teacher" not in everything_in("site")
    assert "a secret" not in everything_in("site")
    assert len({row["version"] for row in rows_of("site").values()}) == 3
    assert public_version("1.2, Depth=3") == "1.2, Depth=3"


def test_a_page_has_its_own_stderr_and_info_and_nobody_elses():
    def play(job):
        names = [each.name for each in job.entrants]
        if "cat" in names:
            return replace(brief(job), winner=None, reason="aborted", stderr=["mixed output"])
        loser = names[0]
        info = [{"string": f"{names[ply % 2]} thinks", "depth": 3} for ply in range(6)]
        return lost_by(job, loser, stderr=[f"{loser} panics"], info=info)

    store(event_of(["ann", "bob", "cat"]), play)
    pages = oxo_json("report", "site")["pages"]
    secrets = ("ann panics", "ann thinks", "bob panics", "bob thinks", "mixed output")
    for name, page in (*pages.items(), ("nobody", "site")):
        text = everything_in(page)
        assert [each for each in secrets if each in text] == [s for s in secrets if name in s]


@pytest.mark.parametrize("ladder", [False, True])
def test_a_build_log_and_a_check_go_only_to_their_entrant(ladder):
    failure = Fault("disconnect", "does not build: bob.c:3: error: bob-private", "build")
    bots = [entrant("ann", feedback="ann"), entrant("bob", feedback="bob", failure=failure), "cat"]
    event = event_of(bots, is_contest=True)
    store(event, lambda job: forfeited(job) or brief(job), ladder=ladder)
    with closing(Database(Path("oxo.db"))) as database:
        for name in ("ann", "bob"):
            feedback = Feedback(
                language="C",
                build_log=f"{name}-private log\r\n\x1b[1m{MARKUP}",
                findings=[Finding("FAIL", f"{name}-private topic", f"advice {MARKUP}")],
                check_command="oxo check YOUR_FOLDER --movetime 100",
                start_output=[f"{name}-private output"],
            )
            write_feedback(database, name, feedback)
    pages = oxo_json("report", "site")["pages"]
    assert "bob does not build" in text_of("site/index.html")
    assert "-private" not in everything_in("site") + everything_in(pages["cat"])
    assert "bob-private" not in everything_in(pages["ann"])
    text, markup = unescape(text_of(pages["bob"])), MARKUP.replace("\u2028", "\\u2028")
    assert f"bob {failure.detail}" in text
    assert f"Build log C bob-private log \\x1b[1m{markup}" in text
    assert f"FAIL bob-private topic advice {markup}" in text
    assert "bob-private output" in text
    assert "oxo check YOUR_FOLDER --movetime 100" in text


def test_a_bot_that_stops_starting_is_shown_its_output():
    def play(job):
        if job.number == 1:
            return brief(job)
        record = job.forfeited({job.players.index(1): Fault.not_starting("exited with status 1")})
        return replace(record, stderr=["corrupt save file"])

    store(event_of(["ann", "bob"], games=3), play)
    written = oxo_json("report", "site")
    assert (written["games"], written["replays"]) == (3, 1)
    row = rows_of("site")["bob"]
    assert (row["problem"], row["forfeits"]) == ("has stopped starting (start)", 2)
    assert "forfeiting game 1-3 against ann , and 1 more" in text_of(written["pages"]["bob"])
    pages = [*written["pages"].values(), "site"]
    assert ["corrupt" in everything_in(page) for page in pages] == [False, True, False]


def test_the_use_of_time_counts_only_the_entrants_own_moves():
    def spent_ms(name, ply):
        return 1.0 if name == "bob" else 110.0 if ply in (2, 3) else 5.0

    store(event_of(["ann", "bob"]), lambda job: played(job, 6, spent_ms))
    pages = oxo_json("report", "site")["pages"]
    assert (
        "Limit 100 ms a move Mean move 40.0 ms Longest move 110 ms Closest call 110 ms of 100 ms"
        " This covers 6 moves, in its 2 games. The longest was move 4 of game 1-2"
    ) in text_of(pages["ann"])
    assert "Mean move 1.0 ms Longest move 1.0 ms" in text_of(pages["bob"])


def test_a_page_groups_like_faults_and_says_what_it_leaves_out(monkeypatch):
    for name, limit in (("MAX_REPLAYS", 3), ("MAX_LOSSES", 5), ("MAX_TIMED_GAMES", 8)):
        monkeypatch.setattr(private_pages, name, limit)

    def play(job):
        return lost_by(job, "bob", stderr=["rare bug" if job.number == 4 else "common bug"])

    store(event_of(["ann", "bob"], games=8), play)
    page = Path(oxo_json("report", "site")["pages"]["bob"])
    text = text_of(page)
    assert "These are 5 of its 8 faults" in text
    assert "A crash, in game 1-8 against ann , and 3 more" in text
    assert (text.count("common bug"), text.count("rare bug")) == (1, 1)
    assert "in the latest 4 of its 8 games" in text
    assert "3 of its 8 losses have a replay here" in text
    assert list(data_of(page)) == ["1-8", "1-4", "1-7"]
