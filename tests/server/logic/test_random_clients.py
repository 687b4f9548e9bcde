"""Clients do anything in any order, and the server's accounts of them always agree.

test_any_order.py does the like on real sockets. Here a step costs so little that we take thousands,
and we can look inside the server after each.
"""

import json
from random import Random

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_server.serve.client_state import State
from oxo_server.storage.names import register

NAMES = ("ann", "bob", "cat", "dan", "eve")
GAMES = ("oxomium", "oxo-d")


def read_all(peer):
    """Read what has come, and return whether the connection is still open."""
    try:
        while True:
            peer.heard.append(json.loads(peer.lines.receive_nowait()))
    except trio.WouldBlock:
        return True
    except trio.EndOfChannel:
        return False


def act(peer, random, game_ids):
    game, go = random.choice(GAMES), next((m for m in peer.heard[::-1] if m["type"] == "go"), None)
    offers = [None, *[m["challenge_id"] for m in peer.heard if m["type"] == "challenge"][-2:]]
    messages = [
        ("seek", {"game": game, "tc": "20"}),
        ("seek", {"game": game, "tc": "20", "opponent": random.choice([*NAMES, "random"])}),
        ("ladder", {"game": game}),
        ("watch", {"game_id": random.choice([*game_ids, "0-0"])}),
        ("bestmove", {"move": random.choice(go["legal"]) if go else "e5"}),
        *((kind, {}) for kind in ("readyok", "resign", "leave", "quit")),
        *((kind, {"challenge_id": random.choice(offers)}) for kind in ("accept", "decline")),
        *((kind, {}) for kind in ("withdraw", "events", "isready")),
    ]
    ((kind, fields),) = random.choices(messages, [3, 9, 2, 1, 4, 8, 3, 3, 0.5, 3, 2, 1, 2, 1])
    peer.send(kind, **fields)
    peer.said.append({"type": kind, **fields})


def assert_consistent(server):
    lobby = server._lobby
    seated = {seat for referee in lobby._games.referees.values() for seat in referee.seats}
    for client in server.connections.clients:
        assert (client.state is State.SEEKING) == bool(lobby._matchmaker.seeks.get(client))
        assert client.is_on_ladder == (client in lobby._ladders._by_client)
        assert client.is_playing == (client.is_connected and client in seated)
        logged_in = client.is_connected and client.state is not State.ANONYMOUS
        assert logged_in == (client in lobby._sessions.online.values())
        waiting = next(lobby._matchmaker.seeks.challenges_to(client), None)
        assert bool(client.offer) == (client.state is State.IDLE and waiting is not None)
    matchmaker = lobby._matchmaker
    assert set(matchmaker._challenges._by_seek) == {s for s in matchmaker.seeks if s.opponent}
    # Every client has the same address, whose share is one house bot.
    house_games = [
        referee
        for referee in lobby._games.referees.values()
        if "random" in referee.players and not referee.config.rated
    ]
    assert len(house_games) <= 1


def assert_answered_in_order(peer):
    """A `readyok` is a barrier, however long the questions before it take."""
    asked = [m["type"] for m in peer.said if m["type"] in ("events", "isready")]
    answers = [m["type"] for m in peer.heard if m["type"] in ("events", "readyok")]
    assert answers == [kind.replace("isready", "readyok") for kind in asked[: len(answers)]]


def assert_told_of_each_ending(peer):
    """A client hears of one challenge at a time, unless it did something itself about the last."""
    offered, unexplained = None, 0
    for message in peer.heard:
        if message["type"] == "challenge":
            unexplained += offered not in (None, message["challenge_id"])
            offered = message["challenge_id"]
        elif message["type"] == "newgame" or message.get("challenge_id") == offered:
            offered = None
    assert unexplained <= sum(m["type"] in ("decline", "seek", "ladder") for m in peer.said)


def yet_unseen(states, peers):
    heard = {m.get("code") or m.get("cause") or m["type"] for peer in peers for m in peer.heard}
    wanted = {*State, "cancelled", "declined", "events", "idle"} - {State.ANONYMOUS}
    return wanted - states - heard


@pytest.mark.parametrize("seed", range(4))
async def test_the_states_stay_consistent_and_every_game_ends_once(start, seed):
    ladder = {"anchors": ["random"], "tc": "20", "answer": 5}
    limits = {"idle": 8, "house_processes_per_address": 1}
    arena = start(grace=5, timeout=10, ladder=ladder, limits=limits)
    arena.query_delay_s = seed // 2 * 1.5
    arena.storage.delay_s = seed % 2 * 0.5
    proofs = {name: {"token": register(arena.database, name)} for name in NAMES[:3]}
    proofs |= {"dan": {"resume": "mine"}, "eve": {"explicit_accept": True}}
    random, latest, peers, clients, states = Random(seed), {}, [], set(), set()
    # The dice and trio's scheduling differ from run to run, so we go on until all has been seen.
    for step in range(20_000):
        if step >= 600 and step % 100 == 0 and not yet_unseen(states, peers):
            break
        name = random.choice(NAMES)
        if name not in latest or not read_all(latest[name]) or random.random() < 0.02:
            latest[name] = arena.open("192.0.2.1")
            latest[name].said = []
            latest[name].send("id", name=name, **proofs[name])
            peers.append(latest[name])
        elif random.random() < 0.04:
            latest.pop(name).close()
        else:
            act(latest[name], random, arena.server._games.referees)
        # Without a pause, the next message races with this one.
        if pause_s := random.choice([0, 0.001, 0.001, 1]):
            await trio.sleep(pause_s)
            await wait_all_tasks_blocked()
            assert_consistent(arena.server)
            clients |= arena.server.connections.clients
            states |= {client.state for client in clients}
    await arena.server.shut_down()

    assert not yet_unseen(states, peers)
    assert arena.questions_open == 0
    records = {record.game_id: record for record in arena.stored()}
    assert list(records) == [f"1-{number + 1}" for number in range(len(records))]
    for peer in peers:
        read_all(peer)
        if any(m["type"] == "welcome" for m in peer.heard):
            assert_answered_in_order(peer)
        assert_told_of_each_ending(peer)
        results = [m for m in peer.heard if m["type"] == "result"]
        assert len({result["game_id"] for result in results}) == len(results)
        for result in results:
            record = records[result["game_id"]]
            assert (result["winner"], result["moves"]) == (record.winner, record.moves)
