"""`best` against release 0.1.0 at equal time, and against itself with a tenth of the time."""

import argparse
import math
import shlex
import tempfile
from typing import Any

from benchmarks._running import Targets, oxo_json
from benchmarks.strength import describe, interval
from oxo_bots.house import games_of
from oxo_engine import get_game

NESTED_MS, LONG_MS, OXO_MS = 20, 200, 10
NESTED_ELO, OXO_SCORE, MORE_TIME_SCORE = 100, 0.54, 0.53
MORE_TIME_GAME = "oxo-b"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="*", default=games_of("best"))
    parser.add_argument("--release", metavar="OXO", help="the `oxo` program of release 0.1.0")
    parser.add_argument("--games", type=int, default=1000, help=f"at {NESTED_MS} ms")
    parser.add_argument("--long-games", type=int, default=100, help=f"at {LONG_MS} ms")
    parser.add_argument("--oxo-games", type=int, default=600)
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument("--db", help="keep the games here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        shared = ["--concurrency", arguments.concurrency, "--seed", 1]
        shared += ["--db", arguments.db or f"{directory}/games.db"]

        def play(opponent: str, game: str, games: int, ms: int, *flags: str) -> dict[str, Any]:
            limits = "--games", games, "--movetime", ms
            return oxo_json("match", "best", opponent, "--game", game, *limits, *flags, *shared)

        if MORE_TIME_GAME in arguments.game and arguments.oxo_games:
            flags = "--adjust-luck", f"--set=hasty.movetime={OXO_MS // 10}"
            result = play("hasty=best", MORE_TIME_GAME, arguments.oxo_games, OXO_MS, *flags)
            title = f"{MORE_TIME_GAME} at {OXO_MS} ms against a tenth of that"
            note_adjusted(targets, title, result, MORE_TIME_SCORE)
        if not arguments.release:
            print("Give --release for the matches against release 0.1.0.")
            return
        release = "release=cmd:" + shlex.join([arguments.release, "bot", "best"])
        for game in map(get_game, arguments.game):
            if game.has_dice:
                result = play(release, game.name, arguments.oxo_games, OXO_MS, "--adjust-luck")
                note_adjusted(targets, f"{game.name} at {OXO_MS} ms", result, OXO_SCORE)
                continue
            for games, ms, target in (
                (arguments.games, NESTED_MS, NESTED_ELO),
                (arguments.long_games, LONG_MS, 0),
            ):
                if games:
                    result = play(release, game.name, games, ms)
                    note_elo(targets, f"{game.name} at {ms} ms, Elo", result, target)


def note_elo(targets: Targets, title: str, result: dict[str, Any], target: float) -> None:
    elo = result["elo"]
    if elo is None:  # One side won every game.
        elo = math.inf if result["wins"] else -math.inf
    targets.at_least(
        title, elo, target, f"± {result['error95'] or math.inf:.0f}; {describe(result)}"
    )


def note_adjusted(targets: Targets, title: str, result: dict[str, Any], target: float) -> None:
    targets.at_least(f"{title}, adjusted for luck", interval(result)[0], target, describe(result))


if __name__ == "__main__":
    main()
