"""Getting the two players of a live ladder's game ready, off the clock."""

from collections.abc import Sequence

import trio

from oxo_engine import GameRecord
from oxo_protocol import Notice, ProtocolError
from oxo_server.ladder.anchors import Anchor
from oxo_server.launch.bot import Bot
from oxo_server.lobby.client import Client
from oxo_server.lobby.house import House
from oxo_server.referee.seat import Seat

PAUSE_S = 5.0  # After a failure to start an anchor, or to store a game.


class Fixture:
    def __init__(self, players: Sequence[Client | Anchor], house: House) -> None:
        self._players = players
        self._house = house
        self._bots: list[Bot] = []
        self._ready: dict[int, Seat] = {}

    async def gather(self, answer_s: float) -> tuple[Seat, Seat] | None:
        """None if either is not to be had. `release` must follow."""
        # The anchor first: it may have to compile, and a client's `readyok` should be fresh.
        for seat, player in enumerate(self._players):
            if isinstance(player, Anchor):
                try:
                    self._ready[seat] = await self._borrow(player)
                except ProtocolError:
                    await trio.sleep(PAUSE_S if self._house.room > 0 else 0)
                    return None
        async with trio.open_nursery() as nursery:
            for seat, player in enumerate(self._players):
                if isinstance(player, Client):
                    nursery.start_soon(self._await_client, seat, player, answer_s)
        return (self._ready[0], self._ready[1]) if len(self._ready) == 2 else None

    def release(self, record: GameRecord | None = None) -> None:
        for bot in self._bots:
            self._house.give_back(bot, record)

    async def _borrow(self, anchor: Anchor) -> Bot:
        bot = await self._house.lend(anchor.bot, self._say)
        bot.version = anchor.player.version or None
        bot.pace = {"nodes": anchor.nodes} if anchor.nodes else {}
        self._bots.append(bot)
        return bot

    def _say(self, text: str) -> None:
        for player in self._players:
            if isinstance(player, Client):
                player.send(Notice(text))

    async def _await_client(self, seat: int, client: Client, answer_s: float) -> None:
        with trio.move_on_after(answer_s) as wait:
            await client.get_ready()
            self._ready[seat] = client
        if wait.cancelled_caught:
            client.turn_away(ProtocolError("limit", f"`readyok` must come within {answer_s:g} s"))
