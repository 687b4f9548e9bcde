"""Valid inputs for each parser, for the fuzzer to start from."""

import re
from random import Random

from oxo_engine import GAMES, Limit, get_game
from oxo_engine.notations import NOTATIONS, write_moves, write_position
from oxo_server.referee.scoresheet import GameConfig, Scoresheet
from tests.commands import ROOT

TOURNAMENT = """
version = 1
format = "swiss"
game = "oxo-a"
games = 2
rounds = 1
tc = "1+0.1"
openings = "random:2"
paired-dice = true
timeout = 1.5
[[bots]]
bot = "cmd:./a 'b c'"
name = "deep"
nodes = 2000
memory = 100
dir = "."
options = { Depth = 3 }
[[bots]]
bot = "greedy"
"""
SETTINGS = """
port = 1
db = "a.db"
metrics = "127.0.0.1:9"
log_level = "info"
[ladder]
games = ["oxo-a"]
tc = 5
[limits]
idle = 1.5
trusted = ["::1/128"]
"""
CLIENT = [
    '{"type":"id","name":"a","version":"1","games":["oxo-a"],"token":"t","live":true,'
    '"options":[{"name":"D","kind":"spin","default":1,"min":0,"max":9}]}',
    '{"type":"info","depth":1,"nodes":2,"score":0.5,"pv":["e5"],"string":"\\u00e9"}',
    '{"type":"seek","game":"oxo-a","seat":1,"tc":"1+1","options":{"Level":2}}',
    '{"type":"decline","challenge_id":"1","reason":"too long"}',
    '{"type":"history","name":"a","offset":5}',
]
TYPED = [
    "id Ann Lee token=t",
    "decline 1 try tc=60",
    "seek oxo-a bob seat=1 tc=1+1 level=2",
    "history a offset=1",
    "event 1",
]


def _played(game, moves):
    limit, random = Limit.from_tc("10+1"), Random(0)
    config = GameConfig(
        game_id="1-1", game=get_game(game), secret=bytes(32), limits=(limit, limit), margin_ms=1
    )
    sheet = Scoresheet(config, ("a", "b"))
    for _ in range(moves):
        sheet.play(random.choice(sheet.position.legal_moves()), 1.5, None)
    return sheet


def seeds():
    games = [(chr(index), _played(game, 25)) for index, game in enumerate(GAMES)]
    moves = [key + ",".join(sheet.moves) for key, sheet in games]
    transcript = (ROOT / "docs" / "protocol.md").read_text()
    texts = {
        "client": CLIENT,
        "server": [line for line in re.findall(r"(?m)^< (.*)", transcript) if "..." not in line],
        "typed": TYPED,
        "moves": moves,
        "terminal": moves,
        "position": [key + sheet.position.fen() for key, sheet in games],
        "notation": [
            chr(index) + key + text
            for index, notation in enumerate(NOTATIONS)
            for key, sheet in games[:2]
            for text in (
                write_moves(sheet.moves, notation),
                write_position(sheet.position, notation),
            )
        ],
        "boards": [(ROOT / "engine/oxo_engine/oxo/boards.toml").read_text()],
        "openings": ["\0format 1\n1. e5 d4, a1 # x\n" + _played("oxomium", 3).position.fen()],
        "tournament": [TOURNAMENT],
        "settings": [SETTINGS],
        "export": [games[n][1].record(0, "resign", None).to_json().decode() for n in (0, 6)],
        "bot": ["a=cmd:python3 'my bot.py'", "codingame:./x.out", "remote:ann", "greedy"],
        "token": ["# mine\noxo_00ff\n"],
    }
    return {parser: [text.encode() for text in found] for parser, found in texts.items()}
