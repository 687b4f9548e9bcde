"""A bot that stops or kills the process that referees it, at a known point of a game.

`signalling_bot.py ACTION TIMES` acts at its second move of a game, TIMES in all. It plays the first
legal move.
"""

import json
import os
import signal
import sys
import time

action, times = sys.argv[1], int(sys.argv[2])


def is_due():
    for number in range(times):
        try:
            os.close(os.open(f"acted{number}", os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            continue
        return True
    return False


def act():
    import psutil

    referee = psutil.Process().parent()
    if action == "kill":
        referee.kill()
    elif action == "freeze":
        family = [referee, *referee.children()]
        with open("pids", "w") as file:  # noqa: PTH123
            print(*(process.pid for process in family), file=file)
        for process in sorted(family, key=lambda process: process.pid == os.getpid()):
            process.suspend()
    else:
        referee.suspend()
        time.sleep(1.2)
        referee.resume()


signal.signal(signal.SIGPIPE, signal.SIG_DFL)
for line in sys.stdin:
    match message := json.loads(line):
        case {"type": "oxi"}:
            print(json.dumps({"type": "id", "name": "signaller"}), flush=True)
        case {"type": "isready"}:
            print(json.dumps({"type": "readyok"}), flush=True)
        case {"type": "newgame"}:
            moves = 0
        case {"type": "go"}:
            if (moves := moves + 1) == 2 and is_due():
                act()
            print(json.dumps({"type": "bestmove", "move": message["legal"][0]}), flush=True)
