"""`oxo dataset`, on real SQLite files."""

import csv
import fcntl
import gzip
import json
import os
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from oxo_cli import progress
from oxo_cli.dataset import writer
from oxo_engine import GameRecord, Playthrough, get_game
from oxo_envs import get_encoding
from oxo_server.storage.database import Database, game_id
from oxo_server.storage.players import EVENT
from tests.commands import oxo, oxo_json, python_bot, refusal, stored
from tests.envs.support import game_named, varied_move

pytestmark = pytest.mark.usefixtures("scratch")


def played(seed, name="ultimate", players=("ann", "bob"), score=None, **fields):
    """A whole random game. `score` gives each move's score from its seat and the winner."""
    random, game = Random(seed), game_named(name)
    playthrough, seats = Playthrough(game, random.randbytes(32)), []
    while not (outcome := (position := playthrough.position).outcome):
        steps = playthrough.play(varied_move(position, random))
        seats += [position.seat, None][: len(steps)]
    infos = score and [
        None if seat is None else {"score": score(seat, outcome.winner)} for seat in seats
    ]
    record = GameRecord(
        format=1,
        game_id="",
        game=game.name,
        players=players,
        winner=outcome.winner,
        reason=outcome.reason,
        opening=0,
        moves=playthrough.moves,
        times_ms=[None if seat is None else 1.5 for seat in seats],
        info=infos,
        layout=game.layout,
    )
    return replace(record, **fields)


def store(*records):
    with closing(Database(Path("oxo.db"), create=True)) as database:
        event = database.add_event(EVENT, "{}")
        database.add_games(
            replace(record, game_id=game_id(event, number))
            for number, record in enumerate(records, 1)
        )


def read(folder="data"):
    """Return the parts, and the table's rows."""
    parts = []
    for path in sorted(Path(folder).glob("part-*.npz")):
        with np.load(path) as part:
            parts.append(dict(part))
    with gzip.open(f"{folder}/moves.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return parts, [*csv.DictReader(file)]


def made(*flags):
    return oxo_json("dataset", "data", "--overwrite", *flags)


def assert_holds_the_games(records):
    parts, table = read()
    rows = iter(table)
    for number, record in enumerate(records):
        encoding = get_encoding(get_game(record.game, layout=record.layout))
        position = encoding.game.start()
        for ply, move in enumerate(record.moves):
            if ply >= record.opening and not position.awaits_roll:
                row, seat = next(rows), position.seat
                at = {name: each[int(row["row"])] for name, each in parts[int(row["part"])].items()}
                score = ((record.info and record.info[ply]) or {}).get("score", np.nan)
                result = {seat: 1, None: 0.5}.get(record.winner, 0)
                assert np.array_equal(at["observations"], encoding.observation(position))
                assert np.array_equal(at["masks"], encoding.mask(position))
                assert encoding.move_of(at["actions"]) == row["move"] == move
                assert at["actions"] == int(row["action"])
                both = [at["scores"], float(row["score"] or "nan")]
                assert both == pytest.approx([score] * 2, nan_ok=True)
                assert at["results"] == float(row["result"]) == result
                assert (at["seats"], at["games"]) == (int(row["seat"]), number)
                assert (row["game_id"], row["ply"]) == (record.game_id, str(ply + 1))
                assert (row["player"], row["fen"]) == (record.players[seat], position.fen())
            position = position.play(move)
    assert next(rows, None) is None
    assert sum(len(part["actions"]) for part in parts) == len(table)


def test_the_games_of_a_real_match():
    oxo("match", "greedy", "random", "--game", "ultimate", "--games", 4, "--seed", 1)
    assert "data has " in oxo("dataset", "data").stdout
    assert all(record.opening for record in stored())
    assert_holds_the_games(stored())


def test_rolls_scores_own_boards_and_several_parts(monkeypatch):
    monkeypatch.setattr(writer, "PART_BYTES", 1 << 20)
    records = [
        played(seed, name, score=lambda seat, _: 0.25 + seat / 8)
        for seed, name in enumerate(["oxo-d", "own-oxo-d"] * 2)
    ]
    records[1] = replace(records[1], info=None, opening=3)
    store(*records)
    summary = made()
    assert_holds_the_games([replace(r, game_id=f"1-{n}") for n, r in enumerate(records, 1)])
    parts, table = read()
    assert summary["parts"] == len(parts) > 1
    assert summary["rows_with_score"] == sum(bool(row["score"]) for row in table) > 0
    assert {"folder": "data"} | json.loads(Path("data/dataset.json").read_text()) == summary
    fixed = {"format": 1, "encoding": 1, "game": "oxo-d", "games": 4, "rows": len(table)}
    assert summary | fixed == summary
    kinds = {"observations": "int8", "masks": "bool", "scores": "float32", "results": "float32"}
    kinds |= dict.fromkeys(("actions", "seats", "games"), "int64")
    assert {name: array.dtype.name for name, array in parts[0].items()} == kinds


def test_games_that_teach_nothing_are_left_out_and_counted():
    def cut(seed, **fields):
        return played(seed, moves=played(seed).moves[:4], times_ms=[1] * 4, **fields)

    store(
        played(1),
        played(1, players=("bob", "ann")),
        cut(2, winner=0, reason="resign"),
        cut(3, winner=0, reason="time", cause="time"),
        cut(4, winner=0, reason="resign", cause="crash"),
        cut(5, winner=None, reason="aborted", cause="stall"),
        cut(6, winner=0, reason="disconnect", cause="build", forfeit=True),
        cut(7, winner=0, reason="resign", opening=4),
    )
    assert made()["left_out"] == {"unplayed": 2, "faults": 2, "repeats": 1, "no_moves": 1}
    assert {row["game_id"] for row in read()[1]} == {"1-1", "1-3"}
    assert made("--keep-faults", "--keep-repeats")["games"] == 5
    # The same game teaches something new when the player is in the other seat.
    assert made("--player", "ann", "--own-moves")["games"] == 3
    said = oxo("dataset", "data", "--overwrite").stdout
    assert "2 lost by a fault (--keep-faults keeps them); 1 repeated" in said
    said = refusal("dataset", "other", "--cause", "time", status=1)
    assert "every game is left out: 1 lost by a fault (--keep-faults" in said
    assert not Path("other").exists()


def test_the_leagues_filters_choose_the_games_and_own_moves_the_side():
    def movers(*flags):
        made("--game", "Ultimate", *flags)
        return {(row["game_id"], row["player"]) for row in read()[1]}

    resigned = {"reason": "resign", "winner": 0}
    store(played(1, **resigned), played(2, players=("cy", "ann"), **resigned), played(3, "oxo-a"))
    store(played(4, players=("ann", "ann"), versions=("1.10", "2"), **resigned))
    assert "give --game one of: oxo-a (1), ultimate (3)" in refusal("dataset", "data")
    assert movers("--player", "CY") == {("1-2", "cy"), ("1-2", "ann")}
    assert "--own-moves" in oxo("dataset", "cy", "--player", "cy").stdout
    winners = {("1-1", "ann"), ("2-1", "ann [1.10]")}
    assert movers("--player", "ann", "--result", "win", "--own-moves") == winners
    assert movers("--opponent", "bob", "--own-moves") == {("1-1", "ann")}
    oxo("league", "rename", "cy", "cleo")
    assert movers("--player", "cleo", "--own-moves") == {("1-2", "cy")}
    oxo("league", "hide", 1)
    assert "Hidden events are left out: 1" in oxo("dataset", "shown").stderr
    assert len(movers()) == 2
    assert len(movers("--hidden")) == 6
    assert "add --player" in refusal("dataset", "new", "--own-moves")
    assert "that pass these filters" in refusal("dataset", "new", "--game", "oxo-b", status=1)


def test_scores_on_another_scale_or_from_the_other_side_come_with_a_warning():
    def honest(seat, winner):
        return {seat: 0.9, None: 0.5}.get(winner, 0.1)

    def warnings(name, score):
        store(*(played(seed, players=(name, name), score=score) for seed in range(40)))
        done = oxo("dataset", name, "--player", name, "--json")
        found = json.loads(done.stdout)["warnings"]
        assert all(warning["message"] in done.stderr for warning in found)
        return {warning["code"]: warning["message"] for warning in found}

    assert warnings("honest", honest) == {}
    found = warnings("absolute", lambda seat, winner: honest(0, winner))
    assert "the last score of absolute in seat 1 favours the loser" in found.pop("score_side")
    assert not found
    assert "from signed" in warnings("signed", lambda *game: 2 * honest(*game) - 1)["score_scale"]
    assert np.nanmin(read("signed")[0][0]["scores"]) >= 0


def test_a_real_bots_centipawns_come_with_a_warning():
    Path("chess.py").write_text(
        "from oxo_clients import run_bot\n"
        "run_bot(lambda position, turn: turn.info(score=35, nodes=7) or position.legal_moves()[0])"
    )
    oxo("match", python_bot("chess.py"), "random", "--games", 2, "--seed", 1)
    said = oxo("dataset", "data", "--player", "chess", "--own-moves").stdout
    rows = read()[1]
    assert f"Warning (score_scale): {len(rows)} scores from chess are not" in said
    assert {(row["score"], row["nodes"]) for row in rows} == {("", "7")}


def test_names_stay_text_and_whole_scores_stay_fractions():
    store(played(1, players=("=cmd()", 'é,"b"'), score=lambda seat, _: seat))
    made()
    assert {row["score"] for row in read()[1]} == {"0.0", "1.0"}  # DuckDB guesses from these.
    assert {row["player"] for row in read()[1]} == {"'=cmd()", 'é,"b"'}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"moves": ["e5", "e5"], "times_ms": [1, 1]}, "e5 is taken"),
        ({"moves": ["e5"], "times_ms": [1]}, "its moves do not lead to its result"),
        ({"times_ms": []}, "its moves, times and `info` differ in number"),
    ],
)
def test_a_damaged_game_stops_the_run_and_the_old_dataset_stays(fields, cause):
    store(played(1))
    made()
    before = {path: path.read_bytes() for path in Path("data").iterdir()}
    store(played(2, **fields))
    said = refusal("dataset", "data", "--overwrite", status=1)
    assert f"game '2-1' does not hold: {cause}" in said
    assert {path: path.read_bytes() for path in Path("data").iterdir()} == before


def test_only_a_datasets_own_files_are_replaced(monkeypatch):
    store(played(1), played(2))
    with monkeypatch.context() as patch:
        patch.setattr(writer, "PART_BYTES", 1)
        assert made()["parts"] == 2
    Path("data/notes.txt").write_text("mine")
    Path("data/oxo-incomplete").mkdir()
    Path("data/oxo-incomplete/part-00007.npz").write_text("left by a run that was killed")
    assert "dataset.json exists; to replace it, add --overwrite" in refusal("dataset", "data")
    assert made()["parts"] == 1
    files = {"dataset.json", "moves.csv.gz", "part-00000.npz", "notes.txt"}
    assert {path.name for path in Path("data").iterdir()} == files

    assert "is not a folder" in refusal("dataset", "data/notes.txt")
    assert "Not a directory" in refusal("dataset", "data/notes.txt/more", status=1)
    descriptor = os.open("data", os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert "another command is writing" in refusal("dataset", "data", "--overwrite", status=1)
    os.close(descriptor)


def test_progress_is_logged_where_there_is_no_terminal(monkeypatch):
    store(played(1), played(2))
    monkeypatch.setattr(progress, "LOG_INTERVAL_S", 0)
    assert oxo("dataset", "my data/set 1").stderr == "1 of 2 games\n2 of 2 games\n"
