"""The deadlines of connections: to log in, to say something, to move, and to come back to a game.

One task that visits every connection costs less than a timer for each. None of these
deadlines counts the server's own stalls.
"""

from weakref import WeakKeyDictionary

import trio

from oxo_protocol import Notice, ProtocolError
from oxo_server.serve.client import Client
from oxo_server.serve.client_state import State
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
        self._warned: WeakKeyDictionary[Client, int] = WeakKeyDictionary()
        """The id of the `go` that each client was last warned to answer."""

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
            await self._check_all(stalls.running_time())

    async def _check_all(self, now: float) -> None:
        for count, client in enumerate([*self._connections.clients, *self._sessions.away()], 1):
            if client.listener:
                self._check_turn(client, now)
            if client.is_connected:
                self._check(client, now)
            if count % _CLIENTS_PER_YIELD == 0:
                await trio.lowlevel.checkpoint()

    def _check_turn(self, client: Client, now: float) -> None:
        """End the game of a player who leaves a move unmade for `idle`, whatever else it sends."""
        max_s = self._settings.limits.idle
        turn_s = client.measure_turn(now)
        if turn_s <= max_s / 2 or _has_only_its_clock(client):
            return
        if turn_s > max_s:
            how = f"made no move for {max_s:g} s"
            if client.is_connected:
                client.kick(ProtocolError("limit", f"you {how}, and have lost the game"))
                self._lobby.remove(client, how, "idle")
            elif client.is_away:
                client.log_out(how, "idle")
        elif self._warned.get(client) != client.go_id:
            self._warned[client] = client.go_id
            client.send(Notice(f"move within {max_s - turn_s:.0f} s, or you lose the game"))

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


def _has_only_its_clock(client: Client) -> bool:
    """Return whether a player may think for as long as its clock allows.

    The operator chose the clock of a rated game, and can revoke a registered name. But nobody may
    keep a house bot waiting.
    """
    referee = client.referee
    assert referee
    against_client = all(isinstance(seat, Client) for seat in referee.seats)
    return referee.config.rated or (client.token_hash is not None and against_client)
