"""The server, as well-behaved clients see it."""

import hashlib
import hmac
import signal

import pytest

from oxo_engine import GAMES, get_game
from tests.commands import oxo, stored
from tests.engine.test_boards import BOARD_B
from tests.wire import serving


def test_a_game_against_a_house_bot_is_stored_before_it_is_announced(server):
    ann = server.join("ann")
    assert ann.heard[0]["games"] == list(GAMES)
    ann.send("seek", game="Ultimate", opponent="Greedy", seat=1)
    ann.expect("queued", game="ultimate")
    ann.expect("newgame", seat=1, players=["greedy", "ann"], rated=False)
    result = ann.play_out()
    server.process.kill()
    (record,) = stored(server.db)
    assert (record.game_id, record.moves) == (result["game_id"], result["moves"])

    board, positions = (
        get_game("ultimate").start(),
        [m for m in ann.heard if m["type"] == "position"],
    )
    told = []
    for position in positions:
        for move in position["since"]:
            board = board.play(move)
        told += position["since"]
        assert (position["fen"], position["ply"]) == (board.fen(), len(told))
    assert [m["id"] for m in ann.heard if m["type"] == "go"] == list(range(1, len(positions) + 1))


def test_the_dice_are_committed_and_then_revealed(server):
    ann = server.join("ann", live=True)
    ann.send("seek", game="oxo-d", opponent="greedy")
    game = ann.until("newgame")
    assert game["layout"][1][4] == "8r"
    result = ann.play_out(max)
    secret = bytes.fromhex(result["secret"])
    assert hashlib.sha256(secret).hexdigest() == game["commitment"]
    assert not any(result["secret"] in str(message) for message in ann.heard[:-1])

    moved, rolled = [m for m in ann.heard if m["type"] == "moved"], [0, 0]
    assert [message["move"] for message in moved] == result["moves"]
    for message in (m for m in moved if m["move"][0] == "="):
        label = f"{message['seat']}:{rolled[message['seat']]}".encode()
        value = int.from_bytes(hmac.digest(secret, label, "sha256"))
        rolled[message["seat"]] += 1
        assert ("OOXXJJ"[value % 6] + "12345678JJ"[value // 6 % 10]).endswith(message["move"][1:])
    assert min(rolled) > 0
    assert moved[-1]["state"]["score"] == result["score"]


def test_a_seed_repeats_a_game_against_a_house_bot_and_nobody_else(server):
    ann, games = server.join("ann"), []
    for seed in ("7", "7", "8"):
        ann.send("seek", game="oxo-a", opponent="random", seed=seed)
        games.append(ann.play_out()["moves"])
    assert games[0] == games[1] != games[2]
    ann.send("seek", game="oxo-a", seed="7")
    ann.expect("error", code="unexpected", request="seek")


def test_open_seeks_meet_only_their_like(server):
    wishes = {
        "ann": {"game": "ultimate", "seat": 1},
        "bob": {"game": "oxomium"},
        "cat": {"game": "ultimate", "tc": "5+1"},
        "dan": {"game": "ultimate", "seat": 1},
        "eve": {"game": "ultimate"},
    }
    peers = {name: server.join(name) for name in wishes}
    for name, wish in wishes.items():
        peers[name].send("seek", **wish)
        peers[name].expect("queued")
    game = peers["ann"].expect("newgame", players=["eve", "ann"])
    peers["cat"].send("leave")
    peers["cat"].send("list")
    lobby = peers["cat"].expect("lobby", clients=list(wishes))
    assert [seek["name"] for seek in lobby["seeks"]] == ["bob", "dan"]
    assert [playing["game_id"] for playing in lobby["playing"]] == [game["game_id"]]
    assert {"random", "greedy", "mcts"} <= set(lobby["bots"])


@pytest.mark.parametrize("accepts_by", ["readyok", "seek"])
def test_a_challenge(server, accepts_by):
    ann, bob, cat = map(server.join, ("ann", "bob", "cat"))
    ann.send("seek", game="oxomium", opponent="BOB", tc="5+1")
    bob.expect("challenge", name="ann", game="oxomium", tc="5+1")
    bob.expect("isready")
    cat.send("seek", game="oxomium", tc="5+1")
    cat.expect("queued")
    bob.send(accepts_by, game="oxomium", opponent="ann")
    assert bob.until("newgame")["players"] == ["ann", "bob"]
    assert ann.until("go")["time_ms"] == [5000, 5000]
    assert cat.hears_nothing()


def test_a_challenge_waits_for_a_game_to_end_and_ends_with_its_target(server):
    (ann, bob), cat, dan = server.pair(), server.join("cat"), server.join("dan")
    for challenger, target in ((cat, "bob"), (dan, "ann")):
        challenger.send("seek", game="ultimate", opponent=target)
        challenger.expect("queued")
    assert bob.hears_nothing()
    ann.close()
    bob.expect("result", winner=1, reason="disconnect")
    bob.expect("challenge", name="cat")
    dan.expect("error", code="unknown", message="ann has left")


def test_every_wait_has_a_deadline(tmp_path):
    with serving(tmp_path, "--timeout", 1) as server:
        ann, bob, silent = server.join("ann"), server.join("bob"), server.connect()
        ann.send("seek", game="oxomium", opponent="bob")
        assert "did not accept" in ann.until("error")["message"]
        silent.expect("error", code="limit")
        silent.expect("quit")
        bob.until("isready")
        bob.send("readyok")
        assert bob.hears_nothing()


def test_an_illegal_move_in_a_seek_game_may_be_corrected(server):
    ann, bob = server.pair()
    go = ann.until("go")
    ann.send("bestmove", id=go["id"], move="a1")
    ann.expect("error", code="illegal", request="bestmove", message="you must play in board 5")
    bob.send("bestmove", move="e5")
    bob.expect("error", code="unexpected")
    ann.send("bestmove", id=go["id"] + 1, move="d4")
    ann.send("bestmove", id=go["id"], move="E5")
    bob.expect("position", since=["e5"])


def test_resigning_stops_the_thinker_and_its_late_move_is_dropped(server):
    ann, bob = server.pair()
    old = ann.until("go")
    bob.send("resign", game_id="another")
    bob.expect("error", code="unknown")
    bob.send("resign")
    ann.expect("stop")
    ann.expect("result", winner=0, reason="resign", moves=[])
    ann.send("seek", game="oxomium", opponent="random")
    ann.until("go")
    ann.send("bestmove", id=old["id"], move="e5")
    assert ann.hears_nothing()


def test_a_clock_runs_out(server):
    ann, bob = server.pair(tc="0.2+60")
    ann.until("go")
    assert bob.until("result").items() >= {"winner": 1, "reason": "time"}.items()
    assert "200 ms and a margin of 100 ms" in stored(server.db)[0].detail


def test_in_oxo_the_increment_waits_for_the_end_of_the_turn(server):
    ann, bob = server.pair("oxo-b", tc="100+1000")
    for move in ("pick:x@a1", "roll"):
        assert ann.until("go")["time_ms"][0] <= 100_000
        ann.send("bestmove", move=move)
    while (go := ann.until("go"))["legal"].count("end") == 0:
        ann.send("bestmove", move=go["legal"][0])
    ann.send("bestmove", move="end")
    assert bob.until("go")["time_ms"][0] > 1_000_000


def test_a_watcher_joins_in_the_middle_and_may_leave(server):
    (ann, bob), cat, dan = server.pair(), server.join("cat"), server.join("dan")
    ann.send("bestmove", move="e5")
    bob.until("go")
    for watcher in (cat, dan):
        watcher.send("watch", game_id=ann.game_id)
        watcher.expect("newgame", seat=None, players=["ann", "bob"])
        watcher.expect("position", since=["e5"], ply=1)
    dan.send("leave")
    cat.send("resign")
    cat.expect("error", code="unexpected")
    assert dan.hears_nothing()
    bob.send("bestmove", move="d4")
    cat.expect("moved", seat=1, move="d4")
    bob.send("quit")
    cat.expect("result", winner=0, reason="disconnect", moves=["e5", "d4"])
    assert dan.hears_nothing()


def test_refusals(server):
    ann, _ = server.pair()
    ann.until("go")
    server.join("picky", games=["ultimate"])
    cat = server.connect()
    for peer, kind, fields, code in [
        (cat, "seek", {"game": "oxomium"}, "unexpected"),
        (cat, "id", {"name": "ANN"}, "name_taken"),
        (cat, "id", {"name": "mcts"}, "name_taken"),
        (cat, "id", {"name": "\x1b[2J"}, "malformed"),
        (cat, "id", {"name": "cat"}, None),
        (cat, "id", {"name": "dog"}, "unexpected"),
        (cat, "seek", {"game": "chess"}, "unknown"),
        (cat, "seek", {"game": "oxomium", "opponent": "nobody"}, "unknown"),
        (cat, "seek", {"game": "oxomium", "opponent": "picky"}, "unknown"),
        (cat, "seek", {"game": "oxomium", "opponent": "cat"}, "unexpected"),
        (cat, "seek", {"game": "oxomium", "tc": "soon"}, "malformed"),
        (cat, "watch", {"game_id": "9-9"}, "unknown"),
        (cat, "bestmove", {"move": "e5"}, "unexpected"),
        (ann, "seek", {"game": "oxomium"}, "unexpected"),
        (ann, "watch", {"game_id": ann.game_id}, "unexpected"),
    ]:
        peer.send(kind, **fields)
        peer.expect("error", code=code, request=kind) if code else peer.expect("welcome")


def test_a_name_is_free_again_when_its_owner_quits(server):
    ann = server.join("ann")
    ann.send("quit")
    ann.expect("quit")
    assert ann.lines.read() == b""
    assert server.join("ann").hears_nothing()


def test_a_person_plays_by_typing(server):
    ann = server.connect()
    ann.type("\ufeff\r\nHELP")
    assert "seek GAME" in ann.until_text("reroll or end")
    ann.type("id Ann Lee\nseek oxomium random")
    assert "a b c" in ann.until_text("Your move")
    ann.type("a1")
    ann.until_text("Error: you must play in board 5")
    ann.type("e5")
    while "Game over" not in (text := ann.until_text("Your move", "Game over")):
        assert "random plays" in text
        ann.type(text.split()[-1])
    assert stored(server.db)[0].players == ("Ann Lee", "random")


def test_own_boards(tmp_path):
    (tmp_path / "boards.toml").write_text(BOARD_B)
    with serving(tmp_path, "--boards", tmp_path / "boards.toml") as server:
        ann = server.join("ann")
        ann.send("seek", game="oxo-b", opponent="greedy")
        assert ann.until("newgame")["layout"][0][:3] == ["O", "X", "3"]
        assert ann.play_out()["reason"] == stored(server.db)[0].reason == "target"


def test_ctrl_c_aborts_the_games_and_says_so(server):
    ann, _ = server.pair()
    server.process.send_signal(signal.SIGINT)
    assert ann.until("result").items() >= {"winner": None, "reason": "aborted"}.items()
    ann.expect("quit", reason="the server is shutting down")
    assert server.process.wait() == 0
    assert [record.reason for record in stored(server.db)] == ["aborted"]


def test_a_port_in_use_is_explained(server, scratch):
    done = oxo("serve", "--port", server.address.split(":")[1], status=1)
    assert "Address already in use" in done.stderr
