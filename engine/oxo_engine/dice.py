"""Dice that nobody can foresee and anybody can check afterwards.

Every roll of a game follows from one secret. The referee publishes the secret's hash, called the
commitment, before the first move, and the secret itself with the result.
"""

import hashlib
import hmac

SECRET_BYTES = 32


def commitment_to(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def roll_value(secret: bytes, seat: int, number: int) -> int:
    """Return the random number behind a seat's roll. Each seat counts its own rolls from 0."""
    return int.from_bytes(hmac.digest(secret, b"%d:%d" % (seat, number), "sha256"), "big")
