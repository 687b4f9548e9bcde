"""Playing jobs in this process. The other executors run this one in their workers.

A game that the host spoils is never stored. It is played again from the same job, so a seeded event
has the games of an unbroken run.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from time import monotonic

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord, InputError
from oxo_engine.record import HOST_CAUSES, PLAYER_CAUSES
from oxo_server.errors import JobError, StartError
from oxo_server.launch.bot import Bot, GameContext, Notify
from oxo_server.launch.codingame_bot import FIRST_TURN_GRACE_MS
from oxo_server.launch.cores import CorePair, cores_if
from oxo_server.launch.pool import BotPool
from oxo_server.launch.remote import RemoteBots
from oxo_server.model.job import Job
from oxo_server.referee.referee import Referee, Store
from oxo_server.referee.seat import Fault

MAX_ATTEMPTS = 10  # A game that the host spoils this many times stops the event.
# Stopping a bot costs as much as refereeing a move, so we put it off against a bot this quick.
_QUICK_MOVE_S = 0.002


async def play_with_replays(
    job: Job, attempt: Callable[[], Awaitable[str | None]], notify: Notify
) -> None:
    """Attempt a game until it counts. An attempt returns None then, and otherwise what spoiled it.

    After `MAX_ATTEMPTS` this raises a JobError, which leaves the game for `oxo resume`.
    """
    attempts = 1
    while (cause := await attempt()) is not None:
        if attempts == MAX_ATTEMPTS:
            raise JobError(
                f"game {job.game_id} was aborted {attempts} times. The last time, {cause}"
            )
        attempts += 1
        count = f"attempt {attempts} of at most {MAX_ATTEMPTS}"
        notify(f"Game {job.game_id} is aborted and played again ({count}): {cause}")


class _Lineup:
    """The bots of one game by seat, and the seats that forfeit it."""

    def __init__(self) -> None:
        self.bots: dict[int, Bot] = {}
        self.failures: dict[int, Fault] = {}
        self.output: list[str] = []

    def forfeit(self, seat: int, detail: str, cause: str | None, output: Sequence[str]) -> None:
        self.failures[seat] = Fault.not_starting(detail, cause)
        self.output += output


class LocalExecutor:
    """Referees each job in this process, between bots from its pool or remote ones."""

    def __init__(
        self,
        pool: BotPool,
        concurrency: int,
        notify: Notify,
        remotes: RemoteBots | None = None,
        *,
        pin: bool = False,
    ) -> None:
        self.concurrency = concurrency
        self._pin = pin
        self._pool = pool
        self._notify = notify
        self._remotes = remotes or RemoteBots((), pool, notify)
        self._warned_of_stray_output: set[str] = set()

    async def play(self, job: Job, store: Store) -> None:
        job = self._fitted_to_remote_bots(job)
        await play_with_replays(job, partial(self._attempt, job, store), self._notify)

    async def _attempt(self, job: Job, store: Store) -> str | None:
        if absent := {seat: e.failure for seat, e in enumerate(job.entrants) if e.failure}:
            await store(job.forfeited(absent))
            return None
        lineup = _Lineup()
        bots = lineup.bots

        def stderr_of(record: GameRecord) -> list[str]:
            blamed = [bots[seat] for seat in (0, 1) if bots[seat].is_to_blame(record)]
            return [line for bot in blamed for line in bot.connection.last_output()]

        async def store_with_stderr(record: GameRecord) -> None:
            output = stderr_of(record)
            await store(replace(record, stderr=output) if output else record)

        async with AsyncExitStack() as remote_locks:
            # A remote bot plays one game at a time. Locking in one order rules out a deadlock.
            for entrant in sorted(job.entrants, key=lambda entrant: entrant.name):
                if entrant.program.kind == "remote":
                    await remote_locks.enter_async_context(self._remotes.lock_for(entrant.program))
            try:
                referee = await self._play_to_end(job, lineup)
                if referee is None:
                    record = replace(job.forfeited(lineup.failures), stderr=lineup.output or None)
                    await store(record)
                elif (record := await referee.wait_for_end()).cause in HOST_CAUSES:
                    referee.discard()
                else:
                    await referee.conclude(store_with_stderr)
            except BaseException:
                for bot in bots.values():
                    bot.dismiss()
                raise
            is_spoiled = record.cause in HOST_CAUSES
            cause = "\n  | ".join([record.detail or "", *stderr_of(record)]) if is_spoiled else None
            for bot in bots.values():
                self._release(bot, record)
        return cause

    async def _play_to_end(self, job: Job, lineup: _Lineup) -> Referee | None:
        """Start the bots, and referee their game until it ends. Return None if it is forfeited."""
        async with cores_if(job.sandbox, self._notify, pinned=self._pin) as cores:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._acquire, job, 0, lineup, cores)
                await self._acquire(job, 1, lineup, cores)
            # Cancelling a run also stops its bots, and they must not lose a game for that.
            await trio.lowlevel.checkpoint_if_cancelled()
            if lineup.failures:
                return None
            bots = (lineup.bots[0], lineup.bots[1])
            if cores and job.sandbox:
                take_turns(*bots, share_a_core=cores[0] == cores[1])
            referee = Referee(job.config(), bots)
            referee.begin()
            await referee.wait_for_end()
            # Another game may have the cores while this one waits to be stored.
            for bot in bots:
                bot.on_turn = None
                bot.connection.pause()
            return referee

    async def _acquire(self, job: Job, seat: int, lineup: _Lineup, cores: CorePair | None) -> None:
        name, (program, options) = job.entrants[seat].name, job.program_and_options(seat)
        notify, core = self._notify, cores[seat] if cores else None
        context = GameContext(
            lambda text: notify(f"{name}: {text}"),
            *(job.seeds[seat], seat, job.opening, core, options, job.game_id),
        )
        if build := job.entrants[seat].build:
            self._pool.baselines[program.template] = build
        source = self._remotes if program.kind == "remote" else self._pool
        may_forfeit = job.keep_going and program.kind != "house"
        try:
            bot = lineup.bots[seat] = await source.acquire(program, name, context)
        except StartError as error:
            if not (may_forfeit and error.detail):
                raise error.naming(name) from None
            lineup.forfeit(seat, error.detail, error.cause, error.output)
        except InputError as error:
            if not may_forfeit:
                raise
            lineup.forfeit(seat, f"has changed its options: {error}", None, ())
        else:
            if program.kind == "house":
                bot.excused = _house_bots_excuses(job)
            elif may_forfeit and (fault := bot.fault) and fault.reason != "aborted":
                lineup.forfeit(seat, fault.detail, fault.cause, bot.connection.last_output())

    def _fitted_to_remote_bots(self, job: Job) -> Job:
        """Apply what a remote bot asks for in its `id`, which came after the event was planned."""
        for seat, entrant in enumerate(job.entrants):
            if entrant.program.kind != "remote":
                continue
            identity = self._remotes.identity_of(entrant.program)
            if job.opening and not identity.openings:
                self._notify(
                    f"{entrant.name} cannot take openings, so its games start from the empty board"
                )
                job = replace(job, opening=())
            if identity.startup_ms and not entrant.limit.grace_ms:
                grace_ms = min(identity.startup_ms, FIRST_TURN_GRACE_MS)
                entrants = list(job.entrants)
                entrants[seat] = replace(entrant, limit=replace(entrant.limit, grace_ms=grace_ms))
                job = replace(job, entrants=tuple(entrants))
        return job

    def _release(self, bot: Bot, record: GameRecord) -> None:
        if bot.stray is not None and bot.name not in self._warned_of_stray_output:
            self._warned_of_stray_output.add(bot.name)
            self._notify(f"{bot.name} prints lines that are not messages, such as: {bot.stray}")
        if bot.program.kind == "remote":
            self._remotes.release(bot)
        elif record.cause in HOST_CAUSES:
            # It has seen some of the rolls that will come again, so a new process takes its place.
            bot.dismiss()
        else:
            self._pool.release(bot, None if record.forfeit else record)


def take_turns(first: Bot, second: Bot, *, share_a_core: bool) -> None:
    """Let only the bot that is to move run.

    Even on a core of its own, a busy bot would push the machine's other work onto its opponent's.
    """
    connections, last_move_s, asked_at = (first.connection, second.connection), [math.inf] * 2, 0.0
    last_seat = None

    def give_turn(seat: int) -> None:
        nonlocal asked_at, last_seat
        now = monotonic()
        if last_seat is not None:
            last_move_s[last_seat] = now - asked_at
        asked_at, last_seat = now, seat
        connections[1 - seat].pause(at_once=share_a_core or last_move_s[seat] > _QUICK_MOVE_S)
        connections[seat].resume()

    first.on_turn, second.on_turn = partial(give_turn, 0), partial(give_turn, 1)


def _house_bots_excuses(job: Job) -> frozenset[str]:
    """Return the causes for which a house bot does not lose.

    Our own program's crash says nothing of anyone's strength, but the user chose its memory and its
    clock. On a ladder it anchors the ratings, so a loss on time there would move them all.
    """
    return PLAYER_CAUSES - ({"memory"} if job.rated else {"memory", "time"})
