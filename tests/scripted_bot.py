"""A bot that plays seeded random moves, with whichever bad habits its arguments name."""

import json
import os
import random
import signal
import sys
import time

# Tests start this with `python -IS`, for speed, which skips the hook that reports tracebacks.
if "OXO_TEST_TRACEBACKS" in os.environ:
    sys.path += os.environ["PYTHONPATH"].split(os.pathsep)[:1]
    __import__("sitecustomize")
# If its runner is killed, it ends without a traceback, as a C program would.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)

habits = dict(word.partition("=")[::2] for word in sys.argv[1:])
options = {"Seed": "", "Resign": False}
moves = 0


def send(**message):
    unflushed = habits.get("unflushed") in ("all", message["type"])
    print(json.dumps(message), flush=not unflushed)


def note(name, text):
    with open(name, "a") as file:  # noqa: PTH123 - pathlib would double the start-up time
        print(text, file=file)


def misbehave():
    if "crash" in habits:
        print("my last \x1b[31mwords", file=sys.stderr)
        sys.exit(3)
    if "hang" in habits:
        time.sleep(600)
    if "hog" in habits:
        hoard = b"x" * (int(habits["hog"]) << 20)
        time.sleep(len(hoard))
    if "close" in habits:
        os.close(1)
        time.sleep(600)


def answer(go):
    global moves
    moves += 1
    if moves == 2:
        misbehave()
    time.sleep(float(habits.get("slow", 0)))
    if "ponder" in habits and go.get("movetime_ms", 0) > 10_000:
        time.sleep(10)
    if "noisy" in habits:
        print("thinking...\n{not json\n" + "x" * 70_000, flush=True)
        sys.stderr.write("e" * 100_000)
    if "info" in habits:
        send(type="info", depth=1, string="early")
        send(type="info", depth=2, score=0.25, pv=go["legal"][:1], string=habits["info"] * 100)
    if "stale" in habits:
        send(type="bestmove", id=go["id"] + 1000, move="a0")
    if options["Resign"]:
        return send(type="resign")
    move = habits.get("cheat") or random.choice(go["legal"])
    for _ in range(2 if "twice" in habits else 1):
        send(type="bestmove", id=go["id"] + ("wrong-id" in habits), move=move.swapcase())
    return None


if "pids" in habits:
    note("pids", os.getpid())
if "child" in habits and os.fork() == 0:
    note("pids", os.getpid())
    time.sleep(600)
    os._exit(0)
if "stillborn" in habits:
    sys.exit("no module named brains")

for line in sys.stdin:
    message = json.loads(line)
    if "heard" in habits:
        note(habits["heard"], line.strip())
    match message["type"]:
        case "oxi" if "mute" not in habits:
            declared = [
                {"name": "Seed", "kind": "string", "default": ""},
                {"name": "Resign", "kind": "check", "default": False},
                {"name": "Depth", "kind": "spin", "default": 1, "min": 1, "max": 9},
            ]
            games = {"games": [habits["only"]]} if "only" in habits else {}
            version = {"version": habits["version"]} if "version" in habits else {}
            name = habits.get("name", "scripted")
            send(type="id", name=name, options=declared, **games, **version)
        case "setoption":
            options[message["name"]] = message["value"]
        case "isready" if "unready" not in habits:
            send(type="readyok")
        case "newgame":
            random.seed(options["Seed"])
            moves = 0
        case "go":
            answer(message)
        case "result" if "one-game" in habits:
            break
        case "quit":
            break
        case "novelty" if "strict" in habits:
            sys.exit("unknown message")
