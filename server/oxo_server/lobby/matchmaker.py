"""Turning wishes into games: with another seeker, a challenged client or a house bot."""

import trio

from oxo_engine import GameRecord, Limit
from oxo_protocol import Challenge, Notice, ProtocolError, Queued
from oxo_server.launch.bot import Bot
from oxo_server.lobby.client import Client
from oxo_server.lobby.hall import Hall
from oxo_server.lobby.house import House
from oxo_server.lobby.seeks import SeekBook, Wish
from oxo_server.referee.seat import Seat


class Matchmaker:
    def __init__(self, nursery: trio.Nursery, hall: Hall, house: House, timeout_s: float) -> None:
        self.seeks = SeekBook()
        self._nursery = nursery
        self._hall = hall
        self._house = house
        self._timeout_s = timeout_s
        self._invited: dict[Client, tuple[Wish, trio.CancelScope]] = {}
        """The one challenge that each client has been asked to answer, and its timer."""
        self._fetching: set[Client] = set()
        hall.on_free.append(self._invite)

    def seek(self, wish: Wish) -> None:
        client = wish.client
        if wish.house_bot:
            self._house.check_free(wish.house_bot)
        self._drop_wish(client)
        self._drop_invitation(client)
        client.send(Queued(wish.game.name))
        if earlier := self.seeks.partner_for(wish):
            self._start(earlier, client, earlier.limit_with(wish), wish.seat)
            return
        self.seeks.add(wish)
        if wish.opponent:
            self._invite(wish.opponent)
        elif wish.house_bot and client not in self._fetching:
            self._fetching.add(client)
            self._nursery.start_soon(self._fetch_house_bot, client)

    def accept(self, client: Client) -> None:
        """A `readyok`: it accepts the challenge that the client was last sent, if that stands."""
        if invitation := self._invited.get(client):
            wish = invitation[0]
            self._start(wish, client, wish.limit)

    def withdraw(self, client: Client) -> None:
        self._drop_wish(client)
        self._invite(client)

    def forget(self, client: Client, why: str) -> None:
        """The client takes no more part in seeks."""
        self._drop_wish(client)
        for wish in list(self.seeks.challenges_to(client)):
            self.refuse(wish, ProtocolError("unknown", f"{client.name} {why}"))

    def refuse(self, wish: Wish, error: ProtocolError) -> None:
        if self.seeks.of(wish.client) is wish:
            wish.client.refuse(error, "seek")
            self.withdraw(wish.client)

    def _start(self, wish: Wish, other: Seat, limit: Limit, other_seat: int | None = None) -> None:
        first = wish.seat == 0 or (wish.seat is None and other_seat != 0)
        seats = (wish.client, other) if first else (other, wish.client)

        def ended(record: GameRecord | None) -> None:
            if isinstance(other, Bot):
                self._house.give_back(other, record)

        # Seated first, neither can be invited to another game by what follows.
        self._hall.open_table(seats, wish.game, limit, ended, seed=wish.seed)
        for seat in seats:
            if isinstance(seat, Client):
                self._drop_wish(seat)
                self._drop_invitation(seat)

    def _drop_wish(self, client: Client) -> None:
        wish = self.seeks.remove(client)
        if wish and wish.opponent and wish in self._invited.get(wish.opponent, ()):
            self._drop_invitation(wish.opponent)
            self._invite(wish.opponent)

    # Challenges

    def _invite(self, client: Client) -> None:
        """Put the oldest challenge to a client that is doing nothing else."""
        busy = client.listener or client.on_ladder or self.seeks.of(client)
        if busy or client.gone or client in self._invited:
            return
        if wish := next(self.seeks.challenges_to(client), None):
            timer = trio.move_on_after(self._timeout_s)
            self._invited[client] = (wish, timer)
            self._nursery.start_soon(self._expire, client, wish, timer)
            client.invite(Challenge(wish.client.name, wish.game.name, wish.limit.tc or ""))

    def _drop_invitation(self, client: Client) -> None:
        if invitation := self._invited.pop(client, None):
            invitation[1].cancel()

    async def _expire(self, client: Client, wish: Wish, timer: trio.CancelScope) -> None:
        with timer:
            await trio.sleep_forever()
        if self._invited.get(client) == (wish, timer):
            late = f"{client.name} did not accept within {self._timeout_s:g} s"
            self.refuse(wish, ProtocolError("limit", late))

    # House bots

    async def _fetch_house_bot(self, client: Client) -> None:
        """One at a time for each client, however often it changes its mind."""
        while (wish := self.seeks.of(client)) and (name := wish.house_bot):
            try:
                bot = await self._house.lend(
                    name, lambda text: client.send(Notice(text)), wish.seed, wish.level
                )
            except ProtocolError as error:
                self.refuse(wish, error)
            else:
                if self.seeks.of(client) is wish:
                    self._start(wish, bot, wish.limit)
                else:
                    self._house.give_back(bot)
        self._fetching.remove(client)
