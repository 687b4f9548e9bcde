"""Making other people's text safe to show and store: names, versions, `info` strings and stderr."""

import re
import unicodedata
import zlib
from collections.abc import Sequence

from oxo_protocol.errors import ProtocolError

MAX_NAME_CHARS = 40
MAX_VERSION_CHARS = 64
_MAX_LISTED = 3
_NAME_PUNCTUATION = " -_.+#()'"
# These Cyrillic and Greek letters look like Latin ones, in upper or lower case. Names' keys are
# stored in the database, so adding a letter takes a migration.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухѕіјԁԛԝαβεζηικμνορτυχ",
    "abekmhopctyxsijdqwabezhikmnoptyx",
)
_ESCAPE = re.compile(r"(\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}))")
_TOKEN_FIELD = re.compile(r'("(?:token|resume)"\s*:\s*")[^"]*')


def printable(text: str, max_chars: int = 200) -> str:
    """Cut the text to `max_chars`, and escape its control and invisible characters."""
    shown = text[:max_chars]
    if not shown.isprintable():
        shown = "".join(
            c if c.isprintable() else c.encode("unicode_escape").decode() for c in shown
        )
    return shown + "..." if len(text) > max_chars else shown


def checked_name(name: str) -> str:
    """Return the name as it will be shown, or raise a ProtocolError that says what is allowed."""
    tidy = _normalise(name)
    if not (
        0 < len(tidy) <= MAX_NAME_CHARS and tidy[0].isalnum() and all(map(_is_name_character, tidy))
    ):
        raise ProtocolError(
            "malformed",
            f"a name is 1 to {MAX_NAME_CHARS} letters, digits, spaces and "
            f"{_NAME_PUNCTUATION.strip()}, and starts with a letter or digit",
        )
    return tidy


def closest_name(name: str) -> str:
    """Return the nearest thing to `name` that `checked_name` accepts."""
    kept = "".join(c if _is_name_character(c) else "_" for c in _normalise(name))
    while kept and not kept[0].isalnum():
        kept = kept[1:]
    return kept[:MAX_NAME_CHARS].strip() or "bot"


def numbered_name(name: str, number: int) -> str:
    """Return the name for the `number`th player to ask for it, such as `ann-2`."""
    suffix = f"-{number}"
    return name if number == 1 else name[: MAX_NAME_CHARS - len(suffix)] + suffix


def name_key(name: str) -> str:
    """Return the key by which names are compared. Names with the same key are the same name."""
    return _normalise(name).casefold().translate(_LOOK_ALIKES)


def normalise_version(version: str | None) -> str | None:
    """Return a version as it will be shown. A long one is cut, and ends in a checksum.

    The result is its own normal form, so a stored version can be asked for as it is shown.
    """
    # Each part is normalised alone, or an accent would join the last letter of an escape before it.
    parts = (unicodedata.normalize("NFKC", part) for part in _ESCAPE.split(version or ""))
    shown = " ".join(printable(_with_single_spaces("".join(parts)), 256).split())
    if len(shown) > MAX_VERSION_CHARS:
        return f"{shown[: MAX_VERSION_CHARS - 9]}#{zlib.crc32(shown.encode()):08x}"
    return shown or None


def name_with_version(name: str, version: str | None) -> str:
    """Return `name [version]`. Names cannot hold square brackets, so this cannot be forged."""
    return f"{name} [{version}]" if version else name


def listed(items: Sequence[str], separator: str = ", ") -> str:
    """Name the first few items, and count the rest."""
    more = len(items) - _MAX_LISTED
    return separator.join(items[:_MAX_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def without_tokens(line: str) -> str:
    """Blank out the secrets in a line of JSON, so that it can be logged."""
    return _TOKEN_FIELD.sub(r"\1...", line)


def _normalise(name: str) -> str:
    return _with_single_spaces(unicodedata.normalize("NFKC", name))


def _with_single_spaces(text: str) -> str:
    return " ".join(word for word in text.split(" ") if word)


def _is_name_character(character: str) -> bool:
    if character in _NAME_PUNCTUATION or character.isalnum():
        # Hangul's fillers count as letters, but show as nothing.
        return "FILLER" not in unicodedata.name(character, "")
    # Many scripts need vowel signs. The invisible joiners and selectors are not allowed.
    title = unicodedata.name(character, "")
    return unicodedata.category(character) in ("Mn", "Mc") and " SIGN " in title
