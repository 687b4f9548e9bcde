"""Games to fill a large database. Their moves are real and verify, and their players made up."""

from collections.abc import Iterator
from random import Random

from msgspec.structs import replace

from oxo_engine import GameRecord, Limit, get_game
from oxo_server.referee.scoresheet import GameConfig, Scoresheet
from oxo_server.storage.database import game_id

_DISTINCT_GAMES = 300


def random_game(random: Random) -> GameRecord:
    limits = (Limit.from_tc("10+0.1"),) * 2
    config = GameConfig(
        game_id="", game=get_game("oxomium"), secret=bytes(32), limits=limits, margin_ms=100
    )
    sheet = Scoresheet(config, ("", ""))
    while not (outcome := sheet.position.outcome):
        sheet.play(
            random.choice(sheet.position.legal_moves()), round(random.uniform(1, 99), 3), None
        )
    return sheet.record(outcome.winner, outcome.reason, None)


def ladder_games(strengths: dict[str, float], event: int) -> Iterator[GameRecord]:
    """Yield rated games without end, with results that follow the players' strengths."""
    random, names, number = Random(1), list(strengths), 0
    stock = [random_game(random) for _ in range(_DISTINCT_GAMES)]
    by_result = [[game for game in stock if game.winner == winner] for winner in (0, None, 1)]
    while number := number + 1:
        first, second = random.sample(names, 2)
        expected = 1 / (1 + 10 ** ((strengths[second] - strengths[first]) / 400))
        draw = expected * (1 - expected)
        (games,) = random.choices(by_result, (expected - draw / 2, draw, 1 - expected - draw / 2))
        yield replace(
            random.choice(games),
            game_id=game_id(event, number),
            players=(first, second),
            rated=True,
        )
