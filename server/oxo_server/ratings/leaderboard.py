"""The ratings of one game's players, fitted to the stored results."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import msgspec

from oxo_protocol.queries import ResultWarning, Standing
from oxo_protocol.text import listed, name_with_version
from oxo_server.ratings.pairing import RatingEstimate
from oxo_server.stats.elo import Z95
from oxo_server.stats.ratings import fit_ratings
from oxo_server.stats.repeats import Evidence
from oxo_server.storage.results import Meeting, Player

# These bots are equally strong on every machine. `greedy` is the first choice, because most bots
# both win and lose against it, which ties them to the scale.
DEFAULT_ANCHORS = (Player("greedy"), Player("random"))
# A rating is provisional until the bot's own games give it a 95% interval within this many Elo.
PROVISIONAL_ELO = 100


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


class Ranking:
    """The result of a fit, which may have been made in another process. The best comes first."""

    def __init__(self, summary: FitSummary, entries: Sequence[Entry]) -> None:
        self.summary, self.entries = summary, entries
        self.games, self.mean_elo = summary.games, summary.mean_elo
        self.first_seat_advantage = summary.first_seat_advantage
        self.standings = {entry.key: entry.standing for entry in entries}
        """Each player's row, by `Player.key`."""
        self.anchor = self.standings[summary.anchor] if summary.anchor else None

    def warnings_of_intervals(self) -> tuple[ResultWarning, ...]:
        """Warn if the intervals are approximate."""
        if (excess := self.summary.interval_excess) is None:
            return ()
        message = (
            f"The 95% intervals of these {len(self.entries):,} bots are estimated. They err on the"
            f" wide side, by at most {math.ceil(excess * 100)}%. The ratings are exact."
        )
        return (ResultWarning("intervals", message),)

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
        if row := self.standings.get(player.key):
            return self.entries[row.rank - 1].estimate
        for version in earlier_versions:
            if row := self.standings.get(Player(player.name, version).key):
                return RatingEstimate(self.entries[row.rank - 1].estimate.elo)
        return RatingEstimate(self.mean_elo)


class Leaderboard(Ranking):
    """The standings of one game under one set of conditions, relative to an anchor that is rated 0.

    The default anchor is a house bot, or else the player with the most games. `intervals` and
    `on_progress` are as in `fit_ratings`.
    """

    def __init__(
        self,
        meetings: Sequence[Meeting],
        anchor: Player | None = None,
        *,
        intervals: bool = True,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        games, first_seats = Counter[Player](), Counter[Player]()
        for first, second, wins, draws, losses, _ in meetings:
            first_seats[first] += wins + draws + losses
            games[second] += wins + draws + losses
        games += first_seats
        candidates = (
            anchor,
            *DEFAULT_ANCHORS,
            max(sorted(games), key=games.__getitem__, default=None),
        )
        anchor = next((c for c in candidates if c in games), None)
        fit = fit_ratings(meetings, anchor, intervals=intervals, on_progress=on_progress)
        entries = [
            Entry(
                rating.name.key,
                Standing(
                    rank=rank,
                    name=rating.name.name,
                    version=rating.name.version or None,
                    elo=round(rating.elo, 2) + 0.0,
                    error95=round(rating.error95, 2),
                    provisional=rating.name != anchor
                    and Z95 * rating.standard_error > PROVISIONAL_ELO,
                    games=rating.games,
                    wins=rating.wins,
                    draws=rating.draws,
                    losses=rating.losses,
                    repeats=rating.repeats,
                ),
                RatingEstimate(
                    rating.elo, rating.standard_error, 2 * first_seats[rating.name] - rating.games
                ),
            )
            for rank, rating in enumerate(fit.ratings, 1)
        ]
        summary = FitSummary(
            games=first_seats.total(),
            anchor=anchor.key if anchor else None,
            first_seat_advantage=fit.first_seat_advantage,
            mean_elo=fmean(rating.elo for rating in fit.ratings) if fit.ratings else 0.0,
            interval_excess=fit.interval_excess,
        )
        super().__init__(summary, entries)
