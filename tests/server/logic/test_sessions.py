"""Names, tokens, and coming and going."""

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_protocol import Id
from oxo_protocol.text import name_key, normalise_version
from oxo_server.serve.client import Client
from oxo_server.serve.client_state import State
from oxo_server.storage import names
from tests.memory import MemoryLink

ALONE = {"anchors": [], "tc": "600"}


async def refused(arena, **identity):
    return (await (await arena.connect()).ask("id", **identity))["code"]


async def test_a_name_is_free_again_when_its_owner_quits(arena):
    ann = await arena.join("ann")
    ann.send("quit")
    await ann.expect("quit")
    assert await ann.read_line() is None
    assert await (await arena.join("ann")).hears_nothing()


async def test_a_registered_name_needs_its_token_in_any_spelling(arena):
    token = names.register(arena.database, "Ann Lee")
    for name in ("Ann Lee", "ANN\u00a0 LEE ", "\u0410nn L\u0435e"):
        assert await refused(arena, name=name) == "unauthorized"
        assert await refused(arena, name=name, token=token[:-1]) == "unauthorized"
    assert await refused(arena, name="bob", token=token) == "unauthorized"


def test_versions_stay_short_distinct_text():
    versions = [normalise_version(text) for text in ("1\x1b[2J", "x" * 200 + "1", "x" * 200 + "2")]
    assert len({*versions}) == 3
    assert all(version.isprintable() and len(version) <= 64 for version in versions)
    assert normalise_version("  ") is None
    assert name_key("\u041c\u0421\u0422\u0405") == "mcts"


async def test_a_client_that_reconnects_resumes_with_its_clock_running(start):
    arena = start(ladder=ALONE)
    first, second = await arena.rated_pair("oxo-b")
    first.send("bestmove", id=(await first.until("go"))["id"], move="roll")
    before = await first.until("go")
    first.close()
    second.close()
    await trio.sleep(7)
    peers = [await arena.member(peer.name, peer.token) for peer in (first, second)]
    assert [await peer.read() for peer in peers] == [first.game, second.game]
    assert (await peers[0].expect("position", ply=2))["since"][0] == "roll"
    go = await peers[0].expect("go", id=1, legal=before["legal"])
    assert go["time_ms"] == [before["time_ms"][0] - 7000, before["time_ms"][1]]

    peers[0].send("bestmove", move=go["legal"][0])
    await peers[0].until("go")
    peers[0].send("bestmove", move="end")
    assert (await peers[1].expect("position"))["since"][0] == "roll"
    peers[1].send("resign")
    assert (await peers[0].until("result"))["winner"] == 0
    assert arena.stored()[0].times_ms[2] == 7000


@pytest.mark.parametrize(("tc", "reason", "after_s"), [("600", "disconnect", 12), ("5", "time", 5)])
async def test_one_that_stays_away_loses(start, tc, reason, after_s):
    arena = start(grace=12, ladder=ALONE | {"tc": tc})
    first, second = await arena.rated_pair()
    first.close()
    assert (await second.ready_until("result")).items() >= {"winner": 1, "reason": reason}.items()
    assert after_s <= trio.current_time() <= after_s + 1
    await trio.sleep(60)
    assert await (await arena.member(first.name, first.token)).hears_nothing()


async def test_a_guest_comes_back_only_with_its_resume_secret(arena):
    ann, bob = await arena.pair(identity={"resume": "mine"})
    ann.close()
    await wait_all_tasks_blocked()
    assert await refused(arena, name="ann") == "name_taken"
    assert await refused(arena, name="ann", resume="another") == "name_taken"
    again = await arena.join("ann", resume="mine")
    await again.expect("newgame", game_id=ann.game_id)
    again.send("bestmove", move="e5")
    await bob.expect("position", since=["e5"])


async def test_a_second_login_takes_over_and_quitting_has_no_grace(start):
    arena = start(ladder=ALONE)
    first, second = await arena.rated_pair()
    usurper = await arena.member(first.name, first.token)
    assert (await first.until("error"))["code"] == "name_taken"
    await first.expect("quit")
    assert await usurper.read() == first.game
    usurper.send("quit")
    await second.expect("result", winner=1, reason="disconnect")
    assert trio.current_time() == 0


@pytest.mark.parametrize("identity", [{}, {"resume": "mine"}])
async def test_a_token_does_not_inherit_a_guests_game(arena, identity):
    _, bob = await arena.pair(identity=identity)
    owner = await arena.member("ann")
    await bob.expect("result", winner=1, reason="disconnect")
    assert await owner.hears_nothing()


async def test_a_revoked_token_loses_its_game_with_no_grace(start):
    arena = start(ladder=ALONE)
    first, second = await arena.rated_pair()
    names.revoke(arena.database, first.name)
    assert (await first.until("error"))["code"] == "unauthorized"
    await second.expect("result", winner=1, reason="disconnect")
    assert trio.current_time() <= 1


async def test_tokens_that_cannot_be_read_are_logged_once_and_nobody_is_sent_away(arena):
    ann = await arena.member("ann")
    arena.database.change("DROP TABLE names")
    await trio.sleep(10)
    assert ["no such table" in entry["cause"] for entry in arena.logged("names_unreadable")] == [
        True
    ]
    assert await ann.hears_nothing()
    refusal = await (await arena.connect()).ask("id", name="bob")
    assert refusal["message"] == "names cannot be checked: no such table: names"


async def test_the_heartbeat_finds_a_dead_peer_and_spares_a_thinking_one(start):
    arena = start(grace=0, ladder=ALONE | {"heartbeat": 2, "answer": 5})
    lively = await arena.on_ladder("cat", "ultimate")
    for _ in range(3):
        await lively.expect("isready")
        lively.send("readyok")
    assert 3 * 2 < trio.current_time() < 7
    assert await lively.hears_nothing()
    thinker, dead = await arena.rated_pair()
    assert (await dead.until("error"))["message"] == "nothing came from you for 7 s"
    assert (await thinker.until("result", "error"))["winner"] == 0
    assert not [message for message in thinker.heard[-3:] if message["type"] == "isready"]


async def test_a_client_passes_through_its_states(start):
    arena = start(ladder=ALONE)
    ann, bob = await arena.member("ann"), await arena.join("bob")
    (client,) = (c for c in arena.server.connections.clients if c.name == "ann")
    bob.send("seek", game="ultimate")
    for peer, kind, fields, state in [
        (ann, "seek", {"game": "oxo-a"}, State.SEEKING),
        (ann, "leave", {}, State.IDLE),
        (ann, "seek", {"game": "ultimate"}, State.PLAYING),
        (ann, "ladder", {"game": "oxomium"}, State.PLAYING_ON_LADDER),
        (bob, "resign", {}, State.ON_LADDER),
        (ann, "leave", {}, State.IDLE),
        (ann, "seek", {"game": "oxo-a", "opponent": "random"}, State.PLAYING),
    ]:
        peer.send(kind, **fields)
        await wait_all_tasks_blocked()
        assert client.state is state
    ann.close()
    await wait_all_tasks_blocked()
    assert client.state is State.AWAY
    await trio.sleep(31)
    assert client.state is State.GONE


async def test_a_change_of_state_that_is_not_listed_is_refused():
    client = Client(MemoryLink(), "127.0.0.1", print, 1000)
    with pytest.raises(RuntimeError, match="ANONYMOUS cannot SEEK"):
        client.start_seeking()
    client.log_in("ann", Id("ann"), None, None)
    with pytest.raises(RuntimeError, match="IDLE cannot GO_AWAY"):
        client.go_away()
    assert client.state is State.IDLE
