"""Reads and writes network files, and quantises their weights for the search.

A file is a NumPy archive with one array for each layer, and a `label` that holds JSON. It knows
nothing of groups: lane n of its accumulator is multiplied by lane n of the second half.
"""

import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple

import msgspec
import numpy as np

from oxo_bots.best.kernels import nested_inputs, oxo_inputs
from oxo_bots.best.kernels.network import (
    ACCUMULATOR_SCALE,
    EMBEDDING,
    FIRST,
    FIRST_SCALE,
    INPUTS,
    LANES,
    MAX_GROUPS,
    MAX_HEADS,
    MAX_WEIGHT,
    PATTERNS,
    PRODUCTS,
    ROLES,
    SECOND,
    Network,
    Weights,
)
from oxo_bots.kernels.structs import Array
from oxo_engine import Game, InputError

SHIPPED = Path(__file__).with_name("networks")
FORMAT: Final = 2
# This bounds the unpacked size. The widest network takes a third of it.
_MAX_BYTES = 4 << 20
_HEAD_LAYERS = ("first_bias", "second", "second_bias", "output", "output_bias")
EMBEDDING_DEVIATION = 0.05

Layers = dict[str, Array]
"""A network's layers by name, in the shapes that its file has."""


class HistoryEntry(msgspec.Struct, frozen=True):
    """One run of `oxo train` that contributed to a network."""

    command: str
    cpu_seconds: int


class Label(msgspec.Struct, frozen=True):
    """Says what a network is for, and how it was made."""

    format: Literal[1, 2]
    network: str
    history: tuple[HistoryEntry, ...]
    """Every run of training, starting with the one that began from random weights."""


class NetworkFile(NamedTuple):
    """The contents of a network's file."""

    label: Label
    weights: Weights


def network_name(game: Game) -> str:
    """The name of a game's network. Each nested game has its own, and all OXO games share one."""
    return "oxo" if game.has_dice else game.name


def network_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.npz"


def layer_shapes(width: int, heads: int) -> dict[str, tuple[int, ...]]:
    return {
        "inputs": (INPUTS, width),
        "projection": (ROLES, EMBEDDING, width),
        "embedding": (PATTERNS, EMBEDDING),
        "first": (heads, FIRST, width // 2),
        "first_bias": (heads, FIRST),
        "second": (heads, FIRST, SECOND),
        "second_bias": (heads, SECOND),
        "output": (heads, SECOND),
        "output_bias": (heads,),
    }


def set_layers(weights: Weights, layers: Layers) -> None:
    """Copy layers into `weights`, which take their width and their number of heads."""
    groups, heads = layers["inputs"].shape[-1] // LANES, len(layers["output"])
    weights.groups, weights.heads = groups, heads
    for name in "inputs", "projection":
        lanes = layers[name].reshape(-1, 2, groups, PRODUCTS).transpose(2, 0, 1, 3)
        getattr(weights, name)[:groups].reshape(lanes.shape)[:] = lanes
    products = layers["first"].reshape(heads, FIRST, groups, PRODUCTS)
    weights.first[:groups, :heads] = products.transpose(2, 0, 1, 3)
    weights.embedding[:] = layers["embedding"]
    for name in _HEAD_LAYERS:
        getattr(weights, name)[:heads] = layers[name]


def layers_of(weights: Weights) -> Layers:
    groups, heads = weights.groups, weights.heads
    layers = {name: getattr(weights, name)[:heads] for name in _HEAD_LAYERS}
    for name in "inputs", "projection":
        lanes = getattr(weights, name)[:groups].reshape(groups, -1, 2, PRODUCTS)
        layers[name] = lanes.transpose(1, 2, 0, 3)
    layers["first"] = weights.first[:groups, :heads].transpose(1, 2, 0, 3)
    layers["embedding"] = weights.embedding
    shapes = layer_shapes(groups * LANES, heads)
    return {name: layers[name].reshape(shape) for name, shape in shapes.items()}


def from_format_1(layers: Layers, network: str) -> Layers:
    """Add the inputs and layers that format 1 lacks, with weights that change no result."""
    known = (oxo_inputs if network == "oxo" else nested_inputs).FORMAT_1_INPUTS
    shapes = layer_shapes(MAX_GROUPS * LANES, MAX_HEADS)
    return layers | {
        "inputs": np.pad(np.atleast_2d(layers["inputs"])[:known], ((0, INPUTS - known), (0, 0))),
        "projection": np.zeros(shapes["projection"]),
        # If both factors of a pattern's row were zero, neither could ever learn.
        "embedding": np.random.default_rng(0).normal(0, EMBEDDING_DEVIATION, shapes["embedding"]),
    }


def read_network(path: Path) -> NetworkFile:
    layers, weights = read_arrays(path, _MAX_BYTES), Weights.paged()
    try:
        label = msgspec.json.decode(layers["label"].tobytes(), type=Label)
        if label.format == 1:
            layers = from_format_1(layers, label.network)
        _check_layers(layers)
    except (KeyError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a network of format 1 or 2: {error}") from None
    set_layers(weights, layers)
    return NetworkFile(label, weights)


def _check_layers(layers: Layers) -> None:
    groups = min(max(layers["inputs"].size // (INPUTS * LANES), 1), MAX_GROUPS)
    heads = MAX_HEADS if layers["output_bias"].size > 1 else 1
    for name, shape in layer_shapes(groups * LANES, heads).items():
        stored = layers[name].astype(np.float32)
        if stored.shape != shape or not np.all(np.abs(stored) <= MAX_WEIGHT):
            raise ValueError(f"its `{name}` has the wrong shape or range")


def write_network(path: Path, network: NetworkFile) -> None:
    layers = layers_of(network.weights)
    # The search uses no finer precision than this, and rounded weights compress better.
    layers["inputs"] = np.rint(layers["inputs"] * ACCUMULATOR_SCALE) / ACCUMULATOR_SCALE
    halved = {name: layer.astype(np.float16) for name, layer in layers.items()}
    write_arrays(path, halved | {"label": json_array(network.label)}, compressed=True)


def quantise(weights: Weights) -> Network:
    """Convert the two large layers to 16-bit integers, in the layout that the kernels read."""
    network, groups = Network.paged(), weights.groups
    network.groups, network.heads = groups, weights.heads
    network.inputs[:groups] = np.rint(weights.inputs[:groups] * ACCUMULATOR_SCALE)
    pairs = weights.first.reshape(-1, FIRST, PRODUCTS // 2, 2).swapaxes(1, 2)
    network.first[:] = np.rint(pairs.reshape(network.first.shape) * FIRST_SCALE)
    for name in "projection", "embedding", *_HEAD_LAYERS:
        getattr(network, name)[:] = getattr(weights, name)
    return network


def json_array(value: msgspec.Struct) -> Array:
    """A value's JSON as an array of bytes, which a NumPy archive can hold."""
    return np.frombuffer(msgspec.json.encode(value), np.uint8)


def read_arrays(path: Path, max_bytes: int) -> dict[str, Array]:
    """Read a NumPy archive, or raise an InputError if it is damaged or too large unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise ValueError(f"it holds more than {max_bytes >> 20} MB")
        with np.load(path) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"cannot read {path} as a NumPy archive: {error}") from None


def write_arrays(path: Path, arrays: dict[str, Any], *, compressed: bool = False) -> None:
    """Write a NumPy archive atomically, so that a killed process leaves no half-written file."""
    temporary = path.with_suffix(".draft")
    with temporary.open("wb") as file:
        (np.savez_compressed if compressed else np.savez)(file, **arrays)
        # Some file systems report a full disk only here, and the old file must outlive that.
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
