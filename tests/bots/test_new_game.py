"""What the house bots and their commands do when the engine's catalog gains a game."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import oxo_engine
from oxo_engine import GAMES, get_game
from tests.bots.support import NEEDS_KERNELS, NESTED_GAMES, OXO_GAMES
from tests.commands import oxo_process

pytestmark = [NEEDS_KERNELS, pytest.mark.usefixtures("scratch", "engine")]

DECLARED = NESTED_GAMES + OXO_GAMES
NEW_GAME = "ultimate-centre"
REFUSAL = f"does not play {NEW_GAME}; it plays {', '.join(DECLARED)}"


@pytest.fixture(autouse=True)
def extended_catalog(tmp_path, monkeypatch):
    """Every process that the test starts gets a copy of the engine with one more game."""
    copy = tmp_path / "engine" / "oxo_engine"
    shutil.copytree(Path(oxo_engine.__file__).parent, copy)
    old_line = '    "ultimate": NestedGame,\n'
    new_line = f'    "{NEW_GAME}": partial(NestedGame, starts_in_centre=True),\n'
    source = (copy / "catalog.py").read_text()
    assert old_line in source
    (copy / "catalog.py").write_text(source.replace(old_line, old_line + new_line))
    monkeypatch.setenv("PYTHONPATH", str(copy.parent), prepend=os.pathsep)


@pytest.mark.parametrize("name", ["greedy", "mcts", "best"])
def test_a_bot_plays_the_games_that_it_declares_and_refuses_the_new_one(launch, name, capfd):
    bot = launch(name)
    assert bot.identity["games"] == list(DECLARED)
    for game in map(get_game, DECLARED):
        bot.new_game(game)
        bot.go(game.start(), nodes=10)
        assert bot.answer()[0] in game.start().legal_moves()
    bot.send("newgame", game_id="g", game=NEW_GAME, seat=0, players=["a", "b"], rated=False)
    assert bot.wait() == 1
    assert capfd.readouterr().err == f"{name} {REFUSAL}\n"


def test_random_plays_the_new_game(launch):
    assert set(launch("random").identity["games"]) == {*GAMES, NEW_GAME}
    flags = "--game", NEW_GAME, "--games", 2, "--workers", 1
    assert "2 games" in oxo_process("match", "random", "random", *flags).stdout


def test_the_commands_refuse_or_skip_the_new_game():
    # One process runs them all, because each would spend a second on the same imports.
    script = """
import sys
from oxo_bots.best import bench
from oxo_cli import main
bench._NESTED_NODES = bench._OXO_NODES = 100
for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as end:
        print("status", end.code, file=sys.stderr)
"""
    commands = [f"{words} --game {NEW_GAME}" for words in ("match best random", "analyse", "train")]
    done = subprocess.run(
        [sys.executable, "-c", script, *commands, "bench"], capture_output=True, text=True
    )
    assert done.stderr.splitlines() == [
        f"oxo: best does not play {NEW_GAME}; give --game one of: {', '.join(DECLARED)}",
        "status 2",
        *[f"oxo: best {REFUSAL}", "status 2"] * 2,
        f"skipping what best does not play: {NEW_GAME}",
        "status 0",
    ]
    *rows, signature = done.stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == list(DECLARED)
    assert signature.startswith("signature ")
    assert not list(Path().glob("train-*"))
