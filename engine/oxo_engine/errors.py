"""The errors that bad input raises. Their messages are written to be shown to people."""

from collections.abc import Iterable

QUOTED_LENGTH = 40  # Enough to recognise a slip, too little to flood a log.


class InputError(ValueError):
    """A name, position, file or move is wrong."""


class MoveError(InputError):
    """A move was refused."""


class UnreadableMoveError(MoveError):
    """The text is no move of this game."""


class IllegalMoveError(MoveError):
    """The move is well spelt, but the rules forbid it here."""


class RecordError(InputError):
    """A game record is unreadable, or does not hold."""


def quote(text: str) -> str:
    """Show someone's text in a message: short, and with control characters escaped."""
    return repr(text[:QUOTED_LENGTH]) + ("..." if len(text) > QUOTED_LENGTH else "")


def shown(path: object) -> str:
    """Show a path that may not exist, and so may hold anything."""
    return text if (text := str(path)).isprintable() else repr(text)


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no `kind`, with the nearest spelling and the choices."""
    from difflib import get_close_matches  # Only errors pay for the import.

    choices = list(known)
    by_key = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(name[:QUOTED_LENGTH].lower(), by_key, n=1)
    hint = f"did you mean {by_key[nearest[0]]}? " if nearest else ""
    return f"unknown {kind} {quote(name)}; {hint}choose from: {', '.join(choices) or '(none)'}"
