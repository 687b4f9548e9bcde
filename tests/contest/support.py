"""Making folders of entrants, and reading what they found out."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest

from tests.commands import OXO, ROOT

needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
NOBODY = 65534
QUICK = ("--nodes", 1, "--timeout", 20)

_BOT = """\
import json, os, random, sys

def send(**message):
    print(json.dumps(message), flush=True)

def tell(**facts):
    os.write(2, ("FACTS " + json.dumps(facts) + os.linesep).encode())

# A traceback would fail the test.
sys.excepthook = lambda kind, error, _: print(repr(error), file=sys.stderr)
moves, game = 0, None
{start}
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "oxi":
        seed = dict(name="Seed", kind="string", default="")
        send(type="id", name="same", version="9", options=[seed], **{identity!r})
    elif message["type"] == "setoption":
        random.seed(message["value"])
    elif message["type"] == "isready":
        send(type="readyok")
    elif message["type"] == "newgame":
        game = message["game_id"]
    elif message["type"] == "go":
        moves += 1
        if moves == 1 and not game.startswith("check"):
            pass
{first_move}
{each_move}
        send(type="bestmove", id=message["id"], move=random.choice(message["legal"]))
"""


def bot_source(*, start="", first_move="", each_move="", **identity):
    """A seeded random bot that runs `first_move` once in each game of an event."""
    return _BOT.format(
        start=dedent(start),
        first_move=indent(dedent(first_move), " " * 12),
        each_move=indent(dedent(each_move), " " * 8),
        identity=identity,
    )


def enter(name, files=None, **habits):
    """Put an entrant into the folder `field`. Its `bot.toml` saves the time of a build."""
    folder = Path("field", name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "bot.py").write_text(f"# {name}\n{bot_source(**habits)}")
    (folder / "bot.toml").write_text('run = "python3 -S bot.py"\nbuild = ""\n')
    for path, text in (files or {}).items():
        (folder / path).write_text(text)
    return folder


def facts(log="wire.log"):
    """All that the bots passed to `tell`."""
    return [json.loads(text) for text in re.findall(r"FACTS (\{.*\})", Path(log).read_text())]


def by_name(result, key="standings"):
    return {row["name"]: row for row in result[key]}


def as_ordinary_user(*arguments):
    """Run `oxo` as nobody, if we are root, with a way through to Python and the project."""
    command, here = [*OXO, *map(str, arguments)], Path.cwd()
    if os.geteuid() == 0:
        needed = {here, ROOT, Path(sys.prefix), Path(sys.base_prefix)}
        needed.add(Path(shutil.which("bwrap")).parent)
        closed = {p for path in needed for p in path.parents if not p.stat().st_mode & 1}
        view = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
        for path in sorted(needed):
            view += [word for folder in reversed(path.parents) for word in ("--dir", folder)]
            view += ["--bind", path, path]
        os.chown(here, NOBODY, NOBODY)
        drop = [
            "setpriv",
            "--reuid",
            NOBODY,
            "--regid",
            NOBODY,
            "--clear-groups",
            "--inh-caps=-all",
        ]
        command = ["bwrap", "--dev-bind", "/", "/", *view, "--chdir", here, *drop, *command]
    environment = os.environ | {
        "OXO_ENTRANT_CACHE": str(here / "cache"),
        "HOME": str(here / "home"),
    }
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done
