"""How many pairs are decisive, and not one point each, from the book and from random openings."""

import argparse
import tempfile

from benchmarks._running import Targets, oxo_json
from oxo_server.stats.elo import Z95


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="*", default=["oxomium", "ultimate", "ultimate-count"])
    parser.add_argument("--pairs", type=int, default=700)
    parser.add_argument("--nodes", type=int, default=400, help="the weaker side has half")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        for game in arguments.game:
            shares = {}
            for openings in "book", "random:4":
                result = oxo_json(
                    *("match", "strong=best", "weak=best", "--game", game, "--openings", openings),
                    *("--nodes", arguments.nodes, "--set", f"weak.nodes={arguments.nodes // 2}"),
                    *("--games", 2 * arguments.pairs, "--seed", 1, "--db", f"{directory}/games.db"),
                )
                shares[openings] = share = 1 - result["penta"][2] / arguments.pairs
                error = Z95 * (share * (1 - share) / arguments.pairs) ** 0.5
                print(f"{game}, {openings}: {share:.1%} ± {error:.1%} decisive", flush=True)
            targets.at_least(f"{game}, book to random", shares["book"] / shares["random:4"], 1)


if __name__ == "__main__":
    main()
