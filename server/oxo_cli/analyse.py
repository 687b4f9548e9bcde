"""`oxo analyse`: the best moves of a position, or the turning points of a stored game."""

import math
from collections.abc import Sequence
from pathlib import Path

from oxo_bots.best.analysis import Analyser, Analysis, Choice, MoveReview, SearchLimits, review_game
from oxo_bots.best.engine import Engine
from oxo_bots.best.options import Settings
from oxo_bots.house import require_game
from oxo_cli.output import print_json, table
from oxo_cli.records import game_in_database, game_in_export
from oxo_cli.search import NO_SEARCH_FLAGS, SearchFlags, notify
from oxo_cli.values import MAX_COUNT, MAX_TIMEOUT_S, within
from oxo_engine import Game, GameRecord, InputError, MoveError, Position, get_game, read_boards
from oxo_engine.errors import quote
from oxo_protocol.text import printable
from oxo_server.model.opening_file import split_moves
from oxo_server.storage.database import DEFAULT_PATH

_POSITION_MS, _GAME_MS = 1000, 50
_MAX_CHOICES = 1000
_MAX_LINE_MOVES = 8


def analyse(
    game_id: str | None = None,
    /,
    *,
    game: str | None = None,
    fen: str | None = None,
    moves: str | None = None,
    boards: Path | None = None,
    top: int = 5,
    db: Path | None = None,
    file: Path | None = None,
    swing: float = 0.15,
    movetime: int | None = None,
    nodes: int | None = None,
    json: bool = False,
    search: SearchFlags = NO_SEARCH_FLAGS,
) -> None:
    """Find the best moves of a position, or the turning points of a stored game.

    Parameters
    ----------
    game_id
        A stored game, such as 1-7. With --db or --file alone, the last one.
    game
        A position's game; the default is oxomium.
    fen
        The position.
    moves
        Moves and rolls, from the empty board or from --fen, such as "e5 d4".
    boards
        A file of your own OXO boards.
    top
        How many of a position's moves to show.
    db
        The stored game's database; the default is oxo.db.
    file
        A file that `oxo export` wrote, to read instead of a database.
    swing
        The smallest change in the expected result, from 0 to 1, that is a turning point.
    movetime
        Milliseconds for each position; the default is 1000, or 50 in a stored game.
    nodes
        Nodes for each position. A node limit gives the same analysis every time.
    json
        Print one JSON object and nothing else.
    """
    settings = search.settings()
    within("top", top, 1, _MAX_CHOICES)
    within("swing", swing, 0, 1)
    if game_id is None and db is None and file is None:
        position, played = _position(game or "oxomium", boards, fen, moves or "")
        limits = _limits(movetime, nodes, _POSITION_MS)
        analyser = _analyser(position.game, settings, limits)
        _show_position(position, analyser.analyse(position, played, top), json)
        return
    if any(flag is not None for flag in (game, fen, moves, boards)):
        raise InputError("a stored game takes no --game, --fen, --moves or --boards")
    if db and file:
        raise InputError("give --db or --file, not both")
    record = (
        game_in_export(file, game_id) if file else game_in_database(db or DEFAULT_PATH, game_id)
    )
    rules = get_game(record.game, layout=record.layout)
    _, played = _play(rules.start(), record.moves)
    limits = _limits(movetime, nodes, _GAME_MS)
    analyser = _analyser(rules, settings, limits)
    _show_game(record, list(review_game(analyser, rules, played)), swing, json)


def _analyser(game: Game, settings: Settings, limits: SearchLimits) -> Analyser:
    require_game("best", game)  # We refuse before the engine takes the time to compile.
    return Analyser(Engine(notify), game, settings, limits)


def _limits(movetime: int | None, nodes: int | None, default_ms: int) -> SearchLimits:
    if movetime is None and nodes is None:
        movetime = default_ms
    max_ms = MAX_TIMEOUT_S * 1000
    return SearchLimits(
        nodes=math.inf if nodes is None else within("nodes", nodes, 1, MAX_COUNT),
        seconds=math.inf if movetime is None else within("movetime", movetime, 1, max_ms) / 1000,
    )


def _position(
    name: str, boards: Path | None, fen: str | None, moves: str
) -> tuple[Position, list[str]]:
    game = get_game(name, boards=read_boards(boards) if boards else None)
    if boards and game.layout is None:
        raise InputError("--boards is for OXO; add, say, --game oxo-a")
    return _play(game.start() if fen is None else game.read_fen(fen), split_moves(moves))


def _play(position: Position, moves: Sequence[str]) -> tuple[Position, list[str]]:
    """Return the position after these moves, and the moves in their standard spelling."""
    for number, move in enumerate(moves, 1):
        try:
            position = position.play(move)
        except MoveError as error:
            raise InputError(f"move {number}, {quote(move)}: {error}") from None
    return position, [position.game.spell(move) for move in moves]


def _show_position(position: Position, analysis: Analysis, json: bool) -> None:
    if json:
        facts = {"game": position.game.name, "fen": position.fen(), "seat": position.seat}
        choices = [choice._asdict() for choice in analysis.choices]
        print_json(facts | {"score": analysis.score, "nodes": analysis.nodes, "moves": choices})
        return
    print(position.draw())
    if position.outcome:
        return
    print(f"\nThe mover's expected result is {analysis.score:.1%}, after {analysis.nodes:,} nodes.")
    rows = [(each.move, _format_result(each), _format_line(each.line)) for each in analysis.choices]
    if rows:
        print("", *table([("move", "result", "line"), *rows], "<><"), sep="\n")


def _format_result(choice: Choice) -> str:
    exact = {1.0: "wins", 0.5: "draws", 0.0: "loses"} if choice.proven else {}
    return exact.get(choice.score, f"{choice.score:.1%}")


def _format_line(line: list[str]) -> str:
    return " ".join(line[:_MAX_LINE_MOVES])


def _show_game(record: GameRecord, reviews: list[MoveReview], swing: float, json: bool) -> None:
    turning_points = [
        review for review in reviews[record.opening :] if review.is_turning_point(swing)
    ]
    if json:
        facts = {"game_id": record.game_id, "game": record.game, "players": record.players}
        moves = [review._asdict() for review in reviews]
        print_json(
            facts | {"moves": moves, "turning_points": [point.ply for point in turning_points]}
        )
        return
    print(printable(f"Game {record.game_id}, {record.game}: {record.summary()}", 400))
    if not turning_points:
        print(f"No move or roll changed the expected result by {swing:.0%}.")
        return
    rows = [
        (
            point.ply,
            printable(record.players[point.seat], 40),
            point.move,
            f"{point.before:.0%}",
            f"{point.after:.0%}",
            _format_line(point.best_line) or "(the dice)",
        )
        for point in turning_points
    ]
    heading = ("ply", "player", "played", "before", "after", "better")
    print("", *table([heading, *rows], "><<>><"), sep="\n")
