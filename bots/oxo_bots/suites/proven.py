"""Graded test positions of a nested game, whose answers the solver of `best` has proven.

The result of every legal move is proven, so an answer lists all the moves that keep the best
result, however slowly they win. Only node limits apply, so a seed always gives the same positions.

A long proof does not make a move hard to find. So the higher grades go by how long the search
prefers a wrong move.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from random import Random
from typing import NamedTuple

from oxo_bots.best.engine import Engine
from oxo_bots.best.levels import LEVELS
from oxo_bots.best.options import Settings
from oxo_bots.kernels.moves import DRAW, LOSS, WIN
from oxo_engine import Game, Position

GRADES = (1, 2, 3, 4, 5)
SHORT_PROOF_NODES = 30
"""If the search is never wrong, a shorter proof than this has grade 1, and any other grade 2."""
WRONG_AT_NODES = {3: 1, 4: 16, 5: 256}
"""A position has the highest of these grades at whose nodes the search prefers a wrong move."""

_PLAYING_LEVEL = LEVELS[6]  # At this level the games are sensible, and yet varied.
_MIN_MOVES = 4
_MAX_RIGHT_SHARE = 1 / 3
_MAX_PROOF_NODES = 10_000
_MAX_MOVE_PROOF_NODES = 100_000  # A wrong move may take far longer to refute.

Line = tuple[str, ...]


class Proof(NamedTuple):
    """The mover's result with perfect play, and how the search came to it."""

    result: float
    nodes: int = 0
    move: str | None = None
    preferred: tuple[str, ...] = ()
    """The search's move at each of `WRONG_AT_NODES`."""

    def grade(self, best: Collection[str | None]) -> int:
        choices = zip(WRONG_AT_NODES, self.preferred, strict=False)
        wrong = (grade for grade, move in choices if move not in best)
        return max(wrong, default=1 if self.nodes < SHORT_PROOF_NODES else 2)


class ProvenPosition(NamedTuple):
    """A position, given by the moves that lead to it, and every move that keeps its result."""

    moves: Line
    best: tuple[str, ...]
    grade: int
    result: float


class PositionFinder:
    """Plays games of `best` against itself, and takes at most one position from each."""

    def __init__(self, engine: Engine, game: Game, random: Random) -> None:
        self._search = engine.new_search(game, Settings())
        self._game = game
        self._random = random
        self._seen: set[str] = set()

    def positions(self, counts: Mapping[int, int]) -> Iterator[ProvenPosition]:
        """Yield this many positions of each grade. No two are the same, even up to symmetry."""
        missing = +Counter(counts)
        while missing:
            if found := self._position_in(self._play_game(), missing):
                missing -= Counter([found.grade])
                yield found

    def _play_game(self) -> list[tuple[Line, Position]]:
        """Return each position in which a move was made, with the moves that led to it."""
        search, position, played = self._search, self._game.start(), []
        moves: Line = ()
        while not position.outcome:
            played.append((moves, position))
            if len(moves) < self._game.opening_plies:
                move = self._random.choice(position.legal_moves())
            else:
                search.set_root(position, moves, self._random, _PLAYING_LEVEL.noise)
                search.run(int(_PLAYING_LEVEL.max_nodes))
                move = search.root_moves()[0].move
            position, moves = position.play(move), (*moves, move)
        return played

    def _position_in(
        self, played: list[tuple[Line, Position]], grades: Collection[int]
    ) -> ProvenPosition | None:
        """Return a position of one of these grades. The hardest are tried first, being rarest."""
        candidates = []
        for moves, position in reversed(played):
            proof = self._prove(position, _MAX_PROOF_NODES)
            if proof is None:
                break
            # Other moves may be right too, so the real grade may be lower than this one.
            grade = proof.grade([proof.move])
            has_choice = proof.result != LOSS and len(position.legal_moves()) >= _MIN_MOVES
            if has_choice and grade in grades and position.symmetry_key() not in self._seen:
                candidates.append((grade, moves, position, proof))
        for _, moves, position, proof in sorted(candidates, key=lambda each: -each[0]):
            best = self._few_best_moves(position, proof, grades)
            if best and (grade := proof.grade(best)) in grades:
                self._seen.add(position.symmetry_key())
                return ProvenPosition(moves, tuple(sorted(best)), grade, proof.result)
        return None

    def _few_best_moves(
        self, position: Position, proof: Proof, grades: Collection[int]
    ) -> list[str]:
        """Return the moves that keep the result, or none if the position turns out to be no use."""
        legal, best = position.legal_moves(), []
        for move in sorted(legal, key=lambda move: move not in proof.preferred):
            reply = self._prove(position.play(move), _MAX_MOVE_PROOF_NODES)
            if reply is None:
                return []
            if WIN - reply.result == proof.result:
                best.append(move)
            if len(best) > _MAX_RIGHT_SHARE * len(legal) or proof.grade(best) < min(grades):
                return []
        return best

    def _prove(self, position: Position, max_nodes: int) -> Proof | None:
        if outcome := position.outcome:
            return Proof({None: DRAW, position.seat: WIN}.get(outcome.winner, LOSS))
        search, nodes, preferred = self._search, 0, list[str]()
        # Without the moves the search keeps no tree, so earlier searches cannot shorten the proof.
        search.set_root(position, (), Random(0))
        for limit in (*WRONG_AT_NODES.values(), max_nodes):
            nodes += search.run(limit - nodes)
            best = search.root_moves()[0]
            if search.is_proven:
                return Proof(best.value, nodes, best.move, tuple(preferred))
            preferred.append(best.move)
        return None
