"""One game as data: its settings, its moves and clocks, and the messages and record made of them.

Nothing here does I/O or measures a move's time. The referee does both.
"""

import zlib
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from oxo_engine import Game, GameRecord, Limit, Playthrough, Position
from oxo_engine.clock import Clock
from oxo_engine.record import OptionValues, Reason
from oxo_protocol import messages as oxi

DEFAULT_TIMEOUT_S = 30.0

# A bot may send 64 KiB of `info` with each move, and only this much of it is stored.
MAX_PV_MOVES = 32
MAX_MOVE_CHARS = 16
MAX_INFO_CHARS = 256
MAX_OPTION_CHARS = 256


class GameConfig(msgspec.Struct, frozen=True, kw_only=True):
    """Everything that is settled before a game starts. Pairs are by seat."""

    game_id: str
    game: Game
    secret: bytes
    """Decides the dice."""
    limits: tuple[Limit, Limit]
    margin_ms: int
    opening: tuple[str, ...] = ()
    """The first moves, which are made for the players. Their rolls come from the secret too."""
    timeout_s: float = DEFAULT_TIMEOUT_S
    """The deadline for a move that has no limit in time."""
    retry_illegal: bool = False
    """Whether a player may try again after an illegal move, instead of losing."""
    rated: bool = False
    tc: str | None = None
    level: int | None = None
    """On a server, the clock and the house bot's level, which a client needs for a rematch."""


class Scoresheet:
    """The moves, times and `info` of a game in progress, starting with its opening."""

    __slots__ = (
        "_builds",
        "_config",
        "_game",
        "_infos",
        "_opening",
        "_options",
        "_players",
        "_started",
        "_times_ms",
        "_versions",
        "clock",
        "moves",
        "position",
    )

    def __init__(
        self,
        config: GameConfig,
        players: tuple[str, str],
        versions: tuple[str | None, str | None] = (None, None),
        builds: tuple[str | None, str | None] = (None, None),
        options: tuple[OptionValues | None, OptionValues | None] = (None, None),
    ) -> None:
        self._config = config
        self._versions = versions if any(versions) else None
        self._builds = builds if any(builds) else None
        first, second = (values and _shortened_options(values) for values in options)
        self._options = None if first is None and second is None else (first, second)
        self._players = players
        self._started = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._game = Playthrough(config.game, config.secret)
        for move in config.opening:
            self._game.play(move)
        self.moves = self._game.moves
        self.position = self._game.position
        self.clock = Clock(config.limits, config.margin_ms)
        self._opening = len(self.moves)
        self._times_ms: list[float | None] = [None] * self._opening
        self._infos: dict[int, dict[str, Any]] = {}

    def play(self, move: str, spent_ms: float, info: oxi.Info | None) -> list[tuple[str, Position]]:
        """Play a move and charge the mover's clock, or raise a MoveError.

        Return the move, and any roll that follows it, each with the position after it.
        """
        seat, ply = self.position.seat, len(self.moves)
        steps = self._game.play(move)
        self.position = self._game.position
        self.clock.charge(seat, spent_ms, turn_passed=self.position.seat != seat)
        self._times_ms += (spent_ms,) if len(steps) == 1 else (spent_ms, None)
        if info is not None:
            self._infos[ply] = _shortened(info)
        return steps

    def newgame(self, seat: int | None) -> oxi.NewGame:
        """Return the `newgame` for a seat, or with None for a spectator."""
        config = self._config
        commitment = self._game.commitment if config.game.has_dice else None
        return oxi.NewGame(
            config.game_id,
            config.game.name,
            seat,
            self._players,
            config.rated,
            config.game.layout,
            commitment,
            self._versions,
            config.tc,
            config.level,
        )

    def position_since(self, ply: int) -> oxi.Position:
        position, moves = self.position, self.moves
        return oxi.Position(
            self._config.game_id, position.fen(), len(moves), moves[ply:], position.state()
        )

    def go(self, go_id: int) -> oxi.Go:
        limit = self._config.limits[self.position.seat]
        return oxi.Go(
            go_id,
            self._config.game_id,
            self.position.legal_moves(),
            self.clock.reading(),
            # A missing increment tells a bot that only its opponent has a clock.
            None if limit.time_ms is None else limit.inc_ms,
            limit.movetime_ms,
            limit.nodes,
        )

    def times_after(self, spent_ms: float) -> tuple[int, int] | None:
        """Return both clocks as they stand `spent_ms` into the present move."""
        if (times := self.clock.reading()) is None:
            return None
        left = max(int(times[self.position.seat] - spent_ms), 0)
        return (times[0], left) if self.position.seat else (left, times[1])

    def moved(self, seat: int, move: str, after: Position) -> oxi.Moved:
        return oxi.Moved(
            self._config.game_id, seat, move, after.fen(), after.state(), self.clock.reading()
        )

    def record(
        self, winner: int | None, reason: Reason, detail: str | None, cause: str | None = None
    ) -> GameRecord:
        config, dice = self._config, self._config.game.has_dice
        seats: tuple[Literal[0], Literal[1]] = (0, 1)
        return GameRecord(
            format=GameRecord.FORMAT,
            game_id=config.game_id,
            game=config.game.name,
            players=self._players,
            versions=self._versions,
            builds=self._builds,
            options=self._options,
            rated=config.rated,
            winner=None if winner is None else seats[winner],
            reason=reason,
            cause=cause,
            detail=detail,
            score=self.position.score,
            started=self._started,
            clock=config.limits,
            margin_ms=config.margin_ms,
            opening=self._opening,
            moves=list(self.moves),
            times_ms=list(self._times_ms),
            info=[self._infos.get(ply) for ply in range(len(self.moves))] if self._infos else None,
            layout=config.game.layout,
            commitment=self._game.commitment if dice else None,
            secret=config.secret.hex() if dice else None,
        )


def result_of(record: GameRecord) -> oxi.Result:
    return oxi.Result(
        record.game_id,
        record.winner,
        record.reason,
        record.moves,
        record.score,
        record.secret,
        record.detail,
        record.cause,
    )


def _shortened(info: oxi.Info) -> dict[str, Any]:
    fields = {key: said for key, said in msgspec.structs.asdict(info).items() if said is not None}
    if info.pv is not None:
        moves = info.pv.split() if isinstance(info.pv, str) else info.pv
        fields["pv"] = [move[:MAX_MOVE_CHARS] for move in moves[:MAX_PV_MOVES]]
    if info.string is not None:
        fields["string"] = info.string[:MAX_INFO_CHARS]
    extra = fields.pop("extra", None)
    return extra | fields if extra else fields


def _shortened_options(values: OptionValues) -> OptionValues:
    """Cut each long string. It ends in a checksum, so that different values stay different."""
    return {
        name: f"{value[: MAX_OPTION_CHARS - 9]}#{zlib.crc32(ascii(value).encode()):08x}"
        if isinstance(value, str) and len(value) > MAX_OPTION_CHARS
        else value
        for name, value in values.items()
    }
