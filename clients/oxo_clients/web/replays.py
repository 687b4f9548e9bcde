"""A stored game with every position worked out, so that the page's scripts need no rules."""

from typing import Any

import msgspec

from oxo_clients.web.upstream import Upstream
from oxo_engine import GameRecord, RecordError, get_game, verify
from oxo_engine.clock import Clock, Limit
from oxo_protocol.queries import GetRecord, Record

_PAGED = ("moves", "times_ms", "info")


async def fetch_record(upstream: Upstream, address: str, game_id: str) -> GameRecord:
    """Ask the server for each page of a game's record, and join them."""
    whole: dict[str, Any] = {}
    offset: int | None = 0
    while offset is not None:
        page = await upstream.ask(address, GetRecord(game_id[:64], True, offset))
        assert isinstance(page, Record)
        earlier = {key: whole[key] + page.game[key] for key in _PAGED if key in whole}
        whole, offset = page.game | earlier, page.next
    return msgspec.convert(whole, GameRecord)


def replay_of(record: GameRecord) -> dict[str, Any]:
    """Return the record, a frame for each position, and why it fails verification if it does."""
    position = get_game(record.game, layout=record.layout).start()
    limits = record.clock or (Limit(), Limit())
    clock = Clock(limits, record.margin)

    def frame() -> dict[str, Any]:
        times = zip(clock.reading() or (0, 0), limits, strict=True)
        time_ms = [left if limit.time_ms else None for left, limit in times]
        state = position.state()
        return {"time_ms": time_ms} | ({"state": state} if state else {"fen": position.fen()})

    frames = [frame()]
    for move, spent_ms in zip(record.moves, record.times_ms, strict=True):
        seat, position = position.seat, position.play(move)
        if spent_ms is not None:
            clock.charge(seat, spent_ms, turn_passed=position.seat != seat)
        frames.append(frame())
    try:
        verify(record)
    except RecordError as error:
        return {"game": record, "frames": frames, "flaw": str(error)}
    return {"game": record, "frames": frames, "flaw": None}
