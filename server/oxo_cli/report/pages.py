"""Making a report's HTML and its packed data.

Jinja escapes every value, and JSON is written with no `<` in it, so an entrant's text cannot become
markup. A page's policy also lets only scripts with its own nonce run.
"""

import base64
import gzip
import secrets
from datetime import UTC, datetime
from functools import cache

import jinja2
import msgspec

from oxo_cli import output
from oxo_clients.web import inline
from oxo_clients.web.replays import replay_of
from oxo_engine import GameRecord, InputError
from oxo_protocol.readable import describe_ending
from oxo_protocol.text import printable
from oxo_server.errors import StorageError
from oxo_server.storage.database import Database

_MAX_LINE_CHARS = 2000


def render(template: str, script: str, generator: str, **values: object) -> str:
    """Return a page that holds the styles, the module `script`, and all that it imports."""
    return (
        _environment()
        .get_template(template)
        .render(
            generator=generator,
            # An entrant's text was stored before this was drawn, and so cannot contain it.
            nonce=secrets.token_urlsafe(18),
            styles=inline.styles(),
            icon=inline.icon_url(),
            import_map=inline.import_map(script),
            script=inline.module_name(script),
            written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            **values,
        )
    )


def pack(value: object) -> str:
    """Return JSON, compressed and in base64. A replay's frames shrink about twentyfold."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), 5, mtime=0)).decode()


def packed_replay(record: GameRecord) -> str:
    try:
        return pack(replay_of(record))
    except ValueError as error:
        raise StorageError(f"game {record.game_id} is damaged: {error}") from None


def stored_record(database: Database, game_id: str) -> GameRecord:
    try:
        if record := database.record(game_id):
            return record
    except InputError as error:
        raise StorageError(f"game {game_id} is damaged: {error}") from None
    raise StorageError(f"{database.path} lists game {game_id}, but has no record of it")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_function"] = lambda value: msgspec.json.encode(value).decode()
    environment.policies["json.dumps_kwargs"] = {}
    environment.filters |= {
        "thousands": "{:,}".format,
        "points": lambda points: f"{points:,.1f}".removesuffix(".0"),
        "signed": output.signed,
        "plus_minus": output.plus_minus,
        "duration": _duration,
        "ending": lambda game: describe_ending(game.reason, game.cause),
        "program_output": _program_output,
    }
    return environment


def _duration(ms: float) -> str:
    return f"{ms / 1000:,.2f} s" if ms >= 1000 else f"{ms:.{0 if ms >= 100 else 1 + (ms < 1)}f} ms"


def _program_output(text: str) -> str:
    """Escape control characters, as the terminal's messages do, but keep the lines."""
    lines = text.replace("\r\n", "\n").rstrip("\n").expandtabs().split("\n")
    return "\n".join(printable(line, _MAX_LINE_CHARS) for line in lines)
