"""`oxo analyse`: the best moves of a position, or the turning points of a stored game.

With `--bot`, it also asks that bot about the position, and shows what `best` makes of its move.
"""

import math
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import trio

from oxo_bots.best.analysis import Analyser, Analysis, Choice, MoveReview, SearchLimits, review_game
from oxo_bots.best.engine import Engine
from oxo_bots.best.options import Settings
from oxo_bots.house import require_game
from oxo_bots.suites.mistakes import judge_move
from oxo_cli.output import print_json, print_warnings, table
from oxo_cli.probing import (
    NO_BOT_FLAGS,
    BotChoice,
    BotFlags,
    describe_failure,
    history_warnings,
    in_notation,
    info_fields,
    limit_warnings,
)
from oxo_cli.records import game_in_database, game_in_export
from oxo_cli.search import NO_SEARCH_FLAGS, SearchFlags, notify
from oxo_cli.values import ANY_CASE, MAX_COUNT, MAX_TIMEOUT_S, read_game, within
from oxo_clients.terminal.analysis import describe_info
from oxo_engine import Game, GameRecord, InputError, MoveError, Position, get_game
from oxo_engine.errors import quote
from oxo_engine.notations import (
    Notation,
    position_after,
    read_line,
    read_moves,
    read_position,
    require_notation,
    write_move,
    write_position,
)
from oxo_protocol.queries import ResultWarning
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.launch.probe import Answer
from oxo_server.model.suite_file import require_a_choice
from oxo_server.storage.database import DEFAULT_PATH

_POSITION_MS, _GAME_MS = 1000, 50
_MAX_CHOICES = 1000
_MAX_LINE_MOVES = 8


class _Question(NamedTuple):
    """A position to analyse, which some moves reach from `start`."""

    start: Position
    moves: tuple[str, ...]
    record: GameRecord | None = None
    """The stored game, if the position is one of its own."""
    played: str | None = None
    """The move or roll that came next in that game."""

    @property
    def position(self) -> Position:
        return position_after(self.moves, self.start)


class _Opinion(NamedTuple):
    """A bot's answer to the question."""

    name: str
    answer: Answer
    warnings: list[ResultWarning]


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
    ply: int | None = None,
    swing: float = 0.15,
    bot: str | None = None,
    movetime: int | None = None,
    nodes: int | None = None,
    notation: Annotated[Notation, ANY_CASE] = "oxo",
    json: bool = False,
    search: SearchFlags = NO_SEARCH_FLAGS,
    bot_flags: BotFlags = NO_BOT_FLAGS,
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
    ply
        Analyse only the position in which the stored game's move of this number was made.
    swing
        The smallest change in the expected result, from 0 to 1, that is a turning point.
    bot
        Also ask this bot about the position: a house bot, cmd:COMMAND or codingame:COMMAND.
    movetime
        Milliseconds for each position; the default is 1000, or 50 in a whole game.
    nodes
        Nodes for each position. A node limit gives the same analysis every time.
    notation
        How moves and positions are written, both in the flags and in the output.
    json
        Print one JSON object and nothing else.
    """
    settings = search.settings()
    within("top", top, 1, _MAX_CHOICES)
    within("swing", swing, 0, 1)
    if bot is None and bot_flags != NO_BOT_FLAGS:
        raise InputError("--set, --seed, --margin and --timeout are for a --bot")
    choice = None if bot is None else BotChoice(bot, bot_flags, movetime, nodes, _POSITION_MS)
    if game_id is None and db is None and file is None:
        if ply is not None:
            raise InputError("--ply is for a stored game; give its id, such as 1-7")
        question = _given_position(game, boards, fen, moves or "", notation)
    else:
        if any(flag is not None for flag in (game, fen, moves, boards)):
            raise InputError("a stored game takes no --game, --fen, --moves or --boards")
        record, rules, played = _stored_game(game_id, db, file)
        require_notation(rules, notation)
        if ply is None:
            if choice:
                raise InputError("--bot is asked about one move of a game; choose it with --ply")
            analyser = _analyser(rules, settings, _limits(movetime, nodes, _GAME_MS))
            _show_game(record, list(review_game(analyser, rules, played)), swing, notation, json)
            return
        if not played:
            raise InputError(f"game {quote(record.game_id)} has no moves")
        within("in this game, ply", ply, 1, len(played))
        question = _Question(rules.start(), played[: ply - 1], record, played[ply - 1])
    limits = _limits(movetime, nodes, _POSITION_MS)
    # The bot has exited before `best` starts, so that neither takes the other's time.
    opinion = trio.run(_ask, choice, question) if choice else None
    analyser = _analyser(question.start.game, settings, limits)
    report = _PositionReport(question, opinion, analyser, top, notation)
    if json:
        print_json(report.fields())
    else:
        print(*report.lines(), sep="\n")
    print_warnings(opinion.warnings if opinion else (), to_stderr=json)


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


def _given_position(
    name: str | None, boards: Path | None, fen: str | None, moves: str, notation: Notation
) -> _Question:
    game = read_game(name, boards)
    start = game.start() if fen is None else read_position(fen, game, notation)
    return _Question(start, read_moves(moves, start, notation))


def _stored_game(
    game_id: str | None, db: Path | None, file: Path | None
) -> tuple[GameRecord, Game, tuple[str, ...]]:
    """Return the record, its rules, and its moves in their standard spelling."""
    if db and file:
        raise InputError("give --db or --file, not both")
    record = (
        game_in_export(file, game_id) if file else game_in_database(db or DEFAULT_PATH, game_id)
    )
    game = get_game(record.game, layout=record.layout)
    position = game.start()
    for number, move in enumerate(record.moves, 1):
        try:
            position = position.play(move)
        except MoveError as error:
            raise InputError(f"move {number}, {quote(move)}: {error}") from None
    return record, game, tuple(map(game.spell, record.moves))


async def _ask(choice: BotChoice, question: _Question) -> _Opinion:
    position, game, moves = question.position, question.start.game, question.moves
    require_a_choice(position)
    if question.start != game.start():
        # A bot may keep its own board, so it needs the moves from the start. Rolls cannot be found.
        moves = () if game.has_dice else (*read_line(question.start.fen(), game), *moves)
    async with choice.started(game) as bot:
        answer = await bot.probe.ask(position, moves)
    if answer.fault:
        raise JobError(describe_failure(bot.entrant.name, answer))
    warnings = limit_warnings(bot.entrant, [answer]) + history_warnings([(position, moves)])
    return _Opinion(bot.entrant.name, answer, warnings)


class _PositionReport:
    """What `best` finds in a position, and what it makes of the moves that others chose there."""

    def __init__(
        self,
        question: _Question,
        opinion: _Opinion | None,
        analyser: Analyser,
        top: int,
        notation: Notation,
    ) -> None:
        self._question = question
        self._position = question.position
        self._opinion = opinion
        self._notation = notation
        self._analysis: Analysis = analyser.analyse(self._position, question.moves, top)
        self._judged = {choice.move: choice for choice in self._analysis.choices[:1]}
        for move in (opinion and opinion.answer.move, question.played):
            if move and move not in self._judged:
                self._judged[move] = judge_move(analyser, self._position, question.moves, move)

    def fields(self) -> dict[str, Any]:
        position, analysis, record = self._position, self._analysis, self._question.record
        fields: dict[str, Any] = {
            "game": position.game.name,
            "fen": write_position(position, self._notation),
            "seat": position.seat,
            "score": analysis.score,
            "nodes": analysis.nodes,
            "moves": list(map(self._choice_fields, analysis.choices)),
        }
        if record and (played := self._question.played):
            fields |= {"game_id": record.game_id, "ply": len(self._question.moves) + 1}
            fields["played"] = self._choice_fields(self._judged[played])
        if self._opinion and (move := self._opinion.answer.move):
            name, answer, fields["warnings"] = self._opinion
            fields["bot"] = {
                "name": name,
                **self._choice_fields(self._judged[move]),
                "time_ms": answer.time_ms,
                "info": info_fields(in_notation(answer.info, self._notation)),
            }
        return fields

    def lines(self) -> list[str]:
        position, (score, nodes, choices) = self._position, self._analysis
        lines = [position.draw()]
        if position.outcome:
            return lines
        lines += ["", f"The mover's expected result is {score:.1%}, after {nodes:,} nodes."]
        # A move's own search knows more of it than the first one, so both tables show that.
        choices = [self._judged.get(choice.move, choice) for choice in choices]
        choices[1:] = sorted(choices[1:], key=lambda choice: -choice.score)
        if choices:
            lines += ["", *table([("move", "result", "line"), *map(self._row, choices)], "<><")]
        others = []
        if (record := self._question.record) and (played := self._question.played):
            player = "the dice" if position.awaits_roll else record.players[position.seat]
            others.append((printable(f"{player}, in game {record.game_id}", 80), played))
        if self._opinion and (move := self._opinion.answer.move):
            others.append((self._opinion.name, move))
        if others:
            rows = [(who, *self._row(self._judged[move])) for who, move in others]
            heading = ("chosen by", "move", "result by best", "line by best")
            lines += ["", *table([heading, *rows], "<<><")]
        if self._opinion:
            name, answer, _ = self._opinion
            info = in_notation(answer.info, self._notation)
            said = describe_info(info, _separator(self._notation)) or "no info"
            lines += ["", f"{name}, after {answer.time_ms:.0f} ms: {said}"]
        return lines

    def _choice_fields(self, choice: Choice) -> dict[str, Any]:
        move, *line = (write_move(move, self._notation) for move in (choice.move, *choice.line))
        return choice._replace(move=move, line=line)._asdict()

    def _row(self, choice: Choice) -> tuple[str, str, str]:
        move = write_move(choice.move, self._notation)
        return move, _format_result(choice), _format_line(choice.line, self._notation)


def _format_result(choice: Choice) -> str:
    exact = {1.0: "wins", 0.5: "draws", 0.0: "loses"} if choice.proven else {}
    return exact.get(choice.score, f"{choice.score:.1%}")


def _format_line(line: list[str], notation: Notation) -> str:
    return _separator(notation).join(write_move(move, notation) for move in line[:_MAX_LINE_MOVES])


def _separator(notation: Notation) -> str:
    return ", " if notation == "codingame" else " "  # Each of its moves has a space of its own.


def _show_game(
    record: GameRecord, reviews: list[MoveReview], swing: float, notation: Notation, json: bool
) -> None:
    turning_points = [
        review for review in reviews[record.opening :] if review.is_turning_point(swing)
    ]
    if json:
        facts = {"game_id": record.game_id, "game": record.game, "players": record.players}
        moves = [
            review._asdict()
            | {"move": write_move(review.move, notation)}
            | {"best_line": [write_move(move, notation) for move in review.best_line]}
            for review in reviews
        ]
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
            write_move(point.move, notation),
            f"{point.before:.0%}",
            f"{point.after:.0%}",
            _format_line(point.best_line, notation) or "(the dice)",
        )
        for point in turning_points
    ]
    heading = ("ply", "player", "played", "before", "after", "better")
    print("", *table([heading, *rows], "><<>><"), sep="\n")
