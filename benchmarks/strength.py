"""A bot's score against the yardstick uct.c, or any other bot, at equal time on one core each."""

import argparse
import shlex
import tempfile

from benchmarks._running import build_yardstick, oxo_json
from oxo_engine import get_game
from oxo_server.stats.elo import Z95, mean_and_variance


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="+")
    parser.add_argument("--bot", default="mcts")
    parser.add_argument("--against", metavar="BOT", help="instead of uct.c")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--movetime", type=int, default=20)
    parser.add_argument("--openings", help="random:4 in the nested games, unless told")
    parser.add_argument("--set", action="append", default=[], metavar="LABEL.KEY=VALUE")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        against = arguments.against or "cmd:" + shlex.quote(build_yardstick("uct", directory))
        for game in arguments.game:
            openings = arguments.openings or f"random:{get_game(game).opening_plies}"
            result = oxo_json(
                *("match", arguments.bot, against, "--game", game, "--seed", 1),
                *("--games", arguments.games, "--movetime", arguments.movetime),
                *("--openings", openings, "--db", f"{directory}/games.db"),
                *(f"--set={setting}" for setting in arguments.set),
            )
            print(f"{game}: {describe(result)}", flush=True)


def describe(result: dict) -> str:
    penta, pairs = result["penta"], sum(result["penta"])
    mean, variance = mean_and_variance(penta)
    error = Z95 * (variance / pairs) ** 0.5
    counts = f"+{result['wins']} ={result['draws']} -{result['losses']}"
    return f"{mean:.1%} ± {error:.1%} ({counts}), losses by fault {result['faults']}"


if __name__ == "__main__":
    main()
