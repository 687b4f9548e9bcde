"""Reading an `info` that has unknown or invalid fields, and keeping all that is usable in it.

Bots report more than we know of, and authors who come from chess send a `score` in centipawns.
Both go into `Info.extra`, an invalid field under a name such as `invalid_score`. Reading the result
again gives the same message, so it can be relayed.
"""

import math
from itertools import chain, islice
from typing import Any

import msgspec

from oxo_protocol.fields import Count, Message, Score
from oxo_protocol.messages import Info

MAX_EXTRA_BYTES = 1024
"""The most that `Info.extra` may hold, as JSON."""
MAX_EXTRA_FIELDS = 32
MAX_EXTRA_DEPTH = 4
"""How many lists and objects a kept value may nest."""
MAX_NAME_CHARS = 64
INVALID = "invalid_"
OMITTED = "omitted_fields"
"""The key in `Info.extra` that counts the fields which were beyond these limits."""

_MAX_INVALID_BYTES = 64  # With this limit, there is always room to say which fields were invalid.
_OMITTED_BYTES = 32  # This much room is kept for the count.
_MAX_OMITTED = 10**6
_WHOLE_NUMBER = "a whole number that is not negative"
_EXPECTED = {
    "depth": _WHOLE_NUMBER,
    "nodes": _WHOLE_NUMBER,
    "score": "the expected result from 0 to 1, and not centipawns",
    "pv": "a list of moves",
    "string": "text",
    "extra": "an object",
}
_RESERVED = (*_EXPECTED, "type")


class PlainInfo(Message, frozen=True, tag="info", forbid_unknown_fields=True):
    """An `Info` with only valid, known fields. Any other fails to decode, and is salvaged."""

    depth: Count | None = None
    nodes: Count | None = None
    score: Score | None = None
    pv: list[str] | str | None = None
    string: str | None = None


def salvage_info(fields: dict[str, Any]) -> Info:
    """Return the message for the fields of any `info`, which are consumed."""
    del fields["type"]
    known, invalid = {}, {}
    for name in _EXPECTED:
        if (value := fields.pop(name, None)) is not None:
            if name in ("depth", "nodes") and isinstance(value, float) and value.is_integer():
                value = int(value)  # Some languages print every number with a decimal point.
            if _is_valid(name, value):
                known[name] = value
            else:
                invalid[name] = value
    nested = known.pop("extra", {})
    # Stored beside the real fields, an extra one of the same name would be taken for one of them.
    invalid = {name: nested.pop(name) for name in _RESERVED if name in nested} | invalid
    extra = {
        INVALID + name: value if _encoded_size(value) <= _MAX_INVALID_BYTES else None
        for name, value in invalid.items()
    }
    return Info(**known, extra=_with_what_fits(extra, nested | fields) or None)


def describe_invalid(info: Info) -> str | None:
    """Return what to tell the bot's author about the message's invalid fields, if it had any."""
    faults = [
        f"`{name}` must be {expected}"
        for name, expected in _EXPECTED.items()
        if INVALID + name in (info.extra or ())
    ]
    return f"in `info`, {'; '.join(faults)}. The other fields are kept" if faults else None


def _is_valid(name: str, value: Any) -> bool:
    if name == "extra":
        return isinstance(value, dict)
    try:
        msgspec.convert({name: value}, PlainInfo)
        msgspec.json.encode(value)
    except (msgspec.ValidationError, UnicodeError, OverflowError):
        return False
    return True


def _with_what_fits(invalid: dict[str, Any], unknown: dict[str, Any]) -> dict[str, Any]:
    earlier = unknown.pop(OMITTED, 0)
    offered = dict(islice(chain(invalid.items(), unknown.items()), MAX_EXTRA_FIELDS)) | invalid
    kept, room = {}, MAX_EXTRA_BYTES - _OMITTED_BYTES
    for name, value in offered.items():
        if len(name) <= MAX_NAME_CHARS and name.isprintable():
            size = len(msgspec.json.encode(name)) + _encoded_size(value) + len(":,")
            if size <= room:
                kept[name] = value
                room -= int(size)
    omitted = len(unknown) + len(invalid.keys() - unknown.keys()) - len(kept)
    if type(earlier) is int and earlier > 0:
        omitted += earlier
    return kept | {OMITTED: min(omitted, _MAX_OMITTED)} if omitted else kept


def _encoded_size(value: Any) -> float:
    """Return the value's size as JSON, which is infinite if it is not safe to store."""
    try:
        size = len(msgspec.json.encode(value))
    except (UnicodeError, ValueError):
        return math.inf
    return size if size <= MAX_EXTRA_BYTES and _is_safe(value, MAX_EXTRA_DEPTH) else math.inf


def _is_safe(value: Any, depth: int) -> bool:
    match value:
        case int():
            return -(2**63) <= value < 2**63
        case float():
            return math.isfinite(value)
        case list() | dict():
            items = value.values() if isinstance(value, dict) else value
            return depth > 0 and all(_is_safe(item, depth - 1) for item in items)
    return True
