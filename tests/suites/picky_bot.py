"""A bot that keeps its own board from `since`, and plays the last legal move.

It fails in each position whose last move is named, as in `crash=e5 hang=d4 cheat=f6`.
"""

import json
import sys
import time

habits = dict(word.partition("=")[::2] for word in sys.argv[1:])
moves = []


def send(**message):
    print(json.dumps(message), flush=True)


for line in sys.stdin:
    message = json.loads(line)
    match message["type"]:
        case "oxi":
            send(type="id", name="picky", openings="no-openings" not in habits)
        case "isready":
            send(type="readyok")
        case "newgame":
            moves = []
        case "position":
            moves += message["since"]
        case "go":
            last = moves[-1] if moves else ""
            print(f"thinking \x1b[31mabout {last}", file=sys.stderr, flush=True)
            if habits.get("crash") == last:
                sys.exit(3)
            if habits.get("hang") == last:
                time.sleep(600)
            if habits.get("slow") == last:
                time.sleep(0.15)
            if habits.get("resign") == last:
                send(type="resign")
                continue
            move = "z9" if habits.get("cheat") == last else message["legal"][-1]
            send(type="info", depth=3, nodes=5000, score=250, pv=f"{move} ?", history=moves[-9:])
            send(type="info", string="done", mood="\x1b[2Jfine")
            send(type="bestmove", id=message["id"] + 1, move=message["legal"][0])
            send(type="bestmove", id=message["id"], move=move.upper())
        case "quit":
            break
