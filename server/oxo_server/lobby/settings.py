"""How a server is set up."""

from collections.abc import Mapping

import msgspec

from oxo_engine import Limit
from oxo_engine.clock import DEFAULT_MARGIN_MS
from oxo_engine.game import Layout

DEFAULT_TC = "600+5"  # Enough for a person who types.
DEFAULT_TIMEOUT_S = 60.0


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    house: Mapping[str, int] = {}
    """The house bots, and how many games each may play at once. A game takes a process."""
    boards: Mapping[str, Layout] = {}
    limit: Limit = Limit.from_tc(DEFAULT_TC)
    """The clock for a seek that names none."""
    margin_ms: int = DEFAULT_MARGIN_MS
    timeout_s: float = DEFAULT_TIMEOUT_S
    """For a client to say `id`, and to accept a challenge."""
    most_connections: int = 20_000
