"""Writing the site that is published: index.html, the list of games, and a file for each replay.

A data file's name has a digest of what it is made from, so a name always means the same contents.
New data is written first, then the index is replaced, and only then is old data deleted. A reader
therefore always finds a whole site, and a replay that is already there is not made again.
"""

import hashlib
from collections import Counter
from heapq import nsmallest
from pathlib import Path

import msgspec

from oxo_cli.report import folders, pages
from oxo_cli.report.model import ListedGame, Results
from oxo_cli.report.privacy import Redactor
from oxo_clients.web import inline
from oxo_server.storage.database import Database

MAX_REPLAYS = 5000
_SCRIPT = "report/site.js"


def write_site(out: Path, database: Database, results: Results) -> int:
    """Write the site, and return how many replays it has."""
    played = [game for game in results.games if not game.forfeit]
    replays = _write_replays(out, database, results, choose_replays(played, MAX_REPLAYS))
    limits = list(results.limits)
    if len(replays) < len(played):
        limits.append(
            f"Only {len(replays):,} games have a replay: the latest of each pairing, starting with"
            " the leaders' pairings."
        )
    packed = pages.pack({"players": results.players, "games": results.games, "replays": replays})
    listing = _data_path("games", packed.encode())
    folders.replace_file(out / listing, _data_script(packed))
    data = {"tables": results.tables, "listing": listing, "limits": limits}
    index = pages.render(
        "index.html", _SCRIPT, folders.PUBLIC_GENERATOR, results=results, limits=limits, data=data
    )
    folders.replace_file(out / folders.INDEX, index)
    folders.remove_stale_data(out, {listing, *replays.values()})
    return len(replays)


def choose_replays(games: list[ListedGame], limit: int) -> list[ListedGame]:
    """Share out the replays among the pairings. `games` has the latest first.

    Every pairing gets its latest two games before any gets more, and better players come first.
    """
    seen = Counter[frozenset[int]]()

    def priority(game: ListedGame) -> tuple[int, int, int]:
        pairing = frozenset(game.seats)
        seen[pairing] += 1
        return (seen[pairing] - 1) // 2, max(pairing), min(pairing)

    ranked = ((priority(game), place) for place, game in enumerate(games))
    return [games[place] for _, place in nsmallest(limit, ranked)]


def _write_replays(
    out: Path, database: Database, results: Results, games: list[ListedGame]
) -> dict[str, str]:
    """Return the path from OUT of each game's replay."""
    redactor, paths = Redactor(results.event), {}
    # Another release's scripts may read other frames, so they are part of each name.
    scripts = hashlib.sha256(msgspec.json.encode(inline.import_map(_SCRIPT))).digest()
    for game in games:
        record = redactor.record(pages.stored_record(database, game.game_id))
        paths[game.game_id] = path = _data_path(game.game_id, scripts + record.to_json())
        # A power cut can leave a renamed file empty.
        if not ((out / path).exists() and (out / path).stat().st_size):
            folders.replace_file(out / path, _data_script(pages.packed_replay(record)))
    return paths


def _data_path(stem: str, source: bytes) -> str:
    digest = hashlib.sha256(source).hexdigest()[: folders.DIGEST_CHARS]
    return f"{folders.DATA_FOLDER}/{stem}.{digest}.js"


def _data_script(packed: str) -> str:
    """Return what `loadFile` in data.js expects."""
    return f'document.currentScript.dataset.packed = "{packed}";\n'
