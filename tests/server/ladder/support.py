from concurrent.futures import ThreadPoolExecutor

from oxo_engine import GameRecord
from oxo_server.storage.database import game_id

LIGHT = '[ladder]\nanchors = ["greedy", "random"]\n'
ALONE = "[ladder]\nanchors = []\n"


def climb(peer, game="oxomium"):
    peer.send("ladder", game=game)
    peer.until("queued")
    return peer


def rated_pair(server, game="oxomium"):
    """Two clients in a rated game on a ladder without anchors, by seat. Each has its `newgame`."""
    peers = [climb(server.member(name), game) for name in ("ann", "bob")]
    for peer in peers:
        peer.expect("isready")
        peer.send("readyok")
    for peer in peers:
        peer.game = peer.expect("newgame", rated=True)
    return sorted(peers, key=lambda peer: peer.game["seat"])


def play_games(peers, count):
    """Each plays so many games and leaves. Returns every result that was announced."""

    def play(peer):
        results = [peer.play_out() for _ in range(count)]
        peer.send("quit")
        return results

    with ThreadPoolExecutor(len(peers)) as pool:
        return [result for results in pool.map(play, peers) for result in results]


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
