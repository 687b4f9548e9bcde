"""Conversations with a server and with a match, over TCP, HTTP, a WebSocket and standard I/O.

A transcript is a list of `{">": message}` for what the client said, and `{"<": message}` for what
it heard.
"""

import json
import re
import shlex
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from websockets.sync.client import connect

from tests.commands import PATIENCE_S
from tests.releases.probes.commands import ONE_AT_A_TIME
from tests.releases.support import USER_FILES, as_set, copy_files, masked, run_oxo, shape
from tests.wire import Peer, serving

ANNS_TOKEN = "oxo_cdd6ebaabbbbc81bf3beb6e8379116a59f3aab59b4aa7f05"

_ROUTES = """
    /api/list /api/list?offset=60 /api/standings?game=oxomium /api/standings?game=oxomium&offset=2
    /api/profile?game=oxomium&name=greedy /api/profile?game=oxomium&name=ann&version=1&offset=0
    /api/history /api/history?event=2 /api/history?name=ann&game=oxomium&version=1
    /api/history?event=3&offset=3 /api/record?game_id=6-2 /api/record?game_id=1-1&info=true
    /api/record?game_id=3-1&offset=40 /api/events /api/events?offset=3 /api/event?event=2
    /api/event?event=3 /api/event?event=5 /api/event?event=3&offset=2 /download/6-2 /download/4-1
    /api/record?game_id=9-9 /api/standings /api/standings?game=chess /api/novel /download/9-9
"""
_PAGES = """
    / /play /live /watch/1-1 /ladder/oxomium /bot/oxomium/greedy /events /event/2 /games /game/1-1
    /rules /connect /nowhere
"""
_TYPED_QUESTIONS = (
    *("list", "list offset=60", "standings oxomium", "standings oxomium offset=2"),
    *("profile oxomium greedy", "profile oxomium ann version=1", "history event=2"),
    *("history ann game=oxomium version=1", "record 4-1", "events", "event 2", "event 3"),
)


@contextmanager
def _server(release):
    copy_files(release, "arena.db", *USER_FILES)
    Path("arena.db").rename("server.db")
    with serving(Path.cwd(), "--config", "server.toml") as server:
        yield server


def server_transcripts(release):
    """Talk to one server on the release's database. The order decides the games' ids."""
    with _server(release) as server:
        found = {"http": _http(server), "json": {"websocket": _websocket(server)}}
        found["typed"] = _typed(server)
        for scenario in _questions, _house_game, _challenge, _ladder:
            found["json"] |= scenario(server)
        found["metrics"] = _metrics(server)
    return found


def _normalised(message):
    """Mask what differs from run to run, and let the lists of games and house bots grow."""
    if message["type"] == "quit":
        return shape(message) | {"type": "quit"}
    growing = {"oxi": "games", "lobby": "bots"}.get(message["type"])
    return masked(message) | ({growing: as_set(message[growing])} if growing else {})


class _Client:
    """A TCP client that keeps a transcript."""

    def __init__(self, server):
        self._peer, self.transcript = Peer(("127.0.0.1", server.port)), []
        self.until("oxi")

    def send(self, type, **fields):
        self._peer.send(type, **fields)
        self.transcript.append({">": {"type": type, **fields}})

    def until(self, type):
        while True:
            message = self._peer.read()
            self.transcript.append({"<": _normalised(message)})
            if message["type"] == type:
                return message
            assert message["type"] != "error", message

    def ask(self, type, answer, /, **fields):
        self.send(type, **fields)
        return self.until(answer)

    def quit(self):
        self.ask("quit", "quit")
        return self.close()

    def close(self):
        self._peer.close()
        return self.transcript


def _questions(server):
    """The routes under /api ask every question in full, so this asks each of them briefly."""
    guest = _Client(server)
    guest.ask("list", "error")
    guest.ask("id", "error", name="ann")
    guest.ask("id", "error", name="ann", token="wrong")
    guest.ask("id", "error", name="greedy")
    guest.ask("id", "welcome", name="guest", protocol=1, novel="ignored")
    guest.ask("isready", "readyok")
    guest.ask("novel", "error")
    guest.ask("seek", "error")
    guest.ask("seek", "error", game="chess")
    guest.ask("ladder", "error", game="oxomium")
    guest.ask("watch", "error", game_id="9-9")
    guest.ask("resign", "error")
    guest.ask("standings", "standings", game="oxomium", offset=2)
    guest.ask("profile", "profile", game="oxomium", name="ann", version="1")
    guest.ask("history", "history", name="ann", game="oxomium", version="1")
    guest.ask("record", "record", game_id="6-2", info=True)
    guest.ask("events", "events", offset=3)
    guest.ask("event", "event", event=2)
    return {"questions": guest.quit()}


def _house_game(server):
    """A seeded dice game on the config's own boards, with as many watchers as the config allows."""
    player, watcher, late = _Client(server), _Client(server), _Client(server)
    player.ask("id", "welcome", name="player", live=True)
    watcher.ask("id", "welcome", name="watcher")
    late.ask("id", "welcome", name="late")
    seek = {"game": "oxo-b", "opponent": "greedy", "seat": 0, "tc": "600+1", "seed": "1"}
    game_id = player.ask("seek", "newgame", **seek)["game_id"]
    go = player.until("go")
    watcher.ask("list", "lobby")
    watcher.ask("watch", "position", game_id=game_id)
    late.ask("watch", "error", game_id=game_id)
    player.ask("bestmove", "error", id=go["id"], move="end")
    for _ in range(4):
        move = min(go["legal"])
        player.send("info", depth=1, nodes=2, score=0.25, pv=[move], string="hm")
        go = player.ask("bestmove", "go", id=go["id"], move=move)
    player.ask("resign", "result", game_id=game_id)
    watcher.until("result")
    player.ask("record", "record", game_id=game_id, info=True)
    return {"dice player": player.quit(), "watcher": watcher.quit(), "late watcher": late.quit()}


def _challenge(server):
    """A game between two guests, one of whom comes back to it on a new connection."""
    cat, dan = _Client(server), _Client(server)
    cat.ask("id", "welcome", name="cat", version="2", author="Cat", games=["ultimate"])
    dan.ask("id", "welcome", name="dan", resume="a secret of dan's")
    dan.ask("seek", "queued", game="oxo-a")
    cat.ask("seek", "queued", game="ultimate", opponent="dan", seat=1)
    cat.ask("list", "lobby")
    dan.ask("leave", "isready")
    dan.ask("readyok", "go")
    dan.send("bestmove", move="E5")
    go = cat.until("go")
    cat.send("bestmove", id=go["id"] + 1, move="f6")
    cat.send("bestmove", id=go["id"], move="d4")
    dan.until("go")
    again = _Client(server)
    again.ask("id", "go", name="dan", resume="a secret of dan's")
    dan.until("error")
    dan.until("quit")
    transcripts = {"challenged": dan.close(), "rejoined": again.quit()}
    cat.until("result")
    return transcripts | {"challenger": cat.quit()}


def _ladder(server):
    ann = _Client(server)
    ann.ask("id", "welcome", name="ann", version="1", token=ANNS_TOKEN)
    ann.ask("ladder", "isready", game="oxomium")
    go = ann.ask("readyok", "go")
    ann.ask("list", "lobby")
    ann.send("leave")
    ann.ask("bestmove", "error", id=go["id"], move="z9")
    ann.until("result")
    transcript = ann.quit()
    # A rated game has no fixed seed, so the anchor's first move differs from run to run.
    for message in (line["<"] for line in transcript if "<" in line):
        for key in message.keys() & {"fen", "since", "legal", "moves"}:
            message[key] = f"<{type(message[key]).__name__}>"
    return {"ladder": transcript}


def _typed(server):
    """Return a list of what was typed, each with the lines that were printed in answer."""
    transcript = []
    with closing(Peer(("127.0.0.1", server.port))) as peer:
        peer.expect("oxi")

        def type_in(command, until=None):
            peer.type(command)
            printed = peer.until_text(until) if until else ""
            # Text has no end marker, so the refusal of a second line shows where the answer ends.
            peer.type("over and out")
            lines = (printed + peer.until_text("'over'")).splitlines()[:-1]
            lines = [re.sub(r"\(\d+:\d\d left\)", "(M:SS left)", line) for line in lines]
            transcript.append({">": command, "<": lines})

        type_in(f"id ann version=1 token={ANNS_TOKEN}")
        for question in _TYPED_QUESTIONS:
            type_in(question)
        type_in("watch 9-9")
        type_in("ladder ultimate")
        type_in("seek ultimate")
        type_in("leave")
        type_in("seek oxomium greedy seat=0 tc=600+1 seed=1", until="Your move")
        type_in("a1")
        type_in("E5", until="Your move")
        type_in("resign", until="Game over")
        type_in("seek oxo-a greedy seed=1", until="Your move")
        type_in("roll", until="Your move")
        type_in("resign", until="Game over")
        peer.type("quit")
        transcript.append({">": "quit", "<": peer.lines.read().decode().splitlines()})
    return transcript


def _get(url, path):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_S)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.headers.get_content_type(), response.read().decode()


def _http(server):
    found = {page: _get(server.url, page)[:2] for page in _PAGES.split()}
    for route in _ROUTES.split():
        status, content_type, text = _get(server.url, route)
        body = json.loads(text)
        # A stored game's times never change, so only the lobby and errors need normalising.
        is_stored = body.get("type") not in ("lobby", "error")
        found[route] = status, content_type, body if is_stored else _normalised(body)
    return found


def _websocket(server):
    origin = server.url.rstrip("/")
    with connect(f"ws://{urlsplit(origin).netloc}/ws", origin=origin, proxy=None) as socket:
        transcript = [{"<": _normalised(json.loads(socket.recv(PATIENCE_S)))}]
        for message in {"type": "list"}, {"type": "events", "offset": 3}:
            socket.send(json.dumps(message))
            transcript += [{">": message}, {"<": _normalised(json.loads(socket.recv(PATIENCE_S)))}]
    return transcript


def _metrics(server):
    """Return each of our metrics with the names of its labels."""
    text = _get(server.extra_line("metrics on "), "/metrics")[2]
    samples = re.findall(r"^(oxo_\w+)(\S*) ", text, re.MULTILINE)
    return {
        name: as_set(re.findall(r'(\w+)="', labels))
        for name, labels in samples
        if not name.endswith("_created")
    }


def stdio_transcripts():
    """Return what a launched bot hears and says in a nested game and in a dice game."""
    found = {}
    for game, limits in ("ultimate", "--tc 600+1"), ("oxo-a", "--movetime 60000 --nodes 9"):
        script, log = Path(__file__).with_name("launched_bot.py"), Path(f"{game}.json")
        bot = "cmd:" + shlex.join([sys.executable, "-IS", str(script), str(log)])
        options = ("--set", "old.Depth=3", "--set", "old.Book=true", "--set", "old.Style=wild")
        flags = ("--game", game, "--games", 2, "--seed", 1, *limits.split(), *ONE_AT_A_TIME)
        run_oxo("match", bot, "greedy", *options, *flags)
        found[game] = [
            {way: _normalised(message) for way, message in line.items()}
            for line in json.loads(log.read_text())
        ]
    return found
