"""The files that let a run of training resume: its checkpoint, and each generation's samples."""

import math
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from oxo_bots.best import weights as files
from oxo_bots.best.kernels.network import LANES, MAX_GROUPS, MAX_HEADS
from oxo_bots.kernels.structs import Array
from oxo_bots.training.learner import Learner
from oxo_bots.training.plan import Plan
from oxo_engine import InputError

_MAX_BYTES = 4 << 30  # This bounds a checkpoint, and one generation's samples.
_PARTS = ("weights", "mean", "square")
_FORMAT_1_INPUTS = 2048


class Progress(msgspec.Struct):
    """How far a run has come. A checkpoint stores it as JSON, under the key `bookmark`."""

    format: Literal[1, 2]
    plan: Plan
    generations: int = 0
    cpu_seconds: float = 0.0


def write_checkpoint(path: Path, progress: Progress, learner: Learner) -> None:
    arrays = {
        f"{part}.{name}": layer
        for part, layers in zip(_PARTS, learner.state, strict=True)
        for name, layer in layers.items()
    }
    bookmark = files.json_array(msgspec.structs.replace(progress, format=files.FORMAT))
    files.write_arrays(path, arrays | {"steps": learner.steps, "bookmark": bookmark})


def read_checkpoint(path: Path, network: str, learner: Learner) -> Progress:
    """Restore the learner, which must have the shape of the run's network."""
    saved = files.read_arrays(path, _MAX_BYTES)
    try:
        progress = msgspec.json.decode(saved["bookmark"].tobytes(), type=Progress)
        if progress.format == 1:
            state = _from_format_1(saved, network)
        else:
            shapes = {name: layer.shape for name, layer in learner.state[0].items()}
            state = [
                {name: saved[f"{part}.{name}"].reshape(shape) for name, shape in shapes.items()}
                for part in _PARTS
            ]
        learner.restore(state, int(saved["steps"]))
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a checkpoint of format 1 or 2: {error}") from None
    return progress


def _from_format_1(saved: dict[str, Array], network: str) -> list[files.Layers]:
    """Format 1 stores the weights, and each moment, as one flat array of all its layers."""
    shapes = files.layer_shapes(MAX_GROUPS * LANES, MAX_HEADS)
    shapes["inputs"] = _FORMAT_1_INPUTS, MAX_GROUPS * LANES
    del shapes["projection"], shapes["embedding"]
    starts = np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1]
    state = []
    for flat in saved["weights"], *saved["moments"]:
        pieces = zip(shapes.items(), np.split(flat, starts), strict=True)
        layers = {name: piece.reshape(shape) for (name, shape), piece in pieces}
        state.append(files.from_format_1(layers, network))
    for moment in state[1:]:
        moment["embedding"][:] = 0
    return state


def read_samples(path: Path, into: Array) -> None:
    """Fill an array with a generation's samples."""
    try:
        stored = files.read_arrays(path, _MAX_BYTES)["samples"]
        if stored.dtype == into.dtype:
            into[:] = stored
            return
        # An OXO sample of format 1 has fewer inputs, and neither their count nor a luck.
        count = stored["on"].shape[1]
        into["on"][:, :count], into["count"], into["luck"] = stored["on"], count, 0
        for name in "head", "seat", "target", "regret":
            into[name] = stored[name]
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(f"{path} does not hold this run's samples: {error}") from None
