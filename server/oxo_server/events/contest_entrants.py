"""Getting a folder's submissions ready: building each, and checking it for its author."""

import hashlib
import shlex
from collections.abc import Callable, Sequence
from functools import partial

import trio
from msgspec.structs import replace

from oxo_engine import Game, Limit
from oxo_engine.clock import CODINGAME_TC, DEFAULT_MARGIN_MS
from oxo_server.events.bot_spec import BotSpec
from oxo_server.launch.bot import Notify
from oxo_server.launch.compliance import ComplianceCheck
from oxo_server.launch.cores import cores_if
from oxo_server.launch.pool import BotPool, usable_cores
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant, Event
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.referee.seat import Fault
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.feedback import Feedback, Finding, has_feedback, write_feedback
from oxo_server.submissions.building import build
from oxo_server.submissions.sources import Source


def unbuilt_spec(name: str) -> BotSpec:
    """Return the spec of a submission, which `build_all` completes."""
    return BotSpec(name, Program("cmd", (name,)), labelled=True)


async def build_all(
    submissions: Sequence[tuple[BotSpec, Source]], notify: Notify, *, sandboxed: bool
) -> None:
    """Give each spec that is not built yet its program, or else its failure."""
    building = trio.Semaphore(usable_cores())

    async def build_one(spec: BotSpec, source: Source) -> None:
        async with building:
            announce = partial(notify, f"Building {spec.name} [{source.version}]")
            spec.built = built = await build(source, sandboxed=sandboxed, on_start=announce)
        spec.program = Program(
            "codingame" if built.protocol == "codingame" else "cmd",
            built.words or spec.program.words,
            str(built.directory) if built.directory else None,
            sandbox=sandboxed,
            submission=built.version,
        )
        if built.note:
            notify(f"{spec.name} {built.note}")
        if built.failure:
            spec.failure = Fault("disconnect", built.failure, "build")

    async with trio.open_nursery() as nursery:
        for spec, source in submissions:
            if not spec.built:
                nursery.start_soon(build_one, spec, source)


async def with_feedback(
    event: Event, specs: Sequence[BotSpec], pool: BotPool, async_db: AsyncDatabase, notify: Notify
) -> Event:
    """Check each submission once under these conditions, and store what was found."""
    entrants, checking = list(event.entrants), trio.Semaphore(usable_cores())

    async def review(index: int, spec: BotSpec) -> None:
        assert spec.built
        entrant = entrants[index]
        command = _check_command(entrant, event)
        parts = (entrant.identity, command, entrant.failure)
        key = hashlib.sha256(ascii(parts).encode()).hexdigest()
        entrants[index] = replace(entrant, feedback=key)
        if await async_db.call(lambda database: has_feedback(database, key)):
            return
        findings: list[Finding] = []
        async with checking:
            if not spec.built.failure:
                notify(f"Checking {entrant.stored_name} [{entrant.version}]")
            await check_entrant(
                *(spec, entrant.program, event.rules[0].game, entrant.limit, event.margin_ms),
                *(pool, lambda text: notify(f"{entrant.name}: {text}"), findings.append),
            )
        feedback = Feedback(
            language=spec.built.language,
            build_log=spec.built.log,
            findings=findings,
            check_command=command,
            start_output=list(spec.start_output),
        )
        await async_db.call(lambda database: write_feedback(database, key, feedback))

    async with trio.open_nursery() as nursery:
        for index, spec in enumerate(specs):
            if spec.built:
                nursery.start_soon(review, index, spec)
    return replace(event, entrants=tuple(entrants))


async def check_entrant(
    spec: BotSpec,
    program: Program,
    game: Game | None,
    limit: Limit | None,
    margin_ms: int,
    pool: BotPool,
    notify: Notify,
    report: Callable[[Finding], None],
) -> None:
    """Report all that `oxo check` finds, from the build onwards."""
    if spec.built and spec.built.note:
        report(Finding("note", "it holds several bots", f"it {spec.built.note}"))
    if spec.built and spec.built.failure:
        report(Finding("FAIL", "builds", f"it {spec.built.failure}"))
        return
    if spec.built:
        report(Finding("ok", f"builds, as {spec.built.language}, and runs as: {program}"))
    async with cores_if(program.sandbox, notify) as cores:
        core = cores[0] if cores else None
        await ComplianceCheck(pool, program, margin_ms, notify, report, limit, core).run(game)


def _check_command(entrant: Entrant, event: Event) -> str:
    limit = entrant.limit
    flags = {
        "game": event.rules[0].name,
        "tc": limit.tc,
        "movetime": limit.tc != CODINGAME_TC and limit.movetime_ms,
        "nodes": limit.nodes,
        "memory": entrant.program.memory_mb,
        "margin": event.margin_ms != DEFAULT_MARGIN_MS and str(event.margin_ms),
        "timeout": event.timeout_s != DEFAULT_TIMEOUT_S and f"{event.timeout_s:g}",
    }
    words = [word for flag, value in flags.items() if value for word in (f"--{flag}", str(value))]
    return shlex.join(
        ["oxo", "check", "YOUR_FOLDER", *words, *["--no-sandbox"] * (not event.sandbox)]
    )
