"""One live ladder: when its clients are paired.

Paired the moment that they were free, the two players of a game would meet each other for ever.
So they wait a little for others, and then everyone who waits gets a game.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import trio

from oxo_engine import Game, GameRecord, Limit
from oxo_server.ladder.anchors import Anchor
from oxo_server.ladder.fixture import PAUSE_S, Fixture
from oxo_server.ladder.pairing import Contender, Pair, book, pair_everyone
from oxo_server.library.desk import Desk
from oxo_server.library.requests import Forms, GetForms
from oxo_server.lobby.client import Client
from oxo_server.lobby.hall import Hall
from oxo_server.lobby.house import House
from oxo_server.lobby.settings import LadderSettings
from oxo_server.storage.results import Player

_ENOUGH_FOR_A_ROUND, _MOST_IN_A_ROUND = 16, 32  # Pairing is quadratic, and on the event loop.
_REFRESH_S = 1.0
# Strong clients meet only the top anchor, so the anchors must meet each other.
_GAMES_FOR_EACH_BETWEEN_ANCHORS = 10
_ANCHOR_DOUBT_ELO = 15


@dataclass(frozen=True)
class Resources:
    nursery: trio.Nursery
    hall: Hall
    house: House
    desk: Desk
    settings: LadderSettings
    anchors: Sequence[Anchor]


class Rounds:
    def __init__(self, game: Game, resources: Resources) -> None:
        self.places: dict[Client, Contender] = {}
        self._game = game
        self._resources = resources
        self._settings = resources.settings
        self._anchors = {Contender(a.player, is_anchor=True): a for a in resources.anchors}
        self._waiting: dict[Client, float] = {}
        """Since when, the longest first."""
        self._stirred = trio.Event()
        self._life = trio.CancelScope()
        self._refresh_at = self._paused_until = -math.inf
        self._games_booked = 0
        self._links = cycle(range(1, len(self._anchors)))

    def add(self, client: Client) -> None:
        self.places[client] = Contender(Player(client.name, client.version or ""))
        self._refresh_at = -math.inf
        self.requeue(client)

    def remove(self, client: Client) -> None:
        del self.places[client]
        self._waiting.pop(client, None)
        self._stirred.set()

    def requeue(self, client: Client) -> None:
        if not client.listener:
            self._waiting[client] = trio.current_time()
            self._stirred.set()

    def close(self) -> None:
        self._life.cancel()

    async def run(self) -> None:
        with self._life:
            while True:
                self._stirred = trio.Event()
                if (due := self._next_round_at()) > trio.current_time():
                    with trio.move_on_at(due):
                        await self._stirred.wait()
                    continue
                await self._refresh()
                if not self._pair():
                    with trio.move_on_after(_REFRESH_S):
                        await self._stirred.wait()

    def _next_round_at(self) -> float:
        if not self._waiting:
            return math.inf
        if len(self._waiting) >= min(len(self.places), _ENOUGH_FOR_A_ROUND):
            return self._paused_until
        return max(next(iter(self._waiting.values())) + self._settings.wait, self._paused_until)

    async def _refresh(self) -> None:
        await trio.lowlevel.checkpoint()
        if trio.current_time() < self._refresh_at:
            return
        self._refresh_at = trio.current_time() + _REFRESH_S
        contenders = [*self.places.values(), *self._anchors]
        # Stale ratings pair less well, which is better than not pairing.
        with trio.move_on_after(2 * _REFRESH_S):
            request = GetForms(self._game.name, [contender.player for contender in contenders])
            if isinstance(reply := await self._resources.desk.ask(request), Forms):
                for contender, form in zip(contenders, reply.forms, strict=True):
                    contender.take_on(form)

    def _pair(self) -> bool:
        """Returns whether anyone got a game."""
        clients = {self.places[c]: c for c in islice(self._waiting, _MOST_IN_A_ROUND)}
        anchors = list(self._anchors) if self._resources.house.room > 0 else []
        if len(clients) % 2 and not anchors:
            clients.popitem()  # The last to come, which next time is the first.
        for client in clients.values():
            del self._waiting[client]
        for pair in pair_everyone(clients, anchors):
            self._resources.nursery.start_soon(self._start, pair, clients)
            self._games_booked += 1
            if self._games_booked % _GAMES_FOR_EACH_BETWEEN_ANCHORS == 0:
                self._link_anchors()
        return bool(clients)

    def _link_anchors(self) -> None:
        rungs = sorted(self._anchors, key=lambda anchor: anchor.elo)
        unsure = any(anchor.doubt > _ANCHOR_DOUBT_ELO for anchor in rungs)
        if unsure and self._resources.house.room > 2 and (upper := next(self._links, 0)):
            self._resources.nursery.start_soon(self._start, book(*rungs[upper - 1 : upper + 1]), {})

    async def _start(self, pair: Pair, clients: dict[Contender, Client]) -> None:
        own = {contender: clients[contender] for contender in pair if contender in clients}
        fixture = Fixture([own.get(c) or self._anchors[c] for c in pair], self._resources.house)
        seats = await fixture.gather(self._settings.answer)
        staying = [client for c, client in own.items() if self.places.get(client) is c]
        if seats is None or len(staying) < len(own) or self._life.cancel_called:
            fixture.release()
            for client in staying:
                self.requeue(client)
            return

        def ended(record: GameRecord | None) -> None:
            fixture.release(record)
            if record is None:
                self._paused_until = trio.current_time() + PAUSE_S

        plies = self._settings.opening_plies
        self._resources.hall.open_table(
            seats,
            self._game,
            Limit.from_tc(self._settings.tc),
            ended,
            rated=True,
            opening_plies=self._game.opening_plies if plies is None else plies,
        )
