"""A server's ladders, and who may join them. `ladder.py` runs each one."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import trio

from oxo_engine import Game, get_game
from oxo_protocol import Notice, ProtocolError, Queued
from oxo_server.errors import StorageError
from oxo_server.monitoring import metrics
from oxo_server.monitoring.logs import log
from oxo_server.serve.client import Client
from oxo_server.serve.ladder import Ladder, LadderServices, rated_conditions
from oxo_server.storage.database import Database
from oxo_server.storage.league import League, league_of
from oxo_server.storage.players import Player
from oxo_server.storage.results import latest_build, stored_versions

_NEW_BUILD = (
    "This is a new build under a name and version that are already rated, so its rating mixes the"
    " builds. To have it rated apart, give it a new version."
)
_RETIRED = "This version is retired, so it gets no games. Come back with a new version."
_UNRETIRED = "This version is no longer retired, and gets games again."
_LEAGUE_CHECK_S = 1.0


class Ladders:
    """A server's ladders, one for each game, and who may join them. A client is on at most one.

    A client whose version is retired may join, but is kept out of its `Ladder` meanwhile.
    """

    def __init__(self, services: LadderServices, database: Database, max_versions: int) -> None:
        self._services = services
        self._database = database
        self._max_versions = max_versions
        self._offered = [get_game(name).name for name in services.settings.games]
        self._by_game: dict[str, Ladder] = {}
        self._by_client: dict[Client, Ladder] = {}
        self._has_room: WeakKeyDictionary[Client, dict[str, bool]] = WeakKeyDictionary()
        """For each game that a client has asked for, whether its version is within the limit."""
        self._league = League()
        self._is_league_unreadable = False
        services.games.on_client_free.append(self._requeue)

    def join(self, client: Client, game: Game) -> None:
        ladder = self._by_game.get(game.name)
        is_new_build = False
        if ladder is None or self._by_client.get(client) is not ladder:
            self._check_may_join(client, game.name)
            is_new_build = self._check_version(client, game.name)
            self._read_league()
            self.leave(client)
            ladder = self._by_client[client] = ladder or self._open(game)
            client.join_ladder()
            if not self._is_retired(client):
                ladder.add(client)
        client.send(Queued(game.name))
        if client.name not in ladder.stays:
            client.send(Notice(_RETIRED))
        if is_new_build:
            log.warning("new_build", name=client.name, version=client.version, build=client.build)
            client.send(Notice(_NEW_BUILD))

    def conditions(self, game: Game) -> str:
        """Return what this server's rated games of this kind are rated under."""
        return rated_conditions(game, self._services.settings)

    def leave(self, client: Client) -> None:
        """Give the client no more games. One that it is playing goes on."""
        if ladder := self._by_client.pop(client, None):
            client.leave_ladder()
            if client.name in ladder.stays:
                ladder.remove(client)

    def close(self) -> None:
        for ladder in self._by_game.values():
            ladder.close()

    def sizes(self) -> dict[str, int]:
        """Return the number of clients on each ladder that has any."""
        sizes = {game: len(ladder.stays) for game, ladder in self._by_game.items()}
        return {game: size for game, size in sizes.items() if size}

    def _open(self, game: Game) -> Ladder:
        if not self._by_game:
            self._services.nursery.start_soon(self._follow_league)
        ladder = self._by_game[game.name] = Ladder(game, self._services, self._league)
        metrics.LADDER_CLIENTS.labels(game.name).set_function(ladder.stays.__len__)
        self._services.nursery.start_soon(ladder.run)
        return ladder

    def _requeue(self, client: Client) -> None:
        if (ladder := self._by_client.get(client)) and client.name in ladder.stays:
            ladder.enqueue(client)

    async def _follow_league(self) -> None:
        while True:
            await trio.sleep(_LEAGUE_CHECK_S)
            self._read_league()

    def _read_league(self) -> None:
        """Act on any change to the league. Without one, this is one read by key."""
        try:
            league = league_of(self._database)
        except StorageError as error:
            if not self._is_league_unreadable:
                log.error("league_unreadable", cause=str(error))
            self._is_league_unreadable = True
            return
        self._is_league_unreadable = False
        if league is self._league:
            return
        self._league = league
        for ladder in self._by_game.values():
            ladder.follow(league)
        for client, ladder in list(self._by_client.items()):
            is_retired = self._is_retired(client)
            if is_retired == (client.name in ladder.stays):
                (ladder.remove if is_retired else ladder.add)(client)
                client.send(Notice(_RETIRED if is_retired else _UNRETIRED))

    def _is_retired(self, client: Client) -> bool:
        league = self._league
        return league.is_retired(league.shown(Player(client.name, client.version or "")))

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

    def _check_version(self, client: Client, game: str) -> bool:
        """Refuse a version too many. Return whether to tell the client that its build is new.

        This reads the database on the event loop, so it does that once for a connection and a game.
        """
        has_room, known = self._has_room.setdefault(client, {}), None
        if game not in has_room:
            player = Player(client.name, client.version or "")
            with _reading_the_ladder():
                versions = stored_versions(self._database, game, client.name)
                known = latest_build(self._database, game, league_of(self._database).shown(player))
            has_room[game] = len(versions) < self._max_versions or player.version in versions
        if not has_room[game]:
            raise ProtocolError("limit", f"a name may have at most {self._max_versions} versions")
        return bool(known and client.build and known != client.build)


@contextmanager
def _reading_the_ladder() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        log.error("ladder_unreadable", cause=str(error))
        raise ProtocolError("limit", f"the ladder cannot be read: {error.cause}") from None
