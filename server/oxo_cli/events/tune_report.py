"""A tuning run's values and paths as text, and the command that would confirm them."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from oxo_cli import output
from oxo_cli.events.flags import RunFlags
from oxo_protocol.queries import TunedParameter, TuningProgress
from oxo_server.launch.program import Program
from oxo_server.model.event import Event
from oxo_server.stats.spsa import Number
from oxo_server.storage.database import DEFAULT_PATH

CSV_COLUMNS = ("name", "start", "min", "max", "value", "has_effect")
_BARS = "▁▂▃▄▅▆▇█"
_MIN_PATH_CHARS, _MAX_PATH_CHARS = 8, 24
# A path is drawn on at least this share of its range, so that one that hardly moves looks flat.
_MIN_DRAWN_SHARE = 0.2


def parameter_lines(progress: TuningProgress, *, finished: bool) -> list[str]:
    rows: list[tuple[object, ...]] = [
        ("Parameter", "Range", "Start", "Tuned" if finished else "Now", "Effect", "Path")
    ]
    for p in progress.parameters:
        span = f"{p.min} to {p.max}{', whole' * p.is_integer}"
        effect = "clear" if p.has_effect else "not shown"
        rows.append((p.name, span, p.start, p.value, effect, ""))
    heading, *lines = output.table(rows, "<<>><")
    start, width = heading.index("Path"), _MAX_PATH_CHARS
    if sys.stderr.isatty():
        width = min(max(shutil.get_terminal_size().columns - start, _MIN_PATH_CHARS), width)
    paths = (_sparkline(parameter, width) for parameter in progress.parameters)
    return [heading, *(line.ljust(start) + path for line, path in zip(lines, paths, strict=True))]


def sprt_command(event: Event, event_id: int, best: Mapping[str, Number], flags: RunFlags) -> str:
    """Return the SPRT of the tuned values against those that the run started from."""
    assert event.tuning
    tuning, program = event.tuning, event.entrants[0].program
    starts = {parameter.name: parameter.start for parameter in tuning.spsa.parameters}
    bots, settings = [], []
    # The event's number keeps two runs' results from being rated as one bot.
    for label, values in ((f"tuned{event_id}", best), (f"start{event_id}", starts)):
        in_command, options = program.split_values(tuple(values.items()))
        bots.append(f"{label}={_as_bot(replace(program, placeholders=in_command))}")
        for key, value in (*tuning.settings, *options):
            settings += ["--set", f"{label}.{key}={value}"]
    has_moved = Path.cwd() != Path(tuning.directory)
    database = (flags.db or DEFAULT_PATH).absolute() if has_moved else flags.db
    words = ["oxo", "match", *bots, *settings, *tuning.test_flags]
    for flag, given in (("db", database), ("dask", flags.dask), ("concurrency", flags.concurrency)):
        words += [f"--{flag}", str(given)] if given else []
    words += ["--pin"] * bool(flags.pin)
    return f"cd {shlex.quote(tuning.directory)} && " * has_moved + shlex.join(words)


def _as_bot(program: Program) -> str:
    if program.kind == "house":
        return program.words[0]
    return f"{program.kind}:{shlex.join(program.filled_words)}"


def _sparkline(parameter: TunedParameter, max_width: int) -> str:
    path, width = parameter.path, min(len(parameter.path), max_width)
    shown = [path[place * (len(path) - 1) // max(width - 1, 1)] for place in range(width)]
    span = max(max(shown) - min(shown), _MIN_DRAWN_SHARE * (parameter.max - parameter.min))
    middle = (max(shown) + min(shown)) / 2
    return "".join(_BARS[round((0.5 + (v - middle) / span) * (len(_BARS) - 1))] for v in shown)
