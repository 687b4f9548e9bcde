"""Challenges, which are the seeks that name a client: offering them, and telling how they end.

Challenges to a client wait in the order that they came, and it is offered one at a time, whenever
it is idle. If it seeks or plays something else meanwhile, the challenge goes back to waiting.

A challenger always knows where it stands: it is told when its opponent is busy, is reminded while
that lasts, and gets an error if the challenge fails. A client that has been offered a challenge is
sent `cancelled` if that ends in any way but by its own doing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Literal

import trio

from oxo_protocol import Cancelled, Challenge, Notice, ProtocolError, Queued
from oxo_protocol.text import printable
from oxo_server.serve.client import Client
from oxo_server.serve.client_state import State
from oxo_server.serve.seeks import PendingSeek, SeekIndex
from oxo_server.transport.stalls import Timers

REMINDER_S = 60.0
REPEAT_S = 2.0  # A client that answers every `isready` has caught up by this time.

Ending = Literal["withdrawn", "replaced", "expired", "left", "shutdown"]

_BUSY = {
    "playing": "is in a game",
    "seeking": "is seeking another game",
    "challenged": "has an earlier challenge to answer",
}


@dataclass(eq=False, slots=True)
class _Challenge:
    id: str
    seek: PendingSeek
    opponent: Client
    was_offered: bool = False
    repeat: Literal["no", "due", "at once"] = "no"
    """Whether the present offer is to be sent again, to a client that has skipped an `isready`."""


class Challenges:
    """The challenges among `seeks`. `on_expired` must remove the seek that it is given."""

    def __init__(
        self,
        nursery: trio.Nursery,
        seeks: SeekIndex,
        timeout_s: float,
        on_expired: Callable[[PendingSeek, ProtocolError], None],
    ) -> None:
        self._seeks = seeks
        self._timeout_s = timeout_s
        self._on_expired = on_expired
        self._expiries = Timers(nursery, timeout_s, self._expire)
        self._reminders = Timers(nursery, REMINDER_S, self._remind)
        self._repeats = Timers(nursery, min(REPEAT_S, timeout_s / 4), _repeat_offer)
        self._ids = map(str, count(1))
        self._by_id: dict[str, _Challenge] = {}
        self._by_seek: dict[PendingSeek, _Challenge] = {}
        self._missed_one: set[Client] = set()
        """The clients whose `accept`, if it has no id, may be meant for a cancelled challenge."""

    def add(self, seek: PendingSeek, opponent: Client) -> None:
        """Confirm a seek that has just joined the index, and offer it or have it wait."""
        challenge = _Challenge(next(self._ids), seek, opponent)
        self._by_id[challenge.id] = self._by_seek[seek] = challenge
        busy = _why_busy(opponent)
        seek.client.send(Queued(seek.game.name, challenge.id, busy))
        if busy is None:
            self.offer_next(opponent)
            return
        # A client of release 0.1.0 expects no `notice` here if its opponent is only seeking.
        if busy != "seeking" or seek.client.accepts_explicitly:
            _tell_busy(challenge)
        self._reminders.start(challenge)

    def remove(self, seek: PendingSeek, ending: Ending | None) -> None:
        """Forget a seek that has left the index. Without an `ending`, its opponent is not told."""
        if (challenge := self._by_seek.pop(seek, None)) is None:
            return
        del self._by_id[challenge.id]
        self._stop_timers(challenge)
        opponent = challenge.opponent
        if ending and challenge.was_offered:
            opponent.send(Cancelled(challenge.id, seek.client.name, ending))
            self._missed_one.add(opponent)
        if self._offered_to(opponent) == challenge.id:
            opponent.end_offer()
            self.offer_next(opponent)

    def offer_next(self, client: Client) -> None:
        if _why_busy(client) is None and (seek := next(self._seeks.challenges_to(client), None)):
            challenge = self._by_seek[seek]
            challenge.was_offered, challenge.repeat = True, "no"
            self._stop_timers(challenge)
            self._expiries.start(challenge)
            _send_offer(challenge)

    def suspend_offer(self, client: Client) -> None:
        """Put the client's offer back to wait, because it has turned to another seek or game."""
        self._missed_one.discard(client)
        if challenge_id := self._offered_to(client):
            challenge = self._by_id[challenge_id]
            client.end_offer()
            self._stop_timers(challenge)
            self._remind(challenge)

    def forget(self, client: Client) -> None:
        self._missed_one.discard(client)

    def id_of(self, seek: PendingSeek | None) -> str | None:
        return self._by_seek[seek].id if seek and seek.opponent else None

    def answered_by(self, client: Client, wanted_id: str | None, *, accepts: bool) -> PendingSeek:
        """Return the challenge that an `accept` or a `decline` means, or raise a ProtocolError."""
        may_be_late = client in self._missed_one
        challenge = self._by_id.get(wanted_id or self._offered_to(client) or "")
        if challenge is None or challenge.opponent is not client:
            which = f"challenge '{printable(wanted_id, 20)}'" if wanted_id else "challenge"
            raise ProtocolError("unknown", f"you have no {which} to answer")
        self._missed_one.discard(client)
        if accepts and may_be_late and not wanted_id:
            name = challenge.seek.client.name
            how = f"to play {name}, accept {challenge.id}"
            raise ProtocolError("unexpected", f"an earlier challenge has ended; {how}")
        return challenge.seek

    def accepted_by_readyok(self, client: Client) -> PendingSeek | None:
        """Return the challenge that the client's latest `readyok` accepts, if it does.

        If that may have answered an earlier `isready`, the client may also have skipped that one,
        and mean this challenge. We find out by offering it again until the counts leave no doubt.
        """
        if client.accepts_explicitly or not (challenge_id := self._offered_to(client)):
            return None
        challenge = self._by_id[challenge_id]
        if client.has_accepted_by_readyok:
            return challenge.seek
        if challenge.repeat == "at once":
            _send_offer(challenge)
        elif challenge.repeat == "no":
            challenge.repeat = "due"
            self._repeats.start(challenge)
        return None

    def _offered_to(self, client: Client) -> str | None:
        return client.offer.challenge_id if client.offer else None

    def _stop_timers(self, challenge: _Challenge) -> None:
        for timers in (self._expiries, self._reminders, self._repeats):
            timers.stop(challenge)

    def _remind(self, challenge: _Challenge) -> None:
        _tell_busy(challenge)
        self._reminders.start(challenge)

    def _expire(self, challenge: _Challenge) -> None:
        late = f"{challenge.opponent.name} did not accept within {self._timeout_s:g} s"
        self._on_expired(challenge.seek, ProtocolError("limit", late))


def _why_busy(client: Client) -> str | None:
    if client.state is State.IDLE:
        return "challenged" if client.offer else None
    return "playing" if client.is_playing else "seeking"


def _tell_busy(challenge: _Challenge) -> None:
    opponent = challenge.opponent
    if busy := _why_busy(opponent):
        text = f"{opponent.name} {_BUSY[busy]}, so your challenge waits its turn"
        challenge.seek.client.send(Notice(text))


def _send_offer(challenge: _Challenge) -> None:
    seek = challenge.seek
    offer = Challenge(seek.client.name, seek.game.name, seek.limit.tc or "", challenge.id)
    challenge.opponent.send_offer(offer)


def _repeat_offer(challenge: _Challenge) -> None:
    challenge.repeat = "at once"
    _send_offer(challenge)
