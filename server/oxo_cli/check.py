"""`oxo check`, which runs the compliance check on one bot and prints its findings."""

from textwrap import indent

import trio

from oxo_bots import HOUSE_BOTS
from oxo_cli.signals import until_signal
from oxo_cli.values import MAX_MARGIN_MS, MAX_TIMEOUT_S, within
from oxo_engine import Game, InputError, get_game
from oxo_engine.clock import DEFAULT_MARGIN_MS
from oxo_server.errors import JobError
from oxo_server.events.bot_spec import parse_bot
from oxo_server.launch.compliance import ComplianceCheck, Finding
from oxo_server.launch.pool import open_pool
from oxo_server.launch.program import Program


def check(
    bot: str, /, *, game: str | None = None, margin: int = DEFAULT_MARGIN_MS, timeout: float = 5
) -> None:
    """Test a bot against the protocol, and say what to fix. Exits with 0 if it conforms.

    Parameters
    ----------
    bot
        A house bot, cmd:COMMAND or codingame:COMMAND.
    game
        Check only this game. Default: every game that the bot plays.
    margin
        By how many ms a move may overrun.
    timeout
        The seconds for `id`, `readyok` and a move with only a node limit.
    """
    program = parse_bot(bot, HOUSE_BOTS).program
    if program.kind == "remote":
        raise InputError("only a bot that can be launched can be checked")
    within("margin", margin, 0, MAX_MARGIN_MS)
    within("timeout", timeout, 0.001, MAX_TIMEOUT_S)
    findings = trio.run(_check, program, get_game(game) if game else None, margin, timeout)
    if failed := sum(finding.level == "FAIL" for finding in findings):
        raise JobError(f"the bot does not conform: {failed} of the checks failed")
    print("The bot conforms.")


async def _check(
    program: Program, game: Game | None, margin_ms: int, timeout_s: float
) -> list[Finding]:
    findings = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        print(f"{finding.level:<5} {finding.topic}", flush=True)
        if finding.advice:
            print(indent(finding.advice, " " * 8), flush=True)

    async with until_signal(), open_pool(timeout_s, max_idle=0) as pool:
        await ComplianceCheck(pool, program, margin_ms, print, report).run(game)
        return findings
    raise JobError("interrupted")
