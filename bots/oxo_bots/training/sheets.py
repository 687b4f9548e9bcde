"""The OXO sheets that self-play uses. Some are made up, so that a user's own are not strange."""

from random import Random

from oxo_engine import get_game
from oxo_engine.oxo.game import OxoGame

_STANDARD = ("oxo-a", "oxo-b", "oxo-c", "oxo-d") * 2 + ("oxo-all",)
_MADE_UP = ("oxo-a", "oxo-b")  # One with the duty of the first mark, and one without.
_SIDE = 8


def sheets_to_practise_on(random: Random) -> list[OxoGame]:
    games = [get_game(name) for name in _STANDARD]
    games += [get_game(name, layout=_made_up_layout(random)) for name in _MADE_UP]
    return [game for game in games if isinstance(game, OxoGame)]


def _made_up_layout(random: Random) -> list[list[str]]:
    printed, x2, reroll = (0.25 * random.random() ** 2 for _ in range(3))
    most_digits = random.choice((1, 2, 3, 5, 8))

    def cell() -> str:
        if random.random() < printed:
            return random.choice("OX")
        digits = "".join(random.sample("12345678", random.randint(1, most_digits)))
        return digits + random.choices(("*", "r", ""), (x2, reroll, 1 - x2 - reroll))[0]

    return [[cell() for _ in range(_SIDE)] for _ in range(_SIDE)]
