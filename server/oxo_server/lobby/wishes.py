"""Checking a `seek`."""

from collections.abc import Collection, Mapping

from oxo_engine import Game, InputError, Limit, get_game
from oxo_engine.errors import quote, unknown
from oxo_engine.game import Layout
from oxo_protocol import ProtocolError, Seek
from oxo_protocol.text import name_key
from oxo_server.lobby.client import Client
from oxo_server.lobby.seeks import Wish
from oxo_server.seeds import checked_seed

_LEVELS = {str(level): level for level in range(100)}


class WishReader:
    def __init__(
        self,
        boards: Mapping[str, Layout],
        limit: Limit,
        house_bots: Collection[str],
        clients: Mapping[str, Client],
    ) -> None:
        self._boards = boards
        self._limit = limit
        self._house_bots = house_bots
        self._clients = clients

    def game(self, name: str) -> Game:
        try:
            return get_game(name, boards=self._boards)
        except InputError as error:
            raise ProtocolError("unknown", str(error)) from None

    def wish(self, client: Client, seek: Seek) -> Wish:
        game = self.game(seek.game)
        try:
            limit = self._limit if seek.tc is None else Limit.from_tc(seek.tc)
            seed = None if seek.seed is None else checked_seed(seek.seed)
        except InputError as error:
            raise ProtocolError("malformed", str(error)) from None
        key = name_key(seek.opponent or "")
        house_bot = key if key in self._house_bots else None
        if (seed is not None or seek.options) and not house_bot:
            what = "options are" if seek.options else "a seed is"
            raise ProtocolError("unexpected", f"{what} allowed only against a house bot")
        opponent = None
        if seek.opponent and key and not house_bot:
            opponent = self._opponent(client, seek.opponent, game.name)
        chose_limit = seek.tc is not None
        level = _level(seek)
        return Wish(client, game, limit, chose_limit, seek.seat, opponent, house_bot, seed, level)

    def _opponent(self, seeker: Client, name: str, game: str) -> Client:
        opponent = self._clients.get(name_key(name))
        if opponent is None or opponent.identity is None:
            cause = unknown("opponent", name, self._house_bots)
            raise ProtocolError("unknown", f"{cause}, or a client that `list` shows")
        if opponent is seeker:
            raise ProtocolError("unexpected", "you cannot play yourself; name someone else")
        if opponent.on_ladder:
            raise ProtocolError("unexpected", f"{opponent.name} is on a ladder, and takes no seeks")
        if not opponent.identity.plays(game):
            raise ProtocolError("unknown", f"{opponent.name} does not play {quote(game)}")
        return opponent


def _level(seek: Seek) -> int | None:
    """Other options would let a client take the server's memory and cores."""
    level = None
    for name, value in (seek.options or {}).items():
        if name.lower() != "level" or (level := _LEVELS.get(str(value))) is None:
            raise ProtocolError("malformed", "the only option is Level, a small whole number")
    return level
