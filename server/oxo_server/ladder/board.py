"""One game's standings, from the stored results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from oxo_protocol.queries import Standing
from oxo_server.ladder.pairing import Form
from oxo_server.stats.elo import Z95
from oxo_server.stats.ratings import fit_ratings
from oxo_server.storage.results import Meeting, Player

# Their strength is the same on every machine. Most bots both beat and lose to greedy at times.
ANCHORS = (Player("greedy"), Player("random"))
SETTLED_ELO = 100  # A rating is provisional until the bot's own games pin it this closely.


class Board:
    def __init__(self, meetings: Sequence[Meeting], anchor: Player | None = None) -> None:
        """Unless told, the anchor is a house bot, or else the player with the most games."""
        games, self._first_seats = Counter[Player](), Counter[Player]()
        for first, second, wins, draws, losses in meetings:
            self._first_seats[first] += wins + draws + losses
            games[second] += wins + draws + losses
        games += self._first_seats
        candidates = (anchor, *ANCHORS, max(sorted(games), key=games.__getitem__, default=None))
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
                provisional=rating.name != fit.anchor and Z95 * rating.doubt > SETTLED_ELO,
                games=rating.games,
                wins=rating.wins,
                draws=rating.draws,
                losses=rating.losses,
            )
            for rank, (key, rating) in enumerate(self._ratings.items(), 1)
        }
        """By each player's key, the best first."""
        self.anchor = self.standings[fit.anchor.key] if fit.anchor else None
        self.mean_elo = fmean(rating.elo for rating in fit.ratings) if fit.ratings else 0.0

    def form_of(self, player: Player, earlier_versions: Iterable[str] = ()) -> Form:
        """A newcomer is expected where its last version stands, or else in the middle."""
        if rating := self._ratings.get(player.key):
            return Form(rating.elo, rating.doubt, 2 * self._first_seats[rating.name] - rating.games)
        earlier = (self._ratings.get(Player(player.name, old).key) for old in earlier_versions)
        return Form(next((rating.elo for rating in earlier if rating), self.mean_elo))
