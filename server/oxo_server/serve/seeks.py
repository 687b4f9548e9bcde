"""Seeks: checking a client's request for a game, and finding two requests that fit together."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from msgspec.structs import replace

from oxo_engine import Game, InputError, Limit, get_game
from oxo_engine.errors import quote, unknown_name_message
from oxo_engine.game import Layout
from oxo_protocol import ProtocolError, Seek
from oxo_protocol.text import name_key
from oxo_server.referee.seat import Seat
from oxo_server.seeds import checked_seed
from oxo_server.serve.client import Client

MAX_STARTUP_MS = 1000
_LEVELS = {str(level): level for level in range(100)}
_read_tc = lru_cache(maxsize=32)(Limit.from_tc)  # Games with the same clock share one `Limit`.


@dataclass(frozen=True, eq=False, slots=True)
class PendingSeek:
    """A `seek` that has been checked.

    With an `opponent` it is a challenge. With neither that nor a `house_bot`, it is open to anyone.
    """

    client: Client
    game: Game
    limit: Limit
    chose_limit: bool = False
    """Whether the client named a clock, or `limit` is the server's default."""
    seat: int | None = None
    opponent: Client | None = None
    house_bot: str | None = None
    seed: str | None = None
    level: int | None = None
    immediate: bool = False

    def accepts(self, other: "PendingSeek") -> bool:
        if self.house_bot or self.game != other.game or self.opponent not in (None, other.client):
            return False
        same_clock = self.limit == other.limit or self._takes_any_clock or other._takes_any_clock
        return same_clock and (self.seat is None or self.seat != other.seat)

    def limit_with(self, other: "PendingSeek") -> Limit:
        return other.limit if self._takes_any_clock else self.limit

    @property
    def _takes_any_clock(self) -> bool:
        """A seek that names an opponent, and no clock, takes that opponent's."""
        return self.opponent is not None and not self.chose_limit


class SeekValidator:
    """Turns a `seek` message into a `PendingSeek`, or raises a ProtocolError."""

    def __init__(
        self,
        boards: Mapping[str, Layout],
        default_limit: Limit,
        house_bots: Collection[str],
        online: Mapping[str, Client],
    ) -> None:
        self._boards = boards
        self._default_limit = default_limit
        self._house_bots = house_bots
        self._online = online

    def find_game(self, name: str) -> Game:
        try:
            return get_game(name, boards=self._boards)
        except InputError as error:
            raise ProtocolError("unknown", str(error)) from None

    def validate(self, client: Client, seek: Seek) -> PendingSeek:
        game = self.find_game(seek.game)
        try:
            limit = self._default_limit if seek.tc is None else _read_tc(seek.tc)
            seed = None if seek.seed is None else checked_seed(seek.seed)
        except InputError as error:
            raise ProtocolError("malformed", str(error)) from None
        key = name_key(seek.opponent or "")
        house_bot = key if key in self._house_bots else None
        if (seed is not None or seek.options) and not house_bot:
            what = "options are" if seek.options else "a seed is"
            raise ProtocolError("unexpected", f"{what} allowed only against a house bot")
        opponent = None
        if seek.opponent and key and not house_bot:
            opponent = self._find_opponent(client, seek.opponent, game.name)
        return PendingSeek(
            client,
            game,
            limit,
            chose_limit=seek.tc is not None,
            seat=seek.seat,
            opponent=opponent,
            house_bot=house_bot,
            seed=seed,
            level=_level(seek),
            immediate=seek.immediate and not house_bot,
        )

    def _find_opponent(self, seeker: Client, name: str, game: str) -> Client:
        opponent = self._online.get(name_key(name))
        if opponent is None and seeker.is_browser:
            raise ProtocolError("unknown", f"{quote(name)} is not online")
        if opponent is None:
            cause = unknown_name_message("opponent", name, self._house_bots)
            raise ProtocolError("unknown", f"{cause}, or a client that `list` shows")
        if opponent is seeker:
            raise ProtocolError("unexpected", "you cannot play yourself; name someone else")
        if opponent.is_on_ladder:
            raise ProtocolError("unexpected", f"{opponent.name} is on a ladder, and takes no seeks")
        if not opponent.plays(game):
            raise ProtocolError("unknown", f"{opponent.name} does not play {quote(game)}")
        return opponent


def _level(seek: Seek) -> int | None:
    """Read the one option that a client may set. Others could take the server's memory or cores."""
    level = None
    for name, value in (seek.options or {}).items():
        if name.lower() != "level" or (level := _LEVELS.get(str(value))) is None:
            raise ProtocolError("malformed", "the only option is Level, a small whole number")
    return level


def with_startup_time(limit: Limit, seats: Iterable[Seat]) -> Limit:
    """Return the limit with the first move's grace that a client asked for, unless it has its own.

    Both seats get it, because nobody can check that a client needs it.
    """
    asked_ms = max((seat.startup_ms for seat in seats if isinstance(seat, Client)), default=0)
    if limit.grace_ms or not asked_ms:
        return limit
    return replace(limit, grace_ms=min(asked_ms, MAX_STARTUP_MS))


class SeekIndex:
    """Each client's one pending seek, grouped so that pairing need not look at them all.

    A group is the challenges to one client, the seeks of one house bot, or the open seeks for one
    game and clock. Within it, the oldest comes first.
    """

    def __init__(self) -> None:
        self._by_client: dict[Client, PendingSeek] = {}
        self._groups: dict[object, dict[Client, PendingSeek]] = {}

    def __iter__(self) -> Iterator[PendingSeek]:
        return iter(self._by_client.values())

    def __len__(self) -> int:
        return len(self._by_client)

    def get(self, client: Client) -> PendingSeek | None:
        return self._by_client.get(client)

    def challenges_to(self, client: Client) -> Iterator[PendingSeek]:
        return self._group(client)

    def find_match(self, seek: PendingSeek) -> PendingSeek | None:
        if seek.opponent:
            others: Iterator[PendingSeek | None] = iter([self.get(seek.opponent)])
        else:
            # Open seeks in one group all want the same seat, or they would have been paired. So
            # if the oldest does not fit, none does.
            oldest = next(self._group(_group_key(seek)), None)
            others = chain(self.challenges_to(seek.client), [oldest])
        fitting = (o for o in others if o and o.accepts(seek) and seek.accepts(o))
        return next(fitting, None)

    def add(self, seek: PendingSeek) -> None:
        self._by_client[seek.client] = seek
        self._groups.setdefault(_group_key(seek), {})[seek.client] = seek

    def remove(self, client: Client) -> PendingSeek | None:
        if seek := self._by_client.pop(client, None):
            group = self._groups[_group_key(seek)]
            del group[client]
            if not group:
                del self._groups[_group_key(seek)]
        return seek

    def _group(self, key: object) -> Iterator[PendingSeek]:
        return iter(self._groups.get(key, {}).values())


def _group_key(seek: PendingSeek) -> object:
    return seek.opponent or seek.house_bot or (seek.game, seek.limit)
