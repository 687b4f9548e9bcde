"""The openings of an event, in the order that its seed gives them."""

from collections.abc import Iterator
from itertools import repeat
from random import Random

from oxo_engine import Game, Playthrough, Position
from oxo_server.model.event import Openings
from oxo_server.seeds import derive

MAX_PLIES = 30
# After this many positions we forget which were used, so that a runner's memory stays bounded.
MAX_REMEMBERED = 20_000

Opening = tuple[str, ...]


class OpeningStream(Iterator[Opening]):
    """An endless stream of an event's openings.

    A dice game's random openings depend on each game's dice. For those, the stream gives empty
    openings, and the schedule calls `rolled_opening`.
    """

    def __init__(self, openings: Openings, game: Game, seed: str) -> None:
        self.ran_out_after: int | None = None
        """How many distinct openings there were. It is None until they start to repeat."""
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
        """Yield random openings that differ even up to symmetry, until all have been used."""
        used: set[str] = set()
        given = 0
        while True:
            if line := _unused_line(start, plies, self._random, used):
                given += 1
                yield line
            else:
                self.ran_out_after = self.ran_out_after or given
            if not line or len(used) >= MAX_REMEMBERED:
                used.clear()


def rolled_opening(game: Game, plies: int, secret: bytes, seed: bytes) -> Opening:
    """Return random moves under one game's dice, stopping short of any that would end it."""
    random, played = Random(seed), Playthrough(game, secret)
    moves: list[str] = []
    while len(moves) < plies:
        legal = played.position.legal_moves()
        # Nearly all legal moves play a card, and an opening should not spend the players' cards.
        move = random.choice([m for m in legal if ":" not in m and m != "reroll"])
        played.play(move)
        if played.position.outcome:
            break
        moves.append(move)
    return tuple(moves)


def _unused_line(position: Position, plies: int, random: Random, used: set[str]) -> Opening | None:
    """Return a random line to a position that is not in `used`, or None if there is none.

    That position is added to `used`, and so is any position whose lines have all been used.
    """
    key = position.symmetry_key()
    if key in used or position.outcome:
        return None
    moves = list(position.legal_moves()) if plies else []
    random.shuffle(moves)
    for move in moves:
        if (rest := _unused_line(position.play(move), plies - 1, random, used)) is not None:
            return (move, *rest)
    used.add(key)
    return None if plies else ()
