"""Playouts a second: `mcts` against the C yardstick, in turns on one core, over the protocol.

Each search starts from an empty tree, and is timed from `go` to `bestmove`.
"""

import argparse
import tempfile
import time
from random import Random

from benchmarks._launched import LaunchedBot
from benchmarks._running import Targets, build_yardstick, use_one_core
from oxo_engine import Position, get_game
from oxo_server.launch.program import Program

GAMES = ("oxomium", "ultimate", "ultimate-count")
# In later positions the search mostly reaches finished games, and makes few playouts.
PLIES = (0, 4, 10, 20, 30)


def sample_positions(name: str, games: int) -> list[Position]:
    random, positions = Random(name), []
    for _ in range(games):
        position = get_game(name).start()
        for ply in range(max(PLIES) + 1):
            if position.outcome:
                break
            if ply in PLIES and len(position.legal_moves()) > 1:
                positions.append(position)
            position = position.play(random.choice(position.legal_moves()))
    return positions


def search(bot: LaunchedBot, position: Position, movetime_ms: int) -> tuple[int, float]:
    """Search for this long, and return the number of playouts and the seconds that they took."""
    details = {"seat": position.seat, "players": ["a", "b"], "rated": False}
    bot.tell("newgame", game_id="g", game=position.game.name, **details)
    bot.tell("position", game_id="g", fen=position.fen(), ply=0, since=[])
    bot.get_ready()
    started = time.perf_counter()
    bot.tell("go", id=1, game_id="g", legal=position.legal_moves(), movetime_ms=movetime_ms)
    playouts = bot.await_reply("bestmove")["nodes"]
    return playouts, time.perf_counter() - started


def rate(searches: tuple[tuple[int, float], ...]) -> float:
    return sum(playouts for playouts, _ in searches) / sum(seconds for _, seconds in searches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--movetime", type=int, default=100, metavar="MS")
    parser.add_argument("--games", type=int, default=6, help="random games to take positions from")
    arguments = parser.parse_args()
    if min(arguments.movetime, arguments.games) < 2:
        parser.error("--movetime and --games must be at least 2")
    use_one_core()

    with tempfile.TemporaryDirectory() as folder, Targets() as targets:
        program = build_yardstick("uct", folder)
        with (
            LaunchedBot(Program("house", ("mcts",)).command) as mcts,
            LaunchedBot([program]) as uct,
        ):
            mcts.greet()
            uct.greet()
            for name in GAMES:
                pairs = [
                    [search(bot, position, arguments.movetime) for bot in (mcts, uct)]
                    for position in sample_positions(name, arguments.games)
                ]
                ours, theirs = map(rate, zip(*pairs, strict=True))
                about = f"{ours:,.0f} a second against {theirs:,.0f}"
                targets.at_least(f"{name}, times uct.c", ours / theirs, 1, about)


if __name__ == "__main__":
    main()
