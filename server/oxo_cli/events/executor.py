"""Choosing where an event's games are played."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import trio
from msgspec.structs import replace

from oxo_cli.events.display import Display
from oxo_cli.events.flags import RunFlags
from oxo_cli.values import read_address, within
from oxo_engine import InputError
from oxo_engine.errors import format_path
from oxo_server.errors import JobError
from oxo_server.executors.base import Executor, PoolConfig
from oxo_server.executors.cluster import open_cluster
from oxo_server.executors.local import LocalExecutor
from oxo_server.executors.processes import open_workers
from oxo_server.launch.bot import QUIT_S, Notify
from oxo_server.launch.cores import can_pin, core_pairs, logical_cores, physical_cores
from oxo_server.launch.options import threads_of
from oxo_server.launch.pool import BotPool, usable_cores
from oxo_server.launch.program import Program
from oxo_server.launch.remote import RemoteBots
from oxo_server.model.event import Event
from oxo_server.transport.listening import listening

MAX_CONCURRENCY = 4096
MAX_WORKERS = 512


def pool_config_for(flags: RunFlags, programs: Sequence[Program], timeout_s: float) -> PoolConfig:
    """Check the flags on running an event, and return the settings for its pool of bots."""
    has_remote = any(program.kind == "remote" for program in programs)
    if has_remote != (flags.listen is not None):
        raise InputError("remote: bots and --listen HOST:PORT go together")
    if flags.listen is not None:
        read_address(flags.listen)
    if flags.dask is not None and has_remote:
        raise InputError("remote: bots cannot play on a cluster")
    if flags.json and flags.csv:
        raise InputError("choose either --json or --csv")
    if flags.pin and flags.dask is None and not can_pin():
        raise InputError("--pin needs Linux: this system cannot keep a process to a core")
    if flags.workers is not None:
        within("workers", flags.workers, 1, MAX_WORKERS)
    concurrency = (
        flags.workers or usable_cores() if flags.concurrency is None else flags.concurrency
    )
    within("concurrency", concurrency, 1, MAX_CONCURRENCY)
    log, stderr = (str(path.absolute()) if path else None for path in (flags.log, flags.stderr))
    return PoolConfig(concurrency, timeout_s, log, stderr, bool(flags.pin))


@asynccontextmanager
async def open_executor(
    event: Event, flags: RunFlags, pool_config: PoolConfig, pool: BotPool, display: Display
) -> AsyncIterator[Executor]:
    """Open the executor that the flags ask for.

    `pool` holds the bots that were started to check the entrants. They play the first games if
    those are refereed in this process, and are dismissed otherwise.
    """
    notify, cores = display.notify, usable_cores()
    if pool.stderr_log:
        pool.stderr_log.name_players({entrant.name: entrant.program for entrant in event.entrants})
    if flags.stderr:
        _check_hidden(flags.stderr, event)
    if pool_config.pin and event.sandbox:
        notify("the sandbox gives each bot a core of its own, so --pin changes nothing")
        pool_config = replace(pool_config, pin=False)
    if pin := pool_config.pin:
        _warn_of_threads(event, pool, notify)
        # A program may have sized itself by the cores that it saw as it started.
        pool.dismiss_all()
    if flags.dask is not None:
        if flags.stderr:
            notify("each worker writes the files of --stderr on its own machine")
        pool.dismiss_all()
        programs = [entrant.program for entrant in event.entrants]
        async with open_cluster(
            flags.dask, pool_config, programs, notify, use_all_threads=flags.concurrency is None
        ) as cluster:
            yield cluster
        return

    if event.sandbox:
        pool_config = _fitted_to_cores(pool_config, flags, notify)
    elif pin:
        pool_config = _fitted_to_pinning(pool_config, flags, notify)
    timed = any(e.limit.time_ms or e.limit.movetime_ms for e in event.entrants)
    if timed and pool_config.concurrency > cores:
        notify(f"{pool_config.concurrency} games at once on {cores} cores may cause losses on time")
    workers = min(flags.workers or cores, pool_config.concurrency)
    if flags.listen is not None:
        programs = [e.program for e in event.entrants if e.program.kind == "remote"]
        remotes = RemoteBots(programs, pool, notify)
        async with listening(*read_address(flags.listen), remotes.admit) as address:
            display.announce(f"listening on {address}")
            await remotes.wait_for_all()
            yield LocalExecutor(pool, pool_config.concurrency, notify, remotes, pin=pin)
            with trio.move_on_after(QUIT_S):
                await remotes.dismiss_all()
    elif workers == 1 and not display.is_live:
        # A live display rules this out, because each redraw would take time from a bot's clock.
        yield LocalExecutor(pool, pool_config.concurrency, notify, pin=pin)
    else:
        pool.dismiss_all()
        async with open_workers(workers, pool_config, notify) as executor:
            yield executor


def _fitted_to_cores(pool_config: PoolConfig, flags: RunFlags, notify: Notify) -> PoolConfig:
    """Play no more games at once than can give each bot a core of its own."""
    most = len(core_pairs())
    if pool_config.concurrency > most and (flags.concurrency or flags.workers):
        notify(f"the sandbox gives each bot a core of its own, so the games at once are {most}")
    return replace(pool_config, concurrency=min(pool_config.concurrency, most))


def _fitted_to_pinning(pool_config: PoolConfig, flags: RunFlags, notify: Notify) -> PoolConfig:
    """Play a game on each physical core, or if more are asked for, on each hardware thread."""
    wanted, physical = pool_config.concurrency, len(physical_cores())
    if not (flags.concurrency or flags.workers):
        return replace(pool_config, concurrency=min(wanted, physical))
    if (games := min(wanted, len(logical_cores()))) < wanted:
        notify(f"--pin gives each game a core of its own, so the games at once are {games}")
    if games > physical:
        notify(f"{games} games at once share {physical} physical cores, so their speeds will vary")
    return replace(pool_config, concurrency=games)


def _warn_of_threads(event: Event, pool: BotPool, notify: Notify) -> None:
    for entrant in event.entrants:
        identity = pool.known_identity(entrant.program)
        threads = threads_of((identity and identity.options) or (), entrant.program.options)
        if threads > 1:
            notify(
                f"{entrant.name} has {threads} threads, but with --pin they share one core, and"
                " gain it nothing. To measure them, leave out --pin and lower --concurrency"
            )


def _check_hidden(directory: Path, event: Event) -> None:
    """Refuse a folder that a sandboxed bot sees. In a resumed event, what it sees is settled."""
    for entrant in event.entrants:
        for own in map(Path, entrant.program.own_files):
            if directory.resolve().is_relative_to(own.resolve()):
                raise JobError(
                    f"{entrant.name} sees {format_path(own)}, and could read the others' stderr"
                    " there; give --stderr another place"
                )
