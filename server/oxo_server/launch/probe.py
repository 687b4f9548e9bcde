"""Asking a launched bot for its move in one position, outside any game that is refereed.

To the bot each position is a game of its own, which has the position's moves as its opening and is
aborted after one move. A bot that fails gives an answer with a `fault`, and never one with a move.
"""

import math
from itertools import count
from typing import NamedTuple

import msgspec
import trio
from msgspec.structs import replace

from oxo_engine import Limit, MoveError, Position
from oxo_engine.clock import Clock
from oxo_engine.dice import commitment_to
from oxo_engine.errors import quote
from oxo_protocol import messages as oxi
from oxo_protocol.info import MAX_EXTRA_FIELDS
from oxo_server.errors import JobError, StartError
from oxo_server.launch.bot import Bot, GameContext, Notify
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault, PlayerMessage, Seat
from oxo_server.seeds import derive
from oxo_server.transport import stalls

_DRAIN_S = 0.02  # A bot's last words may still be in the pipe when its fault is known.


class Answer(NamedTuple):
    """What a bot made of a position. It has either a legal `move` or a `fault`."""

    move: str | None = None
    info: oxi.Info = oxi.Info()
    """The latest value of each field that the bot reported."""
    time_ms: float | None = None
    fault: Fault | None = None
    """Its reason is `aborted` if the bot could not be brought to the position."""
    output: tuple[str, ...] = ()
    """After a fault, the end of the bot's stderr."""


class Probe:
    """Asks one program about positions. Several questions may be open at once."""

    def __init__(
        self,
        pool: BotPool,
        program: Program,
        name: str,
        limit: Limit,
        *,
        margin_ms: int,
        seed: str,
        notify: Notify,
    ) -> None:
        self._pool = pool
        self._program = program
        self._name = name
        self._limit = limit
        self._margin_ms = margin_ms
        self._seed = seed
        self._notify = notify
        self._numbers = count(1)

    async def ask(self, position: Position, moves: tuple[str, ...]) -> Answer:
        """Return the bot's answer. `moves` lead to the position, or are empty if none are known."""
        # A CodinGame program has no say in its `id`, and is tried.
        takes_openings = (await self._pool.identify(self._program)).openings
        if moves and not takes_openings and self._program.kind != "codingame":
            raise JobError(f"{self._name} cannot be given a position: its `id` refuses openings")
        # The seed does not depend on the order of the questions, so neither does the answer.
        secret = derive(self._seed, f"probe {position.fen()}")
        context = GameContext(self._notify, secret[:8].hex(), position.seat, moves)
        try:
            bot = await self._pool.acquire(self._program, self._name, context)
        except StartError as error:
            if not error.detail:
                raise
            fault = Fault.not_starting(error.detail, error.cause)
            return Answer(fault=fault, output=tuple(error.output))
        try:
            answer = Answer() if bot.fault else await self._search(bot, position, moves, secret)
            if answer.move is None:
                # The output is taken first, since a bot may complain of being dismissed.
                await trio.sleep(_DRAIN_S)
                output = tuple(bot.connection.last_output())
                answer = answer._replace(fault=bot.fault, output=output)
        except BaseException:
            bot.dismiss()
            raise
        self._pool.release(bot)
        return answer

    async def _search(
        self, bot: Bot, position: Position, moves: tuple[str, ...], secret: bytes
    ) -> Answer:
        game, seat, limit = position.game, position.seat, self._limit
        game_id = f"position-{next(self._numbers)}"
        players = ("opponent", self._name) if seat else (self._name, "opponent")
        commitment = commitment_to(secret) if game.has_dice else None
        clock = Clock((limit, limit), self._margin_ms)
        allowance_s = clock.allowance_ms(seat) / 1000
        if allowance_s == math.inf:
            allowance_s = self._pool.timeout_s
        search = _Search(position)
        bot.join_game(search)
        bot.send(oxi.NewGame(game_id, game.name, seat, players, False, game.layout, commitment))
        bot.ask(
            oxi.Position(game_id, position.fen(), len(moves), list(moves), position.state()),
            oxi.Go(
                *(bot.next_go_id(), game_id, position.legal_moves(), clock.reading()),
                *(None if limit.time_ms is None else limit.inc_ms, limit.movetime_ms, limit.nodes),
            ),
        )
        with stalls.move_on_after(allowance_s):
            await search.ended.wait()
        if not search.ended.is_set():
            bot.fail(Fault("time", f"did not move within {allowance_s:g} s"))
        bot.leave_game()
        if search.move:
            bot.send(oxi.Result(game_id, None, "aborted", [*moves, search.move], position.score))
        return Answer(search.move, search.info, search.time_ms)


class _Search:
    """Takes the referee's place for one `go`."""

    def __init__(self, position: Position) -> None:
        self.move: str | None = None
        self.info = oxi.Info()
        self.time_ms: float | None = None
        self.ended = trio.Event()
        self._position = position
        self._asked_at = trio.current_time()

    def on_message(self, seat: Seat, message: PlayerMessage) -> None:
        if self.ended.is_set():
            return
        if isinstance(message, oxi.Info):
            self.info = _merged(self.info, message)
        elif isinstance(message, oxi.Resign):
            seat.fail(Fault.reported_in(message) or Fault("resign", "resigned"))
        elif message.id in (None, seat.go_id):
            try:
                self._position.play(message.move)
            except MoveError as error:
                seat.fail(Fault("illegal", f"played {quote(message.move)}: {error}"))
                return
            self.move = self._position.game.spell(message.move)
            self.time_ms = round(stalls.elapsed_s(self._asked_at) * 1000, 1)
            self.ended.set()

    def on_fault(self, seat: Seat, fault: Fault) -> None:
        self.ended.set()


def _merged(earlier: oxi.Info, later: oxi.Info) -> oxi.Info:
    """Keep what `later` leaves out, so that a last word such as "done" hides nothing."""
    said = {key: value for key, value in msgspec.structs.asdict(later).items() if value is not None}
    if earlier.extra and later.extra:
        said["extra"] = dict(list((earlier.extra | later.extra).items())[-MAX_EXTRA_FIELDS:])
    return replace(earlier, **said)
