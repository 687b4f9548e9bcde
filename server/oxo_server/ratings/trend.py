"""How a bot's rating settled, for the chart on its profile.

Each point is the rating that the bot's first so many games give, with its opponents held at their
present ratings. We work back from the totals, taking away the latest games, so old games need
not be read. The points are then put on the scale of the full fit, so that they end at its rating.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from oxo_protocol.queries import RatingPoint, Standing
from oxo_server.stats.elo import ELO_PER_UNIT, Z95
from oxo_server.stats.ratings import RATING_PRIOR_SD

MAX_GAMES = 5000  # A trend goes back at most this many games.
_POINTS = 40
_MAX_LEVELS = 1000
_BISECTIONS = 24
_SEARCH_RANGE = 20 * RATING_PRIOR_SD


def trend_of(
    opponents: Mapping[int, tuple[float, int, float, float]],
    latest: Sequence[tuple[int, float]],
    field_elo: float,
) -> list[RatingPoint]:
    """Return the points of the chart, the earliest first.

    `opponents` maps each opponent to its Elo, the bot's games and points against it, and the weight
    of those games, which repeats lower.
    `latest` has the opponent and the points of each recent game, the newest first. The prior is
    centred on `field_elo`, as in the full fit.
    """
    column_of = {opponent: index for index, opponent in enumerate(opponents)}
    elos, games, points, weights = np.array(list(opponents.values()), np.float64).T
    known = [(column_of[opponent], scored) for opponent, scored in latest if opponent in column_of]
    removed = np.unique(np.linspace(0, max(len(known) - 1, 0), _POINTS).astype(int))[::-1]
    against, scores = np.array(known, np.float64).reshape(-1, 2).T
    played = np.array(
        [
            games - np.bincount(against[:count].astype(int), minlength=len(column_of))
            for count in removed
        ]
    ).clip(0)
    scores *= weights[against.astype(int)]
    won = np.array([points @ weights - scores[:count].sum() for count in removed])
    evidence = played * weights
    if len(elos) > _MAX_LEVELS:
        # An anchor may have met every version, so opponents of almost one rating count as one.
        level = np.rint((elos - elos.min()) / (np.ptp(elos) or 1) * _MAX_LEVELS).astype(int)
        evidence = np.array([np.bincount(level, row) for row in evidence])
        elos = np.bincount(level, elos) / np.bincount(level).clip(1)

    # The log posterior is concave, so bisection on its slope finds every point's maximum at once.
    strengths = (elos - field_elo) / ELO_PER_UNIT
    rating = np.zeros(len(removed))
    for step in range(1, _BISECTIONS):
        expected = (1 + np.tanh((rating[:, None] - strengths) / 2)) / 2
        slope = won - (evidence * expected).sum(axis=1) - rating / RATING_PRIOR_SD**2
        rating += np.sign(slope) * _SEARCH_RANGE / 2**step
    information = (evidence * expected * (1 - expected)).sum(axis=1) + RATING_PRIOR_SD**-2
    figures = (played.sum(axis=1), field_elo + rating * ELO_PER_UNIT, information**-0.5)
    return [
        RatingPoint(int(count), round(elo, 1), round(Z95 * error * ELO_PER_UNIT, 1))
        for count, elo, error in zip(*(column.tolist() for column in figures), strict=True)
    ]


def ending_at(standing: Standing, points: Sequence[RatingPoint]) -> list[RatingPoint]:
    """Return the points on the ladder's scale, so that the last has the standing's figures.

    The full fit also allows for the first seat's advantage, and for the errors of the opponents'
    ratings. So each point gets the standing's variance, plus what its missing games add to that.
    """
    if not points:
        return []
    last = points[-1]
    return [
        RatingPoint(
            point.games,
            round(standing.elo + point.elo - last.elo, 2) + 0.0,
            round(math.sqrt(standing.error95**2 + max(point.error95**2 - last.error95**2, 0)), 2),
        )
        for point in points
    ]
