"""Positions, sheets and games for testing bots in the test's own process."""

from collections.abc import Iterator, Sequence
from random import Random

import pytest

from oxo_clients import Bot, Turn
from oxo_engine import Game, Playthrough, Position, get_game
from oxo_protocol import Go, Info

NESTED_GAMES = ("oxomium", "ultimate", "ultimate-count")
OXO_GAMES = ("oxo-a", "oxo-b", "oxo-c", "oxo-d", "oxo-all")

# One xdist worker runs all the tests with this mark. A second would only wait while the first
# compiles the kernels, and would then have to load them too.
NEEDS_KERNELS = pytest.mark.xdist_group("kernels")


def make_turn(
    *,
    moves: Sequence[str] = (),
    infos: list[Info] | None = None,
    seed: int = 0,
    options: dict | None = None,
    **limits,
) -> Turn:
    return Turn(
        Go(1, "g", (), **limits),
        seat=0,
        moves=moves,
        options=options or {},
        random=Random(seed),
        send=([] if infos is None else infos).append,
        interrupted=lambda: False,
    )


def ask(bot: Bot, position: Position, nodes: int, **options) -> tuple[str, Info]:
    """The move and its `info`, for a position that comes without a history."""
    infos: list[Info] = []
    bot.new_game(position.game)
    return bot.choose(position, make_turn(infos=infos, nodes=nodes, options=options)), infos[-1]


def after(game: str, moves: str) -> Position:
    position = get_game(game).start()
    for move in moves.split():
        position = position.play(move)
    return position


def oxo_position(
    rows: str, *, game="oxo-c", phase="start", dice="-", score="0:0", cards="-:-", old_lines="-"
) -> Position:
    """`rows` gives the start of each of the top rows; the rest of the board is free."""
    board = "/".join(row.ljust(8, ".") for row in (rows.split("/") + [""] * 8)[:8])
    fen = f"{board} 0 {phase} {score} {cards} {dice} - - - - - {old_lines} - 0 0"
    return get_game(game).read_fen(fen)


def random_sheet_game(name: str, random: Random) -> Game:
    """OXO on a random sheet with many printed marks and special cells."""

    def cell() -> str:
        if random.random() < 0.15:
            return random.choice("OX")
        digits = "".join(random.sample("12345678", random.choice((1, 1, 2, 8))))
        return digits + random.choice(("", "", "*", "r"))

    width = len(get_game(name).layout)
    return get_game(name, layout=[[cell() for _ in range(width)] for _ in range(width)])


def random_positions(game: Game, random: Random) -> Iterator[Position]:
    """Each position of one random game in which a player is to move."""
    playthrough = Playthrough(game, random.randbytes(32))
    while playthrough.position.outcome is None:
        yield playthrough.position
        playthrough.play(random.choice(playthrough.position.legal_moves()))


def match_score(bot: Bot, opponent: Bot, game: Game, *, games: int, nodes: int, **options) -> float:
    """The first bot's share of the points, with seats swapped from game to game."""
    random, points = Random(game.name), 0.0
    for number in range(games):
        players = (opponent, bot) if number % 2 else (bot, opponent)
        playthrough = Playthrough(game, random.randbytes(32))
        for player in players:
            player.new_game(game)
        while (position := playthrough.position).outcome is None:
            seed = random.getrandbits(32)
            turn = make_turn(moves=playthrough.moves, seed=seed, nodes=nodes, options=options)
            playthrough.play(players[position.seat].choose(position, turn))
        winner = position.outcome.winner
        points += 0.5 if winner is None else players[winner] is bot
    return points / games
