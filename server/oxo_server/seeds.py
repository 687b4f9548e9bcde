"""Seeds. Everything random in an event is derived from its seed by a one-way function."""

import hmac
import secrets

from oxo_engine import InputError

MAX_SEED_CHARS = 256


def random_seed() -> str:
    """Return a seed that is too long to find by trying seeds against a game's commitment."""
    return secrets.token_hex(16)


def checked_seed(seed: str) -> str:
    if not (0 < len(seed) <= MAX_SEED_CHARS and seed.isprintable()):
        raise InputError(f"a seed is 1 to {MAX_SEED_CHARS} printable characters")
    return seed


def derive(seed: str, purpose: str, *numbers: int) -> bytes:
    """Return 32 bytes that reveal neither the seed nor the bytes for any other purpose."""
    label = ":".join([purpose, *map(str, numbers)])
    return hmac.digest(seed.encode(), label.encode(), "sha256")


def bot_seed(seed: str, number: int, seat: int) -> str:
    """Return the value of a bot's `Seed` option in one game."""
    return derive(seed, "bot", number, seat)[:8].hex()
