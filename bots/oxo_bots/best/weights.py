"""Reads and writes network files, and quantises their weights for the search.

A file is a NumPy archive with one array for each layer, and a `label` that holds JSON.
"""

import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from oxo_bots.best.kernels.network import (
    ACCUMULATOR_SCALE,
    FIRST,
    FIRST_SCALE,
    HEADS,
    MAX_WEIGHT,
    PRODUCTS,
    Network,
    Weights,
)
from oxo_bots.kernels.structs import Array, dtype_of
from oxo_engine import Game, InputError

SHIPPED = Path(__file__).with_name("networks")
_LAYERS = dtype_of(Weights).names or ()
# This bounds the unpacked size. A network takes a little over a quarter of it.
_MAX_BYTES = 4 << 20


class HistoryEntry(msgspec.Struct, frozen=True):
    """One run of `oxo train` that contributed to a network."""

    command: str
    cpu_seconds: int


class Label(msgspec.Struct, frozen=True):
    """Says what a network is for, and how it was made."""

    format: Literal[1]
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


def read_network(path: Path) -> NetworkFile:
    arrays, weights = read_arrays(path, _MAX_BYTES), Weights.paged()
    try:
        label = msgspec.json.decode(arrays["label"].tobytes(), type=Label)
        for name in _LAYERS:
            layer, stored = getattr(weights, name), arrays[name].astype(np.float32)
            if stored.shape != layer.shape or not np.all(np.abs(stored) <= MAX_WEIGHT):
                raise ValueError(f"its `{name}` has the wrong shape or range")
            layer[:] = stored
    except (KeyError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a network of format 1: {error}") from None
    return NetworkFile(label, weights)


def write_network(path: Path, network: NetworkFile) -> None:
    layers = {name: getattr(network.weights, name) for name in _LAYERS}
    # The search uses no finer precision than this, and rounded weights compress better.
    layers["inputs"] = np.rint(layers["inputs"] * ACCUMULATOR_SCALE) / ACCUMULATOR_SCALE
    halved = {name: layer.astype(np.float16) for name, layer in layers.items()}
    write_arrays(path, halved | {"label": json_array(network.label)}, compressed=True)


def quantise(weights: Weights) -> Network:
    """Convert the two large layers to 16-bit integers, in the layout that the kernels read."""
    network = Network.paged()
    network.inputs[:] = np.rint(weights.inputs * ACCUMULATOR_SCALE)
    pairs = weights.first.reshape(HEADS, FIRST, PRODUCTS // 2, 2).swapaxes(1, 2)
    network.first[:] = np.rint(pairs.reshape(network.first.shape) * FIRST_SCALE)
    for name in set(_LAYERS) - {"inputs", "first"}:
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
