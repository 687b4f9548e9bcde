"""Clients do anything in any order. Every game that starts ends once, with a record that holds."""

import json
import socket
import struct
import time
from collections import Counter
from itertools import count

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.commands import PATIENCE_S, stored, wait_until
from tests.wire import serving

CONFIG = """
grace = 0.1
margin = 0
timeout = 5
[limits]
trusted = []
connections_per_address = 10000
house_processes_per_address = 2
[ladder]
anchors = ["random"]
tc = "0.3"
wait = 0
"""
PLAYERS = st.integers(0, 3)  # The first two are registered, and the third has a `resume`.
GAMES = st.sampled_from(["oxomium", "oxo-d"])


class Connection:
    def __init__(self, port, identity):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.heard, self.go, self.is_open, self._rest = [], None, True, b""
        self.send("id", **identity)

    def send(self, type, **fields):
        try:
            self.socket.sendall(json.dumps({"type": type, **fields}).encode() + b"\n")
        except OSError:
            self.is_open = False

    def catch_up(self):
        """Read until the server has dealt with all that was sent."""
        answered = len(self.all("readyok"))
        self.send("isready")
        while self.is_open and len(self.all("readyok")) == answered:
            try:
                data = self.socket.recv(1 << 16)
            except ConnectionError:
                data = b""
            self.is_open = bool(data)
            *lines, self._rest = (self._rest + data).split(b"\n")
            for message in map(json.loads, lines):
                self.heard.append(message)
                self.go = {"go": message, "result": None}.get(message["type"], self.go)
                if message["type"] == "isready":
                    self.send("readyok")

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()
        self.is_open = False

    def all(self, type):
        return [message for message in self.heard if message["type"] == type]

    def unfinished(self):
        """The game that it plays. It can never be in two, or be told a result twice."""
        playing, ended = None, set()
        for message in self.heard:
            if message["type"] == "newgame" and message["seat"] is not None:
                assert playing is None, self.heard
                playing = message["game_id"]
            elif message["type"] == "go":
                assert message["game_id"] == playing, self.heard
            elif message["type"] == "result":
                assert message["game_id"] not in ended, self.heard
                ended.add(message["game_id"])
                playing = None if playing in ended else playing
        return playing


class Crowd(RuleBasedStateMachine):
    serial = count()

    def __init__(self, server, everyone):
        super().__init__()
        self.server, self.everyone, self.mine = server, everyone, []
        self.names = [f"p{next(self.serial)}" for _ in range(4)]
        self.proofs = [{"token": server.register(name)} for name in self.names[:2]]
        self.proofs += [{"resume": "mine"}, {}]
        self.latest = {}

    def peer(self, player):
        if player not in self.latest or not self.latest[player].is_open:
            self.log_in_again(player)
        self.latest[player].catch_up()
        return self.latest[player]

    @initialize(game=GAMES, order=st.permutations(range(4)))
    def start_two_games(self, game, order):
        for player in order:
            self.seek(player, game, None)

    @rule(player=PLAYERS)
    def log_in_again(self, player):
        identity = {"name": self.names[player], "live": player == 0, **self.proofs[player]}
        identity["explicit_accept"] = player % 2 == 1
        self.latest[player] = Connection(self.server.port, identity)
        self.mine.append(self.latest[player])

    @rule(player=PLAYERS, game=GAMES, opponent=st.sampled_from([None, "random", 0, 1, 2, 3]))
    def seek(self, player, game, opponent):
        name = self.names[opponent] if isinstance(opponent, int) else opponent
        self.peer(player).send("seek", game=game, opponent=name, tc="0.3")

    @rule(player=PLAYERS, game=GAMES)
    def climb(self, player, game):
        self.peer(player).send("ladder", game=game)

    @rule(choice=st.integers(0, 99), laps=st.sampled_from([1, 3, 50]))
    def move(self, choice, laps):
        for peer in [peer for peer in self.latest.values() if peer.is_open] * laps:
            peer.catch_up()
            if go := peer.go:
                peer.go = None
                peer.send("bestmove", id=go["id"], move=go["legal"][choice % len(go["legal"])])

    @rule(
        player=PLAYERS,
        move=st.sampled_from(["a1", "=XJ", "end", ""]),
        id=st.none() | st.integers(0, 9),
    )
    def cheat(self, player, move, id):
        self.peer(player).send("bestmove", move=move, id=id)

    @rule(player=PLAYERS, type=st.sampled_from(["resign", "leave", "quit", "readyok", "nonsense"]))
    def say(self, player, type):
        self.peer(player).send(type)

    @rule(player=PLAYERS, other=PLAYERS, type=st.sampled_from(["accept", "decline", "withdraw"]))
    def challenge_and_answer(self, player, other, type):
        self.seek(player, "oxomium", other)
        challenger, challenged = self.peer(player), self.peer(other)
        offers = [message["challenge_id"] for message in challenged.all("challenge")]
        peer = challenger if type == "withdraw" else challenged
        peer.send(type, challenge_id=offers[-1] if offers else None)

    @rule(player=PLAYERS)
    def ask_and_move(self, player):
        peer = self.peer(player)
        before = len(peer.heard)
        peer.send("events")
        if go := peer.go:
            peer.send("bestmove", id=go["id"], move=go["legal"][0])
        peer.catch_up()
        # A guest whose name was taken is refused instead.
        replies = [message.get("request", message["type"]) for message in peer.heard[before:]]
        assert "events" in replies or not peer.is_open

    @rule(player=PLAYERS)
    def ask_and_disconnect(self, player):
        peer = self.peer(player)
        peer.send("events")
        peer.reset()

    @rule(player=PLAYERS, other=PLAYERS)
    def watch(self, player, other):
        self.peer(player).send("watch", game_id=self.peer(other).unfinished() or "0-0")

    @rule(player=PLAYERS)
    def disconnect(self, player):
        self.peer(player).reset()

    @rule(seconds=st.sampled_from([0.01, 0.15]))
    def stall(self, seconds):
        time.sleep(seconds)

    def teardown(self):
        for peer in self.mine:
            if peer.is_open:
                peer.send("leave")
                peer.send("resign")
                wait_until(
                    lambda peer=peer: peer.catch_up() or not (peer.is_open and peer.unfinished())
                )
            peer.socket.close()
        self.everyone += self.mine


def test_every_game_ends_once_with_a_record_that_holds(tmp_path):
    everyone = []
    # A real server does not repeat its timing, so a failure is not shrunk.
    budget = settings(max_examples=25, stateful_step_count=40, phases=[Phase.generate])
    with serving(tmp_path, config=CONFIG) as server:
        run_state_machine_as_test(lambda: Crowd(server, everyone), settings=budget)
        guest = server.join("guest")
        wait_until(lambda: guest.send("list") or not guest.expect("lobby")["playing"])
        records = {record.game_id: record for record in stored(server.db)}

    assert list(records) == [f"1-{number + 1}" for number in range(len(records))]
    for peer in everyone:
        peer.unfinished()
        assert {game["game_id"] for game in peer.all("newgame")} <= set(records)
        for result in peer.all("result"):
            record = records[result["game_id"]]
            told = (result["winner"], result["reason"], result["moves"])
            assert told == (record.winner, record.reason, record.moves)
    reasons = Counter(record.reason for record in records.values())
    assert "aborted" not in reasons
    assert {"resign", "disconnect"} <= set(reasons), reasons
    assert any(record.rated for record in records.values())
