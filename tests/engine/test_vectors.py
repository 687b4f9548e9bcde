"""The rules against data from separate implementations."""

import json
from pathlib import Path

import pytest

from oxo_engine import Playthrough, get_game, perft

DATA = Path(__file__).parent / "data"
PERFTS = json.loads((DATA / "perft.json").read_text())["positions"]
GAMES = [json.loads(line) for line in (DATA / "games.jsonl").read_text().splitlines()]


def name_of(case):
    return case["game"]


@pytest.mark.parametrize("case", PERFTS, ids=name_of)
def test_perft(case):
    position = get_game(case["game"]).read_fen(case["fen"])
    assert position.fen() == case["fen"]
    counts = [count for count in case["counts"] if count < 1_000_000]
    assert [perft(position, depth) for depth in range(1, len(counts) + 1)] == counts


@pytest.mark.parametrize("case", GAMES, ids=name_of)
def test_every_legal_list_and_the_result(case):
    position = get_game(case["game"]).start()
    for move, legal in zip(case["moves"], case["legal"], strict=True):
        assert position.awaits_roll == (legal is None)
        if legal is not None:
            assert " ".join(sorted(position.legal_moves())) == legal, position.fen()
        assert position.game.read_fen(position.fen()) == position
        position = position.play(move)
    assert position.outcome.winner == case["winner"]
    assert position.score == (tuple(case["score"]) if "score" in case else None)


@pytest.mark.parametrize("case", [game for game in GAMES if "secret" in game], ids=name_of)
def test_the_secret_gives_the_rolls(case):
    game = Playthrough(get_game(case["game"]), bytes.fromhex(case["secret"]))
    for move in case["moves"]:
        if not move.startswith("="):
            game.play(move)
    assert game.moves == case["moves"]
