"""`oxo check`, which runs the compliance check on one bot or entrant, and prints its findings."""

import os
import sys
from pathlib import Path
from textwrap import indent
from typing import Any

import trio

from oxo_bots import HOUSE_BOTS
from oxo_cli import output
from oxo_cli.events.flags import Sandbox
from oxo_cli.signals import until_signal
from oxo_cli.values import MAX_MARGIN_MS, MAX_TIMEOUT_S, within
from oxo_engine import Game, InputError, Limit, get_game
from oxo_engine.clock import DEFAULT_MARGIN_MS
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.events.bot_spec import BotSpec, limit_from, parse_bot, program_of
from oxo_server.events.contest_entrants import build_all, check_entrant, unbuilt_spec
from oxo_server.events.own_files import confined
from oxo_server.launch.pool import open_pool
from oxo_server.launch.sandbox import require_sandbox
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.storage.feedback import Finding
from oxo_server.submissions.entries import entry_at
from oxo_server.submissions.sources import take_in

_TIMEOUT_S = 5


def check(
    bot: str,
    /,
    *,
    game: str | None = None,
    tc: str | None = None,
    movetime: int | None = None,
    nodes: int | None = None,
    memory: int | None = None,
    margin: int = DEFAULT_MARGIN_MS,
    timeout: float = _TIMEOUT_S,
    sandbox: Sandbox = None,
    json: bool = False,
) -> None:
    """Test a bot against the protocol, and say what to fix. Exits with 0 if it conforms.

    Parameters
    ----------
    bot
        A house bot, cmd:COMMAND or codingame:COMMAND. Or a folder, zip archive or source file,
        which is built and run as a contest would.
    game
        Check only this game. Default: every game that the bot plays.
    tc
        Play only at this clock. Default: several limits, or for a folder a contest's 10+0.1.
    movetime
        Play only at this many milliseconds a move.
    nodes
        Play only at this many nodes a move.
    memory
        The most MB that the bot may use. Default: 1024 in the sandbox.
    margin
        By how many ms a move may overrun.
    timeout
        The seconds for `id`, `readyok` and a move with only a node limit. A folder gets 30.
    sandbox
        Confine the bot with bubblewrap. It is the default for a folder.
    json
        Print one JSON object and nothing else.
    """
    is_bot = bot.strip().lower() in HOUSE_BOTS or not os.path.exists(bot)  # noqa: PTH110
    entry = None if is_bot else entry_at(Path(bot))
    spec = unbuilt_spec(entry.name) if entry else _parse(bot)
    limits = {"tc": tc, "movetime": movetime, "nodes": nodes}
    settings = {key: str(value) for key, value in limits.items() if value is not None}
    limit = limit_from(settings) if settings or entry else None
    spec.settings |= {} if memory is None else {"memory": str(memory)}
    program_of(spec, {})  # This refuses a wrong --memory before anything is built.
    within("margin", margin, 0, MAX_MARGIN_MS)
    if entry and timeout is _TIMEOUT_S:  # A value that the user typed is a float, and never this.
        timeout = DEFAULT_TIMEOUT_S
    within("timeout", timeout, 0.001, MAX_TIMEOUT_S)
    run = _CheckRun(spec, bool(entry) if sandbox is None else sandbox, quiet=json)
    chosen = get_game(game) if game else None
    trio.run(run.check, entry.path if entry else None, chosen, limit, margin, timeout)
    failed = sum(finding.level == "FAIL" for finding in run.findings)
    if json:
        output.print_json({"ok": not failed, "findings": run.findings, **run.about()})
    if failed:
        raise JobError(
            f"{entry.name if entry else 'the bot'} does not conform: {failed} of the checks failed"
        )
    if not json:
        print("The bot conforms.")


def _parse(bot: str) -> BotSpec:
    if ":" not in bot and "=" not in bot and ("/" in bot or "." in bot):
        raise InputError(f"there is no file or folder {printable(bot)}")
    spec = parse_bot(bot, HOUSE_BOTS)
    if spec.program.kind == "remote":
        raise InputError("only a bot that can be launched can be checked")
    return spec


class _CheckRun:
    """One check. Unless it is `quiet`, each finding is printed as it is made."""

    def __init__(self, spec: BotSpec, sandboxed: bool, *, quiet: bool) -> None:
        self.findings: list[Finding] = []
        self._spec = spec
        self._sandboxed = sandboxed
        self._quiet = quiet

    async def check(
        self,
        path: Path | None,
        game: Game | None,
        limit: Limit | None,
        margin_ms: int,
        timeout_s: float,
    ) -> None:
        spec = self._spec
        async with until_signal(), open_pool(timeout_s, max_idle=0) as pool:
            if self._sandboxed:
                await require_sandbox()
            if path:
                source = await trio.to_thread.run_sync(take_in, path)
                await build_all([(spec, source)], self._notify, sandboxed=self._sandboxed)
            program = program_of(spec, {})
            if self._sandboxed and not path:
                (program,) = confined([program], ())
            await check_entrant(
                *(spec, program, game, limit, margin_ms), *(pool, self._notify, self._report)
            )
            return
        raise JobError("interrupted")

    def about(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"sandbox": self._sandboxed}
        if built := self._spec.built:
            fields |= {"name": self._spec.name, "version": built.version}
            fields |= {"language": built.language, "run": built.words, "build_log": built.log}
        return fields

    def _notify(self, text: str) -> None:
        print(text, file=sys.stderr if self._quiet else sys.stdout, flush=True)

    def _report(self, finding: Finding) -> None:
        self.findings.append(finding)
        if self._quiet:
            return
        print(f"{finding.level:<5} {finding.topic}", flush=True)
        lines = [finding.advice] if finding.advice else []
        if self._spec.built and self._spec.failure:
            lines += [
                printable(line.expandtabs(4), 400) for line in self._spec.built.log.splitlines()
            ]
        if lines:
            print(indent("\n".join(lines), " " * 8), flush=True)
