"""Writing a dataset's files, which docs/learning.md describes.

Only one part's arrays are ever in memory. Parts are compressed, since a million games of OXO would
otherwise take hundreds of gigabytes.
"""

import csv
import gzip
import io
import math
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import header_data_from_array_1_0, write_array_header_1_0
from numpy.typing import NDArray

from oxo_cli.dataset.folder import MANIFEST, TABLE, part_name
from oxo_cli.dataset.samples import Sample, players_of
from oxo_cli.output import escape_formula
from oxo_engine import GameRecord
from oxo_envs import get_encoding

FORMAT = 1
PART_BYTES = 64 << 20
"""A part ends with the game that brings its observations to this size."""
_COMPRESSION_LEVEL = 1  # Higher levels take several times as long, for files that are small anyway.
_COLUMNS = (
    *("part", "row", "game_id", "ply", "seat", "player", "opponent", "move", "action"),
    *("score", "result", "time_ms", "nodes", "depth", "fen"),
)


class DatasetWriter:
    """Adds games to the table and the arrays, whose rows are in the same order."""

    def __init__(self, folder: Path, game: str) -> None:
        self._folder = folder
        self._encoding = get_encoding(game)
        self._max_part_rows = PART_BYTES // math.prod(self._encoding.shape)
        self._table = gzip.GzipFile(folder / TABLE, "wb", _COMPRESSION_LEVEL, mtime=0)
        self._write_rows([_COLUMNS])
        self._arrays = defaultdict[str, list[NDArray[Any]]](list)
        self._parts = self._part_rows = self._games = self._scores = 0
        self.rows = 0

    def add(self, record: GameRecord, samples: Sequence[Sample]) -> None:
        positions = [sample.position for sample in samples]
        encoding = get_encoding(positions[0].game)  # Each game may have boards of its own.
        seats = [position.seat for position in positions]
        actions = [encoding.action_of(sample.move) for sample in samples]
        scores = [sample.score for sample in samples]
        results = [0.5 if record.winner is None else float(record.winner == seat) for seat in seats]
        for name, array in {
            "observations": encoding.observations(positions),
            "masks": encoding.masks(positions),
            "actions": np.array(actions, np.int64),
            "scores": np.array(scores, np.float32),  # NumPy turns None into NaN.
            "results": np.array(results, np.float32),
            "seats": np.array(seats, np.int64),
            "games": np.full(len(samples), self._games, np.int64),
        }.items():
            self._arrays[name].append(array)

        names = [*map(escape_formula, players_of(record))]
        rows = []
        for index, (position, ply, _, info, score, time_ms) in enumerate(samples):
            seat, action = seats[index], actions[index]
            where = self._parts, self._part_rows + index, record.game_id, ply
            choice = seat, names[seat], names[1 - seat], encoding.moves[action], action
            search = time_ms, _count(info.get("nodes")), _count(info.get("depth"))
            rows.append((*where, *choice, score, results[index], *search, position.fen()))
        self._write_rows(rows)

        self._games += 1
        self._scores += len(scores) - scores.count(None)
        self.rows += len(samples)
        self._part_rows += len(samples)
        if self._part_rows >= self._max_part_rows:
            self._write_part()

    def finish(self, **notes: object) -> dict[str, Any]:
        """Write what is left, and the manifest with these further fields. Return the manifest."""
        if self._part_rows:
            self._write_part()
        encoding = self._encoding
        manifest = {
            "format": FORMAT,
            "game": encoding.game.name,
            "encoding": encoding.version,
            "shape": encoding.shape,
            "num_actions": encoding.num_actions,
            "games": self._games,
            "rows": self.rows,
            "rows_with_score": self._scores,
            "parts": self._parts,
            **notes,
        }
        (self._folder / MANIFEST).write_bytes(
            msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        )
        return manifest

    def close(self) -> None:
        self._table.close()

    def _write_rows(self, rows: Sequence[Sequence[object]]) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        self._table.write(text.getvalue().encode())

    def _write_part(self) -> None:
        # This is what `np.savez_compressed` writes. That has no choice of level, and would need
        # the games' arrays to be joined first, in twice the memory.
        path = self._folder / part_name(self._parts)
        with zipfile.ZipFile(
            path, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL
        ) as archive:
            for name, arrays in self._arrays.items():
                header = header_data_from_array_1_0(arrays[0])
                header["shape"] = (self._part_rows, *arrays[0].shape[1:])
                with archive.open(f"{name}.npy", "w") as file:
                    write_array_header_1_0(file, header)
                    for array in arrays:
                        file.write(array.tobytes())
        self._arrays.clear()
        self._parts += 1
        self._part_rows = 0


def _count(value: object) -> int | None:
    return value if isinstance(value, int) else None
