"""What the tables derive from a record: its players, and a digest that shows a repeat."""

import hashlib
from typing import NamedTuple

from oxo_engine import GameRecord
from oxo_protocol.text import name_key
from oxo_server.storage.conditions import conditions_of, rated_version

# These are the kinds of event: one run of a server, a match or tournament, a batch of ladder games,
# and a tuning run. A player has the kind of its event, except that a rated game always has LADDER
# players. A tuning run's players change in every pair of games, so they are never rated.
LOBBY = "lobby"
EVENT = "event"
LADDER = "ladder"
TUNE = "tune"


class Player(NamedTuple):
    """One version of a bot. Each version has a rating of its own."""

    name: str
    version: str = ""

    @property
    def key(self) -> "Player":
        return Player(name_key(self.name), self.version)


class PlayerRow(NamedTuple):
    """A row of the `players` table. The first five columns are its identity."""

    key: str
    game: str
    kind: str
    conditions: str
    version: str
    variant: str
    name: str


def players_of(record: GameRecord, event_kind: str) -> list[PlayerRow]:
    kind = LADDER if record.rated else event_kind
    # Nobody is rated in the lobby, where each game may have another clock.
    conditions = "" if kind == LOBBY else conditions_of(record)
    versions, variants = record.versions or (None, None), record.variants or (None, None)
    return [
        PlayerRow(
            name_key(name),
            *(record.game, kind, conditions),
            *(rated_version(version, variant), variant or "", name),
        )
        for name, version, variant in zip(record.players, versions, variants, strict=True)
    ]


def stored_digest(record: GameRecord) -> int | None:
    """Return the `digest` column. A forfeit has none, since it repeats no game."""
    return None if record.forfeit else digest_of(record)


def digest_of(record: GameRecord) -> int:
    """Return a 64-bit hash of a game's rules, moves and rolls."""
    played = " ".join([record.game, *record.moves]).encode()
    return int.from_bytes(hashlib.blake2b(played, digest_size=8).digest(), signed=True)
