"""Keeping other people's text harmless: names, `info` strings and stderr."""

import re
import unicodedata
import zlib

from oxo_protocol.errors import ProtocolError

MAX_NAME_CHARS = 40
MAX_VERSION_CHARS = 64
_NAME_PUNCTUATION = " -_.+#()'"
# Cyrillic and Greek letters that pass for Latin ones in either case. Keys are stored, so adding to
# this takes a migration.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухѕіјԁԛԝαβεζηικμνορτυχ",
    "abekmhopctyxsijdqwabezhikmnoptyx",
)
_TOKEN_FIELD = re.compile(r'("(?:token|resume)"\s*:\s*")[^"]*')


def printable(text: str, most: int = 200) -> str:
    """At most `most` characters of the text, with control and invisible characters escaped."""
    shown = text[:most]
    if not shown.isprintable():
        shown = "".join(
            c if c.isprintable() else c.encode("unicode_escape").decode() for c in shown
        )
    return shown + "..." if len(text) > most else shown


def checked_name(name: str) -> str:
    """A name as it will be shown, or a ProtocolError that says what a name may hold."""
    tidy = _tidy(name)
    if not (0 < len(tidy) <= MAX_NAME_CHARS and tidy[0].isalnum() and all(map(_suits_name, tidy))):
        raise ProtocolError(
            "malformed",
            f"a name is 1 to {MAX_NAME_CHARS} letters, digits, spaces and "
            f"{_NAME_PUNCTUATION.strip()}, and starts with a letter or digit",
        )
    return tidy


def closest_name(name: str) -> str:
    """The nearest thing to `name` that `checked_name` accepts."""
    kept = "".join(c if _suits_name(c) else "_" for c in _tidy(name))
    while kept and not kept[0].isalnum():
        kept = kept[1:]
    return kept[:MAX_NAME_CHARS].strip() or "bot"


def numbered_name(name: str, number: int) -> str:
    """The name for the `number`th player to ask for this one."""
    suffix = f"-{number}"
    return name if number == 1 else name[: MAX_NAME_CHARS - len(suffix)] + suffix


def name_key(name: str) -> str:
    """Names with the same key are the same name."""
    return _tidy(name).casefold().translate(_LOOK_ALIKES)


def tidy_version(version: str | None) -> str | None:
    """A version as it will be shown. Long ones are cut, and still differ."""
    shown = " ".join(printable(_tidy(version or ""), 256).split())
    if len(shown) > MAX_VERSION_CHARS:
        return f"{shown[: MAX_VERSION_CHARS - 9]}#{zlib.crc32(shown.encode()):08x}"
    return shown or None


def titled(name: str, version: str | None) -> str:
    """No name has a square bracket, so none can pass for another's version."""
    return f"{name} [{version}]" if version else name


def without_tokens(line: str) -> str:
    return _TOKEN_FIELD.sub(r"\1...", line)


def _tidy(name: str) -> str:
    return " ".join(word for word in unicodedata.normalize("NFKC", name).split(" ") if word)


def _suits_name(character: str) -> bool:
    if character in _NAME_PUNCTUATION or character.isalnum():
        # Hangul's fillers count as letters, but show as nothing.
        return "FILLER" not in unicodedata.name(character, "")
    # Vowel signs, which many scripts need; not the invisible joiners and selectors.
    title = unicodedata.name(character, "")
    return unicodedata.category(character) in ("Mn", "Mc") and " SIGN " in title
