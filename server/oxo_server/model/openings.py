"""The openings of an event, in the order that its seed gives them."""

from collections.abc import Iterator
from itertools import repeat
from random import Random

from oxo_engine import Game, Playthrough, Position
from oxo_server.model.event import Openings
from oxo_server.seeds import derive

MAX_PLIES = 30
MOST_REMEMBERED = 20_000  # Then openings may repeat; it keeps a runner's memory flat.

Opening = tuple[str, ...]


class OpeningStream(Iterator[Opening]):
    """Endless. In a dice game the random ones come from `rolled_opening` instead."""

    def __init__(self, openings: Openings, game: Game, seed: str) -> None:
        self.ran_out_after: int | None = None
        """How many there were, once they have had to be repeated."""
        self._random = Random(derive(seed, "openings"))
        self._stream: Iterator[Opening] = repeat(())
        if openings.lines:
            self._stream = self._listed(list(openings.lines), openings.shuffled)
        elif openings.plies and not game.has_dice:
            self._stream = self._distinct(game.start(), openings.plies)

    def __next__(self) -> Opening:
        return next(self._stream)

    def _listed(self, lines: list[Opening], shuffled: bool) -> Iterator[Opening]:
        if shuffled:
            self._random.shuffle(lines)
        while True:
            yield from lines
            self.ran_out_after = len(lines)

    def _distinct(self, start: Position, plies: int) -> Iterator[Opening]:
        """No two are the same up to symmetry, until all have been used."""
        used: set[str] = set()
        given = 0
        while True:
            if line := _fresh(start, plies, self._random, used):
                given += 1
                yield line
            else:
                self.ran_out_after = self.ran_out_after or given
            if not line or len(used) >= MOST_REMEMBERED:
                used.clear()


def rolled_opening(game: Game, plies: int, secret: bytes, seed: bytes) -> Opening:
    """Random moves under this game's own dice, stopping short of any that would end it."""
    random, played = Random(seed), Playthrough(game, secret)
    moves: list[str] = []
    while len(moves) < plies:
        legal = played.position.legal_moves()
        # Nearly all legal moves are cards, and an opening should leave the hands whole.
        move = random.choice([m for m in legal if ":" not in m and m != "reroll"])
        played.play(move)
        if played.position.outcome:
            break
        moves.append(move)
    return tuple(moves)


def _fresh(position: Position, plies: int, random: Random, used: set[str]) -> Opening | None:
    """A line to a position not in `used`, which gains it, and any position with none left."""
    key = position.symmetry_key()
    if key in used or position.outcome:
        return None
    moves = list(position.legal_moves()) if plies else []
    random.shuffle(moves)
    for move in moves:
        if (rest := _fresh(position.play(move), plies - 1, random, used)) is not None:
            return (move, *rest)
    used.add(key)
    return None if plies else ()
