"""Reviews of stored games, and evaluations of moves that a visitor tries in them.

The searching is done by house bots, which count against the same quotas as those that play. Each
answer is worked out once, by a task of its own, so it is not lost if its client gives up. Node
limits make it the same every time.
"""

from collections import Counter, OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import trio

from oxo_engine import InputError, Limit, Position, get_game
from oxo_engine.errors import quote
from oxo_protocol import Error, ProtocolError
from oxo_protocol.address import AddressGrouper
from oxo_protocol.messages import type_of
from oxo_protocol.queries import GetRecord, Record
from oxo_protocol.reviews import (
    MAX_TRIED_MOVES,
    Evaluation,
    GetEvaluation,
    GetReview,
    Review,
    ReviewAnswer,
    ReviewedPosition,
    ReviewQuery,
)
from oxo_server.launch.probe import Probe
from oxo_server.monitoring.logs import log
from oxo_server.queries.client import Ask
from oxo_server.serve.house_bots import HouseBotPool
from oxo_server.serve.live_games import LiveGames
from oxo_server.serve.positions_in_play import is_near_any
from oxo_server.serve.settings import Limits

ANALYST = "analyst"
NESTED_NODES, OXO_NODES = 30_000, 4_000  # Either takes a few hundredths of a second.
PAGE = 24  # A page takes about a second, and then others have their turn.
MIN_COST = 0.05  # A smaller difference between two such searches means little.
MAX_WAIT_S = 25.0  # A browser's request must be answered within 30 s.
MAX_OPEN, MAX_OPEN_PER_ADDRESS = 64, 4
MAX_CACHED = 2000
_MOVES_PER_YIELD = 50


@dataclass
class _Work:
    """One answer, which is being worked out until `done` is set."""

    done: trio.Event = field(default_factory=trio.Event)
    reply: ReviewAnswer | Error | None = None


class _StoredGame(NamedTuple):
    game_id: str
    start: Position
    moves: list[str]
    opening: int


class Reviews:
    """Answers `review` and `evaluation`, with at most `limits.review_processes` bots at once."""

    def __init__(
        self,
        nursery: trio.Nursery,
        house_bots: HouseBotPool,
        games: LiveGames,
        ask: Ask,
        limits: Limits,
    ) -> None:
        self._nursery = nursery
        self._house_bots = house_bots
        self._games = games
        self._ask = ask
        self._is_offered = limits.review_processes > 0
        self._processes = trio.CapacityLimiter(max(limits.review_processes, 1))
        self._address_groups = AddressGrouper(limits.trusted)
        self._open: Counter[str | None] = Counter()
        self._work: OrderedDict[ReviewQuery, _Work] = OrderedDict()
        """The open questions and the latest answers, with the least recently asked first."""

    async def answer(self, query: ReviewQuery, address: str) -> ReviewAnswer | Error:
        try:
            work = self._work.get(query) or self._start(query, address)
        except ProtocolError as error:
            return error.to_message(type_of(query))
        self._work.move_to_end(query)
        with trio.move_on_after(MAX_WAIT_S):
            await work.done.wait()
        slow = Error("limit", "best is still starting, or is busy; try again", type_of(query))
        return work.reply or slow

    def _start(self, query: ReviewQuery, address: str) -> _Work:
        group = self._address_groups.of(address)
        if not self._is_offered:
            raise ProtocolError("unknown", "this server offers no reviews")
        if self._open.total() >= MAX_OPEN or (group and self._open[group] >= MAX_OPEN_PER_ADDRESS):
            raise ProtocolError("limit", "too many reviews are waiting; try again later")
        self._open[group] += 1
        self._work[query] = work = _Work()
        if len(self._work) > MAX_CACHED:
            self._work.popitem(last=False)
        self._nursery.start_soon(self._work_out, query, address, work)
        return work

    async def _work_out(self, query: ReviewQuery, address: str, work: _Work) -> None:
        try:
            game = await self._stored_game(query.game_id, address)
            if isinstance(query, GetReview):
                work.reply = await self._review(game, query.offset, address)
            else:
                work.reply = await self._evaluation(game, query, address)
        except ProtocolError as error:
            work.reply = error.to_message(type_of(query))
        except Exception:
            # A bug that one stored game triggers would otherwise end the whole server.
            log.exception("review_failed_by_our_fault", game_id=query.game_id)
            work.reply = Error("limit", "the review failed in the server", type_of(query))
        # An evaluation is not kept, because its position may come up in a later game.
        if not isinstance(work.reply, Review):
            self._work.pop(query, None)
        self._open -= Counter([self._address_groups.of(address)])
        work.done.set()

    async def _stored_game(self, game_id: str, address: str) -> _StoredGame:
        if game_id.strip() in self._games.referees:
            raise ProtocolError("unexpected", f"game {quote(game_id)} is still being played")
        moves: list[str] = []
        offset: int | None = 0
        while offset is not None:
            page = await self._ask(GetRecord(game_id, offset=offset), address)
            if isinstance(page, Error):
                raise ProtocolError("unknown" if page.code == "unknown" else "limit", page.message)
            assert isinstance(page, Record)
            stored, offset = page.game, page.next
            moves += stored["moves"]
        start = get_game(stored["game"], layout=stored.get("layout")).start()
        return _StoredGame(stored["game_id"], start, moves, stored["opening"])

    async def _review(self, game: _StoredGame, offset: int, address: str) -> Review:
        moves, end = game.moves, min(offset + PAGE, len(game.moves) + 1)
        position = await _play(game.start, moves[: _checked_ply(game, offset)])
        reviewed = []
        async with self._analyst(position, address) as probe:
            evaluation = await _evaluate(probe, position, moves[:offset])
            for ply in range(offset, end):
                score, line, cost = evaluation.score, evaluation.line, None
                if ply < len(moves):
                    before, position = position, position.play(moves[ply])
                    evaluation = await _evaluate(probe, position, moves[: ply + 1])
                    if line and line[0] != moves[ply] and ply >= game.opening:
                        after = evaluation.score
                        cost = await _cost(probe, before, moves[:ply], line[0], score, after)
                reviewed.append(ReviewedPosition(score, line, cost))
        return Review(game.game_id, reviewed, end if end <= len(moves) else None)

    async def _evaluation(
        self, game: _StoredGame, query: GetEvaluation, address: str
    ) -> Evaluation:
        if len(tried := query.moves.split()) > MAX_TRIED_MOVES:
            raise ProtocolError("malformed", f"try at most {MAX_TRIED_MOVES} moves")
        moves = game.moves[: _checked_ply(game, query.ply)]
        try:
            moves += map(game.start.game.spell, tried)
            position = await _play(game.start, moves)
        except InputError as error:
            raise ProtocolError("illegal", str(error)) from None
        async with self._analyst(position, address) as probe:
            # We look only now, because the games have gone on while this question waited.
            in_play = [referee.position for referee in self._games.referees.values()]
            if await is_near_any(position, in_play):
                why = "a game in play is at or near this position, so best does not evaluate it now"
                raise ProtocolError("unexpected", why)
            return await _evaluate(probe, position, moves)

    @asynccontextmanager
    async def _analyst(self, position: Position, address: str) -> AsyncIterator[Probe]:
        limit = Limit(nodes=OXO_NODES if position.game.has_dice else NESTED_NODES)
        async with self._processes:
            with self._house_bots.probing(ANALYST, limit, address) as probe:
                yield probe


def _checked_ply(game: _StoredGame, ply: int) -> int:
    if ply > len(game.moves):
        raise ProtocolError("unknown", f"game {game.game_id} has {len(game.moves)} moves and rolls")
    return ply


async def _play(position: Position, moves: list[str]) -> Position:
    for number, move in enumerate(moves, 1):
        position = position.play(move)
        if number % _MOVES_PER_YIELD == 0:
            await trio.lowlevel.checkpoint()
    return position


async def _evaluate(probe: Probe, position: Position, moves: list[str]) -> Evaluation:
    if outcome := position.outcome:
        return Evaluation(0.5 if outcome.winner is None else 1.0 - outcome.winner, [])
    answer = await probe.ask(position, tuple(moves))
    info = answer.info
    if answer.fault or info.score is None:
        cause = answer.fault.detail if answer.fault else "gave no score"
        log.error("house_bot_failed", bot=ANALYST, cause=cause, output=list(answer.output))
        raise ProtocolError("limit", "best failed to evaluate a position; try again later")
    score = round(1 - info.score, 4) if position.seat else info.score
    return Evaluation(score, list(info.pv or ()))


async def _cost(
    probe: Probe, position: Position, moves: list[str], best: str, before: float, after: float
) -> float | None:
    """Return how much a move lost against the `best` one, given the scores around it.

    A score also drops when the next search sees a loss that no move could have avoided. So the best
    move gets a search of its own, and the two moves are compared by those searches.
    """
    sign = -1 if position.seat else 1
    if sign * (before - after) < MIN_COST:
        return None
    better = (await _evaluate(probe, position.play(best), [*moves, best])).score
    cost = round(sign * (better - after), 4)
    return cost if cost >= MIN_COST else None
