"""`--stderr`, which keeps each bot's standard error in a file of its own."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from oxo_server.executors.base import PoolConfig
from oxo_server.executors.local import LocalExecutor
from oxo_server.launch import stderr_log
from oxo_server.launch.program import Program
from oxo_server.launch.stderr_log import file_name, open_stderr_log
from tests.commands import oxo, refusal
from tests.contest.support import QUICK, enter, needs_sandbox
from tests.events.support import entrant, make_job
from tests.events.talkative import lines_of, talkative, words

pytestmark = pytest.mark.usefixtures("scratch")

PROGRAM = Program("cmd", ("./mine",))


@pytest.mark.parametrize("workers", [1, 2])
def test_each_line_is_in_its_bots_file_with_its_game(workers):
    oxo(
        "match",
        talkative("a"),
        talkative("b"),
        "--games",
        6,
        "--stderr",
        "err",
        "--workers",
        workers,
    )
    assert sorted(path.name for path in Path("err").iterdir()) == ["a.log", "b.log"]
    for name in "ab":
        lines = lines_of(name)
        assert lines[0] == f"[start] {name} starts"
        assert {line.split()[1] for line in lines} == {name}
        for game in range(1, 7):
            assert lines.count(f"[1-{game}] {name} joins 1-{game}") == 1
        assert all(line.startswith(f"[{line.split()[-1]}]") for line in lines if "leaves" in line)
        assert sum("leaves" in line for line in lines) >= 4


def test_a_crash_is_kept_and_a_later_run_appends():
    for _ in range(2):
        oxo("match", talkative("crash"), talkative("b"), "--games", 1, "--stderr", "err")
    last_words = [line for line in lines_of("crash") if "last" in line]
    assert last_words == [rf"[{event}-1] crash last \x1b[31mwords" for event in (1, 2)]


def test_a_bot_that_never_starts_has_its_file():
    bots = [talkative("stillborn"), talkative("b")]
    oxo("match", *bots, "--games", 1, "--stderr", "err", "--keep-going")
    assert set(lines_of("stillborn")) == {"[start] stillborn starts"}
    refusal("match", *bots, "--stderr", "stopped", status=1)
    assert any("stillborn starts" in path.read_text() for path in Path("stopped").iterdir())


async def test_a_command_that_changes_with_each_game_has_one_file():
    async def store(record):
        assert record.reason == "resign"

    async with PoolConfig(1, 60, stderr_dir="err").open_pool() as pool:
        for value in (1, 2.5):
            program = Program("cmd", words("{C}"), placeholders=(("C", value),))
            bots = (replace(entrant(name), program=program) for name in ("plus", "minus"))
            await LocalExecutor(pool, 1, print).play(make_job(*bots, game_id=f"g{value}"), store)
    assert {"[g1] 1 starts", "[g2.5] 2.5 starts"} <= set(lines_of("plus")) & set(lines_of("minus"))


@needs_sandbox
def test_a_contests_entrants_have_their_files(monkeypatch, tmp_path):
    monkeypatch.setenv("OXO_ENTRANT_CACHE", str(tmp_path / "cache"))
    for name in "ab":
        enter(name, first_move=f"import sys; print('I am {name}', file=sys.stderr)")
    done = oxo("contest", "field", *QUICK, "--games", 1, "--stderr", "err", "--pin")
    assert "--pin changes nothing" in done.stderr
    assert "[1-1] I am a" in lines_of("a")
    assert all(line.endswith("I am b") for line in lines_of("b"))


def test_no_two_names_share_a_file_or_leave_the_folder():
    names = ["a b", "a_b", "a [b]", "a [B]", "a [../../b]", "é", "e\u0301", "中" * 200, "a\0", ".."]
    files = [file_name(name) for name in [*names, file_name("a b").removesuffix(".log")]]
    assert len({file.casefold() for file in files}) == len(files)
    for file in files:
        Path(file).touch()
    assert len(list(Path().iterdir())) == len(files)
    assert file_name("My-bot_1.2") == "My-bot_1.2.log"


def test_lines_stay_whole_and_harmless():
    with open_stderr_log("err") as log:
        first, second = (log.capture(PROGRAM, "a", game) for game in "12")
        for capture, output in (
            (first, b"caf\xc3"),
            (second, b"a\tb\r\n\n\xff\r\n"),
            (first, b"\xa9\n"),
        ):
            capture.add(output)
        for _ in range(3):
            first.add(b"x" * 40_000)
    assert lines_of("a") == ["[2] a\tb", "[2] ", r"[2] \xff", "[1] café", "[1] " + "x" * 80_000]


def test_any_number_of_control_characters_is_escaped():
    with open_stderr_log("err") as log:
        log.capture(PROGRAM, "a", "1").add("".join(map(chr, range(11, 300))).encode() + b"\n")
    (line,) = lines_of("a")
    assert line.isprintable()


def test_what_is_held_goes_to_the_final_name_and_has_a_limit():
    with open_stderr_log("err") as log:
        log.capture(PROGRAM, "b", None).add(b"x" * (stderr_log.MAX_HELD_BYTES + 1000))
        log.name_players({"b": Program("cmd", ("./other",)), "a": replace(PROGRAM, memory_mb=1)})
    assert (lines_of("a")[0], lines_of("b")) == ("[start] [1,000 bytes are left out]", [])


def test_a_file_stops_at_its_limit_and_says_so(monkeypatch, capsys):
    monkeypatch.setattr(stderr_log, "MAX_FILE_MB", 1)
    for _ in range(2):
        with open_stderr_log("err") as log:
            capture = log.capture(PROGRAM, "a", "1")
            for _ in range(30):
                capture.add(b"x" * 50_000 + b"\n")
        assert capsys.readouterr().err.count("a's stderr in err/a.log is incomplete") == 1
        assert lines_of("a")[21:] == ["[this file has reached its limit of 1 MB]"]


def test_a_file_that_cannot_be_written_is_reported_once_and_the_games_go_on():
    Path("err/a.log").mkdir(parents=True)
    done = oxo("match", talkative("a"), talkative("b"), "--games", 2, "--stderr", "err")
    assert done.stderr.count("a.log is incomplete: Is a directory") == 1
    assert "[1-2] b joins 1-2" in lines_of("b")


def test_a_folder_that_cannot_be_made_stops_the_event_at_once():
    Path("err").touch()
    assert "it is not a folder" in refusal("match", "random", "random", "--stderr", "err", status=1)
    assert not Path("oxo.db").exists()
