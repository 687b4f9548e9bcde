"""What keeps ratings apart: the conditions of a game, and the variant of a player.

Games under different conditions, which are the limits and the boards, are rated in separate tables.
Within a table, a bot with options or limits of its own is a variant, and has a rating of its own.

These texts are keys in the database, so changing their wording takes a migration.
"""

import zlib
from collections import Counter
from collections.abc import Iterable

import msgspec

from oxo_engine import GameRecord, Limit, get_game
from oxo_engine.game import Layout
from oxo_protocol.text import MAX_VERSION_CHARS, normalise_version


def describe_limits(limit: Limit, memory_mb: int | None = None) -> str:
    # Only a CodinGame program gets time to start, and it must be rated with its opponents.
    thinking = str(msgspec.structs.replace(limit, grace_ms=0))
    return thinking if memory_mb is None else f"{thinking}, {memory_mb} MB"


def commonest(limits: Iterable[str]) -> str:
    """Return the limits that most players have. Their order does not break a tie."""
    return Counter(sorted(limits)).most_common(1)[0][0]


def describe_conditions(limits: str, game: str, layout: Layout | None) -> str:
    if layout is None or layout == get_game(game).layout:
        return limits
    return f"{limits}, own boards #{zlib.crc32(msgspec.json.encode(layout)):08x}"


def conditions_of(record: GameRecord) -> str:
    """Return a game's conditions. A server's players share one limit, so it need not name them."""
    if record.conditions:
        return record.conditions
    limits = describe_limits(record.clock[0] if record.clock else Limit())
    return describe_conditions(limits, record.game, record.layout)


def describe_options(options: Iterable[tuple[str, str]]) -> str:
    """Return `A=1, B=2`. A long text is cut, and ends in a checksum of the whole."""
    whole = ", ".join(f"{name}={value}" for name, value in sorted(options))
    if len(whole) <= MAX_VERSION_CHARS:
        return whole
    return f"{whole[:MAX_VERSION_CHARS]}#{zlib.crc32(ascii(whole).encode()):08x}"


def describe_variant(
    own_limits: str, event_limits: str, options: Iterable[tuple[str, str]]
) -> str | None:
    """Return how a player differs from the bot at its defaults, or None if it does not."""
    parts = (own_limits if own_limits != event_limits else "", describe_options(options))
    return ", ".join(filter(None, parts)) or None


def rated_version(version: str | None, variant: str | None) -> str:
    """Return the version under which a variant is rated, such as `1.2, Depth=3`."""
    if not variant:
        return version or ""
    return normalise_version(f"{version}, {variant}" if version else variant) or ""
