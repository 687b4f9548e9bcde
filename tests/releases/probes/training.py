"""Runs of `oxo train` that a release left unfinished, and the networks that it made."""

import shutil
import zipfile
from pathlib import Path

import numpy as np

from oxo_engine import Playthrough, get_game
from tests.releases.probes.library import SECRET, arbitrary_move
from tests.releases.support import run_oxo, run_oxo_json

# Each family of games has its own inputs to the network, and its own kind of training sample.
NETWORKS = {"ultimate": "ultimate", "oxo-a": "oxo"}
GENERATIONS = 30
_PLIES = (2, 13, 22, 33, 41)
_KEPT_PAIRS = 2


def train(game, folder, **options):
    plan = f"--generations {GENERATIONS} --positions 100 --nodes 1 --window 2 --rate 0.005"
    flags = ("--game", game, "--dir", folder, "--start", "sparse.npz", "--test-games", 0)
    return run_oxo("train", *flags, *plan.split(), **options)


def evaluate(game, folder):
    """Score the moves of a few positions. With one node, a score is the network's own opinion."""
    played, scores = Playthrough(get_game(game), SECRET), {}
    for ply in _PLIES:
        while len(played.moves) < ply:
            played.play(arbitrary_move(played.position))
        flags = ("--game", game, "--fen", played.position.fen(), "--networks", folder)
        analysis = run_oxo_json("analyse", *flags, "--nodes", 1, "--top", 1000)
        scores |= {f"ply {ply}: {each['move']}": each["score"] for each in analysis["moves"]}
    return scores


def unpack(release):
    shutil.unpack_archive(release / "training.zip", ".")


def make_runs(release):
    """Archive a finished network and a run with one generation left, and return their opinions."""
    found = {}
    with zipfile.ZipFile(release / "training.zip", "x", zipfile.ZIP_LZMA) as archive:
        for game, network in NETWORKS.items():
            _write_sparse_network(game)
            train(game, f"{game}-finished")
            train(game, f"{game}-cut", status=1, interrupt_at=f"Generation {GENERATIONS - 1} ")
            for path in [f"{game}-finished/{network}.npz", *Path(f"{game}-cut").rglob("*.npz")]:
                archive.write(path)
            found[game] = evaluate(game, f"{game}-finished")
    return found


def _write_sparse_network(game):
    """Write the network that the runs start from.

    A checkpoint takes 6 MB, but compresses well if it is mostly zeros. The network multiplies its
    first units in pairs, so a pair that starts at zero stays there. The few pairs that are left get
    large weights, so that every input sways the result.
    """
    flags = ("--start", "random", "--generations", 1, "--positions", 100, "--test-games", 0)
    run_oxo("train", "--game", game, "--dir", f"{game}-random", *flags)
    with np.load(f"{game}-random/start/{NETWORKS[game]}.npz") as random:
        arrays = dict(random)
    arrays["inputs"].reshape(len(arrays["inputs"]), 2, -1)[..., _KEPT_PAIRS:] = 0
    arrays["first"][..., _KEPT_PAIRS:] = 0
    arrays["inputs"] += 0.015 * (arrays["inputs"] != 0)
    arrays["first"] *= 6
    arrays["output"] *= 4
    np.savez("sparse.npz", **arrays)
