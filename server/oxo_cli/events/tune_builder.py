"""Building a tuning run from the flags of `oxo tune`."""

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.flags import FormatFlags, GameFlags, SprtFlags, TuneFlags
from oxo_cli.values import within
from oxo_engine import InputError
from oxo_protocol.text import MAX_NAME_CHARS
from oxo_server.errors import JobError
from oxo_server.events.bot_spec import BotSpec
from oxo_server.events.parameters import (
    option_parameter,
    parse_parameters,
    placeholder_parameters,
    placeholders_in,
)
from oxo_server.launch.bot import Notify
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import MAX_GAMES, Event, Tuning
from oxo_server.stats.spsa import Spsa, default_lag, default_r_end

DEFAULT_GAMES = 2000
DEFAULT_SPRT = "0,5"
MAX_LAG = 10_000


class TuneBuilder(EventBuilder):
    """Builds an event in which one bot plays itself, as a plus side and a minus side."""

    def __init__(
        self,
        spec: BotSpec,
        flags: GameFlags,
        tune_flags: TuneFlags,
        sprt_flags: SprtFlags,
        adjust_luck: bool,
    ) -> None:
        if spec.program.kind == "remote":
            raise InputError("a remote: bot cannot play itself; give its command, as cmd:COMMAND")
        self._wanted = parse_parameters(tune_flags.param or [])
        self._in_command = placeholder_parameters(self._wanted, spec.program)
        starts = tuple((parameter.name, parameter.start) for parameter in self._in_command)
        spec.program = replace(spec.program, placeholders=starts)
        games = DEFAULT_GAMES if flags.games is None else flags.games
        pairs = within("games", games, 2, MAX_GAMES - 1) // 2
        r_end = default_r_end(pairs) if tune_flags.r_end is None else tune_flags.r_end
        lag = default_lag(pairs) if tune_flags.lag is None else tune_flags.lag
        self._spsa = Spsa(
            parameters=(),
            pairs=pairs,
            c_end=within("--c-end, a share of the range,", tune_flags.c_end, 0.001, 0.5),
            r_end=within("--r-end", r_end, 0.00001, 1),
            lag=within("--lag", lag, 1, MAX_LAG),
        )
        # The test of the result gets a seed of its own, and with it other openings and dice.
        self._test_flags = (
            *_as_arguments(dataclasses.replace(flags, games=None, seed=None, set=None)),
            *["--adjust-luck"] * adjust_luck,
            *_as_arguments(dataclasses.replace(sprt_flags, sprt=sprt_flags.sprt or DEFAULT_SPRT)),
        )
        flags = dataclasses.replace(flags, games=2 * pairs, set=spec.set_own(flags.set or ()))
        super().__init__("tune", [spec], flags, FormatFlags(), adjust_luck=adjust_luck)

    async def build(self, pool: BotPool, notify: Notify) -> Event:
        (spec,) = self.specs
        filled = {parameter.name.casefold(): parameter for parameter in self._in_command}
        for name in placeholders_in(spec.program):
            if name.isidentifier() and name.casefold() not in filled:
                notify(f"{{{name}}} stays in the command as it is, since no --param names it")
        event = await super().build(pool, notify)
        (entrant,) = event.entrants
        if entrant.failure:
            raise JobError(f"{entrant.name} cannot play, so there is nothing to tune")
        declared = (await pool.identify(entrant.program)).options or ()
        parameters = tuple(
            filled.get(wanted.name.casefold())
            or option_parameter(wanted, entrant.program, declared)
            for wanted in self._wanted
        )
        names = [entrant.name[: MAX_NAME_CHARS - 1] + sign for sign in "+-"]
        tuning = Tuning(
            name=entrant.name,
            spsa=replace(self._spsa, parameters=parameters),
            directory=str(Path.cwd()),
            test_flags=self._test_flags,
            settings=tuple((spec.settings | spec.options).items()),
        )
        sides = tuple(replace(entrant, name=name, player=name) for name in names)
        return replace(event, entrants=sides, tuning=tuning)


def _as_arguments(flags: GameFlags | SprtFlags) -> list[str]:
    """Return the command-line arguments for the flags that are not at their defaults."""
    arguments = []
    for field in dataclasses.fields(flags):
        value, flag = getattr(flags, field.name), f"--{field.name.replace('_', '-')}"
        if value is True:
            arguments.append(flag)
        elif value is not False and value != field.default:
            arguments += [flag, str(value)]
    return arguments
