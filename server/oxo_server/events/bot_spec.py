"""Parsing a BOT argument, and the settings that are given for it."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from oxo_engine import InputError, Limit
from oxo_engine.errors import quote, unknown_name_message
from oxo_protocol import ProtocolError
from oxo_protocol.text import checked_name
from oxo_server.launch import codingame_bot
from oxo_server.launch.options import OWN_SETTINGS
from oxo_server.launch.program import Program
from oxo_server.paths import path_from
from oxo_server.referee.seat import Fault
from oxo_server.submissions.building import Built

DEFAULT_TC = "10+0.1"
MAX_MEMORY_MB = 1 << 24


class BotSpec(msgspec.Struct):
    """A bot as the user wrote it. Its settings and options are text, and not yet checked."""

    name: str | None
    """This is None until the program has been started and has given its name."""
    program: Program
    labelled: bool = False
    """Whether the user chose the name."""
    settings: dict[str, str] = {}
    """The settings that the runner applies, such as `tc`. Their keys are in `OWN_SETTINGS`."""
    options: dict[str, str] = {}
    """The options to send to the bot."""
    built: Built | None = None
    """For a contest's entrant, what came of building it."""
    failure: Fault | None = None
    """Why it cannot play, once that is known."""
    start_output: Sequence[str] = ()
    """The end of what it printed, if it did not start."""

    def set(self, key: str, value: str) -> None:
        if key.strip().lower() in OWN_SETTINGS:
            self.settings[key.strip().lower()] = value
        else:
            self.options[key.strip()] = value

    def set_own(self, assignments: Iterable[str]) -> list[str]:
        """Apply each KEY=VALUE to a command's only bot. Return those with a label."""
        labelled = []
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, not {quote(assignment)}")
            if "." in key:
                labelled.append(assignment)
            else:
                self.set(key, value)
        return labelled


def parse_bot(text: str, house_bots: Collection[str]) -> BotSpec:
    """Read `[LABEL=]BOT`."""
    label, equals, bot = text.partition("=")
    if not equals or ":" in label:
        label, equals, bot = "", "", text
    prefix, colon, rest = bot.strip().partition(":")
    prefix, name = prefix.lower(), None
    if not colon and prefix in house_bots:
        program, name = Program("house", (prefix,)), prefix
    elif colon and prefix == "cmd":
        program = Program("cmd", _split(rest))
    elif colon and prefix == "codingame":
        program = Program("codingame", _split(rest))
        name = codingame_bot.identity_of(program).name
    elif colon and prefix == "remote":
        name = checked_label(rest)
        program = Program("remote", (name,))
    else:
        kinds = ("cmd:COMMAND", "codingame:COMMAND", "remote:NAME")
        raise InputError(unknown_name_message("bot", bot, (*house_bots, *kinds)))
    return BotSpec(checked_label(label) if equals else name, program, labelled=bool(equals))


def checked_label(label: str) -> str:
    try:
        return checked_name(label)
    except ProtocolError as error:
        raise InputError(f"{quote(label)} cannot name a player: {error}") from None


def limit_from(settings: dict[str, str]) -> Limit:
    """Return the limit that the settings give, or the default clock if they give none."""
    tc = _setting(settings, "tc")
    movetime, nodes = _number(settings, "movetime"), _number(settings, "nodes")
    if tc is None and movetime is None and nodes is None:
        tc = DEFAULT_TC
    clock = Limit() if tc is None else Limit.from_tc(tc)
    # A preset may have a time for each move, and the shorter of the two applies.
    movetime = min((ms for ms in (movetime, clock.movetime_ms) if ms is not None), default=None)
    return replace(clock, movetime_ms=movetime, nodes=nodes)


def program_of(spec: BotSpec, shared: dict[str, str]) -> Program:
    """Return the bot's program. `shared` holds the event's settings, which its own override."""
    settings = shared | spec.settings
    program = replace(spec.program, options=tuple(spec.options.items()))
    if program.kind == "remote":
        return program
    memory_mb = _number(settings, "memory")
    if memory_mb is not None and not 0 < memory_mb <= MAX_MEMORY_MB:
        raise InputError(f"memory, in MB, must be from 1 to {MAX_MEMORY_MB:,}")
    if program.submission and "dir" in settings:
        raise InputError("a contest's entrant runs in a copy of its own files, and takes no dir")
    if program.kind == "house" or program.submission:
        return replace(program, memory_mb=memory_mb)
    # The path is made absolute, so that the event can be resumed from any directory.
    directory = path_from(settings.get("dir", ".")).absolute()
    if not directory.is_dir():
        raise InputError(f"there is no directory {quote(settings['dir'])}")
    return replace(program, directory=str(directory), memory_mb=memory_mb)


def _setting(settings: dict[str, str], key: str) -> str | None:
    value = settings.get(key, "none").strip()
    return None if value.lower() == "none" else value


def _number(settings: dict[str, str], key: str) -> int | None:
    value = _setting(settings, key)
    if value is not None and not re.fullmatch(r"-?[0-9]{1,18}", value):
        raise InputError(f"{key} takes a whole number, not {quote(value)}")
    return None if value is None else int(value)


def _split(command: str) -> tuple[str, ...]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot split {quote(command)} into words: {error}") from None
    if not words or "\0" in command:
        raise InputError("a command must follow the colon, as in 'cmd:python3 bot.py'")
    return tuple(words)
