"""Each example bot passes `oxo check`. In CI no missing tool may skip one."""

import importlib.util
import os
import shlex
import shutil
import subprocess

import pytest

from tests.commands import EXAMPLES, oxo, python_bot, scripted, stored

pytestmark = pytest.mark.usefixtures("scratch")


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("OXO_NO_SKIPS") else pytest.skip)(f"this needs {what}")


def conforms(bot):
    notify = oxo("check", bot).stdout
    return "ok    plays oxo-all" in notify and "note" not in notify


@pytest.mark.parametrize("script", ["kit_bot.py", "bare_bot.py"])
def test_python(script):
    assert conforms(python_bot(EXAMPLES / script))


def test_javascript():
    need(shutil.which("node"), "Node.js")
    assert conforms("cmd:" + shlex.join(["node", str(EXAMPLES / "bot.js")]))


def test_c():
    need(shutil.which("cc"), "a C compiler")
    subprocess.run(["cc", "-Wall", "-Werror", EXAMPLES / "bot.c", "-o", "bot"], check=True)
    assert conforms("cmd:./bot")


def test_codingame():
    notify = oxo("check", python_bot(EXAMPLES / "codingame_bot.py", kind="codingame")).stdout
    assert "ok    plays ultimate-count" in notify


def test_openspiel():
    need(importlib.util.find_spec("pyspiel"), "OpenSpiel")
    flags = ["--game", "ultimate", "--nodes", 300, "--games", 4, "--seed", 1, "--concurrency", 1]
    oxo("match", python_bot(EXAMPLES / "openspiel_bot.py"), scripted(), *flags)
    assert [(r.players[r.winner], r.reason) for r in stored()] == [("openspiel", "line")] * 4
