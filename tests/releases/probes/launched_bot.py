"""A bot that plays a few moves, saves its transcript in the file that it is given, and resigns."""

import json
import sys
from pathlib import Path

OPTIONS = [
    {"name": "Seed", "kind": "string", "default": ""},
    {"name": "Book", "kind": "check", "default": False},
    {"name": "Depth", "kind": "spin", "default": 1, "min": 1, "max": 9},
    {"name": "Style", "kind": "combo", "default": "calm", "choices": ["calm", "wild"]},
]
LAST_PLY = 8

transcript = []


def send(**message):
    transcript.append({">": message})
    print(json.dumps(message), flush=True)


for message in map(json.loads, sys.stdin):
    transcript.append({"<": message})
    match message["type"]:
        case "oxi":
            send(type="id", name="old", version="1", author="Ann", protocol=1, options=OPTIONS)
        case "isready":
            send(type="readyok")
        case "position":
            ply = message["ply"]
        case "go" if ply >= LAST_PLY:
            # The runner may stop the bot at any time after its last game, so it saves first.
            Path(sys.argv[1]).write_text(json.dumps(transcript))
            send(type="resign", game_id=message["game_id"])
        case "go":
            move = min(message["legal"])
            send(type="info", depth=1, nodes=2, score=0.25, pv=[move], string="hm")
            send(type="bestmove", id=message["id"], move=move)
