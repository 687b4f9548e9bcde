"""`python -m oxo_bots.training.book GAME` prints a nested game's most balanced openings."""

import sys
from random import Random

from oxo_bots.best.analysis import Analyser, SearchLimits
from oxo_bots.best.engine import Engine
from oxo_bots.best.options import Settings
from oxo_bots.house import NESTED_GAMES, games_of
from oxo_bots.kernels.moves import DRAW
from oxo_engine import Game, Position, get_game

_PLIES = 6
_CANDIDATES = 9000
# Each round is (nodes, kept). It searches the remaining openings with that many nodes, and keeps
# that many of the most balanced.
_ROUNDS = ((200, 3500), (2000, 2000))

Line = tuple[str, ...]


def balanced_openings(
    engine: Engine, game: Game, candidates: int, rounds: tuple[tuple[int, int], ...]
) -> list[Line]:
    openings = _random_openings(game, candidates)
    for nodes, kept in rounds:
        analyser = Analyser(engine, game, Settings(), SearchLimits(nodes=nodes))
        imbalance = {line: abs(analyser.analyse(at).score - DRAW) for line, at in openings.items()}
        openings = {
            line: openings[line] for line in sorted(imbalance, key=imbalance.__getitem__)[:kept]
        }
    return sorted(openings)


def _random_openings(game: Game, count: int) -> dict[Line, Position]:
    """Random openings, of which no two are the same up to symmetry."""
    random = Random(game.name)
    found: dict[str, tuple[Line, Position]] = {}
    while len(found) < count:
        line: Line = ()
        position = game.start()
        for _ in range(_PLIES):
            line = (*line, random.choice(position.legal_moves()))
            position = position.play(line[-1])
        found.setdefault(position.symmetry_key(), (line, position))
    return dict(found.values())


def main() -> None:
    nested = [name for name in games_of("best") if name in NESTED_GAMES]
    if len(sys.argv) != 2 or sys.argv[1] not in nested:
        sys.exit(f"name one nested game: {', '.join(nested)}")
    engine = Engine(lambda text: print(text, file=sys.stderr))
    lines = balanced_openings(engine, get_game(sys.argv[1]), _CANDIDATES, _ROUNDS)
    print(f"format 1  # Made by: python -m oxo_bots.training.book {sys.argv[1]}")
    print(*map(" ".join, lines), sep="\n")


if __name__ == "__main__":
    main()
