"""The games in progress on a server, and their spectators.

Each game has a task that stores it when it ends. Spectators are sent the moves by another task, so
however many there are, the players never wait for them.
"""

import os
from collections.abc import Callable, Sequence
from itertools import count
from typing import Protocol

import trio

from oxo_engine import Game, GameRecord, Limit
from oxo_engine.dice import SECRET_BYTES
from oxo_engine.errors import quote
from oxo_protocol import ProtocolError, Result, ServerMessage
from oxo_protocol.codec import encode_all
from oxo_server.duty_cycle import DutyCycle
from oxo_server.errors import StorageError
from oxo_server.model.openings import rolled_opening
from oxo_server.monitoring import metrics
from oxo_server.monitoring.logs import log
from oxo_server.referee.referee import Referee
from oxo_server.referee.scoresheet import GameConfig
from oxo_server.referee.seat import Seat
from oxo_server.seeds import derive
from oxo_server.serve.client import Client
from oxo_server.serve.settings import Settings
from oxo_server.storage.database import game_id

_SPECTATORS_PER_YIELD = 4  # After sending to this many spectators, we let the players run.
_REST_FACTOR = 9  # A game's spectators get at most a tenth of the server's time.

OnEnd = Callable[[GameRecord | None], None]
"""Is called once the players have the result, with None if the game could not be stored."""


class GameStore(Protocol):
    """Where a server's games are kept. Both methods may raise a StorageError."""

    async def store_placeholder(self, record: GameRecord) -> None:
        """Store the record that stands for a game if the server dies before it ends."""

    async def store(self, record: GameRecord) -> None:
        """Store a finished game."""


class LiveGames:
    """Starts games, keeps them until they are stored and announced, and admits spectators."""

    def __init__(
        self, nursery: trio.Nursery, storage: GameStore, event: int, settings: Settings
    ) -> None:
        self.referees: dict[str, Referee] = {}
        """The games in progress, by id."""
        self.on_client_free: list[Callable[[Client], None]] = []
        """Each of these is called with every client whose game has ended."""
        self._nursery = nursery
        self._storage = storage
        self._game_ids = (game_id(event, number) for number in count(1))
        self._settings = settings
        self._spectators: dict[Referee, Spectators] = {}
        self._watching: dict[Client, Spectators] = {}
        self._changed = trio.Event()
        metrics.GAMES_IN_PLAY.set_function(self.referees.__len__)

    def start_game(
        self,
        seats: tuple[Seat, Seat],
        game: Game,
        limit: Limit,
        on_end: OnEnd,
        *,
        seed: str | None = None,
        level: int | None = None,
        rated: bool = False,
        opening_plies: int = 0,
    ) -> None:
        """Seat two players at once. They are sent `newgame` when the start has been stored."""
        secret = os.urandom(SECRET_BYTES) if seed is None else derive(seed, "dice")
        config = GameConfig(
            game_id=next(self._game_ids),
            game=game,
            secret=secret,
            limits=(limit, limit),
            margin_ms=self._settings.margin,
            opening=rolled_opening(game, opening_plies, secret, os.urandom(SECRET_BYTES)),
            retry_illegal=not rated,
            rated=rated,
            tc=limit.tc,
            level=level,
        )
        for seat in seats:
            if isinstance(seat, Client):
                self.stop_watching(seat)
        self.referees[config.game_id] = referee = Referee(config, seats)
        self._nursery.start_soon(self._play, referee, on_end)

    def watch(self, client: Client, wanted_id: str) -> None:
        referee = self.referees.get(wanted_id.strip())
        if referee is None:
            message = f"no game {quote(wanted_id)} is being played; `list` shows those that are"
            raise ProtocolError("unknown", message)
        if (spectators := self._spectators.get(referee)) is None:
            spectators = self._spectators[referee] = Spectators()
            referee.broadcast = spectators.broadcast
            self._nursery.start_soon(self._serve_spectators, referee, spectators)
        limit = self._settings.limits.watchers
        if len(spectators.clients) >= limit and client not in spectators.clients:
            raise ProtocolError("limit", f"a game may have at most {limit} watchers")
        self.stop_watching(client)
        self._watching[client] = spectators
        spectators.add(client)
        client.send(*referee.game_so_far())

    def is_watching(self, client: Client) -> bool:
        return client in self._watching

    def stop_watching(self, client: Client) -> None:
        if spectators := self._watching.pop(client, None):
            del spectators.clients[client]

    def abort_all(self, why: str) -> None:
        for referee in self.referees.values():
            referee.abort(why, "shutdown")

    async def wait_until_empty(self) -> None:
        """Wait until every game is stored, and announced to its players and spectators."""
        while self.referees or self._spectators:
            self._changed = trio.Event()
            await self._changed.wait()

    async def _play(self, referee: Referee, on_end: OnEnd) -> None:
        this_id = referee.config.game_id
        try:
            placeholder = referee.aborted_record("the server stopped without warning")
            await self._storage.store_placeholder(placeholder)
        except StorageError as error:
            # The game is played all the same, since by its end the disk may have room.
            log.warning("game_start_not_stored", game_id=this_id, cause=str(error))
        referee.begin()
        record = None
        try:
            record = await referee.conclude(self._store)
        except StorageError as error:
            metrics.STORAGE_FAILURES.inc()
            log.error("game_not_stored", game_id=this_id, cause=str(error))
        del self.referees[this_id]
        on_end(record)
        for seat in referee.seats:
            if isinstance(seat, Client):
                for callback in self.on_client_free:
                    callback(seat)
        self._changed.set()

    async def _store(self, record: GameRecord) -> None:
        with metrics.STORE_SECONDS.time():
            await self._storage.store(record)
        metrics.GAMES.labels(record.game, str(record.rated).lower(), record.reason).inc()
        fields = ("game_id", "game", "players", "rated", "winner", "reason", "cause", "detail")
        log.info("game_over", **{field: getattr(record, field) for field in fields})

    async def _serve_spectators(self, referee: Referee, spectators: "Spectators") -> None:
        try:
            await spectators.run()
        except Exception:
            # A bug that one spectator triggers would otherwise end the whole server.
            log.exception("spectators_dropped_by_our_fault", game_id=referee.config.game_id)
            for client in spectators.clients:
                client.disconnect("an error in the server")
        referee.broadcast = None
        for client in list(spectators.clients):
            self.stop_watching(client)
        del self._spectators[referee]
        self._changed.set()


class Spectators:
    """The clients that watch one game, and the messages that they have yet to be sent."""

    def __init__(self) -> None:
        self.clients: dict[Client, int] = {}
        """Each spectator, and how many of the messages it has been sent."""
        self._messages: list[ServerMessage] = []
        self._has_news = trio.Event()
        self._duty = DutyCycle(_REST_FACTOR)

    def add(self, client: Client) -> None:
        self.clients[client] = len(self._messages)

    def broadcast(self, messages: Sequence[ServerMessage]) -> None:
        self._messages += messages
        self._has_news.set()

    async def run(self) -> None:
        """Send on the messages, until every spectator has the result."""
        is_over = False
        while not is_over:
            await self._has_news.wait()
            self._has_news = trio.Event()
            is_over = isinstance(self._messages[-1], Result)
            await self._send_up_to(len(self._messages))
            rest_s = self._duty.take_rest_s()
            if len(self.clients) > _SPECTATORS_PER_YIELD and not is_over:
                await trio.sleep(rest_s)

    async def _send_up_to(self, end: int) -> None:
        encoded: dict[int, bytes] = {}
        clients = list(self.clients)
        for first in range(0, len(clients), _SPECTATORS_PER_YIELD):
            with self._duty.working():
                for client in clients[first : first + _SPECTATORS_PER_YIELD]:
                    if (start := self.clients.get(client, end)) < end:
                        messages = self._messages[start:end]
                        if start not in encoded:
                            encoded[start] = encode_all(messages)
                        client.send_encoded(messages, encoded[start])
                        self.clients[client] = end
            await trio.lowlevel.checkpoint()
