"""`oxo show`."""

import json
from pathlib import Path

import pytest

from tests.commands import oxo, refusal, scripted, stored
from tests.terminals import on_terminal

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Two games of OXO by a bot whose `info` holds an escape code."""
    path = tmp_path_factory.mktemp("show") / "games.db"
    bots = ("ann=" + scripted("info=\x1b[2J"), "greedy")
    flags = ("--game", "oxo-d", "--games", 2, "--seed", 1, "--concurrency", 1)
    oxo("match", *bots, *flags, "--db", path)
    return path


def printed(*arguments):
    return refusal("show", *arguments, status=0)


def test_in_a_pipe_the_latest_game_is_printed(db):
    record = stored(db)[-1]
    text = oxo("show", "--db", db).stdout
    lines = text.splitlines()
    assert lines[0] == f"oxo-d  game {record.game_id}: greedy against ann"
    assert lines[1] == f"  1. greedy plays roll in {record.times_ms[0]:.1f} ms"
    assert lines[len(record.moves)].startswith(f"{len(record.moves):>3}. greedy strikes")
    assert lines[-1].startswith("Game over: greedy wins, 15 to")
    assert "expects 25%, depth 2, line " in text
    assert r'says "\x1b[2J' in text
    assert "\x1b" not in text


def test_a_file_shows_as_the_database_does(db):
    records = stored(db)
    Path("games.jsonl").write_text("\r\n".join(r.to_json().decode() for r in records), "utf-16")
    first, last = (record.game_id for record in records)
    assert printed("games.jsonl") == printed(last, "--db", db) != printed(first, "--db", db)
    early = printed("games.jsonl", first, "--move", 2)
    assert early == printed(first, "--db", db, "--move", 2)
    assert "  2. ann " in early
    assert "  3. " not in early


def test_stepping_by_keys(db):
    moves = stored(db)[-1].moves
    last, first_turn = len(moves), moves.index("end") + 1
    with on_terminal("show", "--db", db) as terminal:
        terminal.shows(f"0/{last}  The start.", "q quit")
        for keys, text in (
            ("\x1b[D\x1b[C ", f"2/{last}  greedy rolls"),
            ("\x1b[B", f"{first_turn}/{last}  greedy plays end"),
            ("l", r"\x1b[2J\x1b[2J"),
            ("\x1b[F\x1b[C", "Game over: greedy wins"),
            ("h", f"{last - 1}/{last}"),
            ("g", "The start."),
        ):
            terminal.press(keys)
            terminal.shows(text)
        terminal.press("q")
        assert terminal.finish() == ""


def test_what_cannot_be_shown(db):
    record = json.loads(stored(db)[0].to_json())
    Path("cheat.jsonl").write_text(json.dumps(record | {"score": [0, 0]}))
    Path("notes.txt").write_text("\nhello")
    Path("empty").touch()
    assert "cannot open oxo.db: there is no such file" in refusal("show", status=1)
    assert "holds no game '9-9'; its latest is 1-" in refusal("show", "9-9", "--db", db)
    assert "move must be from 0 to" in refusal("show", "--db", db, "--move", 9999)
    assert "cannot read nothing.jsonl" in refusal("show", "nothing.jsonl")
    assert "holds no game '9-9'" in refusal("show", "cheat.jsonl", "9-9")
    assert "does not hold: the moves give the score" in refusal("show", "cheat.jsonl", status=1)
    assert "notes.txt, line 2: not a game record" in refusal("show", "notes.txt", status=1)
    assert "holds no games" in refusal("show", "empty", status=1)


def test_a_loss_on_time_and_a_free_move_are_explained():
    moves = ["e5", "d5", "b5", "d4", "b2", "d6", "b8", "a1"]
    record = {"format": 1, "game_id": "1-1", "game": "ultimate", "players": ["ann", "bob"]}
    record |= {"winner": 1, "reason": "time", "detail": "ann did not move within 180000 ms"}
    record |= {"opening": 0, "moves": moves, "times_ms": [0] * 8}
    Path("late.jsonl").write_text(json.dumps(record | {"clock": [{"time_ms": 180_000}] * 2}))
    text = printed("late.jsonl")
    assert text.endswith("ann ran out of time.\nGame over: bob wins (time ran out).\n")
    assert "X ann  0:00" in text
    assert "b8 points to board 5, which is won and closed" in printed("late.jsonl", "--move", 7)


def test_an_info_of_the_wrong_shape_is_said_to_be(db):
    record = json.loads(stored(db)[0].to_json())
    Path("odd.jsonl").write_text(json.dumps(record | {"info": [{"score": "high"}]}))
    assert "(unreadable: Expected `float" in printed("odd.jsonl")
