"""The openings of an event, in the order that its seed gives them."""

from collections.abc import Iterator
from itertools import cycle
from random import Random

from oxo_engine import Game, Playthrough, Position
from oxo_server.events.event import Openings
from oxo_server.seeds import derive

MAX_PLIES = 30
MOST_REMEMBERED = 20_000  # Then openings may repeat; it keeps a runner's memory flat.

Opening = tuple[str, ...]


def opening_stream(openings: Openings, game: Game, seed: str) -> Iterator[Opening]:
    """Endless. In a dice game the random ones come from `rolled_opening` instead."""
    random = Random(derive(seed, "openings"))
    if openings.lines:
        lines = list(openings.lines)
        if openings.shuffled:
            random.shuffle(lines)
        return cycle(lines)
    if openings.plies and not game.has_dice:
        return _distinct(game.start(), openings.plies, random)
    return cycle([()])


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


def _distinct(start: Position, plies: int, random: Random) -> Iterator[Opening]:
    """No two are the same up to symmetry, until all have been used."""
    while True:
        used: set[str] = set()
        while len(used) < MOST_REMEMBERED and (line := _fresh(start, plies, random, used)):
            yield line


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
