"""Showing an event as it runs: live in a terminal, and as plain lines in a pipe."""

import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import trio
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from oxo_cli.events import report
from oxo_engine import GameRecord
from oxo_protocol.text import printable
from oxo_server.duty_cycle import DutyCycle
from oxo_server.events.runner import Runner
from oxo_server.referee.seat import is_fault

_REDRAW_S = 0.25
_INTERIM_S = 30  # A pipe is sent the standings this often.
_MAX_FAULTS_WITH_STDERR = 10
_MAX_NOTICES_REMEMBERED = 1000


class Display:
    """Prints an event's progress. Warnings and the live standings go to standard error."""

    def __init__(self, *, machine_readable: bool) -> None:
        """With `machine_readable`, standard output is kept for the final JSON or CSV."""
        self._machine_readable = machine_readable
        self._console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        # We avoid rich's own test for a terminal, since FORCE_COLOR makes it true in a log file.
        self.is_live = sys.stderr.isatty() and not self._console.is_dumb_terminal
        self._shown_notices: set[str] = set()
        self._faults = 0
        self._started = self._last_interim = time.monotonic()

    def notify(self, text: str) -> None:
        """Show a notice once, however many workers send it."""
        if text not in self._shown_notices:
            if len(self._shown_notices) < _MAX_NOTICES_REMEMBERED:
                self._shown_notices.add(text)
            self._warn(text)

    def note_stopping(self) -> None:
        self.notify("Stopping when the games in play have ended. Ctrl-C stops at once.")

    def announce(self, *lines: str) -> None:
        if not self._machine_readable:
            print(*lines, sep="\n", flush=True)
        else:
            self._warn("\n".join(lines))

    def report_fault(self, record: GameRecord) -> None:
        if record.forfeit and not record.stderr:
            # An entrant that cannot play at all forfeits every game in the same words.
            if record.winner is not None:
                self.notify(printable(record.detail or "", 600))
        elif record.reason == "aborted" or is_fault(record.reason, record.cause):
            self._faults += 1
            stderr = (record.stderr or []) if self._faults <= _MAX_FAULTS_WITH_STDERR else []
            fault = f"Game {record.game_id}: {printable(record.detail or record.reason, 400)}"
            self._warn("\n  | ".join([fault, *stderr]))

    def log_game(self, record: GameRecord, played: int, total: int | None) -> None:
        if not self._machine_readable:
            count = f"{played}{f'/{total}' if total else ''}"
            print(f"[{count}] {record.game_id}: {record.summary()}", flush=True)

    def on_game(self, runner: Runner, record: GameRecord) -> None:
        self.report_fault(record)
        if self._machine_readable or (sys.stdout.isatty() and self.is_live):
            return
        self.log_game(record, runner.tally.played, report.expected_games(runner))
        if time.monotonic() - self._last_interim > _INTERIM_S:
            self._last_interim = time.monotonic()
            self.announce(*report.results(runner, brief=True), self._progress(runner))

    @asynccontextmanager
    async def live_standings(self, runner: Runner) -> AsyncIterator[None]:
        """In a terminal, keep redrawing the progress and the standings during the block."""
        self._started = self._last_interim = time.monotonic()
        if not self.is_live:
            yield
            return

        async def redraw(live: Live) -> None:
            # A large field's standings are slow to compute, so we rest in proportion.
            duty = DutyCycle(10, min_rest_s=_REDRAW_S)
            while True:
                with duty.working():
                    live.update(self._render(runner), refresh=True)
                await trio.sleep(duty.take_rest_s())

        first_frame = self._render(runner)
        with Live(
            first_frame,
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        ) as live:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(redraw, live)
                yield
                nursery.cancel_scope.cancel()

    def _warn(self, text: str) -> None:
        self._console.print(Text(text))

    def _render(self, runner: Runner) -> Group:
        bar = Table.grid(padding=(0, 1))
        total = report.expected_games(runner)
        bar.add_row(ProgressBar(total, runner.tally.played, width=24), Text(self._progress(runner)))
        lines = report.results(runner, brief=True)[: max(self._console.height - 4, 1)]
        return Group(Text(""), bar, *(Text(line, no_wrap=True, overflow="crop") for line in lines))

    def _progress(self, runner: Runner) -> str:
        played, total = runner.tally.played, report.expected_games(runner)
        elapsed_s = time.monotonic() - self._started
        parts = [f"{played:,}{f' of {total:,}' if total else ''} games", runner.stage]
        parts.append(f"{timedelta(seconds=int(elapsed_s))} gone")
        if runner.is_stopping:
            parts.append("stopping")
        elif (played_now := played - runner.already_stored) and (
            left := _games_left(runner, total)
        ):
            parts.append(f"about {timedelta(seconds=round(left * elapsed_s / played_now))} left")
        return ", ".join(part for part in parts if part)


def _games_left(runner: Runner, total: int | None) -> float | None:
    played, sprt = runner.tally.played, runner.event.sprt
    estimates = [] if total is None else [float(total - played)]
    if sprt and abs(llr := runner.match.llr) > 0.1:
        # This assumes that the LLR keeps moving at its average rate so far.
        bound = sprt.bounds[llr > 0]
        estimates.append(max(played * (bound / llr - 1), 0))
    return min(estimates, default=None)
