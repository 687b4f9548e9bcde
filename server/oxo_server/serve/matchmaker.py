"""Turning seeks into games: with another seeker, a challenged client or a house bot.

A client has at most one seek.
"""

from functools import partial

import trio

from oxo_engine import GameRecord, Limit
from oxo_protocol import Error, Notice, ProtocolError, Queued
from oxo_protocol.text import printable
from oxo_server.launch.bot import Bot
from oxo_server.referee.seat import Seat
from oxo_server.serve.challenges import Challenges, Ending
from oxo_server.serve.client import Client
from oxo_server.serve.house_bots import HouseBotPool
from oxo_server.serve.live_games import LiveGames
from oxo_server.serve.seeks import PendingSeek, SeekIndex, with_startup_time

MAX_REASON_CHARS = 200


class Matchmaker:
    """Holds the pending seeks and challenges, and starts their unrated games."""

    def __init__(
        self, nursery: trio.Nursery, games: LiveGames, house_bots: HouseBotPool, timeout_s: float
    ) -> None:
        self.seeks = SeekIndex()
        self._nursery = nursery
        self._games = games
        self._house_bots = house_bots
        on_expired = partial(self._refuse, ending="expired")
        self._challenges = Challenges(nursery, self.seeks, timeout_s, on_expired)
        self._awaiting_house_bot: set[Client] = set()
        games.on_client_free.append(self._challenges.offer_next)

    def seek(self, seek: PendingSeek) -> None:
        """Replace the client's seek with this one, and start its game if a partner is waiting."""
        client = seek.client
        if seek.immediate and not self.seeks.find_match(seek):
            who = f"{seek.opponent.name} is not" if seek.opponent else "nobody is"
            raise ProtocolError("unknown", f"{who} seeking that game now")
        # A bot that is starting for the client's last seek is given back first, and leaves room.
        if seek.house_bot and client not in self._awaiting_house_bot:
            self._house_bots.check_available(seek.house_bot, client.address)
        self._remove_seek(client, "replaced")
        if earlier := self.seeks.find_match(seek):
            client.send(Queued(seek.game.name))
            self._start_game(earlier, client, earlier.limit_with(seek), seek.seat)
            return
        client.start_seeking()
        self._challenges.suspend_offer(client)
        self.seeks.add(seek)
        if seek.opponent:
            self._challenges.add(seek, seek.opponent)
            return
        client.send(Queued(seek.game.name))
        if seek.house_bot and client not in self._awaiting_house_bot:
            self._awaiting_house_bot.add(client)
            self._nursery.start_soon(self._acquire_house_bot, client)

    def stop_seeking(self, client: Client, ending: Ending | None = "withdrawn") -> None:
        """Remove the client's seek, which leaves it free to be challenged."""
        self._remove_seek(client, ending)
        self._challenges.offer_next(client)

    def remove_client(self, client: Client) -> None:
        """End the seek of a client that has left or joined a ladder, and the challenges to it."""
        why = "has joined a ladder" if client.is_connected else "has left"
        self._remove_seek(client, "replaced" if client.is_connected else "left")
        for seek in list(self.seeks.challenges_to(client)):
            self._refuse(seek, ProtocolError("unknown", f"{client.name} {why}"))
        self._challenges.forget(client)

    def close(self, why: str) -> None:
        """Refuse every seek, because the server is shutting down."""
        # The newest go first, so that none is offered in place of another.
        for seek in reversed(list(self.seeks)):
            seek.client.refuse(ProtocolError("limit", why), "seek")
            self._remove_seek(seek.client, "shutdown")

    # Answers to challenges

    def accept(self, client: Client, challenge_id: str | None) -> None:
        seek = self._challenges.answered_by(client, challenge_id, accepts=True)
        self._start_game(seek, client, seek.limit)

    def on_readyok(self, client: Client) -> None:
        if seek := self._challenges.accepted_by_readyok(client):
            self._start_game(seek, client, seek.limit)

    def decline(self, client: Client, challenge_id: str | None, reason: str | None) -> None:
        seek = self._challenges.answered_by(client, challenge_id, accepts=False)
        text = f"{client.name} declined"
        if said := (reason or "").strip():
            # A client wrote it, so it is marked as a quotation. Escapes lengthen the text, so it is
            # cut a second time.
            said = printable(printable(said, MAX_REASON_CHARS), MAX_REASON_CHARS).replace('"', "'")
            text += f', saying "{said}"'
        seek.client.send(Error("declined", text, "seek"))
        if client.types_commands:
            client.send(Notice(f"You have declined the challenge from {seek.client.name}."))
        self.stop_seeking(seek.client, None)

    def withdraw(self, client: Client, challenge_id: str | None) -> None:
        own_id = self._challenges.id_of(self.seeks.get(client))
        if own_id is None:
            raise ProtocolError("unknown", "you have no challenge to withdraw")
        if challenge_id not in (None, own_id):
            raise ProtocolError("unknown", f"the id of your challenge is {own_id}")
        if client.types_commands:
            client.send(Notice("You have withdrawn your challenge."))
        self.stop_seeking(client)

    # Ending a seek

    def _refuse(
        self, seek: PendingSeek, error: ProtocolError, ending: Ending | None = None
    ) -> None:
        """Remove a seek and tell its client why, unless it has been replaced meanwhile."""
        if self.seeks.get(seek.client) is seek:
            seek.client.refuse(error, "seek")
            self.stop_seeking(seek.client, ending)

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
        self._games.start_game(seats, seek.game, limit, on_end, seed=seek.seed, level=seek.level)
        self._remove_seek(seek.client, None)
        self._challenges.suspend_offer(seek.client)
        if isinstance(other, Client):
            self._remove_seek(other, "replaced")
            self._challenges.suspend_offer(other)

    def _remove_seek(self, client: Client, ending: Ending | None) -> None:
        client.stop_seeking()
        if seek := self.seeks.remove(client):
            self._challenges.remove(seek, ending)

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
                    client.address,
                )
            except ProtocolError as error:
                self._refuse(seek, error)
            else:
                if self.seeks.get(client) is seek:
                    self._start_game(seek, bot, seek.limit)
                else:
                    self._house_bots.release(bot)
        self._awaiting_house_bot.remove(client)
