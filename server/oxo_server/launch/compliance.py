"""The compliance check of `oxo check`: what a bot is tested for, and in what order."""

import math
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from random import Random

from msgspec.structs import replace

from oxo_engine import GAMES, Game, InputError, Limit, get_game
from oxo_protocol import PROTOCOL, Id, ProtocolError, Quit, SetOption, Stop
from oxo_protocol.text import checked_name, closest_name
from oxo_server.errors import StartError
from oxo_server.launch.bot import GameContext, Notify
from oxo_server.launch.bot_under_test import BotUnderTest, ComplianceError
from oxo_server.launch.codingame_bot import FIRST_TURN_GRACE_MS
from oxo_server.launch.options import declaration_fault, exceeds_nodes, fraction_for
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.referee.scoresheet import Scoresheet
from oxo_server.storage.feedback import Finding

MOVETIME_MS = 100
WHOLE_GAME_MOVES, SHORT_GAME_MOVES = 100, 8
CLOCK = Limit(time_ms=2000, inc_ms=50)
NODES = 100
STOP_AFTER_S, STOP_WITHIN_S = 0.2, 0.5
LONG_MOVETIME_MS = 60_000
UNSTOPPED_MOVETIME_MS = 2000  # A bot that ignores `stop` is given this long to finish a search.
_LATE_S = 2.0  # We wait this long for an overdue move, to tell a slow bot from a silent one.
_UNKNOWN_MESSAGES = b'{"type":"novelty","message":[1]}\n{"type":"stop","novelty":[1]}\n'


class ComplianceCheck:
    """Runs a bot through the protocol, and reports whatever would lose it games.

    With an event's `limit`, it plays at that alone, and skips what the event would never ask of it.
    """

    def __init__(
        self,
        pool: BotPool,
        program: Program,
        margin_ms: int,
        notify: Notify,
        report: Callable[[Finding], None],
        limit: Limit | None = None,
        core: int | None = None,
    ) -> None:
        self._pool = pool
        self._program = program
        self._margin_ms = margin_ms
        self._context = GameContext(notify, seed="1", core=core)
        self._limit = limit
        self._report = report
        self._random = Random(0)
        self._subject: BotUnderTest | None = None
        self._identity = Id("")
        self._stray: str | None = None
        self._invalid_info: str | None = None

    async def run(self, game: Game | None) -> None:
        """Check the bot in this game, or else in each game that it says it plays."""
        try:
            await self._run(game)
        finally:
            if self._subject:
                self._subject.bot.dismiss()

    async def _run(self, game: Game | None) -> None:
        if not await self._step("starts, and says who it is", self._check_identity):
            if self._program.submission and self._program.kind != "codingame":
                advice = (
                    'If it was written for CodinGame, put protocol = "codingame" in a bot.toml.'
                )
                self._report(Finding("note", "its protocol", advice))
            return
        if not await self._step("gets ready", BotUnderTest.get_ready):
            return
        declared = dict.fromkeys(name.lower() for name in self._identity.games or GAMES)
        games = [game] if game else [get_game(name) for name in declared if name in GAMES]
        if not games:
            self._report(Finding("FAIL", "its games", f"name some of: {', '.join(GAMES)}"))
            return
        if game and self._limit and not self._identity.plays(game.name):
            self._report(Finding("FAIL", "its games", f"its `id` does not list {game.name}"))
            return
        await self._check_play(games, games_declared=bool(game or self._identity.games))
        if self._stray:
            advice = f"it printed: {self._stray}\nWrite anything but messages to stderr."
            self._report(Finding("note", "stray output", advice))
        if self._invalid_info:
            self._report(Finding("note", "an invalid field", f"{self._invalid_info}."))

    async def _check_play(self, games: Sequence[Game], *, games_declared: bool) -> None:
        first, speaks_oxi = games[0], self._program.kind != "codingame"
        limit = self._limit or Limit(movetime_ms=MOVETIME_MS)
        topic = f"plays {first.name} at {self._limit or f'{MOVETIME_MS} ms a move'}"
        if not speaks_oxi:
            limit = replace(limit, grace_ms=limit.grace_ms or FIRST_TURN_GRACE_MS)
        play = partial(self._play, game=first, limit=limit)
        if not await self._step(topic, partial(play, seat=0, moves=WHOLE_GAME_MOVES)):
            return
        await self._step("plays a second game, in the other seat", play)
        if not speaks_oxi:
            return
        if self._limit is None:
            await self._check_other_limits(first)
        elif self._limit.nodes:
            self._check_nodes(self._limit.nodes)
        note_if_failed = (
            "" if games_declared else "If it is not meant to play this, list its `games` in `id`."
        )
        for game in games[1:]:
            await self._step(f"plays {game.name}", partial(play, game=game), note_if_failed)
        if self._limit is None:
            await self._check_float_options(play)
            await self._step(
                "ignores what it does not know", partial(self._send_unknown_messages, play=play)
            )
            await self._step("exits when told", self._exit, "A runner will kill it.")

    async def _check_other_limits(self, game: Game) -> None:
        play = partial(self._play, game=game)
        await self._step(f"keeps to a clock of {CLOCK}", partial(play, limit=CLOCK))
        if await self._step("answers under a node limit", partial(play, limit=Limit(nodes=NODES))):
            self._check_nodes(NODES)
        await self._step("answers `stop` at once", partial(self._stop, game=game))

    async def _check_float_options(self, play: Callable[..., Awaitable[None]]) -> None:
        options = self._identity.options or ()
        settings = [SetOption(o.name, value) for o in options if (value := fraction_for(o))]

        async def play_with_fractions(subject: BotUnderTest) -> None:
            subject.bot.send(*settings)
            await play(subject, moves=1)
            subject.bot.dismiss()  # The later checks are of its defaults.

        if settings:
            advice = "The `value` of a `setoption` for a float may be any JSON number in its range."
            await self._step("takes fractions for its float options", play_with_fractions, advice)

    async def _step(
        self,
        topic: str,
        check: Callable[[BotUnderTest], Awaitable[str | None]],
        note_if_failed: str = "",
    ) -> bool:
        """Run one check, which may return a note, and return whether it found nothing.

        `note_if_failed` makes a failure a note.
        """
        try:
            note = await check(await self._healthy_subject())
            finding = Finding("note", topic, note) if note else Finding("ok", topic)
        except (ComplianceError, StartError, InputError) as error:
            finding = Finding(
                "note" if note_if_failed else "FAIL", topic, f"{error}\n{note_if_failed}".strip()
            )
        if self._subject:
            bot = self._subject.bot
            self._stray = self._stray or bot.stray
            self._invalid_info = self._invalid_info or self._subject.invalid_info
            if finding.level != "ok" or (bot.go_id and not bot.reusable):
                bot.dismiss()
        self._report(finding)
        return finding.level == "ok"

    async def _healthy_subject(self) -> BotUnderTest:
        if self._subject is None or self._subject.bot.fault:
            bot = await self._pool.launch(self._program, self._context.core)
            self._subject = BotUnderTest(bot, self._context, self._margin_ms)
            await self._subject.handshake()
        return self._subject

    async def _check_identity(self, subject: BotUnderTest) -> None:
        assert subject.bot.identity
        self._identity = identity = subject.bot.identity
        try:
            checked_name(identity.name)
        except ProtocolError as error:
            advice = f"{error}.\nA match would call it {closest_name(identity.name)}."
            self._report(Finding("note", "its name", advice))
        if identity.protocol not in (None, PROTOCOL):
            advice = f"it says protocol {identity.protocol}, and this is protocol {PROTOCOL}"
            self._report(Finding("note", "its protocol", advice))
        if faults := list(filter(None, map(declaration_fault, identity.options or ()))):
            self._report(Finding("note", "its options", "\n".join(faults)))

    def _check_nodes(self, nodes: int) -> None:
        assert self._subject
        if exceeds_nodes(reported := self._subject.most_nodes, nodes):
            advice = (
                f"it reported {reported:,} nodes where `go` allowed {nodes}. Keep to `nodes`, or a"
                " match with --nodes is unfair to its opponent."
            )
            self._report(Finding("note", "goes over a node limit", advice))

    async def _play(
        self,
        subject: BotUnderTest,
        *,
        game: Game,
        limit: Limit,
        seat: int = 1,
        moves: int = SHORT_GAME_MOVES,
    ) -> None:
        """Play random moves against the bot, until it has made `moves` of its own."""
        scoresheet, winner = await subject.new_game(game, limit, seat, self._random), seat
        while moves and not scoresheet.position.outcome:
            if scoresheet.position.seat != seat:
                scoresheet.play(self._random.choice(scoresheet.position.legal_moves()), 0, None)
                continue
            subject.ask(scoresheet)
            if not await self._take_move_in_time(subject, scoresheet):
                winner = 1 - seat
                break
            moves -= 1
        await subject.end_game(scoresheet, winner)

    async def _take_move_in_time(self, subject: BotUnderTest, scoresheet: Scoresheet) -> bool:
        """Play the move that the bot was asked for, or return False if it resigns."""
        allowed_s = scoresheet.clock.allowance_ms(scoresheet.position.seat) / 1000
        allowed_s = self._pool.timeout_s if allowed_s == math.inf else allowed_s
        spent_s = await subject.take_move(scoresheet, allowed_s + _LATE_S)
        if spent_s is not None and spent_s > allowed_s:
            raise ComplianceError(
                f"it went over time: {spent_s * 1000:.0f} ms, where {allowed_s * 1000:.0f} were"
                " allowed with the margin. Keep to `movetime_ms` and `time_ms` in `go`."
            )
        return spent_s is not None

    async def _stop(self, subject: BotUnderTest, *, game: Game) -> str | None:
        note = None
        scoresheet = await self._ask_and_stop(subject, game, LONG_MOVETIME_MS)
        if not await subject.responds_within(STOP_WITHIN_S):
            note = (
                f"it ignores `stop`: no move came within {STOP_WITHIN_S:g} s. That is usual for a"
                " single-threaded bot, and loses no game, since it keeps to its limit.\nTo be"
                " ready sooner when a game ends during a search, read your input while you search."
            )
            # That search may take a minute, so a new process shows whether a shorter one ends.
            subject.bot.dismiss()
            await subject.bot.ended.wait()
            subject = await self._healthy_subject()
            scoresheet = await self._ask_and_stop(subject, game, UNSTOPPED_MOVETIME_MS)
        await self._take_move_in_time(subject, scoresheet)
        await subject.end_game(scoresheet, 0)
        return note

    async def _ask_and_stop(
        self, subject: BotUnderTest, game: Game, movetime_ms: int
    ) -> Scoresheet:
        scoresheet = await subject.new_game(game, Limit(movetime_ms=movetime_ms), 0, self._random)
        subject.ask(scoresheet)
        await subject.responds_within(STOP_AFTER_S)
        subject.bot.send(Stop())
        return scoresheet

    async def _send_unknown_messages(
        self, subject: BotUnderTest, *, play: Callable[..., Awaitable[None]]
    ) -> None:
        subject.bot.connection.link.send(_UNKNOWN_MESSAGES)
        try:
            await play(subject, moves=1)
        except ComplianceError as error:
            raise ComplianceError(
                f"{error}\nSkip the types and fields that you do not know."
            ) from None

    async def _exit(self, subject: BotUnderTest) -> None:
        subject.bot.send(Quit())
        if not await subject.exits_without_input():
            raise ComplianceError("it stayed after `quit` and the end of its input.")
