"""Matching a client's `readyok`s to the `isready`s that it was sent.

Neither has an id, so they are matched by counting. An `isready` is either a ping, or comes with an
offered challenge, which its answer accepts. A client that does not want a challenge may leave that
one unanswered, so there are two counts:

- An offer is answered only when there are more answers than other `isready`s. So no answer to
  anything else can accept it, whichever of them the client has skipped.
- A ping is answered when every `isready` up to it is answered or waived.
"""

import trio


class Pings:
    """The `isready`s that one client was sent, and how many it has answered."""

    __slots__ = ("_answered", "_changed", "_closed", "_for_offer", "_sent", "_waived")

    def __init__(self) -> None:
        self._sent = self._answered = self._waived = 0
        self._for_offer = 0
        """How many of those sent came with the present offer."""
        self._closed = False
        self._changed: trio.Event | None = None

    @property
    def any_unanswered(self) -> bool:
        return self._answered + self._waived < self._sent - self._for_offer

    @property
    def is_offer_answered(self) -> bool:
        return self._answered > self._sent - self._for_offer

    def add(self) -> None:
        self._sent += 1

    def add_for_offer(self) -> None:
        self._sent += 1
        self._for_offer += 1

    def end_offer(self) -> None:
        self._waive(self._for_offer)
        self._for_offer = 0

    def waive_all(self) -> None:
        self._waive(self._sent)

    def on_readyok(self) -> None:
        self._answered = min(self._answered + 1, self._sent)
        self._waive(0)
        self._wake()

    def close(self) -> None:
        """End every wait, because no more answers can come."""
        self._closed = True
        self._wake()

    async def wait_for_latest(self) -> None:
        """Wait for the answer to the last ping that has been sent so far."""
        number = self._sent
        while self._answered + self._waived < number and not self._closed:
            if self._changed is None:
                self._changed = trio.Event()
            await self._changed.wait()

    def _waive(self, more: int) -> None:
        self._waived = min(self._waived + more, self._sent - self._answered)

    def _wake(self) -> None:
        if self._changed is not None:
            self._changed.set()
            self._changed = None
