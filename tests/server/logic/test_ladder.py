"""The live ladder."""

from collections import Counter
from itertools import cycle

import pytest
import trio

from oxo_protocol import ProtocolError
from oxo_server.serve import ladder_ratings, ladders
from oxo_server.serve.house_bots import HouseBotPool
from oxo_server.serve.ladder import REJOIN_S, RETRY_S
from tests.commands import oxo_json
from tests.memory import FakeBot, UltimateOnly

LIGHT = {"anchors": ["greedy", "random"]}
ALONE = {"anchors": []}


async def play_games(peers, count):
    """Each peer plays so many games and quits. Return every result that was announced."""
    results = []

    async def play(peer):
        results.extend([await peer.play_out() for _ in range(count)])
        peer.send("quit")

    async with trio.open_nursery() as nursery:
        for peer in peers:
            nursery.start_soon(play, peer)
    return results


async def test_clients_keep_getting_rated_games_and_anchors_fill_in(start):
    arena = start(ladder=LIGHT)
    peers = [await arena.on_ladder(name, version="1") for name in ("ann", "bob", "cat")]
    results = await play_games(peers, 12)
    records = {record.game_id: record for record in arena.stored()}
    assert all(records[result["game_id"]].moves == result["moves"] for result in results)
    assert all(record.rated and record.opening == 4 for record in records.values())
    met = Counter(name for r in records.values() if "ann" in r.players for name in r.players)
    assert {"bob", "cat"} <= set(met)
    assert any("greedy" in record.players for record in records.values())

    await play_games([await arena.on_ladder("ann", token=peers[0].token, version="2")], 1)
    standings = await (await arena.join("guest")).ask("standings", game="OXOmium")
    rows = {(row["name"], row["version"]): row for row in standings["rows"]}
    assert (rows["ann", "1"]["games"], rows["ann", "2"]["games"]) == (12, 1)
    assert rows["ann", "2"]["provisional"]
    assert standings["anchor"].items() >= {"name": "greedy", "elo": 0}.items()
    rated = oxo_json("ratings", "--db", arena.database.path, "--ladder")["ratings"]
    assert {(row["name"], row["version"]) for row in rated} == set(rows)


async def test_a_free_client_waits_for_others_but_not_for_long(start):
    arena = start(ladder=ALONE | {"wait": 7, "tc": "600"})
    await arena.rated_pair()
    cat, dan = await arena.on_ladder("cat"), await arena.on_ladder("dan")
    for peer in (cat, dan):
        await peer.expect("isready")
        peer.send("readyok")
    await cat.expect("newgame")
    assert trio.current_time() == 7


async def test_an_illegal_move_loses_and_leaving_takes_effect_after_the_game(start):
    first, second = await start(ladder=ALONE).rated_pair()
    second.send("leave")
    await first.until("go")
    first.send("bestmove", move="z9")
    await first.expect("error", code="illegal")
    await second.expect("result", winner=1, reason="illegal")
    second.send("list")
    await second.expect("lobby", ladders={"oxomium": 1}, playing=[])


async def test_only_a_client_that_takes_no_openings_starts_from_the_empty_board(start):
    arena = start(ladder=LIGHT)
    own = await arena.on_ladder("own", openings=False, startup_ms=10**9)
    await play_games([own, await arena.on_ladder("ann"), await arena.on_ladder("bob")], 4)
    terms = {
        ("own" in r.players, r.opening, *(limit.grace_ms for limit in r.clock))
        for r in arena.stored()
        if r.reason != "aborted"
    }
    assert terms == {(True, 0, 1000, 1000), (False, 4, 0, 0)}


async def test_no_two_games_share_dice(start):
    results = await play_games([await start(ladder=LIGHT).on_ladder("ann", "oxo-b")], 3)
    assert len({result["secret"] for result in results}) == 3


async def test_refusals(start):
    arena = start(ladder=ALONE | {"games": ["oxomium", "ultimate"]}, limits={"versions": 1})
    first, second = await arena.rated_pair()
    first.send("resign")
    await first.until("result")
    second.send("quit")
    await second.until("quit")
    again = await arena.member(second.name, second.token, version="2")
    guest, picky = await arena.join("guest"), await arena.member("picky", games=["ultimate"])
    for peer, kind, fields, code in [
        (guest, "ladder", {"game": "oxomium"}, "unauthorized"),
        (guest, "seek", {"game": "oxomium", "opponent": first.name}, "unexpected"),
        (picky, "ladder", {"game": "oxo-a"}, "unknown"),
        (picky, "ladder", {"game": "oxomium"}, "unknown"),
        (again, "ladder", {"game": "oxomium"}, "limit"),
        (first, "seek", {"game": "oxomium"}, "unexpected"),
    ]:
        assert (await peer.ask(kind, **fields)).items() >= {"code": code, "request": kind}.items()


async def test_a_client_that_never_gets_ready_costs_its_opponent_nothing(start):
    arena = start(ladder=ALONE | {"answer": 5})
    ann, mute = await arena.on_ladder("ann"), await arena.on_ladder("mute")
    await ann.expect("isready")
    ann.send("readyok")
    assert "`readyok` must come" in (await mute.until("error"))["message"]
    bob = await arena.on_ladder("bob")
    await bob.expect("isready")
    bob.send("readyok")
    assert {*(await ann.ready_until("newgame"))["players"]} == {"ann", "bob"}
    assert arena.stored() == []


async def test_pairing_goes_on_when_the_ratings_are_late_and_says_so(start):
    arena = start(ladder=LIGHT)
    arena.query_delay_s = 600
    assert len(await play_games([await arena.on_ladder("ann")], 3)) == 3
    assert trio.current_time() == 2, "only the first game waits"
    await trio.sleep(10)
    assert [e["cause"] for e in arena.logged("pairing_on_stale_ratings")] == ["the answer was late"]


async def test_joining_again_and_again_costs_no_reads_and_no_fits(start, monkeypatch):
    calls = Counter()

    def count_calls(module, name):
        function = getattr(module, name)

        def counted(*arguments):
            calls[name] += 1
            return function(*arguments)

        monkeypatch.setattr(module, name, counted)

    count_calls(ladders, "stored_versions")
    count_calls(ladder_ratings, "GetEstimates")
    ann = await start(ladder=ALONE).on_ladder("ann")
    for _ in range(25):
        ann.send("leave")
        ann.send("ladder", game="oxomium")
        await trio.sleep(0.1)
    assert calls == {"stored_versions": 1, "GetEstimates": 3}


async def test_no_game_starts_for_a_client_that_was_ready_and_then_fell_silent(start):
    arena = start(ladder=ALONE | {"heartbeat": 2})
    ann, mute = await arena.on_ladder("ann"), await arena.on_ladder("mute")
    await ann.expect("isready")
    ann.send("readyok")
    await ann.expect("isready")
    await mute.expect("isready")
    mute.send("readyok")
    await trio.sleep(1.5)
    assert arena.state_of("ann") == "ON_LADDER"
    ann.send("readyok")
    await ann.expect("newgame")


class SlowToStart(FakeBot):
    async def on_isready(self, message):
        await trio.sleep(10)
        await super().on_isready(message)


async def test_a_client_that_comes_and_goes_holds_one_anchor_at_most(start):
    arena = start(ladder={"anchors": ["random"]})
    arena.pool.kinds["random"] = SlowToStart
    ann = await arena.on_ladder("ann")
    for _ in range(4):
        await trio.sleep(REJOIN_S + 0.1)
        ann.send("readyok")
        await trio.sleep(0.1)
        ann.send("leave")
        ann.send("ladder", game="oxomium")
    assert len(arena.pool.started) == 1
    await ann.expect("isready")
    await ann.ready_until("newgame")


async def test_the_ladder_pauses_after_a_game_that_cannot_be_stored(start):
    arena = start(ladder=ALONE)
    first, second = await arena.rated_pair()
    arena.storage.failure = "disk full"
    first.send("resign")
    await second.expect("result", reason="aborted")
    await second.expect("isready")
    assert trio.current_time() == RETRY_S


class NeverStarts(FakeBot):
    async def on_oxi(self, message):
        self.exit()


async def test_an_anchor_that_fails_to_start_is_logged_and_tried_again_later(start):
    arena = start(ladder={"anchors": ["random"]})
    arena.pool.kinds["random"] = NeverStarts
    ann = await arena.on_ladder("ann")
    await ann.expect("isready")
    ann.send("readyok")
    await trio.sleep(RETRY_S / 2)
    assert ["cannot start" in entry["cause"] for entry in arena.logged("house_bot_failed")] == [
        True
    ]
    del arena.pool.kinds["random"]
    await ann.ready_until("newgame")
    assert trio.current_time() == RETRY_S


@pytest.mark.parametrize("openings", [True, False])
async def test_a_game_whose_anchor_was_busy_does_not_count_for_the_seats(
    start, monkeypatch, openings
):
    is_busy = cycle([True, False])

    def check_available(*arguments):
        if next(is_busy):
            raise ProtocolError("limit", "another game took the last anchor")

    monkeypatch.setattr(HouseBotPool, "check_available", check_available)
    arena = start(ladder={"anchors": ["random"]})
    await play_games([await arena.on_ladder("ann", openings=openings)], 4)
    assert sorted(record.players.index("ann") for record in arena.stored()[:4]) == [0, 0, 1, 1]


async def test_an_anchor_that_does_not_play_the_game_is_dropped(start):
    arena = start(ladder={"anchors": ["mcts:10", "mcts:20", "random"]})
    arena.pool.kinds["mcts"] = UltimateOnly
    await play_games([await arena.on_ladder("ann")], 12)
    assert {name for record in arena.stored() for name in record.players} == {"ann", "random"}
    assert [e["cause"] for e in arena.logged("anchor_dropped")] == ["mcts does not play oxomium"]
