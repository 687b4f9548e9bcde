"""The ladder of `oxo serve`."""

from collections import Counter

import psutil

from tests.commands import oxo_json, stored, wait_until
from tests.server.ladder.support import ALONE, LIGHT, climb, play_games, rated_pair
from tests.wire import serving


def test_clients_keep_getting_rated_games_and_anchors_fill_in(tmp_path):
    with serving(tmp_path, config=LIGHT) as server:
        peers = [climb(server.member(name, version="1")) for name in ("ann", "bob", "cat")]
        results = play_games(peers, 12)
        records = {record.game_id: record for record in stored(server.db)}
        assert all(records[result["game_id"]].moves == result["moves"] for result in results)
        assert all(record.rated and record.opening == 4 for record in records.values())
        met = Counter(name for r in records.values() if "ann" in r.players for name in r.players)
        assert {"bob", "cat"} <= set(met)
        assert any("greedy" in record.players for record in records.values())

        assert climb(server.member("ann", peers[0].token, version="2")).play_out()
        standings = server.join("guest").ask("standings", game="OXOmium")
        rows = {(row["name"], row["version"]): row for row in standings["rows"]}
        assert (rows["ann", "1"]["games"], rows["ann", "2"]["games"]) == (12, 1)
        assert rows["ann", "2"]["provisional"]
        assert standings["anchor"].items() >= {"name": "greedy", "elo": 0}.items()
        rated = oxo_json("ratings", "--db", server.db, "--ladder")["ratings"]
        assert {(row["name"], row["version"]) for row in rated} == set(rows)


def test_a_searching_anchor_is_rated_by_its_nodes_and_anchors_meet_each_other(tmp_path):
    with serving(tmp_path, config='[ladder]\nanchors = ["random", "mcts:50"]') as server:
        ann = climb(server.member("ann"))
        for _ in range(11):
            ann.play_out()
        between = wait_until(lambda: [r for r in stored(server.db) if "ann" not in r.players])[0]
        assert dict(zip(between.players, between.versions, strict=True)) == {
            "random": None,
            "mcts": "50 nodes",
        }
        assert max(info["nodes"] for info in between.info if info) == 50


def test_an_illegal_move_loses_and_leaving_takes_effect_after_the_game(tmp_path):
    with serving(tmp_path, config=ALONE) as server:
        first, second = rated_pair(server)
        second.send("leave")
        first.until("go")
        first.send("bestmove", move="z9")
        first.expect("error", code="illegal")
        second.expect("result", winner=1, reason="illegal")
        second.send("list")
        second.expect("lobby", ladders={"oxomium": 1}, playing=[])


def test_no_two_games_share_dice(tmp_path):
    with serving(tmp_path, config=LIGHT) as server:
        results = play_games([climb(server.member("ann"), "oxo-b")], 3)
        assert len({result["secret"] for result in results}) == 3


def test_refusals(tmp_path):
    config = ALONE + 'games = ["oxomium", "ultimate"]\n[limits]\nversions = 1'
    with serving(tmp_path, config=config) as server:
        first, second = rated_pair(server)
        first.send("resign")
        first.until("result")
        second.send("quit")
        second.until("quit")
        again = server.member(second.game["players"][1], second.token, version="2")
        guest, picky = server.join("guest"), server.member("picky", games=["ultimate"])
        for peer, kind, fields, code in [
            (guest, "ladder", {"game": "oxomium"}, "unauthorized"),
            (
                guest,
                "seek",
                {"game": "oxomium", "opponent": first.game["players"][0]},
                "unexpected",
            ),
            (picky, "ladder", {"game": "oxo-a"}, "unknown"),
            (picky, "ladder", {"game": "oxomium"}, "unknown"),
            (again, "ladder", {"game": "oxomium"}, "limit"),
            (first, "seek", {"game": "oxomium"}, "unexpected"),
        ]:
            assert peer.ask(kind, **fields).items() >= {"code": code, "request": kind}.items()


def test_a_client_that_never_gets_ready_costs_its_opponent_nothing(tmp_path):
    with serving(tmp_path, config=ALONE + "answer = 1") as server:
        ann, mute = climb(server.member("ann")), climb(server.member("mute"))
        ann.expect("isready")
        ann.send("readyok")
        assert "`readyok` must come" in mute.until("error")["message"]
        bob = climb(server.member("bob"))
        bob.expect("isready")
        bob.send("readyok")
        assert {*ann.ready_until("newgame")["players"]} == {"ann", "bob"}
        assert stored(server.db) == []


def test_the_ladder_outlives_its_helper_processes(tmp_path):
    with serving(tmp_path, config=LIGHT) as server:
        ann = climb(server.member("ann"))
        ann.play_out()
        for child in psutil.Process(server.process.pid).children():
            if "reaper" not in child.cmdline()[-1]:
                child.kill()
        for _ in range(3):
            ann.play_out()
        guest = server.join("guest")
        assert wait_until(lambda: guest.ask("standings", game="oxomium").get("games", 0) >= 4)
