"""Clients do anything in any order, and the server's accounts of them always agree.

test_any_order.py does the like on real sockets. Here a step costs so little that we take thousands,
and we can look inside the server after each.
"""

import json
from random import Random

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_server.serve.client import State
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
    messages = [
        ("seek", {"game": game, "tc": "20"}),
        ("seek", {"game": game, "tc": "20", "opponent": random.choice([*NAMES, "random"])}),
        ("ladder", {"game": game}),
        ("watch", {"game_id": random.choice([*game_ids, "0-0"])}),
        ("bestmove", {"move": random.choice(go["legal"]) if go else "e5"}),
        *((kind, {}) for kind in ("readyok", "resign", "leave", "quit")),
    ]
    ((kind, fields),) = random.choices(messages, [4, 4, 3, 1, 4, 8, 2, 3, 0.5])
    peer.send(kind, **fields)


def assert_consistent(server):
    lobby = server._lobby
    seated = {seat for referee in lobby._games.referees.values() for seat in referee.seats}
    for client in server.connections.clients:
        assert (client.state is State.SEEKING) == bool(lobby._matchmaker.seeks.get(client))
        assert client.is_on_ladder == (client in lobby._ladders._by_client)
        assert client.is_playing == (client.is_connected and client in seated)
        logged_in = client.is_connected and client.state is not State.ANONYMOUS
        assert logged_in == (client in lobby._sessions.online.values())


@pytest.mark.parametrize("seed", range(4))
async def test_the_states_stay_consistent_and_every_game_ends_once(start, seed):
    arena = start(grace=5, timeout=10, ladder={"anchors": ["random"], "tc": "20", "answer": 5})
    arena.storage.delay_s = seed % 2 * 0.5
    proofs = {name: {"token": register(arena.database, name)} for name in NAMES[:3]}
    proofs |= {"dan": {"resume": "mine"}, "eve": {}}
    random, latest, peers, clients, states = Random(seed), {}, [], set(), set()
    for _ in range(600):
        name = random.choice(NAMES)
        if name not in latest or not read_all(latest[name]) or random.random() < 0.02:
            latest[name] = arena.open()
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

    assert states >= set(State) - {State.ANONYMOUS}
    records = {record.game_id: record for record in arena.stored()}
    assert list(records) == [f"1-{number + 1}" for number in range(len(records))]
    for peer in peers:
        read_all(peer)
        results = [m for m in peer.heard if m["type"] == "result"]
        assert len({result["game_id"] for result in results}) == len(results)
        for result in results:
            record = records[result["game_id"]]
            assert (result["winner"], result["moves"]) == (record.winner, record.moves)
