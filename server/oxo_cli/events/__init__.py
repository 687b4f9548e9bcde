"""`oxo match`, `oxo tournament`, `oxo tune` and `oxo resume`.

`flags` and `config` hold what the user asked for, and `builder` turns that into an event. `run`
plays it on the executor that `executor` chooses, and `display` and `report` show it. A tuning
run has a builder and a report of its own.
"""

from pathlib import Path

from oxo_bots import HOUSE_BOTS
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.config import with_config
from oxo_cli.events.flags import (
    FormatFlags,
    GameFlags,
    RunFlags,
    SprtFlags,
    TuneFlags,
    TuneGameFlags,
    TuneSprtFlags,
)
from oxo_cli.events.run import EventRun
from oxo_cli.events.tune_builder import TuneBuilder
from oxo_cli.values import read_sprt
from oxo_server.events.bot_spec import parse_bot
from oxo_server.stats.sprt import Sprt

_NO_GAME_FLAGS, _NO_RUN_FLAGS = GameFlags(), RunFlags()
_NO_FORMAT_FLAGS, _NO_SPRT_FLAGS, _NO_TUNE_FLAGS = FormatFlags(), SprtFlags(), TuneFlags()
_NO_TUNE_GAME_FLAGS, _NO_TUNE_SPRT_FLAGS = TuneGameFlags(), TuneSprtFlags()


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
    sprt = None if sprt_flags.sprt is None else _read_sprt(sprt_flags.sprt, sprt_flags)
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


def tune(
    bot: str,
    /,
    *,
    tune_flags: TuneFlags = _NO_TUNE_FLAGS,
    game_flags: TuneGameFlags = _NO_TUNE_GAME_FLAGS,
    adjust_luck: bool = False,
    sprt_flags: TuneSprtFlags = _NO_TUNE_SPRT_FLAGS,
    run_flags: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Tune a bot's parameters by SPSA, in games against itself.

    Parameters
    ----------
    bot
        A house bot, cmd:COMMAND or codingame:COMMAND. LABEL=BOT names it.
    adjust_luck
        In a dice game, tune on the results without the luck of the rolls.
    """
    if sprt_flags.sprt is not None:
        _read_sprt(sprt_flags.sprt, sprt_flags)  # A mistake must not wait until the run has ended.
    spec = parse_bot(bot, HOUSE_BOTS)
    EventRun(run_flags).start(TuneBuilder(spec, game_flags, tune_flags, sprt_flags, adjust_luck))


def resume(
    *,
    event: int | None = None,
    games: int | None = None,
    allow_new_build: bool = False,
    keep_going: bool = False,
    run_flags: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Finish an event that was interrupted, or extend one. Otherwise show the last one's result.

    Parameters
    ----------
    event
        The event's number. Default: the latest unfinished event, or with --games the latest.
    games
        Extend a match, round robin, gauntlet or tour to this many games for each pairing.
    allow_new_build
        Go on even if a bot's program has changed. The result then mixes both builds.
    keep_going
        Let a bot that does not start forfeit its games, instead of stopping the event.
    """
    EventRun(run_flags).resume(event, games, allow_new_build=allow_new_build, keep_going=keep_going)


def _read_sprt(bounds: str, flags: SprtFlags) -> Sprt:
    return read_sprt(bounds, flags.alpha, flags.beta, flags.sprt_model)
