"""`oxo match`, `oxo tournament` and `oxo resume`.

`flags` and `config` hold what the user asked for, and `builder` turns that into an event. `run`
plays it on the executor that `executor` chooses, and `display` and `report` show it.
"""

from pathlib import Path

from oxo_bots import HOUSE_BOTS
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.config import ConfigFile
from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags, SprtFlags
from oxo_cli.events.run import EventRun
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
        The other bot, in the same form. Results are given for the first bot.
    """
    sprt = None
    if test.sprt is not None:
        sprt = read_sprt(test.sprt, test.alpha, test.beta, test.sprt_model)
    specs = [parse_bot(text, HOUSE_BOTS) for text in (bot, opponent)]
    EventRun(run).start(EventBuilder("match", specs, games, _NO_FORMAT_FLAGS, sprt))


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
        A TOML file of bots and settings. Flags override it.
    """
    specs = [parse_bot(text, HOUSE_BOTS) for text in bots]
    if config:
        file = ConfigFile(config)
        specs += file.specs
        form, games, run = file.fill(form), file.fill(games), file.fill(run)
    EventRun(run).start(EventBuilder(form.format or "round-robin", specs, games, form))


def resume(*, event: int | None = None, run: RunFlags = _NO_RUN_FLAGS) -> None:
    """Finish an event that was interrupted. If none was, show the last one's result.

    Parameters
    ----------
    event
        The event's number. Default: the latest unfinished event.
    """
    EventRun(run).resume(event)
