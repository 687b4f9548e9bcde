"""What the tests of a server process share."""

from random import Random

from oxo_engine import GameRecord, get_game
from oxo_server.storage.database import game_id

LIGHT = '[ladder]\nanchors = ["greedy", "random"]\n'
ALONE = "[ladder]\nanchors = []\n"


def join_ladder(peer, game="oxomium"):
    peer.send("ladder", game=game)
    peer.until("queued")
    return peer


def rated_pair(server, game="oxomium"):
    """Two clients in a rated game on a ladder without anchors, by seat. Each has its `newgame`."""
    peers = [join_ladder(server.member(name), game) for name in ("ann", "bob")]
    for peer in peers:
        peer.expect("isready")
        peer.send("readyok")
    for peer in peers:
        peer.game = peer.expect("newgame", rated=True)
    return sorted(peers, key=lambda peer: peer.game["seat"])


def made_up(event, number, first, second, winner, **fields):
    """A rated game that was resigned, or has `reason`. Its number decides its few moves."""
    position, moves, random = get_game("oxomium").start(), [], Random(number)
    for _ in range(8):
        moves.append(random.choice(position.legal_moves()))
        position = position.play(moves[-1])
    names, versions = zip(*(name.partition("@")[::2] for name in (first, second)), strict=True)
    facts = {"reason": "resign", "moves": moves, "times_ms": [1] * 8, "rated": True} | fields
    return GameRecord(
        format=1,
        game_id=game_id(event, number),
        game="oxomium",
        players=names,
        versions=versions,
        winner=winner,
        opening=0,
        **facts,
    )
