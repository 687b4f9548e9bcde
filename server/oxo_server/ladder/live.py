"""A server's ladders, and who may join them."""

from oxo_engine import Game, get_game
from oxo_protocol import ProtocolError, Queued
from oxo_server.errors import StorageError
from oxo_server.ladder.rounds import Resources, Rounds
from oxo_server.lobby.client import Client
from oxo_server.monitoring import metrics
from oxo_server.storage.database import Database
from oxo_server.storage.results import ladder_versions


class Ladders:
    def __init__(self, resources: Resources, database: Database, most_versions: int) -> None:
        self._resources = resources
        self._database = database
        self._most_versions = most_versions
        self._games = [get_game(name).name for name in resources.settings.games]
        self._by_game: dict[str, Rounds] = {}
        self._by_client: dict[Client, Rounds] = {}
        resources.hall.on_free.append(self._requeue)

    def join(self, client: Client, game: Game) -> None:
        ladder = self._by_game.get(game.name)
        if ladder is None or self._by_client.get(client) is not ladder:
            self._check(client, game.name)
            self.leave(client)
            ladder = self._by_client[client] = ladder or self._open(game)
            client.on_ladder, client.pings = True, 0
            ladder.add(client)
        client.send(Queued(game.name))

    def leave(self, client: Client) -> None:
        if ladder := self._by_client.pop(client, None):
            client.on_ladder = False
            ladder.remove(client)

    def close(self) -> None:
        for ladder in self._by_game.values():
            ladder.close()

    def census(self) -> dict[str, int]:
        return {game: len(ladder.places) for game, ladder in self._by_game.items() if ladder.places}

    def _open(self, game: Game) -> Rounds:
        ladder = self._by_game[game.name] = Rounds(game, self._resources)
        metrics.LADDER_CLIENTS.labels(game.name).set_function(ladder.places.__len__)
        self._resources.nursery.start_soon(ladder.run)
        return ladder

    def _requeue(self, client: Client) -> None:
        if ladder := self._by_client.get(client):
            ladder.requeue(client)

    def _check(self, client: Client, game: str) -> None:
        assert client.identity
        if not client.token_hash:
            raise ProtocolError(
                "unauthorized",
                "the ladder needs a token in `id`; ask the server's operator for one",
            )
        if game not in self._games:
            offered = ", ".join(self._games) or "no game"
            raise ProtocolError("unknown", f"this server has a ladder for: {offered}")
        if not client.identity.plays(game):
            raise ProtocolError("unknown", f"your `id` does not list {game} among its `games`")
        try:
            versions = ladder_versions(self._database, game, client.name)
        except StorageError as error:
            raise ProtocolError("limit", f"the ladder cannot be read: {error.cause}") from None
        if len(versions) >= self._most_versions and (client.version or "") not in versions:
            raise ProtocolError("limit", f"a name may have at most {self._most_versions} versions")
