"""The job, which is the unit of work that an executor plays."""

import msgspec
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_server.model.event import Entrant, Rules
from oxo_server.referee.scoresheet import GameConfig
from oxo_server.storage.conditions import describe_conditions


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """One game of an event, with all that is needed to play it on any machine.

    Each tuple of two is in seat order.
    """

    game_id: str
    number: int
    """Its place in the event's schedule, from 1."""
    pair: int
    """The number of the first game of its seat-swapped pair."""
    mini_match: int
    """The number of the first game of its tour. In other formats it equals `pair`."""
    players: tuple[int, int]
    """Indexes into the event's entrants."""
    entrants: tuple[Entrant, Entrant]
    rules: Rules
    opening: tuple[str, ...]
    secret: bytes
    """The dice are derived from this."""
    seeds: tuple[str, str]
    """The value of each bot's `Seed` option."""
    margin_ms: int
    timeout_s: float
    limits: str = ""
    """The event's shared limits, by which the game is rated."""
    rated: bool = False

    def config(self) -> GameConfig:
        return GameConfig(
            game_id=self.game_id,
            game=self.rules.game,
            secret=self.secret,
            limits=(self.entrants[0].limit, self.entrants[1].limit),
            margin_ms=self.margin_ms,
            opening=self.opening,
            timeout_s=self.timeout_s,
            rated=self.rated,
        )

    def labelled(self, record: GameRecord) -> GameRecord:
        """Return the game's record with the players and conditions that it is rated under."""
        first, second = self.entrants
        variants = (first.variant(self.limits), second.variant(self.limits))
        return replace(
            record,
            players=(first.stored_name, second.stored_name),
            conditions=describe_conditions(self.limits, self.rules.name, self.rules.layout),
            variants=variants if any(variants) else None,
        )
