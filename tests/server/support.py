"""What the tests of a server process share."""

from oxo_engine import GameRecord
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
    """A rated game that was resigned at once, or with `reason`."""
    names, versions = zip(*(name.partition("@")[::2] for name in (first, second)), strict=True)
    facts = {"reason": "resign", "moves": [], "times_ms": [], "rated": True} | fields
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
