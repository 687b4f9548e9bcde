"""`oxo dataset`: stored games as NumPy arrays and a flat table, for training."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from oxo_cli.dataset.folder import staging_for
from oxo_cli.dataset.samples import ScoreAudit, samples_of
from oxo_cli.dataset.writer import DatasetWriter
from oxo_cli.filters import NO_FILTERS, FilterFlags, hidden_note
from oxo_cli.output import print_json, print_warnings
from oxo_cli.progress import progress_bar
from oxo_cli.records import read_stored
from oxo_cli.search import notify
from oxo_engine import GameRecord, InputError
from oxo_engine.errors import format_path
from oxo_server.errors import JobError
from oxo_server.referee.seat import is_fault
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.game_filter import GameFilter, count_by_game, games_with_seats
from oxo_server.storage.players import digest_of
from oxo_server.storage.roster import ALL_KINDS
from oxo_server.storage.seen_games import SeenGames

_BOTH_SEATS = (0, 1)
_LEFT_OUT = {
    "unplayed": "aborted or forfeited",
    "faults": "lost by a fault (--keep-faults keeps them)",
    "repeats": "repeated move for move (--keep-repeats keeps them)",
    "no_moves": "with no move to learn from",
}


def dataset(
    out: Path,
    /,
    *,
    db: Path = DEFAULT_PATH,
    own_moves: bool = False,
    keep_faults: bool = False,
    keep_repeats: bool = False,
    overwrite: bool = False,
    json: bool = False,
    filters: FilterFlags = NO_FILTERS,
) -> None:
    """Write each move of the stored games as NumPy arrays, and as a table for pandas or DuckDB.

    Parameters
    ----------
    out
        The folder to write.
    db
        The database.
    own_moves
        Only the moves that --player made, and not its opponents'.
    keep_faults
        Keep the games lost on time, by a crash or by an illegal move.
    keep_repeats
        Keep the games that repeat an earlier one, move for move.
    overwrite
        Replace a dataset that is in the folder.
    json
        Print one JSON object and nothing else.
    """
    if own_moves and not (filters.player or filters.opponent):
        raise InputError("--own-moves are somebody's; add --player")
    selection, audit = _Selection(keep_faults, keep_repeats), ScoreAudit()
    with closing(Database(db)) as database:
        chosen = filters.read(database, ALL_KINDS)
        if note := hidden_note(database, chosen):
            notify(note)
        game, total = _only_game(database, chosen)
        with (
            staging_for(out, overwrite) as folder,
            closing(DatasetWriter(folder, game)) as writer,
            progress_bar("games", total, logs=True) as advance,
        ):
            # A running event may store games of another kind meanwhile.
            for line, own_seats in games_with_seats(database, replace(chosen, game=game)):
                record, seats = read_stored(line, db), own_seats if own_moves else _BOTH_SEATS
                if selection.admits(record, seats):
                    if samples := samples_of(record, seats):
                        writer.add(record, samples)
                        audit.add(record, samples)
                    else:
                        selection.left_out["no_moves"] += 1
                advance()
            if not writer.rows:
                raise JobError(f"every game is left out: {_describe(selection.left_out)}")
            summary = writer.finish(left_out=selection.left_out, warnings=audit.warnings())
    if json:
        print_json({"folder": format_path(out)} | summary)
    else:
        _print_summary(out, summary)
        if filters.player and not own_moves:
            print("It has both sides' moves. --own-moves keeps only those of --player.")
    print_warnings(summary["warnings"], to_stderr=json)


class _Selection:
    """Decides which games teach something, and counts the others by their reason."""

    def __init__(self, keep_faults: bool, keep_repeats: bool) -> None:
        self._keep_faults = keep_faults
        self._seen = None if keep_repeats else SeenGames()
        self.left_out = Counter(dict.fromkeys(_LEFT_OUT, 0))

    def admits(self, record: GameRecord, seats: tuple[int, ...]) -> bool:
        if record.reason == "aborted" or record.forfeit:
            reason = "unplayed"
        elif is_fault(record.reason, record.cause) and not self._keep_faults:
            reason = "faults"  # Such a result says nothing about the positions before it.
        elif self._is_repeat(record, seats):
            reason = "repeats"
        else:
            return True
        self.left_out[reason] += 1
        return False

    def _is_repeat(self, record: GameRecord, seats: tuple[int, ...]) -> bool:
        if self._seen is None:
            return False
        key = hash((digest_of(record), record.layout, record.opening, record.winner, seats))
        is_new, _ = self._seen.add(key)
        return not is_new


def _only_game(database: Database, chosen: GameFilter) -> tuple[str, int]:
    """Return the one game at which all the chosen games were played, and their number."""
    counts = count_by_game(database, chosen)
    if not counts:
        which = "yet" if chosen == GameFilter() else "that pass these filters"
        raise JobError(f"{format_path(database.path)} holds no games {which}")
    if len(counts) > 1:
        listed = ", ".join(f"{game} ({count:,})" for game, count in counts.items())
        raise InputError(f"a dataset is for one game; give --game one of: {listed}")
    return counts.popitem()


def _describe(left_out: Mapping[str, int]) -> str:
    return "; ".join(f"{count:,} {_LEFT_OUT[key]}" for key, count in left_out.items() if count)


def _print_summary(out: Path, summary: Mapping[str, Any]) -> None:
    games = f"{summary['games']:,} game{'' if summary['games'] == 1 else 's'}"
    print(
        f"{format_path(out)} has {summary['rows']:,} moves from {games} of {summary['game']},"
        f" {summary['rows_with_score']:,} of them with the bot's score."
    )
    if any(summary["left_out"].values()):
        print(f"Games left out: {_describe(summary['left_out'])}.")
