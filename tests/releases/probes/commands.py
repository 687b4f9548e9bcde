"""The `oxo` command: its arguments and flags, what it prints for scripts, and its stored events."""

import io
import re
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import UnionType
from typing import Union, get_args, get_origin
from unittest.mock import patch

from cyclopts import App

from oxo_clients import run_bot
from tests.releases.support import (
    USER_FILES,
    as_set,
    copy_files,
    exported_games,
    run_oxo,
    run_oxo_json,
    shape,
)

ONE_AT_A_TIME = ("--concurrency", 1, "--workers", 1)

# Between them these events store a book, an SPRT, a file's openings, own boards and paired dice.
_UNFINISHED = (
    "match greedy random --games 6 --sprt 0,5",
    "tournament greedy random b=random --format swiss --rounds 2 --games 3 --openings openings.txt",
    "tournament greedy random --format tour --games 4 --boards boards.toml --paired-dice",
)


def command_line_app():
    """The cyclopts `App` that the `oxo` script runs, wherever that is defined."""
    with patch.object(App, "__call__", autospec=True) as call:
        run_oxo("--help")
    return call.call_args.args[0]


def flags():
    """Describe each command's flags by every spelling, and its positional arguments by index."""
    app = command_line_app()
    found = dict(_commands(app))
    with redirect_stdout(io.StringIO()) as usage, suppress(SystemExit):
        run_bot(min, argv=["--help"])
    found["run_bot"] = {flag: {} for flag in re.findall(r"\[(--[a-z-]+)", usage.getvalue())}
    return found


def _commands(app):
    for name in app:
        if name.startswith("-"):
            yield name, {}
        elif (command := app[name]).default_command:
            yield name, _arguments(app, command)
        else:
            for word in (word for word in command if not word.startswith("-")):
                yield f"{name} {word}", _arguments(app, command[word])


def _arguments(app, command):
    found = {}
    for argument in command.assemble_argument_collection(default_parameter=app.default_parameter):
        if argument.children or not argument.parse:
            continue
        facts = {"takes": _takes(argument), "required": argument.required}
        # A default of None stands for one that is decided later, which `outputs` observes.
        default = argument.field_info.default
        if default not in (None, argument.field_info.empty):
            facts["default"] = str(default) if isinstance(default, Path) else default
        if choices := argument.get_choices():
            facts["choices"] = as_set(choices)
        if argument.parameter.allow_leading_hyphen:
            facts["leading_hyphen"] = True
        names = [name for name in argument.names if name.startswith("-")]
        if argument.index is not None:
            names.append(f"argument {argument.index + 1}")
        found |= dict.fromkeys(names, facts)
    return found


def _takes(argument):
    if argument.is_var_positional() or argument.token_count()[1]:
        return "many"
    hint = argument.hint
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    names = {bool: "nothing", int: "an integer", float: "a number"}
    return next((names[kind] for kind in names if kind in kinds), "text")


def outputs(release):
    """Run the commands that scripts read, mostly with their defaults and the release's files."""
    copy_files(release, "arena.db", *USER_FILES)
    db = ("--db", "arena.db")
    found = {
        "match": run_oxo_json("match", "greedy", "random", "--seed", 1, *ONE_AT_A_TIME),
        "match games": exported_games("oxo.db"),
        "config": run_oxo_json("tournament", "--config", "event.toml"),
        "config games": exported_games("knockout.db"),
        "config log": Path("knockout.log").exists(),
        "sprt result": run_oxo_json("resume", "--event", 2, *db),
        "swiss result": run_oxo_json("resume", "--event", 3, *db),
        "match csv": _columns(run_oxo("resume", "--event", 2, "--csv", *db)),
        "tournament csv": _columns(run_oxo("resume", "--event", 3, "--csv", *db)),
        "ratings": run_oxo_json("ratings", *db),
        "ratings csv": _columns(run_oxo("ratings", "--csv", *db)),
        "penta": run_oxo_json("stats", "--penta", "5,20,40,30,9", "--sprt", "-1,5"),
        "wdl": run_oxo_json("stats", "--wdl", "30,20,10"),
        "perft": run_oxo("perft", "oxo-b", 1, "--boards", "boards.toml"),
        "divide": run_oxo("perft", "oxomium", 2, "--divide"),
        "tokens": run_oxo("token", "--list", *db),
    }
    ladder = run_oxo_json("ladder", "greedy", "random", "--games", 1, *ONE_AT_A_TIME)
    # A later `best` may judge differently, so only the form of its analysis is promised.
    position = run_oxo_json("analyse", "--moves", "e5 d4", "--nodes", 1, "--top", 1)
    game = run_oxo_json("analyse", "1-1", "--nodes", 1, *db)
    return found | {
        "ladder": as_set(ladder) | {"ratings": as_set(ladder["ratings"][0])},
        "analyse a position": shape(position) | {"moves": as_set(position["moves"][0])},
        "analyse a game": as_set(game) | {"moves": as_set(game["moves"][0])},
    }


def _columns(csv):
    """Scripts may read a column by its index, so new ones can only go at the end."""
    return {name: index for index, name in enumerate(csv.splitlines()[0].split(","))}


def make_unfinished_events(release):
    """Interrupt each event after its first game, and return the games of unbroken runs."""
    copy_files(release, *USER_FILES)
    for command in _UNFINISHED:
        words = [*command.split(), "--seed", 1, "--nodes", 1, *ONE_AT_A_TIME]
        run_oxo(*words, "--db", "whole.db")
        run_oxo(*words, "--db", "cut.db", status=1, interrupt_at="[1/")
    run_oxo("backup", "--db", "cut.db", release / "unfinished.db")
    return exported_games("whole.db")


def resume_events(release):
    """Return the stored games before and after every unfinished event is resumed."""
    copy_files(release, "unfinished.db")
    before = exported_games("unfinished.db")
    for _ in {game_id.partition("-")[0] for game_id in before}:
        run_oxo("resume", "--db", "unfinished.db", *ONE_AT_A_TIME)
    return before, exported_games("unfinished.db")
