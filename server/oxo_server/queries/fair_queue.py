"""A queue that shares one worker's time equally among groups, by start-time fair queueing.

Each group has a count of the time that it has used, and the group with the lowest goes next. A
group that arrives starts level with the others, so it waits for the item in hand and cannot save
up time. Within a group, items go in order. The group None goes before all others.
"""

import heapq
import itertools
from collections import OrderedDict
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class FairQueue(Generic[_Item]):
    """Each `pop` that gives an item must be followed by a `charge`, before the next."""

    def __init__(self) -> None:
        # An empty group stays until its turn comes, so it cannot shed its count by leaving.
        self._groups: dict[str | None, OrderedDict[_Item, None]] = {None: OrderedDict()}
        self._turns: list[tuple[float, int, str]] = []
        """A heap of the groups, but for the one in hand, by their counts."""
        self._order = itertools.count()
        self._level = 0.0
        """The count with which a group arrives."""
        self._in_hand: tuple[float, str] | None = None

    def add(self, group: str | None, item: _Item, *, first: bool = False) -> None:
        if group is not None and group not in self._groups:
            self._groups[group] = OrderedDict()
            heapq.heappush(self._turns, (self._level, next(self._order), group))
        self._groups[group][item] = None
        self._groups[group].move_to_end(item, last=not first)

    def discard(self, group: str | None, item: _Item) -> None:
        if group in self._groups:
            self._groups[group].pop(item, None)

    def pop(self) -> _Item | None:
        if own := self._groups[None]:
            return own.popitem(last=False)[0]
        while self._turns:
            used, _, group = heapq.heappop(self._turns)
            self._level = max(self._level, used)
            if items := self._groups[group]:
                self._in_hand = used, group
                return items.popitem(last=False)[0]
            del self._groups[group]
        return None

    def charge(self, seconds: float) -> None:
        """Count the time that the last item took against its group."""
        if self._in_hand:
            (used, group), self._in_hand = self._in_hand, None
            heapq.heappush(self._turns, (used + seconds, next(self._order), group))
            # The level rises by an equal share, or a stream of new groups would starve the old.
            self._level += seconds / (len(self._turns) + 1)
