"""Seeks, challenges and spectators, as well-behaved clients see them."""

import hashlib
import hmac

import pytest
import trio

from oxo_engine import GAMES, get_game
from tests.memory import Hung, UltimateOnly


async def test_a_game_against_a_house_bot(arena):
    ann = await arena.join("ann")
    assert ann.heard[0]["games"] == list(GAMES)
    ann.send("seek", game="Ultimate", opponent="Greedy", seat=1)
    await ann.expect("queued", game="ultimate")
    await ann.expect("newgame", seat=1, players=["greedy", "ann"], rated=False)
    result = await ann.play_out()
    (record,) = arena.stored()
    assert (record.game_id, record.moves) == (result["game_id"], result["moves"])

    board, told = get_game("ultimate").start(), []
    positions = [m for m in ann.heard if m["type"] == "position"]
    for position in positions:
        for move in position["since"]:
            board = board.play(move)
        told += position["since"]
        assert (position["fen"], position["ply"]) == (board.fen(), len(told))
    assert [m["id"] for m in ann.heard if m["type"] == "go"] == list(range(1, len(positions) + 1))


async def test_the_dice_are_committed_and_then_revealed(arena):
    ann = await arena.join("ann", live=True)
    ann.send("seek", game="oxo-d", opponent="greedy")
    game = await ann.until("newgame")
    assert game["layout"][1][4] == "8r"
    result = await ann.play_out(max)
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


async def test_a_seed_repeats_a_game_against_a_house_bot_and_nobody_else(arena):
    ann, games = await arena.join("ann"), []
    for seed in ("7", "7", "8"):
        ann.send("seek", game="oxo-a", opponent="random", seed=seed)
        games.append((await ann.play_out())["moves"])
    assert games[0] == games[1] != games[2]
    ann.send("seek", game="oxo-a", seed="7")
    await ann.expect("error", code="unexpected", request="seek")


async def test_open_seeks_meet_only_their_like(arena):
    seeks = {
        "ann": {"game": "ultimate", "seat": 1},
        "bob": {"game": "oxomium"},
        "cat": {"game": "ultimate", "tc": "5+1"},
        "dan": {"game": "ultimate", "seat": 1},
        "eve": {"game": "ultimate"},
    }
    peers = {name: await arena.join(name) for name in seeks}
    for name, seek in seeks.items():
        peers[name].send("seek", **seek)
        await peers[name].expect("queued")
    game = await peers["ann"].expect("newgame", players=["eve", "ann"])
    peers["cat"].send("leave")
    peers["cat"].send("list")
    lobby = await peers["cat"].expect("lobby", clients=list(seeks))
    assert [seek["name"] for seek in lobby["seeks"]] == ["bob", "dan"]
    assert [playing["game_id"] for playing in lobby["playing"]] == [game["game_id"]]
    assert {"random", "greedy", "mcts"} <= set(lobby["bots"])
    assert [*map(arena.state_of, seeks)] == ["PLAYING", "SEEKING", "IDLE", "SEEKING", "PLAYING"]


@pytest.mark.parametrize("accepts_by", ["readyok", "seek"])
async def test_a_challenge(arena, accepts_by):
    ann, bob, cat = [await arena.join(name) for name in ("ann", "bob", "cat")]
    ann.send("seek", game="oxomium", opponent="BOB", tc="5+1")
    await bob.expect("challenge", name="ann", game="oxomium", tc="5+1")
    await bob.expect("isready")
    cat.send("seek", game="oxomium", tc="5+1")
    await cat.expect("queued")
    bob.send(accepts_by, game="oxomium", opponent="ann")
    assert (await bob.until("newgame"))["players"] == ["ann", "bob"]
    assert (await ann.until("go"))["time_ms"] == [5000, 5000]
    assert await cat.hears_nothing()


async def test_a_challenge_waits_for_a_game_to_end_and_ends_with_its_target(arena):
    (ann, bob), cat, dan = await arena.pair(), await arena.join("cat"), await arena.join("dan")
    for challenger, target in ((cat, "bob"), (dan, "ann")):
        challenger.send("seek", game="ultimate", opponent=target)
        await challenger.expect("queued")
    assert await bob.hears_nothing()
    ann.close()
    await bob.expect("result", winner=1, reason="disconnect")
    await bob.expect("challenge", name="cat")
    await dan.expect("notice")
    await dan.expect("error", code="unknown", message="ann has left")


async def test_challenges_are_offered_one_at_a_time_the_oldest_first(arena):
    target, *challengers = [await arena.join(name) for name in ("target", "ann", "bob", "cat")]
    for challenger in challengers:
        challenger.send("seek", game="oxomium", opponent="target")
        await challenger.expect("queued")
    await target.expect("challenge", name="ann")
    await target.expect("isready")
    assert await target.hears_nothing()
    challengers[0].send("leave")
    await target.expect("cancelled", name="ann")
    await target.expect("challenge", name="bob")
    assert (await target.until("challenge"))["name"] == "cat"
    assert trio.current_time() == 60
    assert (await challengers[1].until("error"))["message"] == "target did not accept within 60 s"


async def test_every_wait_has_a_deadline(start):
    arena = start(timeout=8)
    ann, bob, silent = await arena.join("ann"), await arena.join("bob"), await arena.connect()
    ann.send("seek", game="oxomium", opponent="bob")
    assert "did not accept" in (await ann.until("error"))["message"]
    await silent.expect("error", code="limit")
    await silent.expect("quit")
    assert 8 < trio.current_time() <= 9
    await bob.until("cancelled")
    bob.send("readyok")
    assert await bob.hears_nothing()


async def test_an_illegal_move_in_a_seek_game_may_be_corrected(arena):
    ann, bob = await arena.pair()
    go = await ann.until("go")
    ann.send("bestmove", id=go["id"], move="a1")
    message = "you must play in board 5"
    await ann.expect("error", code="illegal", request="bestmove", message=message)
    bob.send("bestmove", move="e5")
    await bob.expect("error", code="unexpected")
    ann.send("bestmove", id=go["id"] + 1, move="d4")
    ann.send("bestmove", id=go["id"], move="E5")
    await bob.expect("position", since=["e5"])


async def test_resigning_stops_the_thinker_and_its_late_move_is_dropped(arena):
    ann, bob = await arena.pair()
    old = await ann.until("go")
    bob.send("resign", game_id="another")
    await bob.expect("error", code="unknown")
    bob.send("resign")
    await ann.expect("stop")
    await ann.expect("result", winner=0, reason="resign", moves=[])
    ann.send("seek", game="oxomium", opponent="random")
    await ann.until("go")
    ann.send("bestmove", id=old["id"], move="e5")
    assert await ann.hears_nothing()


async def test_a_clock_runs_out(arena):
    ann, bob = await arena.pair(tc="0.2+60")
    await ann.until("go")
    await bob.expect("result", winner=1, reason="time")
    assert "200 ms and a margin of 100 ms" in arena.stored()[0].detail


async def test_in_oxo_the_increment_waits_for_the_end_of_the_turn(arena):
    ann, bob = await arena.pair("oxo-b", tc="100+1000")
    for move in ("pick:x@a1", "roll"):
        assert (await ann.until("go"))["time_ms"][0] == 100_000
        ann.send("bestmove", move=move)
    while "end" not in (go := await ann.until("go"))["legal"]:
        ann.send("bestmove", move=go["legal"][0])
    ann.send("bestmove", move="end")
    assert (await bob.until("go"))["time_ms"][0] == 1_100_000


async def test_a_watcher_joins_in_the_middle_and_may_leave(arena):
    (ann, bob), cat, dan = await arena.pair(), await arena.join("cat"), await arena.join("dan")
    ann.send("bestmove", move="e5")
    await bob.until("go")
    for watcher in (cat, dan):
        watcher.send("watch", game_id=ann.game_id)
        await watcher.expect("newgame", seat=None, players=["ann", "bob"])
        await watcher.expect("position", since=["e5"], ply=1)
    dan.send("leave")
    cat.send("resign")
    await cat.expect("error", code="unexpected")
    assert await dan.hears_nothing()
    bob.send("bestmove", move="d4")
    await cat.expect("moved", seat=1, move="d4")
    bob.send("quit")
    await cat.expect("result", winner=0, reason="disconnect", moves=["e5", "d4"])
    assert await dan.hears_nothing()


async def test_a_crowd_of_watchers_gets_every_move_once_and_in_order(arena):
    ann = await arena.join("ann")
    ann.send("seek", game="oxo-a", opponent="random")
    game_id = (await ann.until("newgame"))["game_id"]
    crowd = [await arena.connect(is_browser=True) for _ in range(10)]
    for watcher in crowd:
        watcher.send("watch", game_id=game_id)
        await watcher.until("position")
    result = await ann.play_out(max)
    for watcher in crowd:
        assert await watcher.until("result") == result
        assert [m["move"] for m in watcher.heard if m["type"] == "moved"] == result["moves"]


async def test_refusals(arena):
    ann, _ = await arena.pair()
    await ann.until("go")
    await arena.join("picky", games=["ultimate"])
    cat, browser = await arena.connect(), await arena.connect(is_browser=True)
    for peer, kind, fields, code in [
        (cat, "seek", {"game": "oxomium"}, "unexpected"),
        (cat, "list", {}, "unexpected"),
        (browser, "seek", {"game": "oxomium"}, "unexpected"),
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
        await (peer.expect("error", code=code, request=kind) if code else peer.expect("welcome"))


async def test_a_person_plays_by_typing(arena):
    ann = await arena.connect()
    ann.type("\ufeff\r\nHELP")
    assert "seek GAME" in await ann.until_text("reroll or end")
    ann.type("id Ann Lee\nseek oxomium random")
    assert "a b c" in await ann.until_text("Your move")
    ann.type("a1")
    await ann.until_text("Error: you must play in board 5")
    ann.type("e5")
    while "Game over" not in (text := await ann.until_text("Your move", "Game over")):
        assert "random plays" in text
        ann.type(text.split()[-1])
    assert arena.stored()[0].players == ("Ann Lee", "random")


async def test_changing_ones_mind_starts_one_house_bot(arena):
    ann = await arena.join("ann")
    for _ in range(200):
        ann.send("seek", game="oxomium", opponent="random")
        ann.send("leave")
    ann.send("seek", game="oxomium", opponent="random")
    await ann.until("newgame")
    assert len(arena.pool.started) == 1


async def test_a_house_bot_is_refused_for_a_game_that_it_does_not_play(start):
    arena = start(limits={"house_processes": 1})
    arena.pool.kinds["best"] = UltimateOnly
    ann = await arena.join("ann")
    refusal = await ann.ask("seek", game="oxo-a", opponent="best")
    assert (refusal["code"], refusal["message"]) == ("unknown", "best does not play oxo-a")
    ann.send("seek", game="ultimate", opponent="best")
    assert (await ann.play_out())["reason"] in ("line", "exhausted")


@pytest.mark.parametrize(("seat", "restarts"), [(1, True), (0, False)])
async def test_a_house_bot_is_restarted_only_after_a_fault_of_its_own(arena, seat, restarts):
    arena.pool.kinds["random"] = Hung
    ann = await arena.join("ann")
    for _ in range(2):
        ann.send("seek", game="oxomium", opponent="random", seat=seat, tc="1")
        result = await ann.until("result")
        assert (result["winner"], result["reason"]) == ((None, "aborted") if seat else (1, "time"))
    assert len(arena.pool.started) == 1 + restarts
    assert len(arena.logged("house_bot_failed")) == 2 * restarts


async def test_a_game_that_cannot_be_stored_is_aborted_and_each_failure_is_logged(arena):
    arena.storage.failure = "disk full"
    ann, bob = await arena.pair()
    ann.send("resign")
    detail = "it could not be stored: disk full"
    await bob.expect("result", winner=None, reason="aborted", detail=detail)
    for event in ("game_start_not_stored", "game_not_stored"):
        assert ["disk full" in entry["cause"] for entry in arena.logged(event)] == [True]
