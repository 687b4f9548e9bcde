"""A bot's session on a server: logging in, seeking games, reconnecting and leaving.

There is no I/O here, so the blocking kit and `oxo connect`, which runs on trio, can share it.
"""

import random
from collections.abc import Callable

from msgspec.structs import replace

from oxo_clients.challenge_policy import ChallengePolicy
from oxo_protocol import messages as oxi
from oxo_protocol.readable import reason_with_cause
from oxo_protocol.text import closest_name, numbered_name, printable

_MAX_NAME_TRIES = 100
_MIN_BACKOFF_S, _MAX_BACKOFF_S = 0.25, 30.0


class SessionError(Exception):
    """The session cannot go on, for example because the server refused the client."""


class ConnectionLostError(SessionError):
    """The server is unreachable or full, so a later attempt may succeed."""


def connection_lost(error: OSError | None = None) -> ConnectionLostError:
    """Return the error for a connection that has ended, with its cause if there was one."""
    cause = f": {printable(error.strerror or str(error))}" if error else ""
    return ConnectionLostError(f"the connection was lost{cause}")


class BotSession:
    """Decides how a bot answers the server's messages, other than by choosing moves.

    Pass every message to `replies_to` and send what it returns, until `finished` is true. Without a
    `seek` the bot accepts the challenges that its `policy` allows, and without `games` it never
    leaves. If its name is taken it tries `name-2` and so on, unless it has a token or `keep_name`.
    """

    def __init__(
        self,
        identity: oxi.Id,
        *,
        seek: oxi.Seek | oxi.Ladder | None,
        games: int | None,
        notify: Callable[[str], None],
        keep_name: bool = False,
        policy: ChallengePolicy | None = None,
    ) -> None:
        self._identity = replace(identity, name=closest_name(identity.name), explicit_accept=True)
        self._policy = policy or ChallengePolicy()
        self._skips_next_ping = False
        self._seek = seek
        self._games_left = games
        self._notify = notify
        self._name_tries = 1
        self._keep_name = keep_name or bool(identity.token)
        self._game: oxi.NewGame | None = None
        self._backoff_s = _MIN_BACKOFF_S
        self._on_ladder = isinstance(seek, oxi.Ladder)
        self.finished = False

    def retry_delay(self, error: ConnectionLostError) -> float:
        """Return the seconds to wait before reconnecting.

        Only a bot on a ladder reconnects. For any other, this raises the error.
        """
        if not self._on_ladder:
            raise error
        # The jitter keeps a restarted server from getting every bot at the same moment.
        delay_s = self._backoff_s * random.uniform(0.5, 1)
        self._backoff_s = min(2 * self._backoff_s, _MAX_BACKOFF_S)
        self._game = None
        self._notify(f"{error}; trying again in {delay_s:.1f} s")
        return delay_s

    def should_answer_ping(self) -> bool:
        """Call this once for each `isready`, and answer that only if it returns true."""
        skips, self._skips_next_ping = self._skips_next_ping, False
        return not skips

    def replies_to(self, message: oxi.ServerMessage) -> list[oxi.ClientMessage]:
        """Return the messages to send in reply, or raise a SessionError."""
        match message:
            case oxi.Oxi():
                return [self._identity]
            case oxi.Welcome(name):
                waiting = "" if self._seek else "; waiting for challenges"
                self._notify(f"connected as {printable(name)}{waiting}")
                return self._next_game()
            case oxi.Challenge() if self._seek is None:
                return self._answer(message)
            case oxi.NewGame():
                self._game, self._backoff_s = message, _MIN_BACKOFF_S
                if self._on_ladder and self._games_left == 1:
                    return [oxi.Leave()]
            case oxi.Result() if self._game:
                self._notify(_summary(self._game, message))
                self._game = None
                if self._games_left is not None and not self._is_played_again(message):
                    self._games_left -= 1
                # A bot keeps its place on a ladder, so it need not ask for the next game.
                return [] if self._on_ladder and self._games_left != 0 else self._next_game()
            case oxi.Error():
                return self._after_error(message)
            case oxi.Quit(None):
                self.finished = True
            case oxi.Quit(str(reason)):
                raise ConnectionLostError(printable(reason))
        return []

    def _answer(self, challenge: oxi.Challenge) -> list[oxi.ClientMessage]:
        if objection := self._policy.objection_to(challenge):
            about = f"{challenge.name}'s challenge to {challenge.game} ({challenge.tc})"
            self._notify(printable(f"declined {about}: {objection}", 400))
        if (challenge_id := challenge.challenge_id) is None:
            # On a server of release 0.1.0, `readyok` accepts, and only silence declines.
            self._skips_next_ping = objection is not None
            return []
        return [oxi.Decline(challenge_id, objection) if objection else oxi.Accept(challenge_id)]

    def _is_played_again(self, result: oxi.Result) -> bool:
        """Return whether this may be a game of an event, which the host spoiled and plays again."""
        return self._seek is None and result.cause in ("stall", "house_bot")

    def _next_game(self) -> list[oxi.ClientMessage]:
        if self._games_left == 0:
            self.finished = True
            return [oxi.Quit()]
        return [self._seek] if self._seek else []

    def _after_error(self, error: oxi.Error) -> list[oxi.ClientMessage]:
        if error.code == "illegal" and self._game and not self._game.rated:
            # The server waits for another move, but a program will not answer one `go` twice.
            return [oxi.Resign(self._game.game_id, "played an illegal move", "illegal")]
        may_rename = not self._keep_name and self._name_tries < _MAX_NAME_TRIES
        if error.code == "name_taken" and may_rename:
            self._name_tries += 1
            name = numbered_name(self._identity.name, self._name_tries)
            return [replace(self._identity, name=name)]
        if error.request in ("id", "seek", "ladder"):
            kind = ConnectionLostError if error.code == "limit" else SessionError
            raise kind(f"the server refused `{error.request}`: {printable(error.message)}")
        if error.code in ("name_taken", "unauthorized"):
            # Our name was taken over or revoked. Reconnecting could evict its new holder.
            raise SessionError(printable(error.message))
        return []


def _summary(game: oxi.NewGame, result: oxi.Result) -> str:
    seat = game.seat or 0
    outcome = "drew" if result.winner is None else "won" if result.winner == seat else "lost"
    if result.reason == "aborted":
        outcome = "no result"
    opponent = game.players[1 - seat]
    ending = reason_with_cause(result.reason, result.cause)
    return printable(f"game {game.game_id}: {outcome} against {opponent} ({ending})")
