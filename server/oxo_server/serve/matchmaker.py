"""Turning seeks into games: with another seeker, a challenged client or a house bot.

A client has at most one seek. Challenges to a client wait in the order that they came, and it is
offered one at a time, whenever it is idle.
"""

import trio

from oxo_engine import GameRecord, Limit
from oxo_protocol import Challenge, Notice, ProtocolError, Queued
from oxo_server.launch.bot import Bot
from oxo_server.referee.seat import Seat
from oxo_server.serve.client import Client, State
from oxo_server.serve.house_bots import HouseBotPool
from oxo_server.serve.live_games import LiveGames
from oxo_server.serve.seeks import PendingSeek, SeekIndex, with_startup_time
from oxo_server.transport import stalls


class Matchmaker:
    """Holds the pending seeks and challenges, and starts their unrated games."""

    def __init__(
        self, nursery: trio.Nursery, games: LiveGames, house_bots: HouseBotPool, timeout_s: float
    ) -> None:
        self.seeks = SeekIndex()
        self._nursery = nursery
        self._games = games
        self._house_bots = house_bots
        self._timeout_s = timeout_s
        self._offers: dict[Client, tuple[PendingSeek, trio.CancelScope]] = {}
        """The one challenge that each client has been asked to answer, and its timer."""
        self._awaiting_house_bot: set[Client] = set()
        games.on_client_free.append(self._offer_next_challenge)

    def seek(self, seek: PendingSeek) -> None:
        """Replace the client's seek with this one, and start its game if a partner is waiting."""
        client = seek.client
        if seek.house_bot:
            self._house_bots.check_available(seek.house_bot)
        self._remove_seek(client)
        self._cancel_offer(client)
        client.send(Queued(seek.game.name))
        if earlier := self.seeks.find_match(seek):
            self._start_game(earlier, client, earlier.limit_with(seek), seek.seat)
            return
        client.start_seeking()
        self.seeks.add(seek)
        if seek.opponent:
            self._offer_next_challenge(seek.opponent)
        elif seek.house_bot and client not in self._awaiting_house_bot:
            self._awaiting_house_bot.add(client)
            self._nursery.start_soon(self._acquire_house_bot, client)

    def accept_challenge(self, client: Client) -> None:
        """Start the game of the challenge that the client was last offered, if that stands."""
        if offer := self._offers.get(client):
            seek, _ = offer
            self._start_game(seek, client, seek.limit)

    def withdraw(self, client: Client) -> None:
        """Remove the client's seek, which leaves it free to be challenged."""
        self._remove_seek(client)
        self._offer_next_challenge(client)

    def remove_client(self, client: Client, why: str) -> None:
        """Remove the client's seek, and refuse challenges to it with the error "NAME `why`"."""
        self._remove_seek(client)
        for seek in list(self.seeks.challenges_to(client)):
            self.refuse(seek, ProtocolError("unknown", f"{client.name} {why}"))

    def refuse(self, seek: PendingSeek, error: ProtocolError) -> None:
        """Remove a seek and tell its client why, unless it has been replaced meanwhile."""
        if self.seeks.get(seek.client) is seek:
            seek.client.refuse(error, "seek")
            self.withdraw(seek.client)

    def _start_game(
        self, seek: PendingSeek, other: Seat, limit: Limit, other_seat: int | None = None
    ) -> None:
        seeker_starts = seek.seat == 0 or (seek.seat is None and other_seat != 0)
        seats = (seek.client, other) if seeker_starts else (other, seek.client)

        def on_end(record: GameRecord | None) -> None:
            if isinstance(other, Bot):
                self._house_bots.release(other, record)

        limit = with_startup_time(limit, seats)
        # We seat the players first, so that removing their seeks cannot offer them another game.
        self._games.start_game(seats, seek.game, limit, on_end, seed=seek.seed)
        for seat in seats:
            if isinstance(seat, Client):
                self._remove_seek(seat)
                self._cancel_offer(seat)

    def _remove_seek(self, client: Client) -> None:
        seek = self.seeks.remove(client)
        client.stop_seeking()
        if seek and seek.opponent and seek in self._offers.get(seek.opponent, ()):
            self._cancel_offer(seek.opponent)
            self._offer_next_challenge(seek.opponent)

    # Challenges

    def _offer_next_challenge(self, client: Client) -> None:
        if client.state is not State.IDLE or client in self._offers:
            return
        if seek := next(self.seeks.challenges_to(client), None):
            timer = trio.CancelScope()
            self._offers[client] = (seek, timer)
            self._nursery.start_soon(self._expire_offer, client, seek, timer)
            client.send_challenge(Challenge(seek.client.name, seek.game.name, seek.limit.tc or ""))

    def _cancel_offer(self, client: Client) -> None:
        if offer := self._offers.pop(client, None):
            _, timer = offer
            timer.cancel()

    async def _expire_offer(
        self, client: Client, seek: PendingSeek, timer: trio.CancelScope
    ) -> None:
        with timer:
            await stalls.sleep(self._timeout_s)
        if self._offers.get(client) == (seek, timer):
            late = f"{client.name} did not accept within {self._timeout_s:g} s"
            self.refuse(seek, ProtocolError("limit", late))

    # House bots

    async def _acquire_house_bot(self, client: Client) -> None:
        """Start one bot at a time for a client, however often it changes its seek meanwhile."""
        while (seek := self.seeks.get(client)) and (name := seek.house_bot):
            try:
                bot = await self._house_bots.acquire(
                    name,
                    seek.game.name,
                    lambda text: client.send(Notice(text)),
                    seek.seed,
                    seek.level,
                )
            except ProtocolError as error:
                self.refuse(seek, error)
            else:
                if self.seeks.get(client) is seek:
                    self._start_game(seek, bot, seek.limit)
                else:
                    self._house_bots.release(bot)
        self._awaiting_house_bot.remove(client)
