"""Whether a bot keeps to its limits: the clock, `movetime_ms`, `stop`, and its memory."""

import argparse
import tempfile
import time

import numpy as np
import psutil

from benchmarks._launched import LaunchedBot
from benchmarks._running import Targets, oxo_json
from oxo_bots.house import games_of
from oxo_engine import Position, get_game
from oxo_server.launch.program import Program

ENDLESS = 10**15
POSITIONS = {"ultimate": ["e5"], "oxomium": ["d4"], "oxo-all": ["roll", "=JJ"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bot", default="best")
    parser.add_argument("--games", type=int, default=1008, help="on the clock, over all the games")
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument("--think", type=float, default=20, help="seconds, for the memory")
    arguments = parser.parse_args()
    with Targets() as targets:
        if arguments.think:
            measure_answers(targets, arguments.bot, arguments.think)
        if games := arguments.games // len(games_of(arguments.bot)):
            play_on_the_clock(targets, arguments.bot, games, arguments.concurrency)


def measure_answers(targets: Targets, name: str, think_s: float) -> None:
    with LaunchedBot(Program("house", (name,)).command) as bot:
        bot.greet()
        bot.get_ready()
        for game, moves in POSITIONS.items():
            position = get_game(game).start()
            for move in moves:
                position = position.play(move)
            timed = [answer_ms(bot, position, movetime_ms=10) for _ in range(100)]
            stopped = [answer_ms(bot, position, 0.005, nodes=ENDLESS) for _ in range(100)]
            for title, times_ms, limit in ("movetime 10", timed, 10), ("stop", stopped, 5):
                typical, slow = np.percentile(times_ms, [50, 95])
                about = f"median {typical:.1f}, longest {max(times_ms):.1f}"
                targets.at_most(f"{game}, ms for 95% of answers to {title}", slow, limit, about)
        answer_ms(bot, get_game("ultimate").start(), think_s, nodes=ENDLESS)
        megabytes = psutil.Process(bot.pid).memory_info().rss >> 20
        targets.at_most(f"MB after thinking for {think_s:g} s", megabytes, 512)


def answer_ms(bot: LaunchedBot, position: Position, stop_s: float = 0, **limits: int) -> float:
    """Time an answer from `go`, or from `stop` if one is sent.

    It is always the first move of a game, which is the slowest.
    """
    game = position.game
    details = {"seat": position.seat, "players": ["a", "b"], "rated": False, "layout": game.layout}
    bot.tell("newgame", game_id="g", game=game.name, **details)
    bot.get_ready()
    bot.tell("position", game_id="g", fen=position.fen(), ply=0, since=[])
    bot.tell("go", id=1, game_id="g", legal=position.legal_moves(), **limits)
    if stop_s:
        time.sleep(stop_s)
        bot.tell("stop")
    began = time.perf_counter()
    bot.await_reply("bestmove")
    return (time.perf_counter() - began) * 1000


def play_on_the_clock(targets: Targets, name: str, games: int, concurrency: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for game in games_of(name):
            result = oxo_json(
                *("match", name, "greedy", "--game", game, "--games", games, "--tc", "1+0.01"),
                *("--concurrency", concurrency, "--seed", 1, "--db", f"{directory}/games.db"),
            )
            lost = result["faults"][0].get("time", 0)
            targets.at_most(f"{game}, losses on time in {result['games']} games", lost, 0)


if __name__ == "__main__":
    main()
