"""A bot's scores at equal time on one core each: by default `best`'s, against their targets.

It meets the yardstick uct.c in the nested games, and `greedy` and `mcts` in OXO.
"""

import argparse
import math
import shlex
import tempfile
from typing import Any

from benchmarks._running import Targets, build_yardstick, oxo_json
from oxo_bots.house import games_of
from oxo_engine import get_game
from oxo_server.stats.elo import Z95, mean_and_variance

NESTED_MS, OXO_MS = 20, 4
AGAINST_UCT = {"oxomium": 0.85, "ultimate": 0.93, "ultimate-count": 0.93}
IN_OXO = {"greedy": 0.75, "mcts": 0.60}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="*", default=games_of("best"))
    parser.add_argument("--bot", default="best")
    parser.add_argument("--against", metavar="BOT", help="a peer instead; the target is 50%%")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--movetime", type=int, help=f"{NESTED_MS}, or {OXO_MS} in OXO")
    parser.add_argument("--openings", help="random:4 in the nested games")
    parser.add_argument("--db", help="keep the games here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        for game in map(get_game, arguments.game):
            movetime = arguments.movetime or (OXO_MS if game.has_dice else NESTED_MS)
            if arguments.against:
                opponents = {arguments.against: 0.5}
            elif game.has_dice:
                opponents = IN_OXO
            else:
                uct = "cmd:" + shlex.quote(build_yardstick("uct", directory))
                opponents = {uct: AGAINST_UCT[game.name]}
            for opponent, target in opponents.items():
                result = oxo_json(
                    *("match", arguments.bot, opponent, "--game", game.name, "--seed", 1),
                    *("--games", arguments.games, "--movetime", movetime),
                    *("--openings", arguments.openings or f"random:{game.opening_plies}"),
                    *("--db", arguments.db or f"{directory}/games.db"),
                )
                title = f"{game.name} against {opponent.rpartition('/')[2]} at {movetime} ms"
                if arguments.bot == "best":
                    targets.at_least(title, score_of(result), target, describe(result))
                else:
                    print(f"{title}: {describe(result)}", flush=True)


def score_of(result: dict[str, Any]) -> float:
    return mean_and_variance(result["penta"])[0]


def interval(result: dict[str, Any]) -> tuple[float, float]:
    """The first bot's score and its 95% error, adjusted for luck if the match was."""
    if adjusted := result.get("adjusted"):
        score = adjusted["score"]
        # This is the slope of the logistic curve, which turns an error in Elo into one in score.
        slope = score * (1 - score) * math.log(10) / 400
        if adjusted["error95"] is not None:
            return score, adjusted["error95"] * slope
    mean, variance = mean_and_variance(result["penta"])
    return mean, Z95 * (variance / sum(result["penta"])) ** 0.5


def describe(result: dict[str, Any]) -> str:
    mean, error = interval(result)
    counts = f"+{result['wins']} ={result['draws']} -{result['losses']}"
    return f"{mean:.1%} ± {error:.1%} ({counts}), losses by fault {result['faults']}"


if __name__ == "__main__":
    main()
