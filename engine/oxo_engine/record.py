"""The record of a finished game: what is stored, exported and verified."""

from typing import Annotated, Any, ClassVar, Literal

import msgspec

from oxo_engine.clock import DEFAULT_MARGIN_MS, Limit
from oxo_engine.errors import RecordError
from oxo_engine.game import Layout

Reason = Literal[
    "line", "target", "exhausted", "resign", "time", "illegal", "disconnect", "aborted"
]
RULE_REASONS = ("line", "target", "exhausted")
"""The reasons of a game that the rules ended, so that its last position has an outcome."""
LAUNCH_CAUSES = frozenset(("build", "start", "processes", "disk", "output"))
"""The causes that only the launcher of a bot can find, and that a `resign` cannot claim."""
PLAYER_CAUSES = frozenset(
    ("crash", "memory", "hang", "connection", "quit", "protocol", "time", "illegal", "other")
) | {"idle", *LAUNCH_CAUSES}
"""The causes that lie with a player. docs/faults.md says what each means."""
HOST_CAUSES = frozenset(("stall", "house_bot", "shutdown", "server"))
"""The causes that lie with the host. A game with one of them is aborted."""
OptionValues = dict[str, bool | int | float | str]


class GameRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Everything about one finished game, so that it can be replayed with no other data.

    Pairs are indexed by seat. `times_ms` and `info` have an entry for each of `moves`, which
    includes the rolls and the first `opening` moves that no player chose. docs/records.md describes
    each field.
    """

    FORMAT: ClassVar[int] = 1

    format: int
    game_id: str
    game: str
    players: tuple[str, str]
    versions: tuple[str | None, str | None] | None = None
    builds: tuple[str | None, str | None] | None = None
    options: tuple[OptionValues | None, OptionValues | None] | None = None
    conditions: str | None = None
    variants: tuple[str | None, str | None] | None = None
    rated: bool = False
    winner: Literal[0, 1] | None
    reason: Reason
    cause: str | None = None
    detail: str | None = None
    forfeit: bool = False
    score: tuple[int, int] | None = None
    started: str | None = None
    clock: tuple[Limit, Limit] | None = None
    margin_ms: Annotated[int, msgspec.Meta(ge=0, le=2**31)] | None = None
    opening: Annotated[int, msgspec.Meta(ge=0)]
    moves: list[str]
    times_ms: list[Annotated[float, msgspec.Meta(ge=0)] | None]
    info: list[dict[str, Any] | None] | None = None
    layout: Layout | None = None
    commitment: str | None = None
    secret: str | None = None
    luck: float | None = None
    stderr: list[str] | None = None

    @property
    def margin(self) -> int:
        """By how many milliseconds a move was allowed to overrun its time."""
        return DEFAULT_MARGIN_MS if self.margin_ms is None else self.margin_ms

    def summary(self) -> str:
        """Return the result as one line, such as `ann 1-0 bob (line)`."""
        points = {0: "1-0", 1: "0-1", None: "1/2-1/2"}[self.winner]
        score = f", {self.score[0]} to {self.score[1]}" if self.score else ""
        result = ("0-0" if self.forfeit else "*") if self.reason == "aborted" else points
        score = ", forfeit" if self.forfeit else score
        first, second = self.players
        if first == second and self.versions:
            first, second = (f"{first} [{version or ''}]" for version in self.versions)
        return f"{first} {result} {second} ({self.cause or self.reason}{score})"

    def to_json(self) -> bytes:
        """Return the record as one line of JSON, without a newline."""
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, line: bytes | str) -> "GameRecord":
        """Read a record, or raise a RecordError. Only `verify` checks its moves and result."""
        try:
            # We read the format first, since a later one may have fields that we cannot decode.
            version = msgspec.json.decode(line, type=_Versioned).format
            if version == cls.FORMAT:
                return msgspec.json.decode(line, type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            cause = str(error)[:200].encode("unicode_escape").decode()
            raise RecordError(f"not a game record: {cause}") from None
        except RecursionError:
            raise RecordError("not a game record: it is nested too deeply") from None
        raise RecordError(f"the record has format {version}; this release reads {cls.FORMAT}")


class _Versioned(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=0, le=2**31)]
