"""The live ladder: rated games among a server's clients, for as long as they stay.

One game comes about in these steps:

1. `Ladders.join` checks a client, and queues it on the `Ladder` of its game.
2. The ladder pairs in rounds. If it paired clients the moment that they were free, the two players
   of a game would meet each other for ever. So they wait a little for others, and then everyone
   who waits gets a game. An anchor, which is a house bot of fixed strength, fills an empty seat.
3. Both players get ready, off the clock. If either cannot, the other is queued again.
4. `LiveGames` plays and stores the game, and its clients are queued again.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

import trio

from oxo_engine import Game, GameRecord, Limit, get_game
from oxo_engine.errors import InputError, quote
from oxo_protocol import Error, Notice, ProtocolError, Queued
from oxo_server.errors import StorageError
from oxo_server.launch.bot import Bot
from oxo_server.monitoring import metrics
from oxo_server.monitoring.logs import log
from oxo_server.queries.client import Ask
from oxo_server.queries.messages import Estimates, GetEstimates
from oxo_server.ratings.pairing import Candidate, Pair, pair_everyone, schedule_game
from oxo_server.referee.seat import Seat
from oxo_server.serve.client import Client
from oxo_server.serve.house_bots import NON_SEARCHING_BOTS, HouseBotPool
from oxo_server.serve.live_games import LiveGames
from oxo_server.serve.seeks import with_startup_time
from oxo_server.serve.settings import LadderSettings
from oxo_server.storage.conditions import describe_conditions, describe_limits
from oxo_server.storage.database import Database
from oxo_server.storage.results import Player, ladder_versions, latest_build
from oxo_server.transport import stalls

RETRY_S = 5.0  # We wait this long after failing to start an anchor, or to store a game.
_ENOUGH_FOR_A_ROUND = 16  # With this many clients waiting, a round starts at once.
_MAX_IN_A_ROUND = 32  # Pairing takes quadratic time, and runs on the event loop.
_REFRESH_S = 1.0  # We ask for new ratings at most this often.
# Strong clients meet only the top anchor, so the anchors must meet each other to hold one scale.
# Two of them play once for every `_GAMES_PER_ANCHOR_GAME` games of the clients, until each anchor's
# standard error is below `_ANCHOR_STANDARD_ERROR` Elo.
_GAMES_PER_ANCHOR_GAME = 10
_ANCHOR_STANDARD_ERROR = 15

_NEW_BUILD = (
    "This is a new build under a name and version that are already rated, so its rating mixes the"
    " builds. To have it rated apart, give it a new version."
)
_ANCHOR = re.compile(r"(\w+)(?::([1-9][0-9]{0,8}))?")


class Anchor(NamedTuple):
    """A house bot that holds the rating scale still.

    One that searches has a node limit, which makes it equally strong on any machine, however busy.
    """

    bot: str
    nodes: int | None

    @property
    def player(self) -> Player:
        return Player(self.bot, f"{self.nodes} nodes" if self.nodes else "")


def read_anchors(texts: Sequence[str], house_bots: Collection[str]) -> list[Anchor]:
    """Read the `anchors` setting, or raise an InputError."""
    anchors = []
    for text in texts:
        found = _ANCHOR.fullmatch(text.strip().lower())
        bot, nodes = found.groups() if found else (None, None)
        if bot is None or bot not in house_bots or (bot in NON_SEARCHING_BOTS) == bool(nodes):
            raise InputError(
                f"an anchor is {', '.join(NON_SEARCHING_BOTS)} or a searching house bot with its"
                f" nodes, like mcts:1000; not {quote(text)}"
            )
        anchors.append(Anchor(bot, int(nodes) if nodes else None))
    return list(dict.fromkeys(anchors))


@dataclass(frozen=True)
class LadderServices:
    """The parts of the server that every ladder uses."""

    nursery: trio.Nursery
    games: LiveGames
    anchor_pool: HouseBotPool
    ask: Ask
    settings: LadderSettings
    anchors: Sequence[Anchor]


class Ladders:
    """A server's ladders, one for each game, and who may join them. A client is on at most one."""

    def __init__(self, services: LadderServices, database: Database, max_versions: int) -> None:
        self._services = services
        self._database = database
        self._max_versions = max_versions
        self._offered = [get_game(name).name for name in services.settings.games]
        self._by_game: dict[str, Ladder] = {}
        self._by_client: dict[Client, Ladder] = {}
        services.games.on_client_free.append(self._requeue)

    def join(self, client: Client, game: Game) -> None:
        ladder = self._by_game.get(game.name)
        is_new_build = False
        if ladder is None or self._by_client.get(client) is not ladder:
            self._check_may_join(client, game.name)
            is_new_build = self._is_new_build(client, game.name)
            self.leave(client)
            ladder = self._by_client[client] = ladder or self._open(game)
            client.join_ladder()
            ladder.add(client)
        client.send(Queued(game.name))
        if is_new_build:
            log.warning("new_build", name=client.name, version=client.version, build=client.build)
            client.send(Notice(_NEW_BUILD))

    def conditions(self, game: Game) -> str:
        """Return what this server's rated games of this kind are rated under."""
        return _conditions(game, self._services.settings)

    def leave(self, client: Client) -> None:
        """Give the client no more games. One that it is playing goes on."""
        if ladder := self._by_client.pop(client, None):
            client.leave_ladder()
            ladder.remove(client)

    def close(self) -> None:
        for ladder in self._by_game.values():
            ladder.close()

    def sizes(self) -> dict[str, int]:
        """Return the number of clients on each ladder that has any."""
        sizes = {game: len(ladder.candidates) for game, ladder in self._by_game.items()}
        return {game: size for game, size in sizes.items() if size}

    def _open(self, game: Game) -> "Ladder":
        ladder = self._by_game[game.name] = Ladder(game, self._services)
        metrics.LADDER_CLIENTS.labels(game.name).set_function(ladder.candidates.__len__)
        self._services.nursery.start_soon(ladder.run)
        return ladder

    def _requeue(self, client: Client) -> None:
        if ladder := self._by_client.get(client):
            ladder.enqueue(client)

    def _check_may_join(self, client: Client, game: str) -> None:
        if not client.token_hash:
            raise ProtocolError(
                "unauthorized",
                "the ladder needs a token in `id`; ask the server's operator for one",
            )
        if game not in self._offered:
            offered = ", ".join(self._offered) or "no game"
            raise ProtocolError("unknown", f"this server has a ladder for: {offered}")
        if not client.plays(game):
            raise ProtocolError("unknown", f"your `id` does not list {game} among its `games`")
        with _reading_the_ladder():
            versions = ladder_versions(self._database, game, client.name)
        if len(versions) >= self._max_versions and (client.version or "") not in versions:
            raise ProtocolError("limit", f"a name may have at most {self._max_versions} versions")

    def _is_new_build(self, client: Client, game: str) -> bool:
        with _reading_the_ladder():
            known = latest_build(self._database, game, Player(client.name, client.version or ""))
        return bool(known and client.build and known != client.build)


@contextmanager
def _reading_the_ladder() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        log.error("ladder_unreadable", cause=str(error))
        raise ProtocolError("limit", f"the ladder cannot be read: {error.cause}") from None


def _conditions(game: Game, settings: LadderSettings) -> str:
    return describe_conditions(describe_limits(Limit.from_tc(settings.tc)), game.name, game.layout)


class Ladder:
    """One game's ladder. Its `run` task pairs the waiting clients in rounds."""

    def __init__(self, game: Game, services: LadderServices) -> None:
        self.candidates: dict[Client, Candidate] = {}
        """Every client on the ladder, whether it is waiting or playing."""
        self._game = game
        self._services = services
        self._settings = services.settings
        self._anchors = {Candidate(a.player, is_anchor=True): a for a in services.anchors}
        self._waiting_since: dict[Client, float] = {}
        """The clients that wait for a round, with the longest waiting first."""
        self._changed = trio.Event()
        self._cancel_scope = trio.CancelScope()
        self._refresh_at = self._paused_until = -math.inf
        self._games_paired = 0
        self._anchor_ranks = cycle(range(1, len(self._anchors)))

    def add(self, client: Client) -> None:
        player = Player(client.name, client.version or "")
        self.candidates[client] = Candidate(player, takes_openings=client.takes_openings)
        self._refresh_at = -math.inf
        self.enqueue(client)

    def remove(self, client: Client) -> None:
        del self.candidates[client]
        self._waiting_since.pop(client, None)
        self._changed.set()

    def enqueue(self, client: Client) -> None:
        """Have the client wait for a round. One that is playing is queued when its game ends."""
        if not client.is_playing:
            self._waiting_since[client] = trio.current_time()
            self._changed.set()

    def close(self) -> None:
        self._cancel_scope.cancel()

    async def run(self) -> None:
        with self._cancel_scope:
            while True:
                self._changed = trio.Event()
                if (due := self._next_round_at()) > trio.current_time():
                    with trio.move_on_at(due):
                        await self._changed.wait()
                    continue
                await self._refresh_ratings()
                if not self._pair_round():
                    with trio.move_on_after(_REFRESH_S):
                        await self._changed.wait()

    def _next_round_at(self) -> float:
        if not self._waiting_since:
            return math.inf
        if len(self._waiting_since) >= min(len(self.candidates), _ENOUGH_FOR_A_ROUND):
            return self._paused_until
        earliest = next(iter(self._waiting_since.values()))
        return max(earliest + self._settings.wait, self._paused_until)

    async def _refresh_ratings(self) -> None:
        await trio.lowlevel.checkpoint()
        if trio.current_time() < self._refresh_at:
            return
        self._refresh_at = trio.current_time() + _REFRESH_S
        candidates = [*self.candidates.values(), *self._anchors]
        players = [candidate.player for candidate in candidates]
        request = GetEstimates(self._game.name, players, _conditions(self._game, self._settings))
        reply = None
        with trio.move_on_after(2 * _REFRESH_S):
            reply = await self._services.ask(request, None)
        if isinstance(reply, Estimates):
            for candidate, estimate in zip(candidates, reply.estimates, strict=True):
                candidate.update(estimate)
        else:
            # Stale ratings give worse pairings, which is better than none.
            cause = reply.message if isinstance(reply, Error) else "the answer was late"
            log.warning("pairing_on_stale_ratings", game=self._game.name, cause=cause)

    def _pair_round(self) -> bool:
        """Start a game for the clients that wait. Return whether any of them got one."""
        clients = {self.candidates[c]: c for c in islice(self._waiting_since, _MAX_IN_A_ROUND)}
        anchors = list(self._anchors) if self._services.anchor_pool.available > 0 else []
        if len(clients) % 2 and not anchors:
            clients.popitem()  # The last to come sits out, and is first in the next round.
        for client in clients.values():
            del self._waiting_since[client]
        for pair in pair_everyone(clients, anchors):
            self._start_soon(pair, clients)
            self._games_paired += 1
            if self._games_paired % _GAMES_PER_ANCHOR_GAME == 0:
                self._pair_anchors()
        return bool(clients)

    def _pair_anchors(self) -> None:
        """Start a game between two anchors of neighbouring rank, taking the ranks in turn."""
        ranked = sorted(self._anchors, key=lambda anchor: anchor.elo)
        uncertain = any(anchor.standard_error > _ANCHOR_STANDARD_ERROR for anchor in ranked)
        # This game takes two processes, and must leave one for the clients.
        has_room = self._services.anchor_pool.available > 2
        if uncertain and has_room and (rank := next(self._anchor_ranks, 0)):
            self._start_soon(schedule_game(ranked[rank - 1], ranked[rank]), {})

    def _start_soon(self, pair: Pair, round_clients: dict[Candidate, Client]) -> None:
        clients = {c: round_clients[c] for c in pair if c in round_clients}
        players = [clients.get(c) or self._anchors[c] for c in pair]
        self._services.nursery.start_soon(self._start_game, players, clients)

    async def _start_game(
        self, players: Sequence[Client | Anchor], clients: dict[Candidate, Client]
    ) -> None:
        ready = await self._get_ready(players)

        def release_anchors(record: GameRecord | None = None) -> None:
            for seat in ready.values():
                if isinstance(seat, Bot):
                    self._services.anchor_pool.release(seat, record)

        # A client that left and joined again meanwhile is a new candidate, and is queued already.
        staying = [client for c, client in clients.items() if self.candidates.get(client) is c]
        if len(ready) < 2 or len(staying) < len(clients) or self._cancel_scope.cancel_called:
            release_anchors()
            for client in staying:
                self.enqueue(client)
            return

        def on_end(record: GameRecord | None) -> None:
            release_anchors(record)
            if record is None:
                self._paused_until = trio.current_time() + RETRY_S

        plies = self._settings.opening_plies if all(c.takes_openings for c in clients) else 0
        self._services.games.start_game(
            (ready[0], ready[1]),
            self._game,
            with_startup_time(Limit.from_tc(self._settings.tc), ready.values()),
            on_end,
            rated=True,
            opening_plies=self._game.opening_plies if plies is None else plies,
        )

    async def _get_ready(self, players: Sequence[Client | Anchor]) -> dict[int, Seat]:
        """Return those of the players that are ready, by seat. Anchors among them are acquired."""
        ready: dict[int, Seat] = {}
        answer_s = self._settings.answer

        def notify(text: str) -> None:
            for player in players:
                if isinstance(player, Client):
                    player.send(Notice(text))

        async def wait_for(seat: int, client: Client) -> None:
            with stalls.move_on_after(answer_s) as timeout:
                await client.wait_until_ready()
                ready[seat] = client
            if timeout.cancelled_caught:
                client.kick(ProtocolError("limit", f"`readyok` must come within {answer_s:g} s"))

        # Anchors go first, since one may have to compile, and a client's `readyok` should be fresh.
        pool = self._services.anchor_pool
        for seat, player in enumerate(players):
            if isinstance(player, Anchor):
                try:
                    ready[seat] = bot = await pool.acquire(player.bot, self._game.name, notify)
                except ProtocolError as error:
                    await self._on_anchor_unavailable(player, error)
                    return ready
                bot.version = player.player.version or None
                bot.search_limits = {"nodes": player.nodes} if player.nodes else {}
        async with trio.open_nursery() as nursery:
            for seat, player in enumerate(players):
                if isinstance(player, Client):
                    nursery.start_soon(wait_for, seat, player)
        return ready

    async def _on_anchor_unavailable(self, anchor: Anchor, error: ProtocolError) -> None:
        if error.code == "unknown":
            log.warning("anchor_dropped", game=self._game.name, cause=str(error))
            self._anchors = {c: a for c, a in self._anchors.items() if a.bot != anchor.bot}
            self._anchor_ranks = cycle(range(1, len(self._anchors)))
        else:
            # The pool has logged a bot that failed. A full pool is ordinary, and needs no pause.
            log.debug("anchor_unavailable", bot=anchor.bot, cause=str(error))
            await trio.sleep(RETRY_S if self._services.anchor_pool.available > 0 else 0)
