"""Everything random in an event comes, one-way, from its seed."""

import hmac
import secrets

from oxo_engine import InputError

MAX_SEED_CHARS = 256


def random_seed() -> str:
    """Too long to find by trying seeds against a commitment."""
    return secrets.token_hex(16)


def checked_seed(seed: str) -> str:
    if not (0 < len(seed) <= MAX_SEED_CHARS and seed.isprintable()):
        raise InputError(f"a seed is 1 to {MAX_SEED_CHARS} printable characters")
    return seed


def derive(seed: str, purpose: str, *numbers: int) -> bytes:
    """32 bytes that tell nothing about the seed, or about those for any other purpose."""
    label = ":".join([purpose, *map(str, numbers)])
    return hmac.digest(seed.encode(), label.encode(), "sha256")


def bot_seed(seed: str, number: int, seat: int) -> str:
    """The value of a bot's `Seed` option in one game."""
    return derive(seed, "bot", number, seat)[:8].hex()
