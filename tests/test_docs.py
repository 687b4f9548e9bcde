"""The docs' examples, run as written. A code block's first line says what it is:

pycon          a doctest
console        commands and their output, in a directory that the page's blocks share
oxi, typed     a conversation with a new server
python bot     a bot, which has to pass `oxo check`
LANGUAGE FILE  a file for later commands
sh             commands that need a person or a second machine; only their flags are checked

In expected output, `...` stands for anything.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from oxo_cli.serve_config import read_settings
from oxo_server.serve.settings import LadderSettings, Limits, Settings
from tests.commands import ROOT, oxo, python_bot
from tests.wire import serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def assert_reads(expected, actual):
    assert doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS), actual


def run_doctest(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "docs", None, 0)
    assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
    names.update(test.globs)


def run_command(command):
    """Return a command's output. A plain call of `oxo` runs in this process, to be quick."""
    if command.startswith("oxo ") and not set(command) & set("|<>&;$*`#"):
        return oxo(*shlex.split(command)[1:]).stdout
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_console(text):
    for step in text.split("$ ")[1:]:
        command, _, expected = step.partition("\n")
        assert_reads(expected, run_command(command))


def run_conversation(kind, text, directory):
    with serving(directory) as server:
        peer = server.connect()
        greeting, *steps = re.split(r"^> ", re.sub(r"(?m)^< ", "", text), flags=re.MULTILINE)
        if kind == "oxi":
            assert_reads(greeting, peer.last_line)
        for step in steps:
            sent, _, expected = step.partition("\n")
            peer.type(sent)
            last = expected.splitlines()[-1].partition("...")[0]
            assert_reads(expected, peer.until_text(last))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples(page, scratch, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for kind, label, text in blocks(page):
        if label == "bot":
            Path("example.py").write_text(text)
            oxo("check", python_bot("example.py"), "--game", "oxomium", "--margin", 1000)
        elif label:
            Path(label).write_text(text)
        elif kind == "pycon":
            run_doctest(text, names)
        elif kind == "console":
            run_console(text)
        elif kind in ("oxi", "typed"):
            run_conversation(kind, text, scratch)
        else:
            assert kind in ("sh", "text")


@cache
def help_of(*command):
    return oxo(*command, "--help").stdout


def test_commands_that_are_not_run_have_real_flags():
    scripts = [text for page in PAGES for kind, _, text in blocks(page) if kind == "sh"]
    piped = [part for text in scripts for part in re.split(r"\n| \| ", text.replace("\\\n", " "))]
    lines = [shlex.split(part, comments=True) for part in piped]
    commands = [words[words.index("oxo") + 1 :] for words in lines if "oxo" in words[:-1]]
    assert len(commands) > 10
    for command, *words in commands:
        for flag in (word for word in words if word.startswith("--")):
            assert f"{flag} " in help_of(command, *words[: command == "league"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / path if path else page).read_text(errors="replace")
        headings = re.findall(r"(?m)^#+ (.*)", target)
        anchors = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings}
        assert not anchor or anchor in anchors
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


def test_the_servers_settings_are_those_of_the_docs(scratch):
    page = (ROOT / "docs" / "server.md").read_text().partition("## Settings")[2]
    rows = re.findall(r"(?m)^\| (`.*?) \|", page)
    kinds = (Settings, LadderSettings, Limits)
    keys = [
        key for kind in kinds for key in kind.__struct_fields__ if key not in ("ladder", "limits")
    ]
    assert re.findall(r"`(\w+)`", " ".join(rows)) == keys

    files = {name: text for _, name, text in blocks(ROOT / "docs" / "public-ladder.md")}
    Path("server.toml").write_text(files["server.toml"])
    settings = read_settings(Path("server.toml"), {})
    assert int(re.search(r"TimeoutStopSec=(\d+)", files["oxo.service"])[1]) > settings.drain
    for flag in re.findall(r"--\w+", files["oxo.service"]):
        assert f"{flag} " in help_of("serve")
