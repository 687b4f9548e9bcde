"""Names that are registered for the ladder.

Only a token's hash is stored. A token is too random to guess, so the hash needs no salt.
"""

import hashlib
import secrets
from typing import NamedTuple

from oxo_protocol.text import name_key
from oxo_server.storage.database import Database, now

_TOKEN_BYTES = 24


class Registration(NamedTuple):
    """A registered name, and the hash of its token."""

    name: str
    token_hash: bytes


def hash_of(token: str) -> bytes:
    return hashlib.sha256(token.strip().encode()).digest()


def register(database: Database, name: str) -> str:
    """Return a new token for the name. It replaces any earlier one."""
    token = f"oxo_{secrets.token_hex(_TOKEN_BYTES)}"
    database.change(
        "INSERT OR REPLACE INTO names VALUES (?, ?, ?, ?)",
        *(name_key(name), name, hash_of(token), now()),
    )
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
