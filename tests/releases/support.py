"""What the recorder and the tests share: the recordings, their comparison, and `oxo` itself."""

import io
import json
import math
import shutil
import signal
import sys
from contextlib import redirect_stdout
from importlib.metadata import entry_points
from pathlib import Path
from unittest.mock import patch

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("[0-9]*"), key=lambda folder: [*map(int, folder.name.split("."))])
USER_FILES = ("boards.toml", "openings.txt", "event.toml", "server.toml")

# These fields differ from run to run, or hold prose that a later release may reword.
_VOLATILE = {"time_ms", "times_ms", "started", "hint", "message", "detail"}


def recording(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


def copy_files(release, *names):
    """Copy to the working directory, because opening a database may upgrade it."""
    for name in names:
        shutil.copy(release / name, name)


def differences(old, new, tolerance=1e-3, path=""):
    """Yield each place where `new` does not hold what `old` held. Objects may gain keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from differences(old[key], new[key], tolerance, f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, tolerance, f"{path}/{index}")
    elif isinstance(old, float) and type(new) in (int, float):
        if not math.isclose(old, new, rel_tol=1e-3, abs_tol=tolerance):
            yield f"{path} was {old}, and is {new}"
    elif type(old) is not type(new) or old != new:
        yield f"{path} was {old!r}, and is {new!r}"


def assert_none(faults):
    faults = list(faults)
    assert not faults, "\n".join(faults)


def as_set(names):
    """A list that may grow is recorded as an object, since `differences` lets those gain keys."""
    return dict.fromkeys(names, True)


def shape(value):
    """The JSON with each number, string and boolean replaced by the name of its type."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shape(item) for item in value]
    return value if value is None else f"<{type(value).__name__}>"


def masked(value):
    """The JSON with only the shape of its volatile fields."""
    if isinstance(value, dict):
        return {
            key: shape(item) if key in _VOLATILE else masked(item) for key, item in value.items()
        }
    return [masked(item) for item in value] if isinstance(value, list) else value


class _Output(io.TextIOWrapper):
    def __init__(self, interrupt_at):
        super().__init__(io.BytesIO(), encoding="utf-8", write_through=True)
        self._interrupt_at = interrupt_at

    def write(self, text):
        if self._interrupt_at and self._interrupt_at in text:
            self._interrupt_at = None
            signal.raise_signal(signal.SIGINT)
        return super().write(text)


def run_oxo(*arguments, status=0, interrupt_at=None):
    """Run the installed `oxo` script in this process, to save its start-up, and return its output.

    It gets a Ctrl-C when it prints the text `interrupt_at`.
    """
    (script,) = entry_points(group="console_scripts", name="oxo")
    output, ended = _Output(interrupt_at), 0
    with patch.object(sys, "argv", ["oxo", *map(str, arguments)]), redirect_stdout(output):
        try:
            script.load()()
        except SystemExit as stop:
            ended = stop.code or 0
    printed = output.buffer.getvalue().decode()
    assert ended == status, f"oxo {arguments} exited with {ended}:\n{printed}"
    return printed


def run_oxo_json(*arguments):
    return json.loads(run_oxo(*arguments, "--json"))


def exported_games(db, *flags):
    """The stored games, with the moves of each joined so that a recording stays readable."""
    games = map(json.loads, run_oxo("export", "--db", db, *flags).splitlines())
    kept = ("game", "players", "winner", "reason", "clock", "margin_ms", "opening", "secret")
    return {
        game["game_id"]: {key: game[key] for key in kept if key in game}
        | {"moves": " ".join(game["moves"])}
        for game in games
    }
