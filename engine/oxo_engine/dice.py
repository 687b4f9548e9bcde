"""Dice that nobody can foresee and anybody can check afterwards."""

import hashlib
import hmac

SECRET_BYTES = 32


def commitment_to(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def roll_value(secret: bytes, seat: int, number: int) -> int:
    """The large number behind a seat's roll. Each seat counts its own rolls from 0."""
    return int.from_bytes(hmac.digest(secret, b"%d:%d" % (seat, number), "sha256"), "big")
