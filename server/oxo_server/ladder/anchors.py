"""The house bots that hold a ladder's scale still.

A node limit makes one as strong on any machine, however busy, so it never changes.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from oxo_engine.errors import InputError, quote
from oxo_server.lobby.house import LIGHT_BOTS
from oxo_server.storage.results import Player

_ANCHOR = re.compile(r"(\w+)(?::([1-9][0-9]{0,8}))?")


class Anchor(NamedTuple):
    bot: str
    nodes: int | None

    @property
    def player(self) -> Player:
        return Player(self.bot, f"{self.nodes} nodes" if self.nodes else "")


def read_anchors(texts: Sequence[str], house_bots: Collection[str]) -> list[Anchor]:
    anchors = []
    for text in texts:
        found = _ANCHOR.fullmatch(text.strip().lower())
        if not found or found[1] not in house_bots or (found[1] in LIGHT_BOTS) == bool(found[2]):
            raise InputError(
                f"an anchor is {', '.join(LIGHT_BOTS)} or a searching house bot with its nodes,"
                f" like mcts:1000; not {quote(text)}"
            )
        anchors.append(Anchor(found[1], int(found[2]) if found[2] else None))
    return list(dict.fromkeys(anchors))
