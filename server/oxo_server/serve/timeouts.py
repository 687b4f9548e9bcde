"""The deadlines of connections: to log in, to say something, and to come back to a game.

One task that visits every connection costs less than a timer for each. None of these
deadlines counts the server's own stalls.
"""

import trio

from oxo_protocol import ProtocolError
from oxo_server.serve.client import Client, State
from oxo_server.serve.connections import ConnectionManager
from oxo_server.serve.live_games import LiveGames
from oxo_server.serve.lobby import Lobby
from oxo_server.serve.sessions import Sessions
from oxo_server.serve.settings import Settings
from oxo_server.transport import stalls

_MIN_INTERVAL_S, _MAX_INTERVAL_S = 0.02, 1.0
_CLIENTS_PER_YIELD = 500  # After this many clients, the games get to run.


class TimeoutSweeper:
    """Pings silent clients, and removes those that miss a deadline or whose token is revoked."""

    def __init__(
        self,
        connections: ConnectionManager,
        lobby: Lobby,
        sessions: Sessions,
        games: LiveGames,
        settings: Settings,
    ) -> None:
        self._connections = connections
        self._lobby = lobby
        self._sessions = sessions
        self._games = games
        self._settings = settings

    async def run(self) -> None:
        settings = self._settings
        waits = (settings.timeout, settings.grace, settings.limits.idle, settings.ladder.heartbeat)
        interval_s = min(max(min(waits) / 4, _MIN_INTERVAL_S), _MAX_INTERVAL_S)
        while True:
            await stalls.sleep(interval_s)
            self._sessions.forfeit_overdue()
            for client in self._sessions.revoked():
                why = "your token was revoked"
                client.kick(ProtocolError("unauthorized", why))
                self._lobby.remove(client, f"was sent away: {why}", "other")
            now = stalls.running_time()
            for count, client in enumerate(list(self._connections.clients), 1):
                if client.is_connected:
                    self._check(client, now)
                if count % _CLIENTS_PER_YIELD == 0:
                    await trio.lowlevel.checkpoint()

    def _check(self, client: Client, now: float) -> None:
        settings = self._settings
        if client.state is State.ANONYMOUS and not client.is_browser:
            if now - client.connected_at > settings.timeout:
                self._kick(client, f"`id` must come within {settings.timeout:g} s")
            return
        ping_s, max_s = settings.limits.idle / 2, settings.limits.idle
        if client.is_on_ladder:
            ping_s = settings.ladder.heartbeat
            max_s = ping_s + settings.ladder.answer
        silent_s = client.measure_silence(now, excused=self._may_be_silent(client))
        if silent_s > max_s:
            self._kick(client, f"nothing came from you for {max_s:g} s")
        elif silent_s > ping_s and not client.has_unanswered_ping:
            client.ping()

    def _may_be_silent(self, client: Client) -> bool:
        if client.is_on_ladder and not client.types_commands:
            # A simple bot reads nothing while it thinks, and then its clock is the deadline.
            return client.referee is not None and client.referee.is_waiting_for(client)
        return client.is_playing or client.is_on_ladder or self._games.is_watching(client)

    def _kick(self, client: Client, why: str) -> None:
        client.kick(ProtocolError("limit", why))
        self._lobby.remove(client, f"was sent away: {why}", "connection", may_return=True)
