"""`oxo stats` and `oxo ratings`."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from cyclopts import Parameter

from oxo_engine import GAMES, InputError, get_game
from oxo_engine.errors import unknown
from oxo_protocol.text import name_key, printable
from oxo_server.cli import output
from oxo_server.cli.values import ANY_CASE, read_counts, read_sprt
from oxo_server.stats.elo import estimate
from oxo_server.stats.sprt import DEFAULT_ERROR_RATE, Model
from oxo_server.storage.database import DEFAULT_PATH, Database

if TYPE_CHECKING:
    from oxo_server.stats.ratings import Meeting, Ratings

# Their strength is the same on every machine. Most bots both beat and lose to greedy at times.
ANCHORS = ("greedy", "random")
_RATING_COLUMNS = ("game", "name", "elo", "error95", "games", "wins", "draws", "losses")


def stats(
    *,
    penta: str | None = None,
    wdl: str | None = None,
    sprt: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    alpha: float = DEFAULT_ERROR_RATE,
    beta: float = DEFAULT_ERROR_RATE,
    sprt_model: Annotated[Model, ANY_CASE] = "normalized",
    json: bool = False,
) -> None:
    """Work out Elo, its error, the likelihood of superiority and the SPRT from counts of results.

    Parameters
    ----------
    penta
        A,B,C,D,E: the pairs that scored 0, ½, 1, 1½ and 2 points.
    wdl
        WINS,DRAWS,LOSSES, for games that were not paired.
    sprt
        ELO0,ELO1: the two hypotheses.
    alpha
        How often H1 may be accepted when H0 holds.
    beta
        How often H0 may be accepted when H1 holds.
    sprt_model
        The kind of Elo that the bounds are in.
    json
        Print one JSON object.
    """
    if penta is not None and wdl is None:
        counts = read_counts("--penta", penta, 5)
    elif wdl is not None and penta is None:
        counts = read_counts("--wdl", wdl, 3)[::-1]
    else:
        raise InputError("give either --penta A,B,C,D,E or --wdl WINS,DRAWS,LOSSES")
    figures = estimate(counts)
    facts = msgspec.structs.asdict(figures) | {"llr": None}
    lines = [output.describe_estimate(figures) if any(counts) else "No games."]
    if sprt is not None:
        test = read_sprt(sprt, alpha, beta, sprt_model)
        llr = test.llr(counts)
        facts |= {"llr": llr, "bounds": test.bounds, "verdict": test.verdict(llr)}
        lines.append(output.describe_sprt(test, llr))
    if json:
        output.print_json(facts)
    else:
        print(*lines, sep="\n")


def ratings(
    *,
    db: Path = DEFAULT_PATH,
    game: str | None = None,
    anchor: str | None = None,
    json: bool = False,
    csv: bool = False,
) -> None:
    """Rate the bots from every match and tournament in a database, each game apart.

    Parameters
    ----------
    db
        The database.
    game
        Only this game.
    anchor
        The bot that is rated 0. Otherwise greedy, random, or the one with the most games.
    json
        Print one JSON object.
    csv
        Print CSV.
    """
    from oxo_server.stats.ratings import fit_ratings  # `oxo stats` need not wait for NumPy.

    wanted = GAMES if game is None else [get_game(game).name]
    by_game: dict[str, list[Meeting]] = defaultdict(list)
    with closing(Database(db)) as database:
        for name, first, second, *results in database.meetings():
            if name in wanted:
                by_game[name].append((first, second, results[0], results[1], results[2]))
    names = {name_key(n): n for rows in by_game.values() for row in rows for n in row[:2]}
    if anchor is not None and name_key(anchor) not in names:
        raise InputError(unknown("anchor", anchor, sorted(names.values())[:20]))
    preferred = (names[name_key(anchor)], *ANCHORS) if anchor else ANCHORS
    fits = {name: fit_ratings(rows, _anchor(rows, preferred)) for name, rows in by_game.items()}
    rows = [
        {"game": name, **msgspec.structs.asdict(rating)}
        for name, fit in fits.items()
        for rating in fit.ratings
    ]
    if json:
        games = {
            name: {"anchor": fit.anchor, "first_seat_advantage": fit.first_seat_advantage}
            for name, fit in fits.items()
        }
        output.print_json({"ratings": rows, "games": games})
    elif csv:
        output.print_csv(rows, _RATING_COLUMNS)
    else:
        print("\n\n".join(_ratings_text(*pair) for pair in fits.items()) or "No rated games.")


def _anchor(meetings: "list[Meeting]", preferred: tuple[str, ...]) -> str:
    games: dict[str, int] = defaultdict(int)
    for first, second, *results in meetings:
        games[first] += sum(results)
        games[second] += sum(results)
    busiest = max(sorted(games), key=games.__getitem__)
    return next((name for name in preferred if name in games), busiest)


def _ratings_text(game: str, fit: "Ratings") -> str:
    rows: list[tuple[object, ...]] = [("", "Bot", "Elo", "", "Games", "Won", "Drawn", "Lost")]
    for place, r in enumerate(fit.ratings, 1):
        error = "anchor" if r.name == fit.anchor else output.plus_minus(r.error95)
        counts = (r.games, r.wins, r.draws, r.losses)
        rows.append((place, printable(r.name), output.signed(r.elo), error, *counts))
    title = f"{game} (the first seat is worth {output.signed(fit.first_seat_advantage)} Elo)"
    return "\n".join([title, *output.table(rows, "><><>")])
