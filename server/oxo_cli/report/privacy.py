"""Deciding what of a stored game, a status or a version may be shown to other people.

A record is copied field by field, so a field that a later release adds is private until it is
listed here. Text that we wrote around somebody's command or path has that part taken out.
"""

import re
import zlib
from collections.abc import Container, Iterator
from typing import Any

from oxo_engine import GameRecord
from oxo_protocol.text import printable
from oxo_server.launch.program import Program
from oxo_server.model.event import Event

_HIDDEN = "…"
_PUBLIC_FIELDS = (
    *("format", "game_id", "game", "players", "conditions", "rated", "forfeit"),
    *("winner", "reason", "cause", "score", "started", "clock", "margin_ms"),
    *("opening", "moves", "times_ms", "layout", "commitment", "secret", "luck"),
)
# A bot's `string`, and any fields of its own, are its author's debugging output.
_PUBLIC_INFO = frozenset(("depth", "nodes", "score", "pv"))
_MAX_TEXT_CHARS = 2000
# A path starts a word. That leaves alone such text as `1/2` or `C/C++`.
_PATH = re.compile(r"""(?<![^\s'"`=(\[:,])(?:~|\.{1,2}|[A-Za-z]:)?[/\\]+[\w.~-][^\s'"`)\]]*""")
# A resignation may quote the bot's exception, which is as private as its traceback.
_LAST_WORDS = re.compile(r'resigned, saying "[^"]*"?')
# This is a line of the build log, and may quote the entrant's source.
_BUILD_ERROR = re.compile(r"(?<=does not build): .*")


class Redactor:
    """Takes the commands and paths of one event's bots out of text and records."""

    def __init__(self, event: Event | None) -> None:
        entrants = event.entrants if event else ()
        found = {text for entrant in entrants for text in _private_texts(entrant.program)}
        # The longest go first, so that a command is taken out whole.
        self._private = sorted(found, key=lambda text: (-len(text), text))

    def text(self, text: str) -> str:
        """Return the first line. A failure's further lines are the bot's own output."""
        line = text.partition("\n")[0]
        line = _BUILD_ERROR.sub("", line)
        for private in self._private:
            line = line.replace(private, _HIDDEN)
        line = _LAST_WORDS.sub("resigned after a failure", _PATH.sub(_HIDDEN, line))
        return printable(line, _MAX_TEXT_CHARS)

    def record(self, record: GameRecord, own_plies: Container[int] = ()) -> GameRecord:
        """Return what may be shown of a record. It still passes `oxo verify`.

        `own_plies` are the moves that the reader's own bot made, whose `info` is kept whole.
        """
        fields: dict[str, Any] = {name: getattr(record, name) for name in _PUBLIC_FIELDS}
        if record.detail:
            fields["detail"] = self.text(record.detail)
        if record.versions:
            fields["versions"] = tuple(map(public_version, record.versions))
        if record.info:
            fields["info"] = [
                info if ply in own_plies else _public_info(info)
                for ply, info in enumerate(record.info)
            ]
        return GameRecord(**fields)


def public_version(version: str | None) -> str | None:
    """Cut a version at any path. On a ladder it includes options, as in `1.2, Book=/home/a/b`.

    A checksum takes the path's place, so that two such versions stay different.
    """
    if not version:
        return None
    if found := re.search(r"(?<==)[^=]*[/\\]", version) or _PATH.search(version):
        return f"{version[: found.start()]}{_HIDDEN}#{zlib.crc32(version.encode()):08x}"
    return version


def _public_info(info: dict[str, Any] | None) -> dict[str, Any] | None:
    return {key: value for key, value in (info or {}).items() if key in _PUBLIC_INFO} or None


def _private_texts(program: Program) -> Iterator[str]:
    if program.kind in ("house", "remote"):
        words: tuple[str, ...] = ()
    else:
        words = program.words
        # A command of one plain word may also be the bot's name, and so is hidden only in quotes.
        yield f"`{program}`"
        if len(words) > 1:
            yield from (str(program), " ".join(words))
    options = (value for _, value in program.options)
    values = (*words, program.directory or "", *program.own_files, *options)
    # Knowing the paths lets us take out those with spaces, and relative ones.
    yield from (value for value in values if "/" in value and len(value) > 2)
