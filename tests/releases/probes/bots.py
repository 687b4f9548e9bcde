"""The house bots, each in one process with the probe as its referee."""

import json
import subprocess
import sys

from oxo_engine import Playthrough, get_game
from tests.commands import running
from tests.releases.probes.library import SECRET, arbitrary_move

# These are the games of release 0.1.0. The catalog may gain others, which these bots need not play.
GAMES = ("oxomium", "ultimate", "ultimate-count", "oxo-a", "oxo-b", "oxo-c", "oxo-d", "oxo-all")
# The ladder's anchors are `random`, `greedy`, and `mcts` at these three node counts.
_SEARCHES = {100: GAMES, 1000: GAMES, 10_000: ("oxomium", "oxo-a")}
_MAX_PLIES = {1000: 30, 10_000: 6}  # Whole games of the deeper searches would be slow.


class _Bot:
    def __init__(self, process):
        self._process = process
        self.send("oxi", protocol=1, games=list(GAMES), hint="")
        self.identity = self.until("id")[-1]

    def send(self, type, **fields):
        print(json.dumps({"type": type, **fields}), file=self._process.stdin, flush=True)

    def until(self, type):
        heard = []
        for line in self._process.stdout:
            heard.append(json.loads(line))
            if heard[-1]["type"] == type:
                return heard
        raise AssertionError(f"the bot ended before `{type}`, after {heard}")

    def play(self, name, seat, nodes):
        """Play one seeded game against arbitrary moves, and return all the moves."""
        game = get_game(name)
        self.send("setoption", name="Seed", value=f"{name} {seat}")
        self.send("isready")
        self.until("readyok")
        details = {"seat": seat, "players": ["a", "b"], "rated": False, "layout": game.layout}
        self.send("newgame", game_id="1-1", game=name, **details)
        played, told = Playthrough(game, SECRET), 0
        while not played.position.outcome and len(played.moves) < _MAX_PLIES.get(nodes, 10**6):
            position, ply = played.position, len(played.moves)
            if position.seat != seat:
                played.play(arbitrary_move(position))
                continue
            since, told = played.moves[told:], ply
            self.send("position", game_id="1-1", fen=position.fen(), ply=ply, since=since)
            self.send("go", id=ply, game_id="1-1", legal=position.legal_moves(), nodes=nodes)
            answer = self.until("bestmove")[-1]
            assert answer["id"] == ply
            played.play(answer["move"])
        self.send("result", game_id="1-1", winner=None, reason="aborted", moves=played.moves)
        return " ".join(played.moves)


def house_bot(name):
    """Return the bot's `id`, and the seeded games of a bot that ladders are rated against."""
    searches = {"mcts": _SEARCHES, "best": {}}.get(name, {1: GAMES})
    command = (sys.executable, "-P", "-m", "oxo_bots", name)
    with running(*command, stdin=subprocess.PIPE, stderr=None) as process:
        bot = _Bot(process)
        games = {
            f"{game}, seat {seat}, {nodes} nodes": bot.play(game, seat, nodes)
            for nodes, names in searches.items()
            for game in names
            for seat in ((0,) if nodes in _MAX_PLIES else (0, 1))
        }
    options = {option["name"]: option for option in bot.identity["options"]}
    return {"id": bot.identity | {"options": options}, "games": games}
