"""Routing each message from a client to the part of the server that deals with it."""

from collections.abc import Collection
from functools import partial
from itertools import islice

from oxo_protocol import ProtocolError
from oxo_protocol import messages as oxi
from oxo_protocol.queries import GetProfile, GetRecord, GetStandings, Query
from oxo_protocol.reviews import ReviewQuery
from oxo_protocol.text import name_key
from oxo_server.queries.client import Ask
from oxo_server.queries.messages import Estimates, LadderQuery
from oxo_server.referee.seat import PlayerMessage
from oxo_server.serve.client import Client
from oxo_server.serve.client_state import State
from oxo_server.serve.ladders import Ladders
from oxo_server.serve.live_games import LiveGames
from oxo_server.serve.matchmaker import Matchmaker
from oxo_server.serve.reviews import Reviews
from oxo_server.serve.seeks import SeekValidator
from oxo_server.serve.sessions import Sessions
from oxo_server.transport.link import Wait

# A `lobby` message lists this many of each kind, so it fits a line even with the longest names.
MAX_LISTED = 60
SHUTDOWN = "the server is shutting down"

_OpenToBrowsers = oxi.List | oxi.Watch | oxi.Leave | oxi.ReadyOk | Query | ReviewQuery
"""The messages that a browser may send without logging in."""


class Lobby:
    """Decides what a message means in its client's present state, and refuses it or acts on it."""

    def __init__(
        self,
        sessions: Sessions,
        games: LiveGames,
        matchmaker: Matchmaker,
        ladders: Ladders,
        validator: SeekValidator,
        ask: Ask,
        reviews: Reviews,
        house_bots: Collection[str],
    ) -> None:
        self._sessions = sessions
        self._games = games
        self._matchmaker = matchmaker
        self._ladders = ladders
        self._validator = validator
        self._ask = ask
        self._reviews = reviews
        self._house_bots = house_bots
        self._closed = False

    def handle(self, client: Client, message: oxi.ClientMessage) -> Wait | None:
        """Act on a message, or raise a ProtocolError. Only a question returns a `Wait`."""
        if client.listener and isinstance(message, PlayerMessage):
            client.listener.on_message(client, message)
            return None
        match message:
            case oxi.IsReady():
                client.send(oxi.ReadyOk())
            case oxi.Quit():
                client.disconnect()
                self.remove(client, "quit", "quit")
            case oxi.Id():
                self._log_in(client, message)
            case _ if client.state is State.ANONYMOUS and not (
                client.is_browser and isinstance(message, _OpenToBrowsers)
            ):
                how = "type: id YOURNAME" if client.types_commands else "send `id`"
                raise ProtocolError("unexpected", f"say who you are first; {how}")
            case oxi.List(offset):
                client.send(self._listing(offset))
            case oxi.Leave():
                self._games.stop_watching(client)
                self._ladders.leave(client)
                self._matchmaker.stop_seeking(client)
                if client.types_commands:
                    client.send(oxi.Notice("You are not seeking, watching or on a ladder."))
            case oxi.Seek() | oxi.Accept() | oxi.Watch() if client.is_playing:
                raise ProtocolError("unexpected", "you are in a game; finish it or resign")
            case oxi.Seek() | oxi.Ladder() if self._closed:
                raise ProtocolError("limit", f"{SHUTDOWN}, and starts no games")
            case oxi.Seek() if client.is_on_ladder:
                raise ProtocolError("unexpected", "you are on a ladder; `leave` it first")
            case oxi.Seek():
                self._matchmaker.seek(self._validator.validate(client, message))
            case oxi.Accept(challenge_id):
                self._matchmaker.accept(client, challenge_id)
            case oxi.Decline(challenge_id, reason):
                self._matchmaker.decline(client, challenge_id, reason)
            case oxi.Withdraw(challenge_id):
                self._matchmaker.withdraw(client, challenge_id)
            case oxi.Ladder(game):
                self._ladders.join(client, self._validator.find_game(game))
                self._matchmaker.remove_client(client)
            case oxi.Watch(game_id):
                self._games.watch(client, game_id)
            case oxi.ReadyOk():
                client.on_readyok()
                self._matchmaker.on_readyok(client)
            case oxi.BestMove(id=None) if client.has_unanswered_ping:
                pass  # The client has not read our ping yet, so this is late for its last game.
            case oxi.BestMove(id=None) | oxi.Resign():
                how = "type seek GAME, or help" if client.types_commands else "send `seek`"
                raise ProtocolError("unexpected", f"you are not in a game; {how}")
            case GetStandings(game) | GetProfile(game):
                conditions = self._ladders.conditions(self._validator.find_game(game))
                return partial(self._answer, client, LadderQuery(message, conditions))
            case GetRecord(game_id) if game_id in self._games.referees:
                advice = "`watch` follows it"
                raise ProtocolError("unknown", f"game {game_id} is still being played; {advice}")
            case _ if isinstance(message, Query):
                return partial(self._answer, client, message)
            case _ if isinstance(message, ReviewQuery):
                if client.is_playing:
                    raise ProtocolError("unexpected", "you are in a game; finish it or resign")
                return partial(self._answer_review, client, message)
        return None

    def remove(self, client: Client, how: str, cause: str, *, may_return: bool = False) -> None:
        """Take a client out of everything.

        `how` is what it did, such as "disconnected", and `cause` goes in the record of its game.
        """
        if not client.is_connected:
            return
        self._games.stop_watching(client)
        self._sessions.log_out(client, how, cause, may_return=may_return)
        self._ladders.leave(client)
        self._matchmaker.remove_client(client)

    def close(self) -> None:
        """Start no more games."""
        self._closed = True
        self._ladders.close()
        self._matchmaker.close(SHUTDOWN)

    def _log_in(self, client: Client, identity: oxi.Id) -> None:
        if client.state is not State.ANONYMOUS:
            raise ProtocolError("unexpected", f"you are already {client.name}")
        name, token_hash = self._sessions.authenticate(identity)
        # The earlier connection may be dead without our knowing it, so the newest login wins.
        if earlier := self._sessions.online.get(name_key(name)):
            earlier.kick(ProtocolError("name_taken", f"{name} has logged in elsewhere"))
            self.remove(earlier, "logged in elsewhere", "connection", may_return=True)
        self._sessions.log_in(client, identity, name, token_hash)
        if client.is_playing:
            self._games.stop_watching(client)

    async def _answer(self, client: Client, query: Query | LadderQuery) -> None:
        reply = await self._ask(query, client.address)
        assert not isinstance(reply, Estimates)
        client.send(reply)

    async def _answer_review(self, client: Client, query: ReviewQuery) -> None:
        client.send(await self._reviews.answer(query, client.address))

    def _listing(self, offset: int) -> oxi.Lobby:
        clients, seeks, games = self._sessions.online, self._matchmaker.seeks, self._games.referees
        page = (offset, end := offset + MAX_LISTED)
        open_seeks = [
            oxi.OpenSeek(
                seek.client.name,
                seek.game.name,
                seek.limit.tc or "",
                seek.opponent.name if seek.opponent else seek.house_bot,
                seek.seat,
            )
            for seek in islice(seeks, *page)
        ]
        playing = [
            oxi.Playing(game_id, referee.config.game.name, referee.players, referee.config.rated)
            for game_id, referee in islice(games.items(), *page)
        ]
        omitted = sum(max(len(kind) - end, 0) for kind in (clients, seeks, games))
        return oxi.Lobby(
            clients=[client.name for client in islice(clients.values(), *page)],
            bots=list(self._house_bots),
            seeks=open_seeks,
            playing=playing,
            omitted=omitted,
            ladders=self._ladders.sizes(),
            next=end if omitted else None,
        )
