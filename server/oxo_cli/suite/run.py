"""`oxo suite`: running a bot on test positions, and listing those that it missed."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import trio

from oxo_cli import output
from oxo_cli.probing import (
    NO_BOT_FLAGS,
    BotChoice,
    BotFlags,
    ProbedBot,
    describe_failure,
    history_warnings,
    in_notation,
    info_fields,
    limit_warnings,
)
from oxo_cli.progress import progress_bar
from oxo_cli.search import notify
from oxo_cli.values import ANY_CASE, read_game, within
from oxo_engine.notations import Notation, require_notation, write_move, write_position
from oxo_protocol.queries import ResultWarning
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.events.entrants import try_an_opening
from oxo_server.launch.options import threads_of
from oxo_server.launch.pool import usable_cores
from oxo_server.launch.probe import Answer
from oxo_server.model.event import Entrant
from oxo_server.model.suite_file import Suite, SuitePosition, read_suite, shipped_suite
from oxo_server.paths import path_from
from oxo_server.storage.conditions import describe_limits

SHIPPED = "proven"
_DEFAULT_MS = 100
_MAX_CONCURRENCY = 1024
_MAX_FAULTS_WITH_STDERR = 3
_MAX_MOVES_SHOWN = 9


class _Trial(NamedTuple):
    """One position, and the bot's answer to it."""

    item: SuitePosition
    answer: Answer

    @property
    def solved(self) -> bool:
        return self.item.is_solved_by(self.answer.move)


def suite(
    bot: str,
    file: str,
    /,
    *,
    game: str | None = None,
    movetime: int | None = None,
    nodes: int | None = None,
    notation: Annotated[Notation, ANY_CASE] = "oxo",
    boards: Path | None = None,
    concurrency: int | None = None,
    json: bool = False,
    flags: BotFlags = NO_BOT_FLAGS,
) -> None:
    """Run a bot on test positions, and list those that it missed.

    Parameters
    ----------
    bot
        A house bot, cmd:COMMAND or codingame:COMMAND.
    file
        A file with lines such as "e5 d4; best b2; id first". Or `proven`, for the game's own suite.
    game
        The game. Default: the one that the file names, else oxomium.
    movetime
        The milliseconds for each position. Default: 100, if no limit is given.
    nodes
        The nodes for each position.
    notation
        How the file's moves, and the printed ones, are written.
    boards
        A file of your own OXO boards.
    concurrency
        Positions at once. Default: one for each core, which is the most under a time limit.
    json
        Print one JSON object and nothing else.
    """
    choice = BotChoice(bot, flags, movetime, nodes, _DEFAULT_MS)
    if concurrency is not None:
        within("concurrency", concurrency, 1, _MAX_CONCURRENCY)
    positions = _read(file, game, boards, notation)
    entrant, trials = trio.run(_run, choice, positions, concurrency)
    warnings = _warnings(positions, entrant, trials)
    if json:
        facts = {"bot": entrant.name, "game": positions.game.name, "limit": entrant.limit}
        grades = [{"grade": grade, **_score(each)} for grade, each in _by_grade(trials).items()]
        rows = [_fields(trial, notation) for trial in trials]
        results = {"grades": grades, "positions": rows, "warnings": warnings}
        output.print_json(facts | _score(trials) | results)
    else:
        _print_report(positions, entrant, trials, notation)
    output.print_warnings(warnings, to_stderr=json)


def _read(file: str, name: str | None, boards: Path | None, notation: Notation) -> Suite:
    game = read_game(name, boards)
    path = shipped_suite(game) if file.strip().lower() == SHIPPED else path_from(file)
    positions = read_suite(path, game if name else None, game, notation)
    require_notation(positions.game, notation)
    return positions


async def _run(
    choice: BotChoice, positions: Suite, concurrency: int | None
) -> tuple[Entrant, list[_Trial]]:
    items = positions.positions
    waiting, answers = iter(enumerate(items)), dict[int, Answer]()
    can_be_led = False

    async def work(bot: ProbedBot) -> None:
        nonlocal can_be_led
        for index, item in waiting:
            answer = answers[index] = await bot.probe.ask(item.position, item.moves)
            if answer.fault and answer.fault.reason == "aborted" and not can_be_led:
                # A program that can never be led to a position has no score, and not one of 0.
                if await try_an_opening(bot.entrant, bot.pool):
                    raise JobError(
                        f"line {item.line}: {describe_failure(bot.entrant.name, answer)}"
                    )
                can_be_led = True
            advance()

    async with choice.started(positions.game, concurrency or usable_cores()) as bot:
        with progress_bar("positions", len(items)) as advance:
            at_once = min(await _at_once(bot, concurrency), len(items))
            async with trio.open_nursery() as nursery:
                for _ in range(at_once):
                    nursery.start_soon(work, bot)
    return bot.entrant, [_Trial(item, answers[index]) for index, item in enumerate(items)]


async def _at_once(bot: ProbedBot, concurrency: int | None) -> int:
    """Return how many positions to search at once. On a clock, each thread needs a core."""
    program, limit = bot.entrant.program, bot.entrant.limit
    declared = (await bot.pool.identify(program)).options or ()
    fitting = max(usable_cores() // max(threads_of(declared, program.options), 1), 1)
    is_timed = limit.movetime_ms or limit.time_ms or program.kind == "codingame"
    if concurrency and concurrency > fitting and is_timed:
        notify(f"Only {fitting} at once, since under a time limit each search needs its own cores.")
        return fitting
    return concurrency or fitting


def _warnings(positions: Suite, entrant: Entrant, trials: Sequence[_Trial]) -> list[ResultWarning]:
    warnings = [ResultWarning("skipped", message) for message in positions.skipped]
    faults = Counter(
        fault.cause or fault.reason for trial in trials if (fault := trial.answer.fault)
    )
    if faults:
        causes = output.fault_cells(faults)["causes"]
        message = f"{entrant.name} gave no legal move in {faults.total():,} positions: {causes}"
        warnings.append(ResultWarning("faults", message))
    warnings += limit_warnings(entrant, [trial.answer for trial in trials])
    return warnings + history_warnings([(item.position, item.moves) for item, _ in trials])


def _score(trials: Sequence[_Trial]) -> dict[str, int]:
    return {"solved": sum(trial.solved for trial in trials), "total": len(trials)}


def _by_grade(trials: Sequence[_Trial]) -> dict[str | None, list[_Trial]]:
    """Group the trials in the file's order. A suite without any grade has no groups."""
    groups: dict[str | None, list[_Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.item.grade, []).append(trial)
    return groups if any(groups) else {}


def _fields(trial: _Trial, notation: Notation) -> dict[str, Any]:
    item, answer = trial
    fault = answer.fault and {
        "cause": answer.fault.cause or answer.fault.reason,
        "detail": answer.fault.detail,
        "stderr": answer.output,
    }
    return {
        "line": item.line,
        "id": item.id,
        "grade": item.grade,
        "fen": write_position(item.position, notation),
        "best": [write_move(move, notation) for move in item.best],
        "avoid": [write_move(move, notation) for move in item.avoid],
        "move": answer.move and write_move(answer.move, notation),
        "solved": trial.solved,
        "time_ms": answer.time_ms,
        "info": info_fields(in_notation(answer.info, notation)),
        "fault": fault,
    }


def _print_report(
    positions: Suite, entrant: Entrant, trials: Sequence[_Trial], notation: Notation
) -> None:
    if missed := [_missed_row(trial, notation) for trial in trials if not trial.solved]:
        print(*output.table([("line", "id", "played", "expected"), *missed], "><"), "", sep="\n")
    failed = [trial for trial in trials if trial.answer.fault]
    for number, (item, answer) in enumerate(failed):
        shown = answer if number < _MAX_FAULTS_WITH_STDERR else answer._replace(output=())
        print(f"line {item.line}: {describe_failure(entrant.name, shown)}")
    if failed:
        print()
    grades = [
        (printable(grade or "-"), *_score(each).values())
        for grade, each in _by_grade(trials).items()
    ]
    if grades:
        print(*output.table([("grade", "solved", "of"), *grades], "<>"), "", sep="\n")
    solved, total = _score(trials).values()
    print(
        f"{entrant.name} solved {solved:,} of {total:,} positions of {positions.game.name},"
        f" at {describe_limits(entrant.limit)}."
    )


def _missed_row(trial: _Trial, notation: Notation) -> tuple[int, str, str, str]:
    item, answer = trial
    best, avoid = _listed(item.best, notation), _listed(item.avoid, notation)
    expected = "; ".join(filter(None, (best, avoid and f"not {avoid}")))
    if answer.fault:
        played = f"({answer.fault.cause or answer.fault.reason})"
    else:
        played = write_move(answer.move or "", notation)
    return item.line, printable(item.id or "-"), played, expected


def _listed(moves: Sequence[str], notation: Notation) -> str:
    shown = ", ".join(write_move(move, notation) for move in moves[:_MAX_MOVES_SHOWN])
    more = len(moves) - _MAX_MOVES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown
