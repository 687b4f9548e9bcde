"""Logging in and out: who holds which name, and who may still reconnect to a game.

A name has one holder at a time. A registered name needs its token. A guest's name is its own until
it leaves, and a guest that gave a `resume` secret can take its name and its game back with that.
"""

import hmac
from collections.abc import Collection

import trio

from oxo_protocol import Id, ProtocolError
from oxo_protocol.text import checked_name, name_key
from oxo_server.errors import StorageError
from oxo_server.monitoring.logs import log
from oxo_server.serve.client import Client
from oxo_server.serve.client_state import State
from oxo_server.storage import names
from oxo_server.storage.database import Database
from oxo_server.transport import stalls


class Sessions:
    """The clients that are logged in, and those that are away from a game.

    `database` is read on the event loop. Those reads are by key, and in WAL mode they do not wait.
    """

    def __init__(self, database: Database, house_bots: Collection[str], grace_s: float) -> None:
        self.online: dict[str, Client] = {}
        """The clients that are logged in, by the `name_key` of their names."""
        self._database = database
        self._house_bots = house_bots
        self._grace_s = grace_s
        self._away: dict[str, tuple[Client, float]] = {}
        """The clients that may reconnect, each with the time that it left, the earliest first."""
        self._registered: set[Client] = set()
        self._tokens_unreadable = False

    def authenticate(self, identity: Id) -> tuple[str, bytes | None]:
        """Return the name as it will be shown, and its token's hash if it is registered.

        Raise a ProtocolError if the client may not have that name.
        """
        name = checked_name(identity.name)
        try:
            registered = names.registration_of(self._database, name)
        except StorageError as error:
            log.error("names_unreadable", cause=str(error))
            raise ProtocolError("limit", f"names cannot be checked: {error.cause}") from None
        if name_key(name) in self._house_bots:
            raise ProtocolError("name_taken", f"the name {name} is taken; choose another")
        if identity.token:
            given = names.hash_of(identity.token)
            if not (registered and hmac.compare_digest(given, registered.token_hash)):
                raise ProtocolError("unauthorized", f"that is not the token of the name {name}")
            return registered
        if registered:
            raise ProtocolError("unauthorized", f"{name} is registered, and needs its token")
        holder = self.online.get(name_key(name)) or self._away_client(name)
        if holder and not (holder.credential and holder.credential == _resume_hash(identity)):
            raise ProtocolError("name_taken", f"the name {name} is taken; choose another")
        return name, None

    def log_in(self, client: Client, identity: Id, name: str, token_hash: bytes | None) -> None:
        """Give an authenticated client its name, and its game if it is coming back to one."""
        client.log_in(name, identity, token_hash, token_hash or _resume_hash(identity))
        self.online[name_key(name)] = client
        details = {"version": client.version, "address": client.address}
        log.info("login", name=name, registered=bool(token_hash), **details)
        if token_hash:
            self._registered.add(client)
        earlier = self._away_client(name)
        self._away.pop(name_key(name), None)
        if earlier and (referee := earlier.referee):
            if earlier.credential == client.credential:
                log.info("rejoined", name=name, game_id=referee.config.game_id)
                client.take_seat_of(earlier, referee)
            else:
                earlier.log_out("lost the name to its owner", "other")

    def log_out(self, client: Client, how: str, cause: str, *, may_return: bool) -> None:
        """End a client's session. It forfeits any game, unless it may return and can prove it."""
        key = name_key(client.name)
        if client.state is not State.ANONYMOUS:
            del self.online[key]
            self._registered.discard(client)
            log.info("logout", name=client.name, how=how)
        if may_return and client.credential and client.is_playing:
            client.go_away()
            if referee := client.referee:
                referee.on_away(client, self._grace_s)
            self._away[key] = (client, trio.current_time())
        else:
            client.log_out(how, cause)

    def away(self) -> list[Client]:
        """Return the clients whose seats are kept for them."""
        return [client for client, _ in self._away.values() if client.is_away]

    def forfeit_overdue(self) -> None:
        """End the games of the clients that have been away for longer than the grace period."""
        for key, (client, left_at) in list(self._away.items()):
            if stalls.elapsed_s(left_at) < self._grace_s:
                break
            del self._away[key]
            if client.state is State.AWAY:
                client.log_out(f"did not reconnect within {self._grace_s:g} s", "connection")

    def revoked(self) -> list[Client]:
        """Return the clients whose tokens are no longer valid."""
        if not self._registered:
            return []
        try:
            valid = {entry.token_hash for entry in names.registrations(self._database)}
        except StorageError as error:
            # The sweeper asks again within a second, so only the first failure of a run is logged.
            if not self._tokens_unreadable:
                log.error("names_unreadable", cause=str(error))
            self._tokens_unreadable = True
            return []
        self._tokens_unreadable = False
        return [client for client in self._registered if client.token_hash not in valid]

    def _away_client(self, name: str) -> Client | None:
        client, _ = self._away.get(name_key(name), (None, 0))
        return client if client and client.state is State.AWAY else None


def _resume_hash(identity: Id) -> bytes | None:
    # Without the prefix, a revoked token could be given as a guest's secret to win its game back.
    return names.hash_of(f"resume:{identity.resume}") if identity.resume else None
