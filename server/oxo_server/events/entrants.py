"""Turning bot specs into an event's entrants, and checking that stored entrants are unchanged."""

from collections.abc import Iterable, Sequence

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
from oxo_server.events import naming
from oxo_server.events.bot_spec import BotSpec, limit_from, program_of
from oxo_server.launch import codingame_bot
from oxo_server.launch.bot import GameContext
from oxo_server.launch.commands import build_of
from oxo_server.launch.options import changed_options
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import Entrant
from oxo_server.referee.seat import Fault

_TRIAL_OPENING = ("a2", "b4", "f1")  # No program would choose these moves for itself.


async def resolve_entrants(
    specs: Sequence[BotSpec],
    assignments: Iterable[str],
    shared: dict[str, str],
    games: Sequence[str],
    pool: BotPool,
) -> tuple[Entrant, ...]:
    """Start each bot that can be launched, to learn its name and check its games and options.

    `assignments` are the `LABEL.KEY=VALUE` arguments of `--set`. `shared` holds the event's
    settings, which apply wherever a bot has none of its own.
    """

    async def learn_name(spec: BotSpec) -> None:
        identity = await pool.identify(program_of(spec, shared))
        spec.name = closest_name(identity.name)

    async with trio.open_nursery() as nursery:
        for spec in specs:
            if spec.name is None:
                nursery.start_soon(learn_name, spec)
    descriptions, numbered = list(map(naming.describe, specs)), naming.numbered_names(specs)
    # The final names of namesakes depend on their versions, which are known once they have started.
    postponed = _assign(assignments, numbered, specs)
    if numbered == [spec.name for spec in specs]:
        _refuse_any(postponed, numbered)
    entrants = await _started(numbered, specs, shared, games, pool)
    versions = [entrant.version for entrant in entrants]
    players = naming.player_names(specs, descriptions, versions)
    names = naming.event_names(players, versions)
    if postponed:
        _refuse_any(_assign(postponed, names, specs), names)
        entrants = await _started(names, specs, shared, games, pool)
    return tuple(
        replace(entrant, name=name, player=player)
        for entrant, name, player in zip(entrants, names, players, strict=True)
    )


async def try_an_opening(entrant: Entrant, pool: BotPool) -> Fault | None:
    """Return the fault that keeps the bot from starting a game from an opening, if any does.

    A CodinGame program is led through an opening by being offered one legal move at a time. Many
    keep their own board and ignore that list, so we try one.
    """
    if entrant.program.kind == "remote":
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
    if entrant.build is None:
        return None
    pool.baselines[entrant.program] = entrant.build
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


async def _started(
    names: list[str],
    specs: Sequence[BotSpec],
    shared: dict[str, str],
    games: Sequence[str],
    pool: BotPool,
) -> list[Entrant]:
    """Return the entrants, with what starting each program once shows about it."""
    entrants = [_entrant(*named, shared) for named in zip(names, specs, strict=True)]
    checked = {entrant.program: entrant for entrant in entrants}

    async def check(entrant: Entrant) -> None:
        checked[entrant.program] = await _checked(entrant, games, pool)

    async with trio.open_nursery() as nursery:
        for entrant in checked.values():
            if entrant.program.kind != "remote":
                nursery.start_soon(check, entrant)
    return [replace(checked[e.program], name=e.name, limit=e.limit) for e in entrants]


def _entrant(name: str, spec: BotSpec, shared: dict[str, str]) -> Entrant:
    try:
        limit = limit_from(shared | spec.settings)
        if spec.program.kind == "codingame":
            limit = replace(limit, grace_ms=limit.grace_ms or codingame_bot.FIRST_TURN_GRACE_MS)
        return Entrant(name, program_of(spec, shared), limit)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


async def _checked(entrant: Entrant, games: Sequence[str], pool: BotPool) -> Entrant:
    try:
        identity = await pool.identify(entrant.program)
    except InputError as error:
        raise InputError(f"{entrant.name}: {error}") from None
    for game in games:
        if not identity.plays(game):
            theirs = ", ".join(map(closest_name, identity.games or ()))
            raise InputError(f"{entrant.name} does not play {game}; give --game one of: {theirs}")
    return replace(
        entrant,
        version=normalise_version(identity.version),
        build=pool.baselines[entrant.program],
        changed_options=changed_options(identity.options or (), entrant.program.options),
    )
