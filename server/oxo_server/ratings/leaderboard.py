"""The ratings of one game's players, fitted to the stored results."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean

import msgspec

from oxo_protocol.queries import ResultWarning, Standing
from oxo_protocol.text import listed, name_with_version
from oxo_server.ratings.pairing import RatingEstimate
from oxo_server.stats.elo import MAX_LOS, Z95, max_los
from oxo_server.stats.ratings import Rating, fit_ratings
from oxo_server.stats.repeats import Evidence
from oxo_server.storage.database import Database
from oxo_server.storage.league import League, league_of
from oxo_server.storage.players import Player
from oxo_server.storage.totals import ALL_VISIBLE, Meeting, meetings_among, table_rows

# These bots are equally strong on every machine. `greedy` is the first choice, because most bots
# both win and lose against it, which ties them to the scale.
DEFAULT_ANCHORS = (Player("greedy"), Player("random"))
# A rating is provisional until the bot's own games give it a 95% interval within this many Elo.
PROVISIONAL_ELO = 100
_PINS_REJECTED = ResultWarning(
    "pins",
    "The games contradict the differences between the pinned ratings. That bends the other ratings,"
    " by more than their intervals show. To avoid it, pin only one player.",
)


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a fit says of one player."""

    key: Player
    standing: Standing
    estimate: RatingEstimate


class FitSummary(msgspec.Struct, frozen=True):
    """What a fit says of the whole field."""

    games: int = 0
    anchor: Player | None = None
    """The anchor's `Player.key`."""
    first_seat_advantage: float = 0.0
    mean_elo: float = 0.0
    interval_excess: float | None = None
    games_reject_pins: bool = False


class Ranking:
    """The result of a fit, which may have been made in another process. The best comes first."""

    def __init__(self, summary: FitSummary, entries: Sequence[Entry]) -> None:
        self.summary, self.entries = summary, entries
        self.games, self.mean_elo = summary.games, summary.mean_elo
        self.first_seat_advantage = summary.first_seat_advantage
        self.fitted = {entry.key: entry for entry in entries}
        """Every player of the fit, retired or not, by `Player.key`."""
        self.standings = {e.key: e.standing for e in entries if not e.standing.retired}
        """The row of each player that is not retired, by `Player.key`."""
        self.rows = list(self.standings.values())
        self.pinned = [entry.standing for entry in entries if entry.standing.pinned]
        self.anchor = self.fitted[summary.anchor].standing if summary.anchor else None
        self.given = self.pinned or ([self.anchor] if self.anchor else [])
        """The rows whose ratings set the scale."""

    def describe_scale(self, version_of: Callable[[str | None], str | None] = lambda v: v) -> str:
        """Say which ratings were given, in a sentence. `version_of` may hide a part of each."""
        given = [(name_with_version(r.name, version_of(r.version)), r.elo) for r in self.given]
        if self.pinned:
            return f"Ratings are pinned: {listed([f'{name} to {elo:g}' for name, elo in given])}."
        return "".join(f"{name} is rated 0." for name, _ in given)

    def warnings_of_fit(self) -> tuple[ResultWarning, ...]:
        """Warn if the games contradict the pins, or if the intervals are approximate."""
        found = (_PINS_REJECTED,) if self.summary.games_reject_pins else ()
        if (excess := self.summary.interval_excess) is None:
            return found
        message = (
            f"The 95% intervals of these {len(self.entries):,} bots are estimated. They err on the"
            f" wide side, by at most {math.ceil(excess * 100)}%. The ratings are exact."
        )
        return (*found, ResultWarning("intervals", message))

    def warnings_of_repeats(
        self, advice: str = "", among: Iterable[Player] | None = None
    ) -> list[ResultWarning]:
        """Warn of the players, or those `among` some, whose games are mostly repeats."""
        keys = self.standings if among is None else [player.key for player in among]
        repetitive = [
            f"{name_with_version(row.name, row.version)} ({evidence})"
            for row in filter(None, map(self.standings.get, keys))
            if (evidence := Evidence(row.games, row.repeats)).is_repetitive
        ]
        message = f"A few lines of play decide the rating of {listed(repetitive)}. {advice}"
        return [ResultWarning("repeats", message.strip())] if repetitive else []

    def estimate_of(self, player: Player, earlier_versions: Iterable[str] = ()) -> RatingEstimate:
        """Return a player's rating. A newcomer gets its last version's, or else the mean."""
        if entry := self.fitted.get(player.key):
            return entry.estimate
        for version in earlier_versions:
            if entry := self.fitted.get(Player(player.name, version).key):
                return RatingEstimate(entry.estimate.elo)
        return RatingEstimate(self.mean_elo)


class Leaderboard(Ranking):
    """The standings of one game under one set of conditions, relative to an anchor that is rated 0.

    The default anchor is a house bot, or else the player with the most games. If any of the `pins`,
    which are by `Player.key`, have games here, they set the scale instead. `league` says who is
    retired, and what the house bots are called. Games that were chosen by their outcome are
    biased, and give no `los`. `intervals` and `on_progress` are as in `fit_ratings`.
    """

    def __init__(
        self,
        meetings: Sequence[Meeting],
        anchor: Player | None = None,
        *,
        league: League | None = None,
        pins: Mapping[Player, float] | None = None,
        is_biased: bool = False,
        intervals: bool = True,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        league, pins = league or League(), pins or {}
        games, first_seats = Counter[Player](), Counter[Player]()
        for first, second, wins, draws, losses, _ in meetings:
            first_seats[first] += wins + draws + losses
            games[second] += wins + draws + losses
        games += first_seats
        keys = {player: player.key for player in games}
        given = {player: pins[key] for player, key in keys.items() if key in pins}
        by_key = {key: player for player, key in keys.items()}
        house = map(league.shown, DEFAULT_ANCHORS)
        preferred = (by_key.get(player.key) for player in (anchor, *house) if player)
        anchor = next((player for player in preferred if player in (given or games)), None)
        anchor = anchor or max(sorted(given or games), key=games.__getitem__, default=None)
        retired = set(filter(league.is_retired, games))
        fit = fit_ratings(
            meetings,
            anchor,
            pins=given,
            unranked=retired,
            intervals=intervals,
            on_progress=on_progress,
        )
        ranked = [rating for rating in fit.ratings if rating.name not in retired]
        ranks = {rating.name: rank for rank, rating in enumerate(ranked, 1)}
        los = {one.name: _supported_los(one, other) for one, other in pairwise(ranked)}
        entries = [
            Entry(
                keys[rating.name],
                Standing(
                    rank=ranks.get(rating.name, 0),
                    name=rating.name.name,
                    version=rating.name.version or None,
                    elo=round(rating.elo, 2) + 0.0,
                    error95=round(rating.error95, 2),
                    provisional=rating.name != anchor
                    and rating.name not in given
                    and Z95 * rating.standard_error > PROVISIONAL_ELO,
                    games=rating.games,
                    wins=rating.wins,
                    draws=rating.draws,
                    losses=rating.losses,
                    repeats=rating.repeats,
                    los=None if is_biased else los.get(rating.name),
                    pinned=rating.name in given,
                    retired=rating.name in retired,
                ),
                RatingEstimate(
                    rating.elo, rating.standard_error, 2 * first_seats[rating.name] - rating.games
                ),
            )
            for rating in fit.ratings
        ]
        summary = FitSummary(
            games=first_seats.total(),
            anchor=anchor.key if anchor else None,
            first_seat_advantage=fit.first_seat_advantage,
            mean_elo=fmean(rating.elo for rating in fit.ratings) if fit.ratings else 0.0,
            interval_excess=fit.interval_excess,
            games_reject_pins=fit.games_reject_pins,
        )
        super().__init__(summary, entries)


def fit_ladder(
    database: Database,
    game: str,
    conditions: str,
    *,
    intervals: bool = True,
    on_progress: Callable[[], None] = lambda: None,
) -> Leaderboard:
    """Fit one table of a ladder, as the league has it now."""
    league = league_of(database)
    rows = table_rows(database, game, conditions, ladder_only=True)
    return Leaderboard(
        meetings_among(database, rows, ALL_VISIBLE),
        league=league,
        pins=league.pins_in(game, conditions),
        intervals=intervals,
        on_progress=on_progress,
    )


def _supported_los(one: Rating[Player], other: Rating[Player]) -> float | None:
    """Return the fit's likelihood, but no more than the players' distinct games could show."""
    own, others = (Evidence(rating.games, rating.repeats) for rating in (one, other))
    if one.los is None or own.is_repetitive or others.is_repetitive:
        return None
    return round(min(one.los, max_los(min(own.distinct, others.distinct)), MAX_LOS), 4)
