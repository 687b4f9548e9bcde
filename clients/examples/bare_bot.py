"""A whole bot with only the standard library. It plays every game, at random.

oxo match "cmd:python3 bare_bot.py" random
"""

import json
import random
import sys


def send(**message: object) -> None:
    print(json.dumps(message), flush=True)  # Without the flush, the referee hears nothing.


for line in sys.stdin:
    message = json.loads(line)
    match message["type"]:
        case "oxi":
            send(type="id", name="bare-python")
        case "isready":
            send(type="readyok")
        case "go":
            send(type="bestmove", id=message["id"], move=random.choice(message["legal"]))
        case "quit":
            break
