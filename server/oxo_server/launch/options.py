"""A bot's settings: the `setoption` messages for what a user typed, and how those are reported."""

import math
import re
from collections.abc import Iterable, Sequence

from oxo_engine.errors import InputError, quote, unknown_name_message
from oxo_protocol import Option, SetOption
from oxo_protocol.fields import OptionValue
from oxo_protocol.text import printable

SEED_OPTION = "Seed"
THREADS_OPTION = "Threads"
OWN_SETTINGS = ("tc", "movetime", "nodes", "dir", "memory")
"""What `--set` may give any player, besides the options that it declares."""
_BOOLEANS = {"true": True, "on": True, "yes": True, "1": True}
_BOOLEANS |= {"false": False, "off": False, "no": False, "0": False}
_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?")


def setting_for(declared: Sequence[Option], name: str, text: str) -> SetOption:
    """Return the message that sets an option, or raise an InputError."""
    for option in declared:
        if option.name.casefold() == name.casefold():
            return SetOption(option.name, _value(option, text))
    names = (printable(option.name) for option in declared)
    raise InputError(unknown_name_message("option", name, (*names, *OWN_SETTINGS)))


def seed_setting(declared: Sequence[Option], seed: str) -> list[SetOption]:
    """Return the message that seeds a bot, if it declared a `Seed` that can be set."""
    for option in declared:
        if option.name.casefold() == SEED_OPTION.casefold():
            if option.kind == "string":
                return [SetOption(option.name, seed)]
            minimum, maximum = _whole_range(option, 0, 2**31 - 1)
            if option.kind == "spin" and minimum <= maximum:
                return [SetOption(option.name, minimum + int(seed, 16) % (maximum - minimum + 1))]
    return []


def changed_options(
    declared: Sequence[Option], typed_pairs: Iterable[tuple[str, str]]
) -> tuple[tuple[str, str], ...]:
    """Return the typed options that differ from their defaults, or raise an InputError.

    Each is its declared name and its value in one spelling, and they are sorted. A `Seed` counts
    even at its default, because setting it keeps an event from seeding the bot.
    """
    settings = (setting_for(declared, *pair) for pair in typed_pairs)
    values = {setting.name: _text(setting.value) for setting in settings}
    defaults = {option.name: _default_text(option) for option in reversed(declared)}
    return tuple(
        (name, text)
        for name, text in sorted(values.items())
        if text != defaults[name] or name.casefold() == SEED_OPTION.casefold()
    )


def threads_of(declared: Sequence[Option], typed_pairs: Iterable[tuple[str, str]]) -> int:
    """Return how many threads a bot searches with, as far as its `Threads` option tells."""
    values = [*((option.name, str(option.default)) for option in declared), *typed_pairs]
    text = {name.casefold(): value for name, value in values}.get(THREADS_OPTION.casefold(), "")
    return int(text) if re.fullmatch(r"\s*\+?[0-9]{1,9}\s*", text) else 1


def declaration_fault(option: Option) -> str | None:
    """Say what is wrong with the default or the range of a numeric option, if anything is."""
    if option.kind not in ("spin", "float"):
        return None
    name, default = printable(option.name), option.default
    if isinstance(default, bool | str):
        return f"{name} is a {option.kind}, but its default is not a number."
    if option.kind == "spin" and any(n and n % 1 for n in (default, option.min, option.max)):
        return f"{name} is a spin, which takes only whole numbers. For fractions, make it a float."
    low, high = _real_range(option)
    if not low <= default <= high:
        return f"{name} has the default {default}, which is not from {low} to {high}."
    return None


def fraction_for(option: Option) -> float | None:
    """Return a value close to a float option's default that is not whole, if it can take one."""
    if option.kind != "float" or declaration_fault(option):
        return None
    default, (low, high) = float(option.default), _real_range(option)
    step = min(high - low, 1) / 64
    near = (default, default + step, default - step)
    return next((value for value in near if value % 1 and low <= value <= high), None)


def exceeds_nodes(reported: int, limit: int) -> bool:
    """Return whether a search went far past its node limit. One in batches overshoots a little."""
    return reported > limit + limit // 2 + 64


def _whole_range(option: Option, lowest: int, highest: int) -> tuple[int, int]:
    """Return the least and greatest integers that an option takes, with these as defaults."""
    minimum = lowest if option.min is None else math.ceil(option.min)
    return minimum, highest if option.max is None else math.floor(option.max)


def _real_range(option: Option) -> tuple[float, float]:
    low = -math.inf if option.min is None else option.min
    return low, math.inf if option.max is None else option.max


def _text(value: OptionValue) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _default_text(option: Option) -> str:
    """Spell a default as the same value would be spelt if it were typed."""
    try:
        return _text(_value(option, _text(option.default)))
    except InputError:
        return _text(option.default)  # A default may lie outside what a user can set.


def _value(option: Option, text: str) -> OptionValue:
    word = text.strip().casefold()
    match option.kind:
        case "string":
            return text
        case "check":
            if word in _BOOLEANS:
                return _BOOLEANS[word]
            expected = "true or false"
        case "combo":
            for choice in option.choices or ():
                if choice.casefold() == word:
                    return choice
            expected = f"one of {', '.join(option.choices or ())}"
        case "spin":
            minimum, maximum = _whole_range(option, -(2**53), 2**53)
            if re.fullmatch(r"[+-]?[0-9]{1,19}", word) and minimum <= int(word) <= maximum:
                return int(word)
            expected = f"a whole number from {minimum} to {maximum}"
        case "float":
            low, high = _real_range(option)
            number = float(word) if _DECIMAL.fullmatch(word) else math.nan
            if math.isfinite(number) and low <= number <= high:
                return number + 0.0  # This turns -0.0 into 0.0.
            expected = f"a number from {low} to {high}"
    raise InputError(printable(f"option {option.name} takes {expected}, not {quote(text)}", 400))
