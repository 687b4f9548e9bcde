"""The ratings of one game's players, fitted to the stored results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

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


class Leaderboard:
    """The standings of one game under one set of conditions, relative to an anchor that is rated 0.

    The default anchor is a house bot, or else the player with the most games.
    """

    def __init__(self, meetings: Sequence[Meeting], anchor: Player | None = None) -> None:
        games, self._first_seats = Counter[Player](), Counter[Player]()
        for first, second, wins, draws, losses, _ in meetings:
            self._first_seats[first] += wins + draws + losses
            games[second] += wins + draws + losses
        games += self._first_seats
        candidates = (
            anchor,
            *DEFAULT_ANCHORS,
            max(sorted(games), key=games.__getitem__, default=None),
        )
        fit = fit_ratings(meetings, next((c for c in candidates if c in games), None))
        self.games = self._first_seats.total()
        self.first_seat_advantage = fit.first_seat_advantage
        self._ratings = {rating.name.key: rating for rating in fit.ratings}
        self.standings = {
            key: Standing(
                rank=rank,
                name=rating.name.name,
                version=rating.name.version or None,
                elo=round(rating.elo, 2) + 0.0,
                error95=round(rating.error95, 2),
                provisional=rating.name != fit.anchor
                and Z95 * rating.standard_error > PROVISIONAL_ELO,
                games=rating.games,
                wins=rating.wins,
                draws=rating.draws,
                losses=rating.losses,
                repeats=rating.repeats,
            )
            for rank, (key, rating) in enumerate(self._ratings.items(), 1)
        }
        """Each player's row, by `Player.key`, with the best first."""
        self.anchor = self.standings[fit.anchor.key] if fit.anchor else None
        self.mean_elo = fmean(rating.elo for rating in fit.ratings) if fit.ratings else 0.0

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
        if rating := self._ratings.get(player.key):
            return RatingEstimate(
                rating.elo, rating.standard_error, 2 * self._first_seats[rating.name] - rating.games
            )
        earlier = (self._ratings.get(Player(player.name, old).key) for old in earlier_versions)
        return RatingEstimate(next((rating.elo for rating in earlier if rating), self.mean_elo))
