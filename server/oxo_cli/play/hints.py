"""Hints for `oxo play`, from the strongest house bot running in a process of its own."""

import trio
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_clients.terminal.analysis import Hint, HintError
from oxo_clients.terminal.history import History
from oxo_protocol import messages as oxi
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, GameContext, Notify
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault, PlayerMessage, Seat
from oxo_server.transport import stalls

STRONGEST = HOUSE_BOTS[-1]
HINT_MS = 1000


async def get_hint(pool: BotPool, history: History, notify: Notify) -> Hint:
    """Search the game's last position for `HINT_MS`, or raise a HintError."""
    context = GameContext(lambda text: notify(f"{STRONGEST}: {text}"))
    try:
        bot = await pool.acquire(Program("house", (STRONGEST,)), STRONGEST, context)
    except StartError as error:
        raise HintError(_one_line(str(error))) from None
    try:
        return await _HintSearch(bot).ask(history, pool.timeout_s)
    finally:
        bot.leave_game()
        pool.release(bot)


def _one_line(failure: str) -> str:
    """Keep a failure's first line, and the last line of the bot's output that follows it."""
    first, *output = failure.split("\n")
    return " ".join([first, *(line.strip() for line in output[-1:])])


class _HintSearch:
    """Takes the place of a referee, to send a bot one `go` and collect its answer."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._info = oxi.Info()
        self._move: str | None = None
        self._over = trio.Event()

    async def ask(self, history: History, timeout_s: float) -> Hint:
        bot, position, game_id = self._bot, history.position, history.start.game_id
        moves = [step.move for step in history.steps]
        bot.join_game(self)
        bot.send(
            replace(history.start, seat=position.seat),
            oxi.Position(game_id, position.fen(), len(moves), moves, position.state()),
            oxi.Go(bot.next_go_id(), game_id, position.legal_moves(), movetime_ms=HINT_MS),
        )
        if not bot.fault:
            with stalls.move_on_after(timeout_s):
                await self._over.wait()
        if self._move not in position.legal_moves():
            bot.fail(Fault("time", "named no legal move"))
        if bot.fault or self._move is None:
            cause = bot.describe_fault(bot.fault) if bot.fault else "named no move"
            raise HintError(_one_line(f"{bot.name} {cause}"))
        return Hint(bot.name, self._move, self._info)

    def on_message(self, seat: Seat, message: PlayerMessage) -> None:
        if isinstance(message, oxi.Info):
            self._info = message
        else:
            self._move = message.move if isinstance(message, oxi.BestMove) else None
            self._over.set()

    def on_fault(self, seat: Seat, fault: Fault) -> None:
        self._over.set()
