"""What each of a client's messages means."""

from collections.abc import Collection
from functools import partial
from itertools import islice

from oxo_protocol import ProtocolError
from oxo_protocol import messages as oxi
from oxo_protocol.queries import Query
from oxo_protocol.text import name_key
from oxo_server.ladder.live import Ladders
from oxo_server.library.desk import Desk
from oxo_server.library.requests import Forms
from oxo_server.lobby.client import Client
from oxo_server.lobby.hall import Hall
from oxo_server.lobby.matchmaker import Matchmaker
from oxo_server.lobby.roll import Roll
from oxo_server.lobby.wishes import WishReader
from oxo_server.referee.seat import Play
from oxo_server.transport.link import Wait

MOST_LISTED = 60  # Of each kind. With the longest names, the line stays under 64 KiB.
_Looking = oxi.List | oxi.Watch | oxi.Leave | oxi.ReadyOk | Query
SHUTDOWN = "the server is shutting down"


class Lobby:
    def __init__(
        self,
        roll: Roll,
        hall: Hall,
        matchmaker: Matchmaker,
        ladders: Ladders,
        reader: WishReader,
        desk: Desk,
        house_bots: Collection[str],
    ) -> None:
        self._roll = roll
        self._hall = hall
        self._matchmaker = matchmaker
        self._ladders = ladders
        self._reader = reader
        self._desk = desk
        self._house_bots = house_bots
        self._closed = False

    def handle(self, client: Client, message: oxi.ClientMessage) -> Wait | None:
        if client.listener and isinstance(message, Play):
            client.listener.hear(client, message)
            return None
        match message:
            case oxi.IsReady():
                client.send(oxi.ReadyOk())
            case oxi.Quit():
                client.dismiss()
                self.remove(client, "quit")
            case oxi.Id():
                self._log_in(client, message)
            case _ if not (
                client.identity or (client.is_browser and isinstance(message, _Looking))
            ):
                how = "type: id YOURNAME" if client.types_by_hand else "send `id`"
                raise ProtocolError("unexpected", f"say who you are first; {how}")
            case oxi.List(offset):
                client.send(self._listing(offset))
            case oxi.Leave():
                self._hall.stop_watching(client)
                self._ladders.leave(client)
                self._matchmaker.withdraw(client)
                if client.types_by_hand:
                    client.send(oxi.Notice("You are not seeking, watching or on a ladder."))
            case oxi.Seek() | oxi.Watch() if client.listener:
                raise ProtocolError("unexpected", "you are in a game; finish it or resign")
            case oxi.Seek() | oxi.Ladder() if self._closed:
                raise ProtocolError("limit", f"{SHUTDOWN}, and starts no games")
            case oxi.Seek() if client.on_ladder:
                raise ProtocolError("unexpected", "you are on a ladder; `leave` it first")
            case oxi.Seek():
                self._matchmaker.seek(self._reader.wish(client, message))
            case oxi.Ladder(game):
                self._ladders.join(client, self._reader.game(game))
                self._matchmaker.forget(client, "has joined a ladder")
            case oxi.Watch(game_id):
                self._hall.watch(client, game_id)
            case oxi.ReadyOk():
                client.note_answer()
                self._matchmaker.accept(client)
            case oxi.BestMove(id=None) if client.pings:
                pass  # Late for the last game.
            case oxi.BestMove(id=None) | oxi.Resign():
                how = "type seek GAME, or help" if client.types_by_hand else "send `seek`"
                raise ProtocolError("unexpected", f"you are not in a game; {how}")
            case _ if isinstance(message, Query):
                return partial(self._look_up, client, message)
        return None

    def remove(self, client: Client, how: str, *, may_return: bool = False) -> None:
        if client.gone:
            return
        client.gone = True
        self._hall.stop_watching(client)
        if client.identity:
            self._roll.log_out(client, how, may_return=may_return)
            self._ladders.leave(client)
            self._matchmaker.forget(client, "has left")

    def close(self) -> None:
        """Start no more games."""
        self._closed = True
        self._ladders.close()
        for wish in list(self._matchmaker.seeks):
            self._matchmaker.refuse(wish, ProtocolError("limit", SHUTDOWN))

    def _log_in(self, client: Client, identity: oxi.Id) -> None:
        if client.identity:
            raise ProtocolError("unexpected", f"you are already {client.name}")
        name, token_hash = self._roll.check(identity)
        # The earlier connection may be dead, and not know it: the newest login wins.
        if earlier := self._roll.present.get(name_key(name)):
            earlier.turn_away(ProtocolError("name_taken", f"{name} has logged in elsewhere"))
            self.remove(earlier, "logged in elsewhere", may_return=True)
        self._roll.log_in(client, identity, name, token_hash)
        if client.listener:
            self._hall.stop_watching(client)

    async def _look_up(self, client: Client, query: Query) -> None:
        reply = await self._desk.ask(query)
        assert not isinstance(reply, Forms)
        client.send(reply)

    def _listing(self, offset: int) -> oxi.Lobby:
        clients, wishes, tables = self._roll.present, self._matchmaker.seeks, self._hall.tables
        page = (offset, end := offset + MOST_LISTED)
        seeks = [
            oxi.OpenSeek(
                wish.client.name,
                wish.game.name,
                wish.limit.tc or "",
                wish.opponent.name if wish.opponent else wish.house_bot,
                wish.seat,
            )
            for wish in islice(wishes, *page)
        ]
        playing = [
            oxi.Playing(game_id, table.plan.game.name, table.players, table.plan.rated)
            for game_id, table in islice(tables.items(), *page)
        ]
        omitted = sum(max(len(kind) - end, 0) for kind in (clients, wishes, tables))
        return oxi.Lobby(
            clients=[client.name for client in islice(clients.values(), *page)],
            bots=list(self._house_bots),
            seeks=seeks,
            playing=playing,
            omitted=omitted,
            ladders=self._ladders.census(),
            next=end if omitted else None,
        )
