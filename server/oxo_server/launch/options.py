"""Turning the options that a user typed into `setoption` messages that the bot declared."""

import re
from collections.abc import Sequence

from oxo_engine.errors import InputError, quote, unknown_name_message
from oxo_protocol import Option, SetOption
from oxo_protocol.text import printable

SEED_OPTION = "Seed"
OWN_SETTINGS = ("tc", "movetime", "nodes", "dir", "memory")
"""What `--set` may give any player, besides the options that it declares."""
_BOOLEANS = {"true": True, "on": True, "yes": True, "1": True}
_BOOLEANS |= {"false": False, "off": False, "no": False, "0": False}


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
            minimum, maximum = option.min or 0, 2**31 - 1 if option.max is None else option.max
            if option.kind == "spin" and minimum <= maximum:
                return [SetOption(option.name, minimum + int(seed, 16) % (maximum - minimum + 1))]
    return []


def _value(option: Option, text: str) -> bool | int | str:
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
            minimum = -(2**53) if option.min is None else option.min
            maximum = 2**53 if option.max is None else option.max
            if re.fullmatch(r"[+-]?[0-9]{1,19}", word) and minimum <= int(word) <= maximum:
                return int(word)
            expected = f"a whole number from {minimum} to {maximum}"
    raise InputError(printable(f"option {option.name} takes {expected}, not {quote(text)}", 400))
