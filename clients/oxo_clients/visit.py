"""A bot's stay on a server: logging in, seeking games and leaving. There is no I/O here."""

import random
from collections.abc import Callable

from msgspec.structs import replace

from oxo_protocol import messages as oxi
from oxo_protocol.text import closest_name, numbered_name, printable

_MOST_NAME_TRIES = 100
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 30.0


class VisitError(Exception):
    """The server refused the bot."""


class LostError(VisitError):
    """The server is gone or full. It may be back."""


class Visit:
    """Without a `seek` the bot waits for challenges; without `games` it stays for good."""

    def __init__(
        self,
        identity: oxi.Id,
        *,
        seek: oxi.Seek | oxi.Ladder | None,
        games: int | None,
        report: Callable[[str], None],
        keep_name: bool = False,
    ) -> None:
        self._identity = replace(identity, name=closest_name(identity.name))
        self._seek = seek
        self._games_left = games
        self._report = report
        self._name_tries = 1
        self._keep_name = keep_name or bool(identity.token)
        self._game: oxi.NewGame | None = None
        self._pause_s = _FIRST_PAUSE_S
        self._on_ladder = isinstance(seek, oxi.Ladder)
        self.finished = False

    def pause_after(self, error: LostError) -> float:
        """The seconds to wait before connecting again. Only a ladder's bot does."""
        if not self._on_ladder:
            raise error
        # Uneven, so that a restarted server does not get every bot at the same moment.
        pause_s = self._pause_s * random.uniform(0.5, 1)
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        self._game = None
        self._report(f"{error}; trying again in {pause_s:.1f} s")
        return pause_s

    def replies_to(self, message: oxi.ServerMessage) -> list[oxi.ClientMessage]:
        match message:
            case oxi.Oxi():
                return [self._identity]
            case oxi.Welcome(name):
                waiting = "" if self._seek else "; waiting for challenges"
                self._report(f"connected as {printable(name)}{waiting}")
                return self._next_game()
            case oxi.NewGame():
                self._game, self._pause_s = message, _FIRST_PAUSE_S
                if self._on_ladder and self._games_left == 1:
                    return [oxi.Leave()]
            case oxi.Result() if self._game:
                self._report(_summary(self._game, message))
                self._game = None
                if self._games_left is not None:
                    self._games_left -= 1
                # A place on a ladder lasts.
                return [] if self._on_ladder and self._games_left != 0 else self._next_game()
            case oxi.Error():
                return self._after_error(message)
            case oxi.Quit(None):
                self.finished = True
            case oxi.Quit(str(reason)):
                raise LostError(printable(reason))
        return []

    def _next_game(self) -> list[oxi.ClientMessage]:
        if self._games_left == 0:
            self.finished = True
            return [oxi.Quit()]
        return [self._seek] if self._seek else []

    def _after_error(self, error: oxi.Error) -> list[oxi.ClientMessage]:
        if error.code == "illegal" and self._game and not self._game.rated:
            # The `go` still stands, but a program will not answer it twice.
            return [oxi.Resign(self._game.game_id)]
        may_rename = not self._keep_name and self._name_tries < _MOST_NAME_TRIES
        if error.code == "name_taken" and may_rename:
            self._name_tries += 1
            name = numbered_name(self._identity.name, self._name_tries)
            return [replace(self._identity, name=name)]
        if error.request in ("id", "seek", "ladder"):
            kind = LostError if error.code == "limit" else VisitError
            raise kind(f"the server refused `{error.request}`: {printable(error.message)}")
        if error.code in ("name_taken", "unauthorized"):
            # To come back would only throw out whoever has the name now.
            raise VisitError(printable(error.message))
        return []


def _summary(game: oxi.NewGame, result: oxi.Result) -> str:
    seat = game.seat or 0
    verdict = "drew" if result.winner is None else "won" if result.winner == seat else "lost"
    if result.reason == "aborted":
        verdict = "no result"
    opponent = game.players[1 - seat]
    return printable(f"game {game.game_id}: {verdict} against {opponent} ({result.reason})")
