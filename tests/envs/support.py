"""Games and positions that reach the rare corners of the rules."""

from random import Random

from oxo_engine import GAMES, Playthrough, get_game
from tests.bots.support import random_sheet_game

OWN_BOARDS = ("own-oxo-a", "own-oxo-d", "own-oxo-all")
EVERY_GAME = (*GAMES, *OWN_BOARDS)


def game_named(name):
    """A standard game, or for `own-NAME`, that game on a crowded sheet of the user's."""
    standard = name.removeprefix("own-")
    return get_game(name) if name == standard else random_sheet_game(standard, Random(name))


def varied_move(position, random, *, strikes=True):
    """Each kind of move is as likely as another, or picks would swamp the rest."""
    kinds = {}
    for move in position.legal_moves():
        if strikes or "-" not in move:
            kinds.setdefault(("@" in move, "-" in move, ":" in move), []).append(move)
    return random.choice(random.choice([*kinds.values()]))


def positions_of(game, seed):
    """Every position of one game but those that await a roll. Odd seeds leave lines unstruck."""
    random = Random(seed)
    playthrough = Playthrough(game, random.randbytes(32))
    positions = [playthrough.position]
    while not positions[-1].outcome:
        strikes = seed % 2 == 0 or random.random() < 0.1
        playthrough.play(varied_move(positions[-1], random, strikes=strikes))
        positions.append(playthrough.position)
    return positions


def plane(encoding, observation, name):
    return observation[encoding.planes.index(name)]


def cells_in(encoding, observation, name):
    """The names of the cells where a plane is not 0."""
    rows, columns = plane(encoding, observation, name).nonzero()
    return {f"{chr(97 + column)}{row + 1}" for row, column in zip(rows, columns, strict=True)}
