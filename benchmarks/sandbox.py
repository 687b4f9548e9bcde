"""What the sandbox adds to a game and to a move, against the same bots without it."""

import argparse
import operator
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import trio
from msgspec.structs import replace

from benchmarks._running import Targets, build_yardstick
from oxo_engine import GameRecord, Limit
from oxo_server.executors.local import LocalExecutor, take_turns
from oxo_server.launch.bot import GameContext
from oxo_server.launch.cores import core_pairs
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.launch.program import Program
from oxo_server.launch.sandbox import require_sandbox
from oxo_server.model.event import Entrant, Rules
from oxo_server.model.job import Job
from oxo_server.referee.referee import Referee

GAME_TARGET_MS = 25
MOVE_TARGET = 1.10
GAMES_TO_START, GAMES_TO_MOVE = 10, 100
EXAMPLES = Path(__file__).parent.parent / "clients" / "examples"


def job_for(program: Program) -> Job:
    return Job(
        game_id="1-1",
        number=1,
        pair=1,
        mini_match=1,
        players=(0, 1),
        entrants=(Entrant("a", program, Limit(nodes=1)), Entrant("b", program, Limit(nodes=1))),
        rules=Rules("oxomium", None),
        opening=(),
        secret=bytes(32),
        seeds=("0", "1"),
        margin_ms=0,
        timeout_s=60,
        sandbox=program.sandbox,
    )


async def check(record: GameRecord) -> None:
    if record.cause or record.detail:
        sys.exit(f"a game ended in a fault: {record.detail}")


async def ms_for_a_game(pool: BotPool, program: Program) -> float:
    """Time whole games as an event plays them. Only without the sandbox are the processes kept."""
    executor, job = LocalExecutor(pool, 1, print), job_for(program)
    await executor.play(job, check)
    started = time.perf_counter()
    for _ in range(GAMES_TO_START):
        await executor.play(job, check)
    return (time.perf_counter() - started) * 1000 / GAMES_TO_START


async def cpu_us_for_a_move(pool: BotPool, program: Program) -> float:
    """Play many games between the same two processes, so that no start is counted."""
    # Both sides of the comparison are pinned, or it would measure where the scheduler puts a bot.
    contexts = [GameContext(print, core=core) for core in core_pairs()[0]]
    first, second = [await pool.acquire(program, "bot", context) for context in contexts]
    if program.sandbox:
        take_turns(first, second, share_a_core=False)
    family = [process.pid for process in psutil.Process().children(recursive=True)]
    moves, before = 0, cpu_s(family)
    for _ in range(GAMES_TO_MOVE):
        referee = Referee(job_for(program).config(), (first, second))
        referee.begin()
        moves += len((await referee.conclude(check)).moves)
    used = cpu_s(family) - before
    for bot in (first, second):
        bot.dismiss()
        await bot.ended.wait()
    return used * 1e6 / moves


def cpu_s(others: list[int]) -> float:
    # The scheduler's count is in nanoseconds, where that of `times` is in ticks of 10 ms.
    counts = (Path(f"/proc/{pid}/schedstat") for pid in others)
    return (
        time.process_time() + sum(int(c.read_text().split()[0]) for c in counts if c.exists()) / 1e9
    )


async def compare(label: str, plain: Program, rounds: int) -> tuple[float, float]:
    """Print one bot's row, and return the ms added to a game and the ratio of a move's CPU."""
    boxed = replace(plain, sandbox=True, own_files=plain.words[-1:])
    figures: dict[tuple[object, bool], list[float]] = {}
    for _ in range(rounds):
        for measure in (ms_for_a_game, cpu_us_for_a_move):
            for program in (plain, boxed):
                async with open_pool(60, max_idle=2) as pool:
                    figure = await measure(pool, program)
                figures.setdefault((measure, program.sandbox), []).append(figure)
    games, boxed_games, moves, boxed_moves = figures.values()
    # The machine's speed drifts, so each figure is compared with its neighbour in time.
    added_ms = median(map(operator.sub, boxed_games, games))
    ratio = median(map(operator.truediv, boxed_moves, moves))
    print(
        f"{label:14}{median(games):8.1f}{median(boxed_games):8.1f}{added_ms:8.1f}"
        f"{median(moves):10.1f}{median(boxed_moves):8.1f}{ratio:8.3f}"
    )
    return added_ms, ratio


async def run(instant: str, rounds: int, targets: Targets) -> None:
    await require_sandbox()
    print(f"{'':14}{'ms for a game':>24}{'µs of CPU for a move':>26}")
    print(f"{'':14}{'without':>8}{'with':>8}{'added':>8}{'without':>10}{'with':>8}{'ratio':>8}")
    added_ms, ratio = await compare("instant.c", Program("cmd", (instant,), "/tmp"), rounds)
    # A new process for each game costs these their interpreter's start too.
    for name in ("bare_bot.py", "kit_bot.py"):
        program = Program("cmd", (sys.executable, str(EXAMPLES / name)), "/tmp")
        await compare(name, program, max(rounds // 5, 1))
    targets.at_most("ms added to a game of instant.c", added_ms, GAME_TARGET_MS)
    targets.at_most("CPU for its move, as a ratio", ratio, MOVE_TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=45, help="turns to take the medians of")
    rounds = max(parser.parse_args().rounds, 1)
    with tempfile.TemporaryDirectory() as folder, Targets() as targets:
        trio.run(run, build_yardstick("instant", folder), rounds, targets)


if __name__ == "__main__":
    main()
