"""Reading `--param NAME[=START,MIN,MAX]`, and checking it against a bot's command and options."""

import re
from collections.abc import Sequence

import msgspec

from oxo_engine.errors import InputError, quote, unknown_name_message
from oxo_protocol import Option
from oxo_protocol.text import printable
from oxo_server.launch.options import SEED_OPTION, setting_for
from oxo_server.launch.program import PLACEHOLDER, Program
from oxo_server.stats.spsa import Number, Parameter

MAX_PARAMETERS = 128
MAX_NAME_BYTES = 64
MAX_SIZE, MIN_RANGE = 1e15, 1e-12
_WHOLE = re.compile(r"[+-]?[0-9]{1,30}")
_EXAMPLE = "NAME=START,MIN,MAX"


class ParameterSpec(msgspec.Struct, frozen=True):
    """A parameter as the user wrote it."""

    name: str
    numbers: tuple[Number, ...]
    """Its start, minimum and maximum, or none of them. Each is an int if it was written as one."""


def parse_parameters(texts: Sequence[str]) -> list[ParameterSpec]:
    if not 0 < len(texts) <= MAX_PARAMETERS:
        raise InputError(f"give from 1 to {MAX_PARAMETERS} of --param NAME or --param {_EXAMPLE}")
    specs: dict[str, ParameterSpec] = {}
    for spec in map(_parse, texts):
        if specs.setdefault(spec.name.casefold(), spec) is not spec:
            raise InputError(f"--param {spec.name} is given twice")
    return list(specs.values())


def placeholders_in(program: Program) -> list[str]:
    return [name for word in program.words for name in PLACEHOLDER.findall(word)]


def placeholder_parameters(specs: Sequence[ParameterSpec], program: Program) -> list[Parameter]:
    """Return those of the parameters whose values go into the program's command."""
    names = {name.casefold() for name in placeholders_in(program)}
    return [_from_numbers(spec) for spec in specs if spec.name.casefold() in names]


def option_parameter(
    spec: ParameterSpec, program: Program, declared: Sequence[Option]
) -> Parameter:
    """Return the parameter that is one of the bot's declared options."""
    key = spec.name.casefold()
    if key == SEED_OPTION.casefold():
        raise InputError(f"{SEED_OPTION} seeds the bot's random choices, and cannot be tuned")
    option = next((option for option in declared if option.name.casefold() == key), None)
    if option is None:
        advice = f"To tune an argument of the command, write {{{spec.name}}} in its place"
        names = [printable(option.name) for option in declared if option.name != SEED_OPTION]
        if not names:
            raise InputError(f"--param {spec.name}: the bot has no options to tune. {advice}")
        raise InputError(f"--param: {unknown_name_message('option', spec.name, names)}\n{advice}")
    if any(name.casefold() == key for name, _ in program.options):
        raise InputError(f"{spec.name} has both --set and --param; give its start as {_EXAMPLE}")
    if option.kind in ("check", "combo"):
        raise InputError(f"--param {spec.name}: it is a {option.kind}, and only numbers are tuned")
    numbers = spec.numbers or _declared_numbers(option)
    for number in numbers:
        setting_for([option], option.name, str(number))
    if option.kind == "float":
        numbers = tuple(map(float, numbers))
    return _from_numbers(ParameterSpec(option.name, numbers))


def _parse(text: str) -> ParameterSpec:
    name, equals, rest = (part.strip() for part in text.partition("="))
    if not (name.isprintable() and 0 < len(name.encode()) <= MAX_NAME_BYTES):
        raise InputError(
            f"a parameter's name has 1 to {MAX_NAME_BYTES} bytes, unlike {quote(name)}"
        )
    words = re.split(r"\s*,\s*", rest) if equals else []
    try:
        numbers = tuple(int(word) if _WHOLE.fullmatch(word) else float(word) for word in words)
    except ValueError:
        numbers = ()
    if equals and len(numbers) != 3:
        raise InputError(f"--param takes NAME or {_EXAMPLE}, such as C=1.4,0,4, not {quote(text)}")
    return ParameterSpec(name, numbers)


def _declared_numbers(option: Option) -> tuple[Number, ...]:
    default, low, high = option.default, option.min, option.max
    if low is None or high is None or isinstance(default, bool | str) or option.kind == "string":
        name = printable(option.name)
        raise InputError(
            f"the bot declares no range of numbers for {name}; give --param {_EXAMPLE}"
        )
    numbers = (default, low, high)
    # In some languages every number is written to JSON with a decimal point.
    return tuple(int(n) if option.kind == "spin" and n == int(n) else n for n in numbers)


def _from_numbers(spec: ParameterSpec) -> Parameter:
    """Return the parameter, which takes whole values if all three numbers were written so."""
    if not spec.numbers:
        raise InputError(
            f"a command declares no range for {{{spec.name}}}; give --param {_EXAMPLE}"
        )
    start, low, high = spec.numbers
    if not all(abs(number) <= MAX_SIZE for number in spec.numbers):
        raise InputError(f"--param {spec.name}: give {_EXAMPLE}, each within ±{MAX_SIZE:g}")
    if not (low <= start <= high and high - low >= MIN_RANGE):
        raise InputError(
            f"--param {spec.name}: START,MIN,MAX is {start},{low},{high}. MIN must be below MAX,"
            " and START from one to the other"
        )
    if all(isinstance(number, int) for number in spec.numbers):
        return Parameter(spec.name, start, low, high, is_integer=True)
    return Parameter(spec.name, float(start), float(low), float(high), is_integer=False)
