"""No client can disturb another's game."""

import select
import signal
import socket
import sqlite3
import struct
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from oxo_server.serve.lobby import MAX_LISTED
from oxo_server.serve.settings import Limits
from oxo_server.transport.throttle import BURST_S
from tests.commands import stored, wait_until

BURST_LINES = BURST_S * Limits().lines_per_second


def play_together(first, second):
    """Play a nested game to its end, and return the result."""
    while True:
        for peer in (first, second):
            if (message := peer.until("go", "result"))["type"] == "result":
                return message
            peer.send("bestmove", move=message["legal"][0])


class Bystanders:
    """Two honest clients. A test makes them move in the middle of what its bad client does."""

    def __init__(self, server):
        self.moves = 0
        self._peers = server.pair(names=("good", "gentle"))
        self._go = self._peers[0].until("go")

    def move(self):
        """Play a move, and wait until the opponent is told. Return False if it ended a game."""
        mover, opponent = self._peers
        mover.send("bestmove", id=self._go["id"], move=self._go["legal"][0])
        self.moves += 1
        self._go = opponent.until("go", "result")
        self._peers.reverse()
        if self._go["type"] == "go":
            return True
        assert self._go["reason"] in ("line", "exhausted")
        for peer in self._peers:
            peer.send("seek", game="oxomium")
            peer.until("queued")
        self._go = self._peers[0].until("go")
        return False

    def assert_undisturbed(self):
        assert self.moves, "the bystanders must move while the bad client acts"
        while self.move():
            pass
        assert not [m for peer in self._peers for m in peer.heard if m["type"] == "error"]


@pytest.fixture
def bystanders(server):
    yield (players := Bystanders(server))
    players.assert_undisturbed()


def test_bad_lines_are_refused_one_by_one(server, bystanders):
    rude = server.join("rude")
    for line, code in [
        (b"\xff\xfe\0\0", "malformed"),
        (b'{"type":"list","x":' + b"[" * 30_000, "malformed"),
        (b'{"type":"list","offset":' + b"9" * 5000 + b"}", "malformed"),
        (b'{"type":"seek","game":"\\ud800"}', "malformed"),
        (b'{"type":"seek","game":"oxomium","tc":"1e999+nan"}', "malformed"),
        (b'{"type":"seek","game":"oxomium","opponent":"random","seed":"\\u0000"}', "malformed"),
        (b"x" * 1_000_000, "limit"),
    ]:
        # The bystanders move while the server holds half of the line, and as it gets the rest.
        for part in (line[: len(line) // 2], line[len(line) // 2 :] + b"\n"):
            rude.socket.sendall(part)
            bystanders.move()
        rude.expect("error", code=code)
    assert rude.hears_nothing()


def test_a_reset_loses_only_that_game(server, bystanders):
    ann, bob = server.pair()
    for peer in (ann, *(server.connect() for _ in range(20))):
        peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()
        bystanders.move()
    bob.expect("result", winner=1, reason="disconnect")


def test_a_flood_is_slowed_while_a_game_goes_on(server, bystanders):
    flooder = server.join("flooder")
    flooder.socket.sendall(b'{"type":"info"}\n' * 2 * BURST_LINES)
    flooder.expect("error", code="limit")
    flooder.socket.setblocking(False)
    while bystanders.move():
        with suppress(BlockingIOError):
            flooder.socket.send(b'{"type":"list"}\n' * 100_000)


def test_a_fast_honest_client_is_never_slowed(server):
    ann, moves = server.join("ann"), 0
    while moves < 1.5 * BURST_LINES:
        ann.send("seek", game="oxo-c", opponent="random")
        while (message := ann.until("go", "result"))["type"] == "go":
            ann.socket.sendall(
                b'{"type":"info"}\n' * 9
                + b'{"type":"bestmove","move":"%s"}\n' % min(message["legal"]).encode()
            )
            moves += 10
    assert not [message for message in ann.heard if message["type"] == "error"]


def test_a_client_that_never_reads_is_dropped(server, bystanders):
    for number in range(MAX_LISTED):
        server.join(f"{number:界<40}")
    deaf, bob = server.pair(names=("deaf", "bob"))
    with suppress(ConnectionError):
        deaf.socket.sendall(b'{"type":"list"}\n' * 3000)
    # They move for as long as the server is answering, and its backlog is growing.
    bystanders.move()
    while not select.select([bob.socket], [], [], 0.01)[0]:
        bystanders.move()
    bob.expect("result", reason="disconnect", detail="deaf stopped reading")
    bob.send("list")
    lobby = bob.expect("lobby", omitted=3)
    assert len(lobby["clients"]) == MAX_LISTED


def test_many_games_at_once(server):
    pairs = [server.pair("ultimate", (f"a{number}", f"b{number}")) for number in range(50)]
    results = [play_together(*pair) for pair in reversed(pairs)]
    assert {r["game_id"] for r in results} == {record.game_id for record in stored(server.db)}
    assert len(stored(server.db)) == 50


def house_bots(server):
    return [p for p in psutil.Process(server.process.pid).children() if "oxo_bots" in p.cmdline()]


def test_a_house_bot_that_dies_aborts_its_game_and_is_replaced(server):
    ann = server.join("ann")
    ann.send("seek", game="oxomium", opponent="random")
    ann.until("go")
    house_bots(server)[0].kill()
    result = ann.until("result")
    assert (result["winner"], result["reason"], result["cause"]) == (None, "aborted", "house_bot")
    ann.send("seek", game="oxomium", opponent="random")
    assert ann.play_out()["reason"] in ("line", "exhausted")


def test_connections_leave_no_descriptors_behind(server):
    process = psutil.Process(server.process.pid)
    server.join("first")
    before = process.num_fds()
    for peer in [server.join(f"p{number}") for number in range(30)]:
        peer.close()
    assert wait_until(lambda: process.num_fds() == before)


def test_a_result_that_cannot_be_stored_is_not_announced(server):
    ann, bob = server.pair()
    with closing(sqlite3.connect(server.db)) as meddler:
        meddler.execute(
            "CREATE TRIGGER t BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL,'no'); END"
        )
        ann.send("resign")
        bob.expect("result", winner=None, reason="aborted", detail="it could not be stored: no")
        meddler.execute("DROP TRIGGER t")
    assert stored(server.db) == []
    bob.send("seek", game="oxomium", opponent="random")
    assert bob.play_out()["game_id"] == stored(server.db)[0].game_id


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says when a line came")
def test_a_stalled_server_does_not_run_a_players_clock(server):
    ann, bob = server.pair(tc="1.5")
    ann.until("go")
    server.process.send_signal(signal.SIGSTOP)
    ann.send("bestmove", move="e5")
    time.sleep(2)
    server.process.send_signal(signal.SIGCONT)
    assert bob.until("go", "result")["type"] == "go"
