"""Replaying a record, to check its moves, dice, clocks and result."""

from oxo_engine.catalog import get_game
from oxo_engine.clock import Clock, Limit
from oxo_engine.dice import SECRET_BYTES, commitment_to
from oxo_engine.errors import InputError, MoveError, RecordError, quote
from oxo_engine.game import Game, Position
from oxo_engine.playthrough import Playthrough
from oxo_engine.record import HOST_CAUSES, RULE_REASONS, GameRecord


def verify(record: GameRecord) -> None:
    """Replay a record, and raise a RecordError that names the first thing wrong with it.

    Every move must be legal and within its time, the rolls must follow from the committed secret,
    and the result and score must be those that the moves give.
    """
    try:
        game = get_game(record.game, layout=record.layout)
    except InputError as error:
        raise RecordError(str(error)) from None
    if len(record.times_ms) != len(record.moves):
        raise RecordError(f"there are {len(record.moves)} moves but {len(record.times_ms)} times")
    if record.opening > len(record.moves):
        raise RecordError("the opening is longer than the game")
    if record.forfeit and record.opening < len(record.moves):
        raise RecordError("the record claims a forfeit, but the game was played")
    _check_result(record, _replay(record, Playthrough(game, _checked_secret(record, game))))


def _checked_secret(record: GameRecord, game: Game) -> bytes | None:
    if not game.has_dice:
        return None
    if record.layout is None or record.secret is None or record.commitment is None:
        raise RecordError("a dice game needs its layout, commitment and secret")
    try:
        secret = bytes.fromhex(record.secret)
    except ValueError:
        secret = b""  # The check of its length reports this.
    if len(secret) != SECRET_BYTES:
        raise RecordError(f"the secret is not {SECRET_BYTES} bytes in hex")
    if commitment_to(secret) != record.commitment.lower():
        raise RecordError("the commitment is not the SHA-256 of the secret")
    return secret


def _replay(record: GameRecord, replay: Playthrough) -> Position:
    clock = Clock(record.clock or (Limit(), Limit()), record.margin)
    for index, (move, spent_ms) in enumerate(zip(record.moves, record.times_ms, strict=True)):
        where = f"move {index + 1}, {quote(move)}"
        seat = replay.position.seat
        is_roll = index < len(replay.moves)
        if is_roll and move != replay.moves[index]:
            raise RecordError(f"{where}: the secret rolls {replay.moves[index]}")
        if not is_roll:
            try:
                replay.play(move)
            except MoveError as error:
                raise RecordError(f"{where}: {error}") from None
        if (spent_ms is None) != (is_roll or index < record.opening):
            raise RecordError(f"{where}: a move has a time if, and only if, a player chose it")
        if spent_ms is not None:
            if spent_ms > clock.allowance_ms(seat):
                raise RecordError(f"{where}: it took {spent_ms} ms, more than the clock allowed")
            clock.charge(seat, spent_ms, turn_passed=replay.position.seat != seat)
    if len(replay.moves) > len(record.moves):
        raise RecordError("the last roll is missing")
    return replay.position


def _check_result(record: GameRecord, final: Position) -> None:
    if record.score != final.score:
        raise RecordError(f"the moves give the score {final.score}, not {record.score}")
    claim = _describe(record.winner, record.reason)
    if record.cause in HOST_CAUSES and record.reason != "aborted":
        raise RecordError(f"the cause {record.cause} aborts a game, but the record claims {claim}")
    if (outcome := final.outcome) is not None:
        if (record.winner, record.reason) != (outcome.winner, outcome.reason):
            truth = _describe(outcome.winner, outcome.reason)
            raise RecordError(f"the moves give {truth}, not {claim}")
    elif record.reason in RULE_REASONS:
        raise RecordError(f"the record claims {claim}, but the game is not over")
    elif (record.winner is None) != (record.reason == "aborted"):
        raise RecordError(f"{claim} is not a possible result")
    elif record.winner == final.seat:
        # Before the first `go`, either seat can lose on time by not getting ready.
        unready = record.reason == "time" and len(record.moves) == record.opening
        if record.reason in ("time", "illegal") and not unready:
            raise RecordError(f"the record claims {claim}, but it was the winner's move")


def _describe(winner: int | None, reason: str) -> str:
    return f"{'no winner' if winner is None else f'a win for seat {winner}'} ({reason})"
