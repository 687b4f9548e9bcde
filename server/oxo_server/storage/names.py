"""Names that are registered for the ladder.

Only a token's hash is stored. A token is too random to guess, so the hash needs no salt.
"""

import hashlib
import secrets
from typing import NamedTuple

from oxo_protocol.text import name_key
from oxo_server.errors import StorageError
from oxo_server.storage.database import Database, now

_TOKEN_BYTES = 24


class Registration(NamedTuple):
    """A registered name, and the hash of its token."""

    name: str
    token_hash: bytes


def hash_of(token: str) -> bytes:
    return hashlib.sha256(token.strip().encode()).digest()


def new_token() -> str:
    return f"oxo_{secrets.token_hex(_TOKEN_BYTES)}"


def register(
    database: Database, name: str, token: str | None = None, *, replace: bool = True
) -> str:
    """Give the name this token or a new one, and return it."""
    token = token or new_token()
    if not database.change(
        f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO names VALUES (?, ?, ?, ?)",
        *(name_key(name), name, hash_of(token), now()),
    ):
        raise StorageError(f"{name} is registered already")
    return token


def revoke(database: Database, name: str) -> bool:
    """End the name's registration, and return whether it had one."""
    return database.change("DELETE FROM names WHERE key = ?", name_key(name)) > 0


def registration_of(database: Database, name: str) -> Registration | None:
    rows = list(database.select("SELECT name, token_hash FROM names WHERE key = ?", name_key(name)))
    return Registration(*rows[0]) if rows else None


def registrations(database: Database) -> list[Registration]:
    rows = database.select("SELECT name, token_hash FROM names ORDER BY key")
    return [Registration(*row) for row in rows]
