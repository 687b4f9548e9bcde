"""The live ladder: rated games among a server's clients, for as long as they stay.

One game comes about in these steps:

1. `Ladders.join` checks a client, and adds it to the `Ladder` of its game.
2. Once there is someone for it to play, it is sent `isready`. It has no opponent yet.
3. Its `readyok` puts it in the `LadderQueue`, which decides when to pair it and with whom. An
   anchor, which is a house bot of fixed strength, fills an empty seat.
4. `LiveGames` plays and stores the game, and its clients are sent `isready` again.

Two clients are seated in the same step that pairs them. So neither can keep the other waiting
before the clocks run, or learn of its opponent in time to avoid it.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import cycle, takewhile
from typing import NamedTuple

import trio

from oxo_engine import Game, GameRecord, Limit
from oxo_engine.errors import InputError, quote
from oxo_protocol import Notice, ProtocolError
from oxo_server.launch.bot import Bot
from oxo_server.monitoring.logs import log
from oxo_server.queries.client import Ask
from oxo_server.ratings.pairing import Candidate, Pair, give_back_seats, schedule_game
from oxo_server.referee.seat import FAULT_REASONS, Seat
from oxo_server.serve.client import Client
from oxo_server.serve.house_bots import NON_SEARCHING_BOTS, HouseBotPool
from oxo_server.serve.ladder_queue import LadderQueue, Member
from oxo_server.serve.ladder_ratings import LadderRatings
from oxo_server.serve.live_games import LiveGames
from oxo_server.serve.seeks import with_startup_time
from oxo_server.serve.settings import LadderSettings
from oxo_server.storage.conditions import describe_conditions, describe_limits
from oxo_server.storage.league import League
from oxo_server.storage.players import Player
from oxo_server.transport import stalls

RETRY_S = 5.0  # We wait this long after failing to start an anchor, or to store a game.
REJOIN_S = 1.0  # A name that leaves after an `isready` is not sent another for this long.
_PROMPT_S = 1.0  # A client that takes longer to answer `isready` is no reason for others to wait.
_RECHECK_S = 1.0  # We look this often for an anchor that is free, or a wait that has run out.
# Strong clients meet only the top anchor, so the anchors must meet each other to hold one scale.
# Two of them play once for every `_GAMES_PER_ANCHOR_GAME` games of the clients, until each anchor's
# standard error is below `_ANCHOR_STANDARD_ERROR` Elo.
_GAMES_PER_ANCHOR_GAME = 10
_ANCHOR_STANDARD_ERROR = 15
_FORFEITS = ("resign", *FAULT_REASONS)

_ANCHOR = re.compile(r"(\w+)(?::([1-9][0-9]{0,8}))?")


class Anchor(NamedTuple):
    """A house bot that holds the rating scale still.

    One that searches has a node limit, which makes it equally strong on any machine, however busy.
    """

    bot: str
    nodes: int | None

    @property
    def player(self) -> Player:
        return Player(self.bot, f"{self.nodes} nodes" if self.nodes else "")


def read_anchors(texts: Sequence[str], house_bots: Collection[str]) -> list[Anchor]:
    """Read the `anchors` setting, or raise an InputError."""
    anchors = []
    for text in texts:
        found = _ANCHOR.fullmatch(text.strip().lower())
        bot, nodes = found.groups() if found else (None, None)
        if bot is None or bot not in house_bots or (bot in NON_SEARCHING_BOTS) == bool(nodes):
            raise InputError(
                f"an anchor is {', '.join(NON_SEARCHING_BOTS)} or a searching house bot with its"
                f" nodes, like mcts:1000; not {quote(text)}"
            )
        anchors.append(Anchor(bot, int(nodes) if nodes else None))
    return list(dict.fromkeys(anchors))


@dataclass(frozen=True)
class LadderServices:
    """The parts of the server that every ladder uses."""

    nursery: trio.Nursery
    games: LiveGames
    anchor_pool: HouseBotPool
    ask: Ask
    settings: LadderSettings
    anchors: Sequence[Anchor]


def rated_conditions(game: Game, settings: LadderSettings) -> str:
    return describe_conditions(describe_limits(Limit.from_tc(settings.tc)), game.name, game.layout)


@dataclass(eq=False, slots=True)
class _Stay:
    """A client's time on a ladder, from joining to leaving."""

    client: Client
    member: Member
    readiness: trio.CancelScope | None = None
    """Cancels the wait for its `readyok`. It is set from `isready` until its game starts."""


class Ladder:
    """One game's ladder. Its `run` task asks the free clients to get ready, and starts games."""

    def __init__(self, game: Game, services: LadderServices, league: League) -> None:
        self.stays: dict[str, _Stay] = {}
        """Every client on the ladder, by name, whether it is waiting or playing."""
        self._game = game
        self._services = services
        self._settings = services.settings
        self._league = league
        self._anchors = {Candidate(a.player, is_anchor=True): a for a in services.anchors}
        self._paired_anchors: list[Candidate] = []
        """The anchors that play this game, and are not retired."""
        self._queue = LadderQueue(services.settings.wait)
        conditions = rated_conditions(game, services.settings)
        self._ratings = LadderRatings(game.name, conditions, services.ask)
        self._members: dict[str, Member] = {}
        """Every name that has joined. Only the operator makes names, which bounds their number."""
        self._free: set[_Stay] = set()
        """The clients that wait for a game, whether or not they are ready."""
        self._unasked: dict[_Stay, None] = {}
        """The free clients that have yet to be sent `isready`, in the order that they came."""
        self._asked_at: dict[_Stay, float] = {}
        """The clients that have yet to answer `isready`, with the earliest first."""
        self._ask_after: dict[Member, float] = {}
        """When each name that left after an `isready` may be sent another."""
        self._walked_out: set[Member] = set()
        """The names that left after an `isready`, and have not answered one since."""
        self._awaiting_anchor: set[Member] = set()
        self._changed = trio.Event()
        self._cancel_scope = trio.CancelScope()
        self._paused_until = -math.inf
        self._games_paired = 0
        self._choose_anchors()

    def follow(self, league: League) -> None:
        """Pair by the league as it is now. Retired clients are for the caller to remove."""
        self._league = league
        for member in self._members.values():
            member.candidate.rated_as = league.shown(member.candidate.player).key
        self._choose_anchors()
        self._ratings.refresh_soon()
        self._changed.set()

    def add(self, client: Client) -> None:
        player = Player(client.name, client.version or "")
        if (member := self._members.get(client.name)) is None:
            member = self._members[client.name] = Member(Candidate(player, is_client=True))
        self._ratings.set_player(member.candidate, player)
        member.candidate.rated_as = self._league.shown(player).key
        member.candidate.takes_openings = client.takes_openings
        self.stays[client.name] = _Stay(client, member)
        self._queue.add(member)
        self._ratings.refresh_soon()
        self.enqueue(client)

    def remove(self, client: Client) -> None:
        stay = self.stays.pop(client.name)
        if stay.readiness is not None:
            stay.readiness.cancel()
            self._ask_after[stay.member] = trio.current_time() + REJOIN_S
            self._walked_out.add(stay.member)
        self._free.discard(stay)
        self._unasked.pop(stay, None)
        self._asked_at.pop(stay, None)
        self._queue.remove(stay.member)
        self._changed.set()

    def enqueue(self, client: Client) -> None:
        """Have the client wait for a game. One that is playing is queued when its game ends."""
        stay = self.stays[client.name]
        # A name waits for one anchor at a time, however often it leaves and joins.
        if not client.is_playing and stay.member not in self._awaiting_anchor:
            self._free.add(stay)
            if stay.readiness is None:
                self._unasked[stay] = None
            else:
                self._queue.set_ready(stay.member, trio.current_time())
            self._changed.set()

    def close(self) -> None:
        self._cancel_scope.cancel()

    async def run(self) -> None:
        with self._cancel_scope:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._ratings.run, self._list_candidates)
                await self._ratings.wait_for_first()
                while True:
                    self._changed = trio.Event()
                    wake_at = self._paused_until
                    if wake_at <= (now := trio.current_time()):
                        wake_at = min(self._ask_free_clients(now, nursery), self._start_games(now))
                    with trio.move_on_at(wake_at):
                        await self._changed.wait()

    # Getting ready

    def _ask_free_clients(self, now: float, nursery: trio.Nursery) -> float:
        """Send `isready` to those that may get a game. Return when the next may be asked."""
        self._ask_after = {member: at for member, at in self._ask_after.items() if at > now}
        if self._paired_anchors or len(self._free) > 1:
            for stay in [stay for stay in self._unasked if stay.member not in self._ask_after]:
                del self._unasked[stay]
                self._asked_at[stay] = now
                stay.readiness = trio.CancelScope()
                nursery.start_soon(self._queue_when_ready, stay, stay.readiness)
        return min(self._ask_after.values(), default=math.inf)

    async def _queue_when_ready(self, stay: _Stay, readiness: trio.CancelScope) -> None:
        client, answer_s = stay.client, self._settings.answer
        if readiness.cancel_called:
            return
        with readiness, stalls.move_on_after(answer_s) as timeout:
            await client.wait_until_ready()
        if readiness.cancel_called:
            return
        if timeout.cancelled_caught:
            client.kick(ProtocolError("limit", f"`readyok` must come within {answer_s:g} s"))
        else:
            del self._asked_at[stay]
            self._walked_out.discard(stay.member)
            self.enqueue(client)

    def _find_absent(self, now: float) -> set[Member]:
        """Return the members that are late in getting ready, or left when they were last asked."""
        late = takewhile(lambda stay: self._asked_at[stay] <= now - _PROMPT_S, self._asked_at)
        rejoined = (member for member in self._walked_out if member.name in self.stays)
        return {*(stay.member for stay in late), *rejoined}

    # Pairing

    def _start_games(self, now: float) -> float:
        """Start the games that are due. Return when to look again, if nothing changes."""
        anchors = self._paired_anchors if self._services.anchor_pool.available > 0 else []

        def can_play(member: Member) -> bool:
            # A long wait brings heartbeats, and the last of those must have been answered too.
            return not self.stays[member.name].client.has_unanswered_ping

        pairs, due_at = self._queue.pair(now, anchors, self._find_absent(now), can_play)
        for pair in pairs:
            self._start(pair)
            self._games_paired += 1
            if self._games_paired % _GAMES_PER_ANCHOR_GAME == 0:
                self._pair_anchors()
        if pairs:
            self._ratings.refresh_soon()
            return now
        return min(due_at, now + _RECHECK_S) if self._queue.has_ready_members else math.inf

    def _choose_anchors(self) -> None:
        league = self._league
        by_player = {league.shown(anchor.player).key: anchor for anchor in self._anchors}
        for key, anchor in by_player.items():
            anchor.rated_as = key
        self._paired_anchors = [a for key, a in by_player.items() if not league.is_retired(key)]
        self._anchor_ranks = cycle(range(1, len(self._paired_anchors)))

    def _pair_anchors(self) -> None:
        """Start a game between two anchors of neighbouring rank, taking the ranks in turn."""
        ranked = sorted(self._paired_anchors, key=lambda anchor: anchor.elo)
        uncertain = any(anchor.standard_error > _ANCHOR_STANDARD_ERROR for anchor in ranked)
        # This game takes two processes, and must leave one for the clients.
        has_room = self._services.anchor_pool.available > 2
        if uncertain and has_room and (rank := next(self._anchor_ranks, 0)):
            self._start(schedule_game(ranked[rank - 1], ranked[rank]))

    def _list_candidates(self) -> list[Candidate]:
        return [*(stay.member.candidate for stay in self.stays.values()), *self._anchors]

    # Playing

    def _start(self, pair: Pair) -> None:
        players = [self._anchors[c] if c.is_anchor else self.stays[c.player.name] for c in pair]
        stays = [player for player in players if isinstance(player, _Stay)]
        self._free.difference_update(stays)
        if len(stays) == len(players):
            self._start_game(players, [stay.client for stay in stays])
        else:
            self._awaiting_anchor.update(stay.member for stay in stays)
            self._services.nursery.start_soon(self._start_with_anchors, pair, players)

    async def _start_with_anchors(self, pair: Pair, players: Sequence[_Stay | Anchor]) -> None:
        stays = [player for player in players if isinstance(player, _Stay)]
        seats = await self._fill_seats(players, [stay.client for stay in stays])
        self._awaiting_anchor.difference_update(stay.member for stay in stays)
        # An anchor may have had to compile, and meanwhile its opponent may have left or hung.
        can_play = all(
            self.stays.get(stay.member.name) is stay and not stay.client.has_unanswered_ping
            for stay in stays
        )
        if len(seats) == len(players) and can_play and not self._cancel_scope.cancel_called:
            self._start_game(players, seats)
            return
        self._release_anchors(seats)
        give_back_seats(pair)
        for stay in stays:
            if latest := self.stays.get(stay.member.name):
                self.enqueue(latest.client)

    async def _fill_seats(
        self, players: Sequence[_Stay | Anchor], clients: Sequence[Client]
    ) -> list[Seat]:
        """Return the players' seats, as far as the first anchor that cannot be acquired."""

        def notify(text: str) -> None:
            for client in clients:
                client.send(Notice(text))

        seats: list[Seat] = []
        for player in players:
            if isinstance(player, _Stay):
                seats.append(player.client)
                continue
            try:
                bot = await self._services.anchor_pool.acquire(player.bot, self._game.name, notify)
            except ProtocolError as error:
                await self._on_anchor_unavailable(player, error)
                break
            bot.version = player.player.version or None
            bot.search_limits = {"nodes": player.nodes} if player.nodes else {}
            seats.append(bot)
        return seats

    def _start_game(self, players: Sequence[_Stay | Anchor], seats: Sequence[Seat]) -> None:
        members = [player.member if isinstance(player, _Stay) else None for player in players]
        started_at, plies = trio.current_time(), self._settings.opening_plies
        for player in players:
            if isinstance(player, _Stay):
                player.readiness = None
                plies = plies if player.client.takes_openings else 0

        def on_end(record: GameRecord | None) -> None:
            self._release_anchors(seats, record)
            if record is None:
                self._paused_until = trio.current_time() + RETRY_S
            elif record.reason != "aborted":
                self._queue.record_game(
                    members,
                    _times_by_seat(self._game, record, stalls.elapsed_s(started_at)),
                    started_at,
                    forfeit_winner=record.winner if record.reason in _FORFEITS else None,
                    has_anchors=bool(self._paired_anchors),
                )

        self._services.games.start_game(
            (seats[0], seats[1]),
            self._game,
            with_startup_time(Limit.from_tc(self._settings.tc), seats),
            on_end,
            rated=True,
            opening_plies=self._game.opening_plies if plies is None else plies,
        )

    def _release_anchors(self, seats: Sequence[Seat], record: GameRecord | None = None) -> None:
        for seat in seats:
            if isinstance(seat, Bot):
                self._services.anchor_pool.release(seat, record)
                self._changed.set()

    async def _on_anchor_unavailable(self, anchor: Anchor, error: ProtocolError) -> None:
        if error.code == "unknown":
            log.warning("anchor_dropped", game=self._game.name, cause=str(error))
            self._anchors = {c: a for c, a in self._anchors.items() if a.bot != anchor.bot}
            self._choose_anchors()
        else:
            # The pool has logged a bot that failed. A full pool is ordinary, and needs no pause.
            log.debug("anchor_unavailable", bot=anchor.bot, cause=str(error))
            await trio.sleep(RETRY_S if self._services.anchor_pool.available > 0 else 0)


def _times_by_seat(game: Game, record: GameRecord, duration_s: float) -> list[float]:
    """Return the seconds that each seat took, with the move that a game cut short waited for."""
    times_s, position = [0.0, 0.0], game.start()
    for move, time_ms in zip(record.moves, record.times_ms, strict=True):
        times_s[position.seat] += (time_ms or 0) / 1000
        position = position.play(move)
    if position.outcome is None:
        times_s[position.seat] += max(duration_s - sum(times_s), 0)
    return times_s
