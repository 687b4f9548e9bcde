"""The opening books that `best` chose. Finding one loads nothing heavy."""

from pathlib import Path


def book_for(game: str) -> Path | None:
    path = Path(__file__).with_name(f"{game}.txt")
    return path if path.is_file() else None
