"""A server's errors in words for a person. The server writes them for whoever programs a bot."""

import re

from oxo_protocol import Error
from oxo_protocol.text import printable

MAX_MESSAGE_CHARS = 400
_REWORDINGS = (
    (r"send `(\w+)`", r"type \1"),
    (r"`(\w+)` shows", r"the \1 command shows"),
    (r"`(\w+)`", r"\1"),
)


def describe_error(error: Error) -> str:
    """Return the error's text, safe to print, with commands in place of the messages' names."""
    text = printable(error.message, MAX_MESSAGE_CHARS)
    if error.code != "declined":  # That one quotes another player.
        for pattern, replacement in _REWORDINGS:
            text = re.sub(pattern, replacement, text)
    return text
