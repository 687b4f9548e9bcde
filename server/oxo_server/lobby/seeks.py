"""Who wants which game, and whose wishes fit together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from oxo_engine import Game, Limit
from oxo_server.lobby.client import Client


@dataclass(frozen=True, eq=False, slots=True)
class Wish:
    """A `seek` that has been checked. With no `opponent` or `house_bot` it is open to anyone."""

    client: Client
    game: Game
    limit: Limit
    chose_limit: bool = False
    seat: int | None = None
    opponent: Client | None = None
    house_bot: str | None = None
    seed: str | None = None
    level: int | None = None

    def accepts(self, other: "Wish") -> bool:
        if self.house_bot or self.game != other.game or self.opponent not in (None, other.client):
            return False
        # Naming an opponent, and no clock, takes the opponent's.
        same_clock = self.limit == other.limit or self._yields_clock or other._yields_clock
        return same_clock and (self.seat is None or self.seat != other.seat)

    def limit_with(self, other: "Wish") -> Limit:
        return other.limit if self._yields_clock else self.limit

    @property
    def _yields_clock(self) -> bool:
        return self.opponent is not None and not self.chose_limit


class SeekBook:
    """Each client's one standing wish, indexed so that pairing need not look at them all."""

    def __init__(self) -> None:
        self._by_client: dict[Client, Wish] = {}
        self._shelves: dict[object, dict[Client, Wish]] = {}

    def __iter__(self) -> Iterator[Wish]:
        return iter(self._by_client.values())

    def __len__(self) -> int:
        return len(self._by_client)

    def of(self, client: Client) -> Wish | None:
        return self._by_client.get(client)

    def challenges_to(self, client: Client) -> Iterator[Wish]:
        """Oldest first."""
        return self._shelf(client)

    def partner_for(self, wish: Wish) -> Wish | None:
        if wish.opponent:
            others: Iterator[Wish | None] = iter([self.of(wish.opponent)])
        else:
            # Open seeks that wait together all want the same seat, so the oldest stands for all.
            oldest = next(self._shelf(_shelf_of(wish)), None)
            others = chain(self.challenges_to(wish.client), [oldest])
        fitting = (o for o in others if o and o.accepts(wish) and wish.accepts(o))
        return next(fitting, None)

    def add(self, wish: Wish) -> None:
        self._by_client[wish.client] = wish
        self._shelves.setdefault(_shelf_of(wish), {})[wish.client] = wish

    def remove(self, client: Client) -> Wish | None:
        if wish := self._by_client.pop(client, None):
            shelf = self._shelves[_shelf_of(wish)]
            del shelf[client]
            if not shelf:
                del self._shelves[_shelf_of(wish)]
        return wish

    def _shelf(self, key: object) -> Iterator[Wish]:
        return iter(self._shelves.get(key, {}).values())


def _shelf_of(wish: Wish) -> object:
    return wish.opponent or wish.house_bot or (wish.game, wish.limit)
