"""Who is connected, and what each of their messages means."""

import logging
from itertools import islice

from oxo_engine import InputError, Limit, get_game
from oxo_engine.errors import quote, unknown
from oxo_protocol import ProtocolError
from oxo_protocol import messages as oxi
from oxo_protocol.text import checked_name, name_key
from oxo_server.lobby.client import Client
from oxo_server.lobby.hall import Hall
from oxo_server.lobby.matchmaker import Matchmaker
from oxo_server.lobby.seeks import Wish
from oxo_server.lobby.settings import Settings
from oxo_server.referee.seat import Fault
from oxo_server.seeds import checked_seed

MOST_LISTED = 60  # Of each kind. With the longest names, the line stays under 64 KiB.

log = logging.getLogger(__name__)


class Lobby:
    def __init__(self, settings: Settings, hall: Hall, matchmaker: Matchmaker) -> None:
        self._settings = settings
        self._hall = hall
        self._matchmaker = matchmaker
        self._clients: dict[str, Client] = {}
        self._closed = False

    def handle(self, client: Client, message: oxi.ClientMessage) -> None:
        match message:
            case oxi.BestMove() | oxi.Info() | oxi.Resign() if client.listener:
                client.listener.hear(client, message)
            case oxi.IsReady():
                client.send(oxi.ReadyOk())
            case oxi.Quit():
                client.dismiss()
                self.remove(client)
            case oxi.Id():
                self._log_in(client, message)
            case _ if client.identity is None:
                how = "type: id YOURNAME" if client.types_by_hand else "send `id`"
                raise ProtocolError("unexpected", f"say who you are first; {how}")
            case oxi.List():
                client.send(self._listing())
            case oxi.Leave():
                self._hall.stop_watching(client)
                self._matchmaker.withdraw(client)
                if client.types_by_hand:
                    client.send(oxi.Notice("You are not seeking or watching."))
            case oxi.Seek() | oxi.Watch() if client.listener:
                raise ProtocolError("unexpected", "you are in a game; finish it or resign")
            case oxi.Seek() if not self._closed:
                self._matchmaker.seek(self._wish(client, message))
            case oxi.Watch(game_id):
                self._hall.watch(client, game_id)
            case oxi.ReadyOk():
                self._matchmaker.accept(client)
            case oxi.BestMove(id=None) | oxi.Resign():
                how = "type seek GAME, or help" if client.types_by_hand else "send `seek`"
                raise ProtocolError("unexpected", f"you are not in a game; {how}")

    def remove(self, client: Client) -> None:
        if client.fault:
            return
        detail = "stopped reading" if client.link.overflowed else "disconnected"
        client.fail(Fault("disconnect", detail))
        if client.identity:
            del self._clients[name_key(client.name)]
            self._hall.stop_watching(client)
            self._matchmaker.forget(client)
            log.info("%s %s", client.name, detail)

    async def close(self, why: str) -> None:
        self._closed = True
        for wish in list(self._matchmaker.seeks):
            self._matchmaker.withdraw(wish.client)
        await self._hall.close(why)

    def _log_in(self, client: Client, identity: oxi.Id) -> None:
        if client.identity:
            raise ProtocolError("unexpected", f"you are already {client.name}")
        name = checked_name(identity.name)
        key = name_key(name)
        if key in self._clients or key in self._settings.house:
            raise ProtocolError("name_taken", f"the name {name} is taken; choose another")
        client.name, client.live = name, identity.live
        # The rest of an `id` can be 64 KiB, and is of no use here.
        client.identity = oxi.Id(name, identity.version, games=identity.games)
        self._clients[key] = client
        client.send(oxi.Welcome(name))
        log.info("%s connected", name)

    def _wish(self, client: Client, seek: oxi.Seek) -> Wish:
        try:
            game = get_game(seek.game, boards=self._settings.boards)
        except InputError as error:
            raise ProtocolError("unknown", str(error)) from None
        try:
            limit = self._settings.limit if seek.tc is None else Limit.from_tc(seek.tc)
            seed = None if seek.seed is None else checked_seed(seek.seed)
        except InputError as error:
            raise ProtocolError("malformed", str(error)) from None
        key = name_key(seek.opponent or "")
        house_bot = key if key in self._settings.house else None
        if seed is not None and not house_bot:
            raise ProtocolError("unexpected", "a seed is allowed only against a house bot")
        opponent = self._opponent(client, key, game.name) if key and not house_bot else None
        return Wish(client, game, limit, seek.tc is not None, seek.seat, opponent, house_bot, seed)

    def _opponent(self, seeker: Client, key: str, game: str) -> Client:
        opponent = self._clients.get(key)
        if opponent is None or opponent.identity is None:
            cause = unknown("opponent", key, self._settings.house)
            raise ProtocolError("unknown", f"{cause}, or a client that `list` shows")
        if opponent is seeker:
            raise ProtocolError("unexpected", "you cannot play yourself; name someone else")
        if not opponent.identity.plays(game):
            raise ProtocolError("unknown", f"{opponent.name} does not play {quote(game)}")
        return opponent

    def _listing(self) -> oxi.Lobby:
        clients, wishes, tables = self._clients, self._matchmaker.seeks, self._hall.tables
        seeks = [
            oxi.OpenSeek(
                wish.client.name,
                wish.game.name,
                wish.limit.tc or "",
                wish.opponent.name if wish.opponent else wish.house_bot,
                wish.seat,
            )
            for wish in islice(wishes, MOST_LISTED)
        ]
        playing = [
            oxi.Playing(game_id, table.plan.game.name, table.players)
            for game_id, table in islice(tables.items(), MOST_LISTED)
        ]
        return oxi.Lobby(
            clients=[client.name for client in islice(clients.values(), MOST_LISTED)],
            bots=list(self._settings.house),
            seeks=seeks,
            playing=playing,
            omitted=sum(max(len(kind) - MOST_LISTED, 0) for kind in (clients, wishes, tables)),
        )
