"""The deadlines of connections. One task that visits them all costs less than a timer for each."""

import trio

from oxo_protocol import ProtocolError
from oxo_protocol.errors import Code
from oxo_server.lobby.client import Client
from oxo_server.lobby.door import Door
from oxo_server.lobby.hall import Hall
from oxo_server.lobby.lobby import Lobby
from oxo_server.lobby.roll import Roll
from oxo_server.lobby.settings import Settings
from oxo_server.referee.table import Table

_LONGEST_REST_S, _SHORTEST_REST_S = 1.0, 0.02
_IN_A_ROW = 500


class Patrol:
    def __init__(
        self, door: Door, lobby: Lobby, roll: Roll, hall: Hall, settings: Settings
    ) -> None:
        self._door = door
        self._lobby = lobby
        self._roll = roll
        self._hall = hall
        self._settings = settings

    async def run(self) -> None:
        settings = self._settings
        waits = (settings.timeout, settings.grace, settings.limits.idle, settings.ladder.heartbeat)
        rest_s = min(max(min(waits) / 4, _SHORTEST_REST_S), _LONGEST_REST_S)
        while True:
            await trio.sleep(rest_s)
            self._roll.forfeit_absent()
            for client in self._roll.revoked():
                self._send_away(client, "unauthorized", "your token was revoked", may_return=False)
            now = trio.current_time()
            for count, client in enumerate(list(self._door.inside), 1):
                if not client.gone:
                    self._visit(client, now)
                if count % _IN_A_ROW == 0:
                    await trio.lowlevel.checkpoint()

    def _visit(self, client: Client, now: float) -> None:
        settings = self._settings
        if client.identity is None and not client.is_browser:
            if now - client.arrived_at > settings.timeout:
                self._send_away(client, "limit", f"`id` must come within {settings.timeout:g} s")
        elif client.spoke or self._may_be_silent(client):
            client.spoke, client.silent_since = False, now
        else:
            ping_s, most_s = settings.limits.idle / 2, settings.limits.idle
            if client.on_ladder:
                ping_s = settings.ladder.heartbeat
                most_s = ping_s + settings.ladder.answer
            if now - client.silent_since > most_s:
                self._send_away(client, "limit", f"nothing came from you for {most_s:g} s")
            elif now - client.silent_since > ping_s and not client.pings:
                client.ping()

    def _may_be_silent(self, client: Client) -> bool:
        if client.on_ladder and not client.types_by_hand:
            # A simple bot reads nothing while it thinks, and then its clock is the deadline.
            return isinstance(client.listener, Table) and client.listener.awaits(client)
        return bool(client.listener or client.on_ladder or self._hall.is_watching(client))

    def _send_away(self, client: Client, code: Code, why: str, *, may_return: bool = True) -> None:
        client.turn_away(ProtocolError(code, why))
        self._lobby.remove(client, f"was sent away: {why}", may_return=may_return)
