"""The errors that bad input raises. Their messages are written to be shown to people."""

from collections.abc import Iterable

QUOTED_LENGTH = 40  # This is enough to recognise a typo, and too little to flood a log.


class InputError(ValueError):
    """A name, position, file or move is wrong. Every other error here is a kind of this one."""


class MoveError(InputError):
    """A move was refused, because it is unreadable or illegal."""


class UnreadableMoveError(MoveError):
    """The text does not spell any move of this game."""


class IllegalMoveError(MoveError):
    """The move is well spelt, but the rules forbid it here."""


class UnreachableError(InputError):
    """A position is well formed, but no moves that lead to it exist, or none were found."""


class RecordError(InputError):
    """A game record is unreadable, or fails verification."""


def quote(text: str) -> str:
    """Quote someone's text for a message, cut short and with control characters escaped."""
    return repr(text[:QUOTED_LENGTH]) + ("..." if len(text) > QUOTED_LENGTH else "")


def format_path(path: object) -> str:
    """Format a path for a message. One that does not exist may hold control characters."""
    return text if (text := str(path)).isprintable() else repr(text)


def unknown_name_message(kind: str, name: str, known: Iterable[str]) -> str:
    """Return a message that `name` is no known `kind`, with the nearest match and the choices."""
    from difflib import get_close_matches  # Imported here to keep start-up fast.

    choices = list(known)
    by_key = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(name[:QUOTED_LENGTH].lower(), by_key, n=1)
    hint = f"did you mean {by_key[nearest[0]]}? " if nearest else ""
    return f"unknown {kind} {quote(name)}; {hint}choose from: {', '.join(choices) or '(none)'}"
