"""A network's file, and its weights in the form that a search uses."""

import zipfile
import zlib
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from oxo_bots.best.kernels.network import (
    FIRST,
    FIRST_UNIT,
    HEADS,
    MAX_WEIGHT,
    PRODUCTS,
    SUM_UNIT,
    Network,
    Weights,
)
from oxo_bots.kernels.structs import Array, dtype_of
from oxo_engine import Game, InputError

SHIPPED = Path(__file__).with_name("networks")
_LAYERS = dtype_of(Weights).names or ()
_MOST_BYTES = 4 << 20  # Unpacked. A network takes a little over a quarter of it.


class Run(msgspec.Struct, frozen=True):
    """One `oxo train`."""

    command: str
    cpu_seconds: int


class Label(msgspec.Struct, frozen=True):
    format: Literal[1]
    network: str
    history: tuple[Run, ...]
    """From random weights on."""


class NetworkFile(NamedTuple):
    label: Label
    weights: Weights


def network_name(game: Game) -> str:
    """One network plays every OXO sheet."""
    return "oxo" if game.has_dice else game.name


def file_in(folder: Path, name: str) -> Path:
    return folder / f"{name}.npz"


def read_network(path: Path) -> NetworkFile:
    arrays, weights = read_arrays(path, _MOST_BYTES), Weights.paged()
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
    layers["inputs"] = np.rint(layers["inputs"] * SUM_UNIT) / SUM_UNIT  # Finer is never used.
    halved = {name: layer.astype(np.float16) for name, layer in layers.items()}
    write_arrays(path, halved | {"label": as_array(network.label)}, compressed=True)


def quantise(weights: Weights) -> Network:
    network = Network.paged()
    network.inputs[:] = np.rint(weights.inputs * SUM_UNIT)
    pairs = weights.first.reshape(HEADS, FIRST, PRODUCTS // 2, 2).swapaxes(1, 2)
    network.first[:] = np.rint(pairs.reshape(network.first.shape) * FIRST_UNIT)
    for name in set(_LAYERS) - {"inputs", "first"}:
        getattr(network, name)[:] = getattr(weights, name)
    return network


def as_array(value: msgspec.Struct) -> Array:
    return np.frombuffer(msgspec.json.encode(value), np.uint8)


def read_arrays(path: Path, most_bytes: int) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > most_bytes:
                raise ValueError(f"it holds more than {most_bytes >> 20} MB")
        with np.load(path) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"cannot read {path} as a NumPy archive: {error}") from None


def write_arrays(path: Path, arrays: dict[str, Any], *, compressed: bool = False) -> None:
    """Whole or not at all, should the process be killed."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        (np.savez_compressed if compressed else np.savez)(file, **arrays)
    draft.replace(path)
