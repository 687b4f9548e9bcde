"""`oxo match`, `oxo tournament` and `oxo resume`."""

from pathlib import Path

from oxo_bots import HOUSE_BOTS
from oxo_cli.events.config import Config
from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags, SprtFlags
from oxo_cli.events.session import Session
from oxo_cli.events.setup import Draft
from oxo_cli.values import read_sprt
from oxo_server.events.bot_spec import parse_bot

_NO_GAME_FLAGS, _NO_RUN_FLAGS = GameFlags(), RunFlags()
_NO_FORMAT_FLAGS, _NO_SPRT_FLAGS = FormatFlags(), SprtFlags()


def match(
    bot: str,
    opponent: str,
    /,
    *,
    games: GameFlags = _NO_GAME_FLAGS,
    test: SprtFlags = _NO_SPRT_FLAGS,
    run: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Play a match between two bots.

    Parameters
    ----------
    bot
        A house bot, cmd:COMMAND, codingame:COMMAND or remote:NAME. LABEL=BOT names it.
    opponent
        The same. Results are given for the first.
    """
    sprt = None
    if test.sprt is not None:
        sprt = read_sprt(test.sprt, test.alpha, test.beta, test.sprt_model)
    specs = [parse_bot(text, HOUSE_BOTS) for text in (bot, opponent)]
    Session(run).start(Draft("match", specs, games, _NO_FORMAT_FLAGS, sprt))


def tournament(
    *bots: str,
    config: Path | None = None,
    form: FormatFlags = _NO_FORMAT_FLAGS,
    games: GameFlags = _NO_GAME_FLAGS,
    run: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Play a round robin, gauntlet, Swiss, knockout or tour.

    Parameters
    ----------
    bots
        Each a house bot, cmd:COMMAND, codingame:COMMAND or remote:NAME. LABEL=BOT names it.
    config
        A TOML file of bots and settings. Flags overrule it.
    """
    specs = [parse_bot(text, HOUSE_BOTS) for text in bots]
    if config:
        file = Config(config)
        specs += file.specs
        form, games, run = file.fill(form), file.fill(games), file.fill(run)
    Session(run).start(Draft(form.format or "round-robin", specs, games, form))


def resume(*, event: int | None = None, run: RunFlags = _NO_RUN_FLAGS) -> None:
    """Finish an event that was interrupted. If none was, show the last one's result.

    Parameters
    ----------
    event
        Which; the latest that is unfinished unless told.
    """
    Session(run).resume(event)
