"""How a bot's rating settled: what its first so many games give, against today's ratings."""

from collections.abc import Mapping, Sequence

import numpy as np

from oxo_protocol.queries import Milestone
from oxo_server.stats.elo import ELO_PER_UNIT, Z95
from oxo_server.stats.ratings import RATING_SPREAD

MOST_GAMES = 5000  # How far back a trend goes.
_MILESTONES = 40
_HALVINGS = 24
_FARTHEST = 20 * RATING_SPREAD


def trend_of(
    opponents: Mapping[int, tuple[float, int, float]],
    latest: Sequence[tuple[int, float]],
    field_elo: float,
) -> list[Milestone]:
    """`opponents` has each one's Elo, and the games and points in all against it.

    `latest` has the opponent and points of each game, the newest first. The fit's prior is
    centred on `field_elo`.
    """
    place = {opponent: index for index, opponent in enumerate(opponents)}
    elos, games, points = np.array(list(opponents.values()), np.float64).T
    known = [(place[opponent], scored) for opponent, scored in latest if opponent in place]
    undone = np.unique(np.linspace(0, max(len(known) - 1, 0), _MILESTONES).astype(int))[::-1]
    against, scores = np.array(known, np.float64).reshape(-1, 2).T
    played = np.array(
        [games - np.bincount(against[:count].astype(int), minlength=len(place)) for count in undone]
    ).clip(0)
    won = np.array([points.sum() - scores[:count].sum() for count in undone])

    strengths = (elos - field_elo) / ELO_PER_UNIT
    rating = np.zeros(len(undone))
    for halving in range(1, _HALVINGS):
        expected = (1 + np.tanh((rating[:, None] - strengths) / 2)) / 2
        slope = won - (played * expected).sum(axis=1) - rating / RATING_SPREAD**2
        rating += np.sign(slope) * _FARTHEST / 2**halving
    information = (played * expected * (1 - expected)).sum(axis=1) + RATING_SPREAD**-2
    figures = (played.sum(axis=1), field_elo + rating * ELO_PER_UNIT, information**-0.5)
    return [
        Milestone(int(count), round(elo, 1), round(Z95 * error * ELO_PER_UNIT, 1))
        for count, elo, error in zip(*(column.tolist() for column in figures), strict=True)
    ]
