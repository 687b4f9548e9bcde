"""Replaying a stored game into samples, and checking what its bots' scores mean."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from oxo_engine import GameRecord, InputError, Position, get_game
from oxo_engine.errors import quote
from oxo_engine.record import RULE_REASONS
from oxo_protocol.info import INVALID
from oxo_protocol.queries import ResultWarning
from oxo_protocol.text import listed, name_with_version, printable
from oxo_server.errors import JobError

_NO_INFO: Mapping[str, Any] = {}
_MIN_DEVIATIONS = 3  # By chance, a coin's guesses are this much worse than even once in 700 times.


class Sample(NamedTuple):
    """One move that a player chose."""

    position: Position
    ply: int
    """The move's number in the record, from 1, as `oxo analyse --ply` takes it."""
    move: str
    info: Mapping[str, Any]
    score: float | None
    """The score in `info`, if there is one from 0 to 1."""
    time_ms: float | None


def samples_of(record: GameRecord, seats: Collection[int]) -> list[Sample]:
    """Return these seats' moves, without the rolls and the opening, which nobody chose."""
    samples, infos = [], record.info or [None] * len(record.moves)
    try:
        if not len(record.moves) == len(infos) == len(record.times_ms):
            raise InputError("its moves, times and `info` differ in number")
        position = get_game(record.game, layout=record.layout).start()
        for ply, (move, info, time_ms) in enumerate(
            zip(record.moves, infos, record.times_ms, strict=True), 1
        ):
            if ply > record.opening and position.seat in seats and not position.awaits_roll:
                said = info or _NO_INFO
                samples.append(Sample(position, ply, move, said, _score_in(said), time_ms))
            position = position.play(move)
        outcome = position.outcome
        if record.reason in RULE_REASONS and not (outcome and outcome.winner == record.winner):
            raise InputError("its moves do not lead to its result")
    except InputError as error:
        raise JobError(f"game {quote(record.game_id)} does not hold: {error}") from None
    return samples


def _score_in(info: Mapping[str, Any]) -> float | None:
    score = info.get("score")
    return float(score) if isinstance(score, int | float) and 0 <= score <= 1 else None


def players_of(record: GameRecord) -> list[str]:
    return [*map(name_with_version, record.players, record.versions or (None, None))]


class ScoreAudit:
    """Finds bots whose scores are on another scale, or are from the wrong side.

    Some of such a bot's scores still lie from 0 to 1, and would pass for expected results.
    """

    def __init__(self) -> None:
        self._out_of_range = Counter[str]()
        self._agreements = defaultdict[tuple[str, int], Counter[bool]](Counter)
        """For a player in a seat, how often a game's last score did and did not name its winner."""

    def add(self, record: GameRecord, samples: Sequence[Sample]) -> None:
        if record.info is None:
            return
        players, last_scores = players_of(record), {}
        for sample in samples:
            if sample.score is not None:
                last_scores[sample.position.seat] = sample.score
            elif "score" in sample.info or f"{INVALID}score" in sample.info:
                self._out_of_range[players[sample.position.seat]] += 1
        if record.winner is not None and record.reason in RULE_REASONS:
            for seat, score in last_scores.items():
                if score != 0.5:
                    agrees = (score > 0.5) == (record.winner == seat)
                    self._agreements[players[seat], seat][agrees] += 1

    def warnings(self) -> list[ResultWarning]:
        warnings = []
        if self._out_of_range:
            names = listed([*map(printable, self._out_of_range)])
            message = (
                f"{self._out_of_range.total():,} scores from {names} are not numbers from 0 to 1,"
                " and are left out. Their other scores are probably on another scale too."
            )
            warnings.append(ResultWarning("score_scale", message))
        contrary = [
            f"{printable(player)} in seat {seat}"
            for (player, seat), agreed in self._agreements.items()
            if agreed[False] - agreed[True] > _MIN_DEVIATIONS * math.sqrt(agreed.total())
        ]
        if contrary:
            message = (
                f"in most games, the last score of {listed(contrary)} favours the loser."
                " A score must be the mover's own expected result."
            )
            warnings.append(ResultWarning("score_side", message))
        return warnings
