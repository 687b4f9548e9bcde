"""`oxo analyse`."""

import math
from collections.abc import Sequence
from pathlib import Path

from oxo_bots.best.analysis import Analysis, Analyst, Choice, Effort
from oxo_bots.best.engine import Engine
from oxo_bots.best.review import Remark, review
from oxo_cli.finding import game_in_database, game_in_export
from oxo_cli.output import print_json, table
from oxo_cli.search import NO_SEARCH_FLAGS, SearchFlags, notify
from oxo_cli.values import MAX_COUNT, MAX_TIMEOUT_S, within
from oxo_engine import GameRecord, InputError, MoveError, Position, get_game, read_boards
from oxo_engine.errors import quote
from oxo_protocol.text import printable
from oxo_server.model.opening_file import split_moves
from oxo_server.storage.database import DEFAULT_PATH

_POSITION_MS, _GAME_MS = 1000, 50
_MOST_CHOICES = 1000
_SHOWN_OF_A_LINE = 8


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
        A position's game; oxomium unless told.
    fen
        The position.
    moves
        Moves and rolls, from the empty board or from --fen, such as "e5 d4".
    boards
        A file of your own OXO boards.
    top
        How many of a position's moves to show.
    db
        The stored game's database; oxo.db unless told.
    file
        What `oxo export` wrote, instead of a database.
    swing
        The least change in the expected result, from 0 to 1, that is a turning point.
    movetime
        The ms for each position; 1000 unless told, or 50 in a game.
    nodes
        The nodes for each position. They give the same analysis every time.
    json
        Print one JSON object and nothing else.
    """
    settings = search.settings()
    within("top", top, 1, _MOST_CHOICES)
    within("swing", swing, 0, 1)
    if game_id is None and db is None and file is None:
        position, played = _position(game or "oxomium", boards, fen, moves or "")
        effort = _effort(movetime, nodes, _POSITION_MS)
        analyst = Analyst(Engine(notify), position.game, settings, effort)
        _show_position(position, analyst.analyse(position, played, top), json)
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
    effort = _effort(movetime, nodes, _GAME_MS)
    analyst = Analyst(Engine(notify), rules, settings, effort)
    _show_game(record, list(review(analyst, rules, played)), swing, json)


def _effort(movetime: int | None, nodes: int | None, default_ms: int) -> Effort:
    if movetime is None and nodes is None:
        movetime = default_ms
    most_ms = MAX_TIMEOUT_S * 1000
    return Effort(
        nodes=math.inf if nodes is None else within("nodes", nodes, 1, MAX_COUNT),
        seconds=math.inf if movetime is None else within("movetime", movetime, 1, most_ms) / 1000,
    )


def _position(
    name: str, boards: Path | None, fen: str | None, moves: str
) -> tuple[Position, list[str]]:
    game = get_game(name, boards=read_boards(boards) if boards else None)
    if boards and game.layout is None:
        raise InputError("--boards is for OXO; add, say, --game oxo-a")
    return _play(game.start() if fen is None else game.read_fen(fen), split_moves(moves))


def _play(position: Position, moves: Sequence[str]) -> tuple[Position, list[str]]:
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
    rows = [(each.move, _verdict(each), _spell(each.line)) for each in analysis.choices]
    if rows:
        print("", *table([("move", "result", "line"), *rows], "<><"), sep="\n")


def _verdict(choice: Choice) -> str:
    exact = {1.0: "wins", 0.5: "draws", 0.0: "loses"} if choice.proven else {}
    return exact.get(choice.score, f"{choice.score:.1%}")


def _spell(line: list[str]) -> str:
    return " ".join(line[:_SHOWN_OF_A_LINE])


def _show_game(record: GameRecord, remarks: list[Remark], swing: float, json: bool) -> None:
    turns = [remark for remark in remarks[record.opening :] if remark.turns_the_game(swing)]
    if json:
        facts = {"game_id": record.game_id, "game": record.game, "players": record.players}
        moves = [remark._asdict() for remark in remarks]
        print_json(facts | {"moves": moves, "turning_points": [turn.ply for turn in turns]})
        return
    print(printable(f"Game {record.game_id}, {record.game}: {record.summary()}", 400))
    if not turns:
        print(f"No move or roll changed the expected result by {swing:.0%}.")
        return
    rows = [
        (
            turn.ply,
            printable(record.players[turn.seat], 40),
            turn.move,
            f"{turn.before:.0%}",
            f"{turn.after:.0%}",
            _spell(turn.best_line) or "(the dice)",
        )
        for turn in turns
    ]
    heading = ("ply", "player", "played", "before", "after", "better")
    print("", *table([heading, *rows], "><<>><"), sep="\n")
