"""A real bot that tells on its stderr what it hears and where it runs, and readers for that."""

import os
import re
import shlex
import sys
from collections import defaultdict
from pathlib import Path

import pytest

needs_affinity = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")

# Its argument is its tag. As `family` it has a thread, a child in another session, and an orphan.
_SOURCE = """
import json, os, sys, threading, time
tag, cores = sys.argv[1], getattr(os, "sched_getaffinity", lambda _: ())
def say(text, end="\\n"):
    print(tag, text, end=end, file=sys.stderr, flush=True)
def send(**message):
    print(json.dumps(message), flush=True)
say("starts")
if tag == "stillborn":
    sys.exit(1)
tasks = [0]
if tag == "family":
    leader, (reader, writer) = os.getpid(), os.pipe()
    for is_orphan in (False, True):
        if os.fork() == 0:
            if is_orphan and os.fork():
                os._exit(0)
            if not is_orphan:
                os.setsid()
            os.write(writer, b"%9d" % os.getpid())
            while os.path.exists(f"/proc/{leader}"):
                time.sleep(0.05)
            os._exit(0)
        tasks.append(int(os.read(reader, 9)))
    thread = threading.Thread(target=time.sleep, args=(600,), daemon=True)
    thread.start()
    tasks.append(thread.native_id)
for line in sys.stdin:
    message = json.loads(line)
    match message["type"]:
        case "oxi":
            send(type="id", name="talker", options=[dict(name="Threads", kind="spin", default=1)])
        case "isready":
            send(type="readyok")
        case "newgame":
            say("joins " + message["game_id"])
            say("is on " + " ".join(str(core) for task in tasks for core in cores(task)))
        case "go" if tag == "crash":
            say("last \\x1b[31mwords", end="")
            os._exit(3)
        case "go":
            send(type="resign")
        case "result":
            time.sleep(0.01)
            say("leaves " + message["game_id"])
"""


def words(tag):
    return (sys.executable, "-IS", "-c", _SOURCE, tag)


def talkative(tag, label=None):
    return f"{label or tag}=cmd:{shlex.join(words(tag))}"


def lines_of(name):
    return Path("err", f"{name}.log").read_text().splitlines()


def cores_by_game():
    """Return the cores on which any part of either bot was allowed to run."""
    cores = defaultdict(set)
    for path in Path("err").iterdir():
        for game, listed in re.findall(r"^\[(\S+)\] \S+ is on (.*)", path.read_text(), re.M):
            cores[game] |= set(map(int, listed.split()))
    return cores
