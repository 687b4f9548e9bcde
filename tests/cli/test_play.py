"""`oxo play`, with and without a server."""

import json
import re
import shlex
import signal
import socket
from pathlib import Path

import pytest
import trustme

from oxo_bots import HOUSE_BOTS
from oxo_bots.greedy import greedy_moves
from oxo_engine import Playthrough, get_game
from oxo_server.seeds import derive
from tests.commands import (
    PATIENCE_S,
    is_alive,
    logged_pids,
    oxo_process,
    refusal,
    scripted,
    stored,
    wait_until,
)
from tests.terminals import on_terminal, piped, play_in_process
from tests.wire import serving

pytestmark = pytest.mark.usefixtures("scratch")

ADDRESS = "(a port of the test's own)"
ANN = ("--name", "ann")
COLOUR = re.compile(r"\x1b\[[0-9;]*[34]8;5;")


def typed_move(position):
    """Return a good move, spelt as a person would type it."""
    move = min(greedy_moves(position))
    if move == "roll" or (move == "end" and not position.x2 and not position.may_roll_again):
        return ""
    if "-" in move:
        return " ".join(reversed(move.split("-")))
    return move.upper().replace("@", " ").replace(":", " ")


# Boards B and C, and ultimate, are played below.
@pytest.mark.parametrize("game", ["oxomium", "ultimate-count", "oxo-a", "oxo-d", "oxo-all"])
def test_a_whole_game_is_typed_in_and_stored(game):
    flags = (*ANN, "--game", game, "--opponent", scripted(), "--seed", 1)
    position, printed = play_in_process(flags, lambda ann: ann.play_out(game, typed_move))
    assert "oxo show 1-1" in printed
    (record,) = stored()
    assert position.outcome
    assert (record.players, record.winner) == (("ann", "scripted"), position.outcome.winner)
    assert printed.isascii()
    assert "\x1b" not in printed


def test_automatic_striking_misses_nothing():
    def never_striking(position):
        assert not any("-" in move for move in position.legal_moves())
        return typed_move(position)

    flags = ("--game", "oxo-b", "--opponent", scripted(), "--seed", 1, "--auto-strike")
    position, _ = play_in_process((*ANN, *flags), lambda ann: ann.play_out("oxo-b", never_striking))
    assert position.score[0] == 15


def test_a_script_of_typos_commands_and_rematches():
    script = "\ufeffa1\r\nhlep\nhelp\nlist\nagain\nE 5\nresign\nresign\nagain\nauto"
    flags = ("--opponent", "greedy", "--seed", 1, "--tc", "600+1", "--db", "my games.db")
    printed = oxo_process("play", *ANN, *flags, input=script).stdout
    assert re.findall("Error: (.*)", printed) == [
        "you must play in board 5",
        "'hlep' is no move or command; did you mean help?",
        "list is for a server: oxo play HOST:PORT",
        "you are in a game; finish it, or resign",
        "you are not in a game",
    ]
    assert "A won board stays in play" in printed
    assert "Automatic striking is on." in printed
    assert "oxo show 1-2 --db 'my games.db'" in printed
    first, second = stored("my games.db")
    assert (first.players, first.moves[0], first.reason) == (("ann", "greedy"), "e5", "resign")
    assert (second.players, second.winner, second.reason) == (("greedy", "ann"), 0, "resign")
    assert [limit.tc for limit in first.clock] == ["600+1", "600+1"]
    assert not first.rated


def test_with_no_arguments_on_a_terminal():
    with on_terminal("play") as terminal:
        terminal.shows(f"O {HOUSE_BOTS[-1]} (level 3)", "--level N", "║ d5  e5  f5 ║")
        terminal.press("hint\r")
        (move,) = re.findall(r"Hint from \w+: (\w+).* gives you \d+%", terminal.shows("%."))
        terminal.press(f"{move}\r")
        terminal.shows("(O)")
        terminal.press("?\r")
        terminal.shows("The rules")
        terminal.press("\r")
        terminal.shows("Your move")
        terminal.press("\x03")
        assert terminal.finish().endswith("(resignation).\nTo go through it: oxo show 1-1\n")
        assert COLOUR.search(terminal.read())
    (record,) = stored()
    assert (record.moves[0], len(record.moves), record.reason) == (move, 2, "resign")
    assert (record.versions[1], record.options[1]["Level"]) == ("level 3", 3)


@pytest.mark.parametrize("how_to_leave", ["\x04", signal.SIGHUP], ids=["eof", "hangup"])
def test_without_colour_and_leaving_nothing_behind(how_to_leave):
    flags = ("--game", "oxo-all", "--seed", 1, "--opponent", scripted("pids"))
    _, (roll, _) = Playthrough(get_game("oxo-all"), derive("1", "dice")).play("roll")
    with on_terminal("play", *flags, NO_COLOR="1") as terminal:
        terminal.shows("Enter rolls")
        terminal.press("\r")
        terminal.shows(f"Dice: {roll[1]} and {roll[2]}", f"[{roll[2]}]", "\n16 ")
        if isinstance(how_to_leave, str):
            terminal.press(how_to_leave)
        else:
            terminal.process.send_signal(how_to_leave)
        assert "resignation" in terminal.finish()
        assert not COLOUR.search(terminal.read())
    assert [record.moves for record in stored()] == [["roll", roll]]
    assert [is_alive(pid) for pid in logged_pids()] == [False]


def test_a_dumb_terminal_gets_plain_text_and_the_clock_runs_out():
    with on_terminal("play", "--opponent", scripted(), "--tc", 0.2, TERM="dumb") as terminal:
        wait_until(lambda: "scripted wins (time ran out)" in terminal.read())
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.process.wait(PATIENCE_S) == 0
        assert "\x1b" not in terminal.read()


def test_a_bots_level_options_and_stderr():
    *python, original = shlex.split(scripted().removeprefix("cmd:"))
    script = Path(original).read_text().replace('"Depth"', '"Level"')
    Path("levelled.py").write_text(script)
    bot = f"mine=cmd:{shlex.join(python)} levelled.py crash heard=heard"
    flags = ("--game", "ultimate", "--level", 3, "--seat", 1)
    flags += ("--movetime", 70, "--set", "mine.Seed=1")
    arguments = (*ANN, "--opponent", bot, *flags)
    _, printed = play_in_process(arguments, lambda ann: ann.play_out("ultimate", typed_move))
    during, _, on_leaving = printed.partition("Type again")
    assert "mine exited with status 3" in during
    assert r"| my last \x1b[31mwords" in on_leaving
    heard = [json.loads(line) for line in Path("heard").read_text().splitlines()]
    assert {"type": "setoption", "name": "Level", "value": 3} in heard
    assert {go["movetime_ms"] for go in heard if go["type"] == "go"} == {70}
    assert stored()[0].stderr == [r"my last \x1b[31mwords"]


def test_your_own_boards():
    Path("mine.toml").write_text('[B]\ncells = """\n' + "12345 2 3 4 5 6 7 8r\n" * 8 + '"""')
    flags = ("--game", "oxo-b", "--boards", "mine.toml", "--opponent", scripted())
    _, printed = play_in_process(flags, lambda ann: None)
    assert printed.count("12345") == 16
    assert stored()[0].layout[0][0] == "12345"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--game", "oxo-e"], "unknown game 'oxo-e'"),
        (["--opponent", "gredy"], "did you mean greedy?"),
        (["--opponent", "remote:bob"], "put it on a server"),
        (["--opponent", scripted(), "--level", 3], "option Level, and "),
        (["--opponent", scripted("only=oxo-a")], "does not play oxomium"),
        (["--tc", "soon"], "SECONDS+INCREMENT"),
        (["--name", "<b>"], "cannot name a player"),
        (["--watch", "1-1"], "--watch needs a server"),
        (["no port"], "HOST:PORT"),
        ([ADDRESS, "--level", 3], "need a house bot"),
        ([ADDRESS, "--db", "x.db"], "--db is for play without a server"),
        ([ADDRESS, "--watch", "1-1", "--seat", 0], "does not go with --watch"),
    ],
)
def test_a_wrong_call(arguments, cause):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        assert cause in refusal("play", *(address if a is ADDRESS else a for a in arguments))
    assert not Path("oxo.db").exists()


def test_a_house_bot_on_a_server_and_the_servers_end(server):
    assert "did you mean greedy" in refusal("play", server.address, "--opponent", "gredy", status=1)
    flags = ("--game", "oxo-c", "--opponent", "greedy", "--seed", 1, "--seat", 1, "--tc", 900)
    with piped("play", server.address, *ANN, *flags) as ann:
        position = ann.play_out("oxo-c", typed_move)
        server.process.terminate()
        ann.process.wait(PATIENCE_S)
        assert "the server is shutting down" in ann.finish(status=1)
    (record,) = stored(server.db)
    assert (record.players, record.score) == (("greedy", "ann"), position.score)
    assert record.clock[1].tc == "900+0"


def test_the_lobby_a_challenge_and_watching(server):
    bob, cat = server.pair(names=("bob", "cat"))
    bob.send("bestmove", move="e5")
    cat.until("go")
    with piped("play", server.address, *ANN) as ann:
        assert "Game 1-1: oxomium, bob against cat" in ann.until("You are ann")
        ann.type("watch 1-1")
        assert "(X)" in ann.until("cat is to move")
        cat.send("bestmove", move="d4")
        assert "cat plays d4" in ann.until("bob is to move")
        bob.send("resign")
        assert "cat wins" in ann.until("Type list or quit")

        bob.until("result")
        bob.send("seek", game="oxo-b", opponent="ann")
        ann.until("bob challenges you to oxo-b")
        ann.type("decline No dice")
        assert bob.until("error")["message"] == 'ann declined, saying "No dice"'
        bob.send("seek", game="oxo-c", opponent="ann")
        bob.expect("queued")
        bob.send("withdraw")
        ann.until("The challenge from bob was withdrawn.")
        bob.send("seek", game="ultimate", opponent="ann", tc="700+1")
        ann.until("bob challenges you to ultimate (700+1)")
        bob.expect("queued")
        assert bob.hears_nothing()
        ann.type("accept")
        ann.until("an earlier challenge has ended; to play bob, accept 3")
        ann.type("accept 3")
        bob.expect("newgame", players=["bob", "ann"])
        bob.send("resign")
        ann.until("ann wins")

        ann.type("seek oxo-a")
        ann.until("Asked for a game of oxo-a")
        cat.send("seek", game="oxo-a")
        ann.until("Enter rolls")
        ann.type("quit")
        ann.finish()
    endings = [(record.game, record.winner, record.reason) for record in stored(server.db)]
    assert endings == [("oxomium", 1, "resign"), ("ultimate", 1, "resign"), ("oxo-a", 1, "resign")]


def test_tls_a_token_and_a_level_reach_the_server(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("server.pem")
    with serving(tmp_path, "--tls-cert", "server.pem") as server:
        Path("token").write_text(server.register("ann"))
        call = ("play", server.address, *ANN)
        assert "not trusted" in refusal(*call, "--tls", status=1)
        call += ("--ca-file", "ca.pem")
        assert "token" in refusal(*call, status=1)
        call += ("--token-file", "token", "--opponent", "greedy", "--level", 3)
        assert "greedy has no level 3" in refusal(*call, status=1)


def test_a_servers_text_stays_text_and_only_its_pings_are_answered():
    evil = "\x1b]0;x\x07\x9b2J<b>[red]"
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        piped("play", f"127.0.0.1:{listener.getsockname()[1]}") as ann,
        listener.accept()[0] as connection,
    ):
        game = {"game_id": evil, "game": "oxomium", "players": [evil, evil]}
        for message in (
            {"type": "welcome", "name": evil},
            {"type": "novelty"},
            {"type": "lobby", "clients": [evil], "bots": [evil], "seeks": [], "playing": [game]},
            {"type": "notice", "message": evil},
            {"type": "error", "code": evil, "message": evil},
            {"type": "challenge", "name": evil, "game": evil, "tc": evil},
            {"type": "isready"},
            {"type": "isready"},
            {"type": "newgame", "seat": 0, "rated": False, **game},
            {"type": "result", "winner": 0, "reason": evil, "detail": evil, "moves": [], **game},
            {"type": "newgame", "seat": 0, "rated": False, **game},
            {"type": "moved", "seat": 0, "move": evil, "fen": "", **game},
        ):
            connection.sendall(json.dumps(message).encode() + b"\n")
        ann.process.wait(PATIENCE_S)
        printed = ann.finish(status=1)
        with connection.makefile() as replies:
            assert [json.loads(reply)["type"] for reply in replies] == ["list", "readyok"]
    assert "cannot follow the server's game" in printed
    assert printed.count("<b>[red]") > 15
    assert printed.replace("\n", "").isprintable()
