"""The watchers of one game. They are told in a task of their own, so the players never wait."""

from collections.abc import Sequence

import trio

from oxo_protocol import Result, ServerMessage
from oxo_protocol.codec import encode_all
from oxo_server.lobby.client import Client

_IN_A_ROW = 4  # Watchers told before the players get a turn.
_REST = 9  # After telling them all, so many times as long: a crowd gets a tenth of the time.


class Gallery:
    def __init__(self) -> None:
        self.watchers: dict[Client, int] = {}
        """How much of the news each has had."""
        self._news: list[ServerMessage] = []
        self._fresh = trio.Event()

    def admit(self, watcher: Client) -> None:
        self.watchers[watcher] = len(self._news)

    def post(self, messages: Sequence[ServerMessage]) -> None:
        self._news += messages
        self._fresh.set()

    async def run(self) -> None:
        """Until every watcher has the result."""
        over = False
        while not over:
            await self._fresh.wait()
            self._fresh = trio.Event()
            over = isinstance(self._news[-1], Result)
            spent_s = await self._tell_all(len(self._news))
            if len(self.watchers) > _IN_A_ROW and not over:
                await trio.sleep(_REST * spent_s)

    async def _tell_all(self, end: int) -> float:
        """Returns the seconds that it took."""
        encoded: dict[int, bytes] = {}
        crowd, spent_s = list(self.watchers), 0.0
        for first in range(0, len(crowd), _IN_A_ROW):
            began = trio.current_time()
            for watcher in crowd[first : first + _IN_A_ROW]:
                if (told := self.watchers.get(watcher, end)) < end:
                    news = self._news[told:end]
                    if told not in encoded:
                        encoded[told] = encode_all(news)
                    watcher.send_encoded(news, encoded[told])
                    self.watchers[watcher] = end
            spent_s += trio.current_time() - began
            await trio.lowlevel.checkpoint()
        return spent_s
