"""Turning bot specs into an event's entrants, and checking that stored entrants are unchanged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import trio
from msgspec.structs import replace

from oxo_engine import InputError
from oxo_engine.errors import quote, unknown_name_message
from oxo_protocol.text import (
    closest_name,
    listed,
    name_key,
    normalise_version,
    printable,
)
from oxo_server.errors import StartError
from oxo_server.events import naming
from oxo_server.events.bot_spec import BotSpec, limit_from, program_of
from oxo_server.events.own_files import confined
from oxo_server.launch import codingame_bot
from oxo_server.launch.bot import GameContext, Notify
from oxo_server.launch.commands import build_of, name_of
from oxo_server.launch.cores import cores_if
from oxo_server.launch.options import changed_options
from oxo_server.launch.pool import BotPool, usable_cores
from oxo_server.model.event import Entrant
from oxo_server.referee.seat import Fault

_START_ATTEMPTS = 3  # For a bot that crashes. One that hangs would take too long to try again.
_TRIAL_OPENING = ("a2", "b4", "f1")  # No program would choose these moves for itself.


class EntrantResolver:
    """Starts each bot that can be launched, to learn its name and check its games and options.

    `shared` holds the event's settings, which apply wherever a bot has none of its own. With
    `keep_going`, a bot that cannot play is given a `failure`. With `private`, which is what the
    sandbox must hide, the bots are sandboxed.
    """

    def __init__(
        self,
        specs: Sequence[BotSpec],
        shared: dict[str, str],
        games: Sequence[str],
        pool: BotPool,
        *,
        keep_going: bool = False,
        private: Sequence[Path] | None = None,
        notify: Notify = print,
    ) -> None:
        self._specs = specs
        self._shared = shared
        self._games = games
        self._keep_going = keep_going
        self._pool = pool
        self._private = private
        self._notify = notify
        self._trials = trio.Semaphore(usable_cores())

    async def resolve(self, assignments: Iterable[str]) -> tuple[Entrant, ...]:
        """Return the entrants. `assignments` are the `LABEL.KEY=VALUE` arguments of `--set`."""
        specs = self._specs
        self._confine()
        async with trio.open_nursery() as nursery:
            for spec in specs:
                if spec.name is None:
                    nursery.start_soon(self._learn_name, spec)
        descriptions, numbered = list(map(naming.describe, specs)), naming.numbered_names(specs)
        # Namesakes' final names depend on their versions, which are known once they have started.
        postponed = _assign(assignments, numbered, specs)
        if numbered == [spec.name for spec in specs]:
            _refuse_any(postponed, numbered)
        entrants = await self._started(numbered)
        versions = [entrant.version for entrant in entrants]
        players = naming.player_names(specs, descriptions, versions)
        names = naming.event_names(players, versions)
        if postponed:
            _refuse_any(_assign(postponed, names, specs), names)
            entrants = await self._started(names)
        return tuple(
            replace(entrant, name=name, player=player)
            for entrant, name, player in zip(entrants, names, players, strict=True)
        )

    def _confine(self) -> None:
        if self._private is None:
            return
        programs = confined([program_of(spec, self._shared) for spec in self._specs], self._private)
        for spec, program in zip(self._specs, programs, strict=True):
            spec.program = replace(
                spec.program, sandbox=program.sandbox, own_files=program.own_files
            )

    async def _learn_name(self, spec: BotSpec) -> None:
        program = program_of(spec, self._shared)
        try:
            spec.name = closest_name((await self._pool.identify(program)).name)
        except StartError as error:
            spec.name = name_of(program)
            self._fail_to_start([spec], error)

    async def _started(self, names: list[str]) -> list[Entrant]:
        """Return the entrants, with what starting each program once shows about it."""
        self._confine()
        named = list(zip(names, self._specs, strict=True))
        entrants = [_entrant(name, spec, self._shared) for name, spec in named]
        copies = defaultdict(list)
        for entrant, spec in zip(entrants, self._specs, strict=True):
            copies[entrant.program].append(spec)
        checked = {entrant.program: entrant for entrant in entrants}

        async def check(entrant: Entrant) -> None:
            checked[entrant.program] = await self._checked(entrant, copies[entrant.program])

        async with trio.open_nursery() as nursery:
            for program, entrant in checked.items():
                if program.kind != "remote" and not copies[program][0].failure:
                    nursery.start_soon(check, entrant)
        return [
            replace(checked[e.program], name=e.name, limit=e.limit, failure=spec.failure)
            for e, spec in zip(entrants, self._specs, strict=True)
        ]

    async def _checked(self, entrant: Entrant, specs: Sequence[BotSpec]) -> Entrant:
        pool, program = self._pool, entrant.program
        may_forfeit = self._keep_going and program.kind != "house"
        try:
            if may_forfeit:
                await self._try_getting_ready(entrant)
            identity = await pool.identify(program, entrant.name)
        except InputError as error:
            if not program.submission:
                raise InputError(f"{entrant.name}: {error}") from None
            # A new version may have dropped an option that the organiser sets.
            self._fail_to_start(specs, StartError("", f"refuses its settings: {error}"))
            return entrant
        except StartError as error:
            self._fail_to_start(specs, error)
            return entrant
        for game in self._games:
            if not identity.plays(game):
                theirs = ", ".join(map(closest_name, identity.games or ()))
                if not may_forfeit:
                    raise InputError(
                        f"{entrant.name} does not play {game}; give --game one of: {theirs}"
                    )
                detail = f"does not play {game}, but only {printable(theirs, 100)}"
                for spec in specs:
                    spec.failure = Fault("disconnect", detail, "start")
        return replace(
            entrant,
            version=program.submission or normalise_version(identity.version),
            build=pool.baselines[program.template],
            changed_options=changed_options(identity.options or (), program.options),
        )

    async def _try_getting_ready(self, entrant: Entrant) -> None:
        """Raise a StartError for a bot that never gets ready, and would hold up all its games."""
        pool, program = self._pool, entrant.program
        # A failure costs it the whole event, so it has as much of the machine as in a game.
        async with self._trials, cores_if(program.sandbox, self._notify) as cores:
            context = GameContext(lambda _: None, core=cores[0] if cores else None)
            for attempts_left in reversed(range(_START_ATTEMPTS)):
                try:
                    pool.release(await pool.acquire_ready(program, entrant.name, context))
                    return
                except StartError as error:
                    if error.cause != "crash" or not attempts_left:
                        raise
                    self._notify(f"{entrant.name} {error.detail} as it started, and is tried again")

    def _fail_to_start(self, specs: Sequence[BotSpec], error: StartError) -> None:
        if not (self._keep_going and error.detail) or specs[0].program.kind == "house":
            raise error.naming(specs[0].name)
        for spec in specs:
            spec.failure = Fault.not_starting(error.detail, error.cause)
            spec.start_output = error.output


async def try_an_opening(entrant: Entrant, pool: BotPool) -> Fault | None:
    """Return the fault that keeps the bot from starting a game from an opening, if any does.

    A CodinGame program is led through an opening by being offered one legal move at a time. Many
    keep their own board and ignore that list, so we try one.
    """
    if entrant.program.kind == "remote" or entrant.failure:
        return None
    if entrant.program.kind != "codingame":
        identity = await pool.identify(entrant.program)
        return None if identity.openings else Fault("aborted", "says so in its `id`")
    context = GameContext(lambda _: None, opening=_TRIAL_OPENING)
    bot = await pool.acquire(entrant.program, entrant.name, context)
    fault = bot.fault
    pool.release(bot)
    return fault


async def find_change(entrant: Entrant, pool: BotPool) -> str | None:
    """Say how the entrant's program differs from the one that it entered with, if it does."""
    if entrant.build is None or entrant.failure or entrant.program.submission:
        return None
    pool.baselines[entrant.program.template] = entrant.build
    build = (await trio.to_thread.run_sync(build_of, entrant.program)).limited_to(entrant.build)
    if build.fingerprint != entrant.build.fingerprint:
        return listed([printable(file) for file in build.changed_files(entrant.build)])
    version = normalise_version((await pool.identify(entrant.program)).version)
    if version != entrant.version:
        return f"its version, from {entrant.version or 'none'} to {version or 'none'}"
    return None


def _assign(assignments: Iterable[str], names: list[str], specs: Sequence[BotSpec]) -> list[str]:
    """Apply the assignments that start with one of the names, and return the others."""
    # A name may hold dots, so we take the longest name that matches.
    named = sorted(zip(names, specs, strict=True), key=lambda pair: -len(pair[0]))
    others = []
    for assignment in assignments:
        target, equals, value = assignment.partition("=")
        if not equals or "." not in target:
            raise InputError(f"--set takes LABEL.KEY=VALUE, not {quote(assignment)}")
        for name, spec in named:
            if name_key(target[: len(name) + 1]) == name_key(name) + ".":
                spec.set(target[len(name) + 1 :], value)
                break
        else:
            others.append(assignment)
    return others


def _refuse_any(assignments: list[str], names: list[str]) -> None:
    for assignment in assignments:
        name = assignment.partition("=")[0].rpartition(".")[0]
        raise InputError(f"--set: {unknown_name_message('player', name, names)}")


def _entrant(name: str, spec: BotSpec, shared: dict[str, str]) -> Entrant:
    try:
        limit = limit_from(shared | spec.settings)
        if spec.program.kind == "codingame":
            limit = replace(limit, grace_ms=limit.grace_ms or codingame_bot.FIRST_TURN_GRACE_MS)
        return Entrant(name, program_of(spec, shared), limit, version=spec.program.submission)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
