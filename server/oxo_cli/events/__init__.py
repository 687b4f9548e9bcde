"""`oxo match`, `oxo tournament` and `oxo resume`.

`flags` and `config` hold what the user asked for, and `builder` turns that into an event. `run`
plays it on the executor that `executor` chooses, and `display` and `report` show it.
"""

from pathlib import Path

from oxo_bots import HOUSE_BOTS
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.config import with_config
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
    game_flags: GameFlags = _NO_GAME_FLAGS,
    adjust_luck: bool = False,
    sprt_flags: SprtFlags = _NO_SPRT_FLAGS,
    run_flags: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Play a match between two bots.

    Parameters
    ----------
    bot
        A house bot, cmd:COMMAND, codingame:COMMAND or remote:NAME. LABEL=BOT names it.
    opponent
        The other bot, in the same form. Results are given for the first bot.
    adjust_luck
        In a dice game, also give the score without the luck of the rolls. An SPRT then uses it.
    """
    sprt = None
    if sprt_flags.sprt is not None:
        sprt = read_sprt(sprt_flags.sprt, sprt_flags.alpha, sprt_flags.beta, sprt_flags.sprt_model)
    specs = [parse_bot(text, HOUSE_BOTS) for text in (bot, opponent)]
    builder = EventBuilder("match", specs, game_flags, _NO_FORMAT_FLAGS, sprt, adjust_luck)
    EventRun(run_flags).start(builder)


def tournament(
    *bots: str,
    config: Path | None = None,
    format_flags: FormatFlags = _NO_FORMAT_FLAGS,
    game_flags: GameFlags = _NO_GAME_FLAGS,
    run_flags: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Play a round robin, gauntlet, Swiss, knockout or tour.

    Parameters
    ----------
    bots
        Each a house bot, cmd:COMMAND, codingame:COMMAND or remote:NAME. LABEL=BOT names it.
    config
        A TOML file of bots and settings. Flags override it.
    """
    specs, format_flags, game_flags, run_flags = with_config(
        config, bots, format_flags, game_flags, run_flags
    )
    builder = EventBuilder(format_flags.format or "round-robin", specs, game_flags, format_flags)
    builder.private += [config] if config else []
    EventRun(run_flags).start(builder)


def resume(
    *,
    event: int | None = None,
    allow_new_build: bool = False,
    keep_going: bool = False,
    run_flags: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Finish an event that was interrupted. If none was, show the last one's result.

    Parameters
    ----------
    event
        The event's number. Default: the latest unfinished event.
    allow_new_build
        Go on even if a bot's program has changed. The result then mixes both builds.
    keep_going
        Let a bot that does not start forfeit its games, instead of stopping the event.
    """
    EventRun(run_flags).resume(event, allow_new_build=allow_new_build, keep_going=keep_going)
