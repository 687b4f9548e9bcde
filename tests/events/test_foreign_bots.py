"""`codingame:` and `remote:` bots."""

import errno
import json
import os
import shutil
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import trio

from oxo_server.events.bot_spec import parse_bot
from oxo_server.launch.bot import GameContext
from oxo_server.launch.pool import open_pool
from tests.clients.test_examples import need
from tests.commands import OXO, oxo, python_bot, refusal, running, scripted, stored
from tests.memory import FakeBot
from tests.wire import Peer

pytestmark = pytest.mark.usefixtures("scratch")
COUNT = ["--game", "ultimate-count", "--games", 4]
ONE_GAME = ["--game", "ultimate-count", "--games", 1, "--movetime", 10_000]
PROGRAMS = Path(__file__).with_name("codingame")

# This CodinGame program keeps its own board, as strong ones do. It dies if the legal list differs.
PROGRAM = """
import os, sys, time
from oxo_engine import get_game

def move(text):
    row, column = map(int, text.split())
    return "abcdefghi"[column] + str(row + 1)

position, turns = get_game("ultimate-count").start(), 0
while last := sys.stdin.readline().strip():
    if last != "-1 -1":
        position = position.play(move(last))
    offered = [move(input()) for _ in range(int(input()))]
    assert len(offered) == 1 or sorted(offered) == sorted(position.legal_moves())
    if not turns:
        print(os.getpid(), file=open("games", "a"))
        time.sleep(0.4 * ("slow" in sys.argv))
    turns += 1
    assert not ("strict" in sys.argv and len(offered) == 1 and turns == 3)
    chosen = position.legal_moves()[-1] if "ignores" in sys.argv else offered[0]
    position = position.play(chosen)
    answer = f"{int(chosen[1]) - 1} {'abcdefghi'.index(chosen[0])} good luck"
    print("e5" if "garbles" in sys.argv else answer, flush=True)
"""


def codingame(*habits):
    Path("legend.py").write_text(PROGRAM)
    return python_bot("legend.py", *habits, kind="codingame")


def by_the_rules(records):
    return len(records) == 4 and {record.reason for record in records} <= {"line", "exhausted"}


def test_one_process_a_game_from_the_empty_board_with_a_longer_first_turn():
    oxo("match", codingame("ignores", "slow"), scripted(), *COUNT, "--movetime", 200)
    records = stored()
    assert by_the_rules(records)
    assert len(set(Path("games").read_text().split())) == 4
    assert (records[0].players[0], records[0].opening) == ("legend", 0)
    assert records[0].times_ms[0] > 400
    assert records[0].info[0] == {"string": "good luck"}


@pytest.mark.parametrize(("habit", "plies"), [("obeys", 5), ("ignores", 0)])
def test_openings_are_given_only_to_a_program_that_keeps_to_the_list(habit, plies):
    done = oxo("match", codingame(habit), scripted(), *COUNT, "--openings", "random:5")
    assert by_the_rules(stored())
    assert {record.opening for record in stored()} == {plies}
    assert ("starts from the empty board" in done.stderr) == (plies == 0)


def test_an_answer_that_is_not_row_and_column_is_illegal():
    assert "not `row col`" in oxo("match", codingame("garbles"), scripted(), *COUNT).stderr
    assert {record.reason for record in stored()} == {"illegal"}


@pytest.mark.expects_traceback("AssertionError")
def test_a_program_that_crashes_on_the_list_of_an_opening_has_not_lost(scratch):
    async def lead_through_an_opening():
        context = GameContext(print, opening=("e5", "e4", "e2", "e6", "e8"))
        async with open_pool(60, 0) as pool:
            program = parse_bot(codingame("strict"), ()).program
            return (await pool.acquire(program, "legend", context)).fault

    fault = trio.run(lead_through_an_opening)
    assert (fault.reason, fault.detail[:20]) == ("aborted", "exited with status 1")


class FirstOffered(FakeBot):
    async def run(self):
        async for _ in self.peer.lines:
            count = int(await anext(self.peer.lines))
            offered = [await anext(self.peer.lines) for _ in range(count)]
            self.peer.type(offered[0])
        self.exit()


def test_the_offered_moves_are_shuffled_from_the_seed(memory_bots, monkeypatch):
    monkeypatch.setattr("tests.memory.FakeBot", FirstOffered)
    monkeypatch.setattr("oxo_server.launch.pool._EARLY_EXIT_S", 0)
    games = []
    for db, seed in ("a.db", 1), ("b.db", 1), ("c.db", 2):
        oxo("match", "codingame:a", "codingame:b", *COUNT, "--seed", seed, "--db", db)
        games.append([tuple(record.moves) for record in stored(db)])
    assert games[0] == games[1]
    assert len({*games[0], *games[2]}) == 8


def plays_a_game(*bots):
    done = oxo("match", *bots, *ONE_GAME)
    return stored()[-1].reason in ("line", "exhausted") and "not messages" not in done.stderr


def test_programs_that_never_flush_play_and_are_found_in_the_home_directory(scratch, monkeypatch):
    need(shutil.which("cc") and shutil.which("c++"), "compilers for C and C++")
    subprocess.run(["cc", PROGRAMS / "no_flush.c", "-o", "no_flush"], check=True)
    subprocess.run(["c++", PROGRAMS / "no_flush.cpp", "-o", "cout"], check=True)
    monkeypatch.setenv("HOME", str(scratch))
    assert plays_a_game("codingame:~/no_flush", "codingame:env ~/cout")


GLOBAL_READLINE = """
for (;;) {
  readline();
  let last;
  for (let n = Number(readline()); n > 0; n--) last = readline();
  console.log(...last.split(" ").map(Number));
}
"""
OWN_READLINE = """
const readline = require("readline");
const lines = [];
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  if (lines.push(line) < 3 || lines.length < 2 + Number(lines[1])) return;
  printErr("offered", lines.length - 2);
  print(...lines.splice(0).pop().split(" "));
});
"""


def test_javascript_programs_have_codingames_globals_or_their_own(monkeypatch):
    need(shutil.which("node"), "Node.js")
    monkeypatch.setenv("FORCE_COLOR", "1")
    Path("global.js").write_text(GLOBAL_READLINE)
    Path("own.js").write_text(OWN_READLINE)
    assert plays_a_game("codingame:node global.js", "codingame:node own.js")


def test_without_a_terminal_a_program_gets_a_pipe_and_the_user_is_told(monkeypatch):
    def refuse():
        raise OSError(errno.ENOSPC, "the test has used them up")

    monkeypatch.setattr(os, "openpty", refuse)
    done = oxo("match", codingame("ignores"), scripted(), *ONE_GAME)
    assert done.stderr.count("the test has used them up") == 1
    assert stored()[0].reason in ("line", "exhausted")


def test_another_game_is_refused():
    assert "ultimate-count" in refusal("match", codingame(), "random")


@contextmanager
def listening(*arguments):
    with running(*OXO, *arguments, "--listen", "127.0.0.1:0", "--json") as runner:
        while not (line := runner.stderr.readline()).startswith("listening on"):
            assert line
        yield runner, line.split()[-1]


def connect_as(address, name):
    peer = Peer(("127.0.0.1", int(address.split(":")[1])))
    peer.expect("oxi")
    peer.send("id", name=name)
    return closing(peer)


def test_remote_bots_play_a_tournament_one_game_at_a_time():
    event = ["tournament", "remote:ann", "b=remote:Bob", scripted(), "--concurrency", 3]
    with listening(*event) as (runner, address):
        with connect_as(address, "eve") as stranger:
            stranger.expect("error", code="unauthorized")
        with running(*OXO, "connect", address, "ann=greedy") as ann:
            oxo("connect", address, "bob=random")
            assert ann.wait() == 0
        assert json.loads(runner.communicate()[0])["games"] == 6
    assert {record.reason for record in stored()} <= {"line", "exhausted"}
    assert {name for record in stored() for name in record.players} == {"ann", "b", "scripted"}


def test_a_remote_codingame_program_plays_from_the_empty_board():
    event = ["match", "remote:legend", scripted(), "--game", "ultimate-count", "--games", 2]
    with listening(*event, "--openings", "book") as (runner, address):
        oxo("connect", address, codingame("ignores"))
        assert runner.communicate()[1].count("legend cannot take openings") == 1
    for seat, record in enumerate(stored()):
        assert (record.opening, record.clock[seat].grace_ms) == (0, 1000)
        assert record.reason in ("line", "exhausted")
    assert len(stored()) == 2


def test_a_remote_bot_that_drops_loses_that_game_and_may_come_back():
    with listening("match", "remote:ann", scripted(), "--games", 4, "--timeout", 2) as (
        runner,
        address,
    ):
        with connect_as(address, "ann") as ann:
            ann.until("isready")
            with connect_as(address, "ann") as twin:
                twin.expect("error", code="name_taken")
            ann.send("readyok")
            ann.until("go")
        assert "disconnected" in runner.stderr.readline() + runner.stderr.readline()
        with connect_as(address, "ann") as ann:
            ann.until("isready")
            ann.send("readyok")
            ann.play_out()
        assert runner.wait() == 0
    assert [record.reason == "disconnect" for record in stored()] == [True, False, True, True]


def test_a_remote_bot_that_never_comes_stops_the_event():
    flags = ["--listen", "127.0.0.1:0", "--timeout", 0.1]
    assert "ann did not connect" in oxo("match", "remote:ann", "random", *flags, status=1).stderr
