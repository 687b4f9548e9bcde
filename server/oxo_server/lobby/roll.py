"""Who is logged in under which name, and who has dropped out of a game and may come back."""

import hmac
from collections.abc import Collection

import trio

from oxo_protocol import Id, ProtocolError, Welcome
from oxo_protocol.text import checked_name, name_key, tidy_version
from oxo_server.errors import StorageError
from oxo_server.lobby.client import Client
from oxo_server.monitoring.logs import log
from oxo_server.referee.seat import Fault
from oxo_server.referee.table import Table
from oxo_server.storage import names
from oxo_server.storage.database import Database


class Roll:
    def __init__(self, database: Database, house_bots: Collection[str], grace_s: float) -> None:
        """`database` is read on the event loop: by key, and in WAL mode without waiting."""
        self.present: dict[str, Client] = {}
        self._database = database
        self._house_bots = house_bots
        self._grace_s = grace_s
        self._away: dict[str, tuple[Client, float]] = {}
        """Each with its deadline, the earliest first."""
        self._registered: set[Client] = set()

    def check(self, identity: Id) -> tuple[str, bytes | None]:
        """The name as it will be shown, and the hash of its token if it is registered."""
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
        holder = self.present.get(name_key(name)) or self._absent(name)
        if holder and not (holder.proof and holder.proof == _resume_hash(identity)):
            raise ProtocolError("name_taken", f"the name {name} is taken; choose another")
        return name, None

    def log_in(self, client: Client, identity: Id, name: str, token_hash: bytes | None) -> None:
        client.name, client.live, client.token_hash = name, identity.live, token_hash
        client.proof = token_hash or _resume_hash(identity)
        client.version = tidy_version(identity.version)
        # The rest of an `id` can be 64 KiB, and its token must not be kept.
        client.identity = Id(name, games=identity.games)
        self.present[name_key(name)] = client
        client.send(Welcome(name))
        facts = {"version": client.version, "address": client.address}
        log.info("login", name=name, registered=bool(token_hash), **facts)
        if token_hash:
            self._registered.add(client)
        earlier, _ = self._away.pop(name_key(name), (None, 0))
        if earlier and isinstance(table := earlier.listener, Table):
            if earlier.proof == client.proof:
                log.info("rejoined", name=name, game_id=table.plan.game_id)
                table.hand_over(earlier, client)
            else:
                earlier.fail(Fault("disconnect", "lost the name to its owner"))

    def log_out(self, client: Client, how: str, *, may_return: bool) -> None:
        key = name_key(client.name)
        del self.present[key]
        self._registered.discard(client)
        log.info("logout", name=client.name, how=how)
        if may_return and client.proof and client.listener:
            self._away[key] = (client, trio.current_time() + self._grace_s)
        else:
            client.fail(Fault("disconnect", how))

    def forfeit_absent(self) -> None:
        for key, (client, deadline) in list(self._away.items()):
            if deadline > trio.current_time():
                break
            del self._away[key]
            client.fail(Fault("disconnect", f"did not reconnect within {self._grace_s:g} s"))

    def revoked(self) -> list[Client]:
        if not self._registered:
            return []
        try:
            valid = {entry.token_hash for entry in names.registrations(self._database)}
        except StorageError:
            return []
        return [client for client in self._registered if client.token_hash not in valid]

    def _absent(self, name: str) -> Client | None:
        client, _ = self._away.get(name_key(name), (None, 0))
        return client if client and client.listener else None


def _resume_hash(identity: Id) -> bytes | None:
    # With the prefix, a revoked token cannot bring its holder back as a guest.
    return names.hash_of(f"resume:{identity.resume}") if identity.resume else None
