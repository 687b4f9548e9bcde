"""Keeping the ratings by which a live ladder pairs up to date, in the background."""

from collections.abc import Callable

import trio
from msgspec.structs import replace

from oxo_protocol import Error
from oxo_server.monitoring.logs import log
from oxo_server.queries.client import Ask
from oxo_server.queries.messages import Estimates, GetEstimates
from oxo_server.ratings.pairing import Candidate, RatingEstimate
from oxo_server.storage.players import Player
from oxo_server.transport import stalls

_REFRESH_S = 1.0  # We ask for new ratings at most this often.
_LATE_S = 2.0  # We log ratings that take longer than this to come.


class LadderRatings:
    """Updates one ladder's candidates from the query process, with one question at a time."""

    def __init__(self, game: str, conditions: str, ask: Ask) -> None:
        self._game = game
        self._conditions = conditions
        self._ask = ask
        self._is_stale = trio.Event()
        self._was_answered = trio.Event()
        self._has_stored_seats: set[Candidate] = set()

    def refresh_soon(self) -> None:
        self._is_stale.set()

    async def wait_for_first(self) -> None:
        """Wait for the first answer, unless it is late. Without it, every player is a newcomer."""
        with trio.move_on_after(_LATE_S):
            await self._was_answered.wait()

    def set_player(self, candidate: Candidate, player: Player) -> None:
        """Give a candidate its client's version. A new one starts at the last one's rating."""
        if candidate.player != player:
            candidate.player = player
            candidate.update(RatingEstimate(candidate.elo))
            self._has_stored_seats.discard(candidate)

    async def run(self, list_candidates: Callable[[], list[Candidate]]) -> None:
        while True:
            await self._is_stale.wait()
            self._is_stale = trio.Event()
            await self._refresh(list_candidates())
            self._was_answered.set()
            await trio.sleep(_REFRESH_S)

    async def _refresh(self, candidates: list[Candidate]) -> None:
        players = [candidate.player for candidate in candidates]
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._warn_when_late)
            reply = await self._ask(GetEstimates(self._game, players, self._conditions), None)
            nursery.cancel_scope.cancel()
        if isinstance(reply, Estimates):
            # A client may have come back as another version meanwhile.
            estimates = dict(zip(players, reply.estimates, strict=True))
            for candidate in candidates:
                if estimate := estimates.get(candidate.player):
                    self._update(candidate, estimate)
        elif isinstance(reply, Error):
            self._warn(reply.message)

    def _update(self, candidate: Candidate, estimate: RatingEstimate) -> None:
        # The stored games lack those in play, so their count of seats is taken only once.
        seat_balance = candidate.seat_balance
        if candidate not in self._has_stored_seats:
            self._has_stored_seats.add(candidate)
            seat_balance += estimate.seat_balance
        candidate.update(replace(estimate, seat_balance=seat_balance))

    async def _warn_when_late(self) -> None:
        await stalls.sleep(_LATE_S)
        self._warn("the answer was late")

    def _warn(self, cause: str) -> None:
        log.warning("pairing_on_stale_ratings", game=self._game, cause=cause)
