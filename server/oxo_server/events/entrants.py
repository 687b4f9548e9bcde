"""Turning bot specs into an event's entrants, each with a unique name and checked settings."""

from collections.abc import Iterable, Sequence

import trio
from msgspec.structs import replace

from oxo_engine import InputError
from oxo_engine.errors import quote, unknown_name_message
from oxo_protocol.text import closest_name, name_key, numbered_name
from oxo_server.events.bot_spec import BotSpec, limit_from, program_of
from oxo_server.launch import codingame_bot
from oxo_server.launch.bot import GameContext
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
    names = _distinct_names(specs)
    for assignment in assignments:
        _assign(assignment, dict(zip(names, specs, strict=True)))
    entrants = tuple(_entrant(*named, shared) for named in zip(names, specs, strict=True))
    async with trio.open_nursery() as nursery:
        for entrant in {entrant.program: entrant for entrant in entrants}.values():
            if entrant.program.kind != "remote":
                nursery.start_soon(_check, entrant, games, pool)
    return entrants


async def try_an_opening(entrant: Entrant, pool: BotPool) -> Fault | None:
    """Return the fault that keeps the bot from starting a game from an opening, if any does.

    A CodinGame program is led through an opening by being offered one legal move at a time. Many
    keep their own board and ignore that list, so we try one.
    """
    if entrant.program.kind != "codingame":
        return None
    context = GameContext(lambda _: None, opening=_TRIAL_OPENING)
    bot = await pool.acquire(entrant.program, entrant.name, context)
    fault = bot.fault
    pool.release(bot)
    return fault


def _distinct_names(specs: Sequence[BotSpec]) -> list[str]:
    taken: set[str] = set()
    names = [""] * len(specs)
    # Labelled bots go first, so that a suffix falls on a name that the user did not choose.
    for index, spec in sorted(enumerate(specs), key=lambda pair: not pair[1].labelled):
        number = 1
        while name_key(name := numbered_name(spec.name or "bot", number)) in taken:
            number += 1
        taken.add(name_key(name))
        names[index] = name
    return names


def _assign(assignment: str, specs: dict[str, BotSpec]) -> None:
    target, equals, value = assignment.partition("=")
    if not equals or "." not in target:
        raise InputError(f"--set takes LABEL.KEY=VALUE, not {quote(assignment)}")
    # A name may hold dots, so we take the longest name that matches.
    for name in sorted(specs, key=len, reverse=True):
        if name_key(target[: len(name) + 1]) == name_key(name) + ".":
            specs[name].set(target[len(name) + 1 :], value)
            return
    raise InputError(f"--set: {unknown_name_message('player', target.rpartition('.')[0], specs)}")


def _entrant(name: str, spec: BotSpec, shared: dict[str, str]) -> Entrant:
    try:
        limit = limit_from(shared | spec.settings)
        if spec.program.kind == "codingame":
            limit = replace(limit, grace_ms=codingame_bot.FIRST_TURN_GRACE_MS)
        return Entrant(name, program_of(spec, shared), limit)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


async def _check(entrant: Entrant, games: Sequence[str], pool: BotPool) -> None:
    try:
        identity = await pool.identify(entrant.program)
    except InputError as error:
        raise InputError(f"{entrant.name}: {error}") from None
    for game in games:
        if not identity.plays(game):
            theirs = ", ".join(map(closest_name, identity.games or ()))
            raise InputError(f"{entrant.name} does not play {game}; give --game one of: {theirs}")
