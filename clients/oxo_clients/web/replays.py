"""A stored game with a frame for each of its positions, and for the moves tried in it."""

from typing import Any

import msgspec

from oxo_clients.web.frames import GameSoFar, Json, verdict_of
from oxo_clients.web.turns import turn_of
from oxo_clients.web.upstream import RefusedError, Upstream
from oxo_engine import GameRecord, MoveError, RecordError, get_game, verify
from oxo_engine.clock import Clock, Limit
from oxo_engine.wording import in_seconds
from oxo_protocol import Error, Result
from oxo_protocol.queries import GetRecord, Record
from oxo_protocol.readable import player_names
from oxo_protocol.reviews import MAX_TRIED_MOVES, GetEvaluation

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


def replay_of(record: GameRecord, own_seat: int | None = None) -> Json:
    """Return the record, a frame for each position, the verdict, and any flaw in the record."""
    game = GameSoFar(get_game(record.game, layout=record.layout))
    limits = record.clock or (Limit(), Limit())
    clock = Clock(limits, record.margin)

    def frame() -> Json:
        times = zip(clock.reading() or (0, 0), limits, strict=True)
        return game.frame() | {"time_ms": [ms if limit.time_ms else None for ms, limit in times]}

    frames = [frame()]
    for move, spent_ms in zip(record.moves, record.times_ms, strict=True):
        seat = game.position.seat
        game.play(move)
        if spent_ms is not None:
            clock.charge(seat, spent_ms, turn_passed=game.position.seat != seat)
        frames.append(frame())
    names = player_names(record.players, record.versions)
    return {
        "game": record,
        "frames": frames,
        "movers": game.movers,
        "verdict": verdict_of(game.position, names, record, own_seat),
        "overrun": in_seconds(record.detail or "") if record.reason == "time" else "",
        "flaw": _flaw_in(record),
    }


def _flaw_in(record: GameRecord) -> str | None:
    try:
        verify(record)
    except RecordError as error:
        return str(error)
    return None


def variation_of(record: GameRecord, query: GetEvaluation) -> Json:
    """Return the position that some tried moves lead to, or raise a RefusedError."""
    tried = query.moves.split()
    if query.ply > len(record.moves) or len(tried) > MAX_TRIED_MOVES:
        limits = f"up to {MAX_TRIED_MOVES} moves, after up to {len(record.moves)} of this game's"
        raise RefusedError(Error("malformed", f"you may try {limits}"))
    game = GameSoFar(get_game(record.game, layout=record.layout))
    try:
        for move in (*record.moves[: query.ply], *tried):
            game.play(move)
    except MoveError as error:
        raise RefusedError(Error("illegal", str(error))) from None
    position, verdict = game.position, None
    if outcome := position.outcome:
        ending = Result(record.game_id, outcome.winner, outcome.reason, game.moves)
        verdict = verdict_of(position, player_names(record.players, record.versions), ending)
    shown = {"frame": game.frame(), "moves": game.moves, "movers": game.movers}
    return shown | {"turn": turn_of(position), "verdict": verdict}
