"""Made-up fields of many shapes, and the plain dense fit that a sparse one is checked against.

Player 0 is the anchor. A field is an array with a row for each meeting: the two players, and the
first one's wins, draws, losses and repeats.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import cg

from oxo_server.stats.elo import ELO_PER_UNIT, Z95

_ANCHORS = 4


def _anyone(random, players, games):
    first = random.choice(players, games)
    second = random.choice(players, games)
    return np.column_stack([first, second])[first != second]


def _neighbours(random, players, games, reach):
    first = random.integers(len(players) - 1, size=games)
    second = np.minimum(first + random.integers(1, reach + 1, games), len(players) - 1)
    return np.column_stack([players[first], players[second]])


def _chain(players, games):
    links = np.column_stack([players[:-1], players[1:]])
    return np.repeat(links, max(games // len(links), 1), axis=0)


def _ladder(random, players, games):
    """Versions meet those of their own time, some anchors, and a few that stay for good."""
    pairs = _neighbours(random, players, games, 100)
    pairs[::6, 0] = random.integers(_ANCHORS, size=len(pairs[::6]))
    pairs[1::20, 0] = random.choice(players[::200], len(pairs[1::20]))
    return pairs


def _band(random, players, games):
    """A ladder that has no anchors to hold it together."""
    return _neighbours(random, players, games, 30)


def _chains(random, players, games):
    return _chain(players, games)


def _tokens(random, players, games):
    """Half the versions have one game, and each 500 of them have the same opponent."""
    regulars, versions = np.array_split(players, 2)
    singles = np.column_stack([versions, regulars[np.arange(len(versions)) // 500]])
    return np.concatenate([singles, _anyone(random, regulars, games - len(singles))])


def _groups(random, players, games):
    """Only one of the groups has the anchor."""
    groups = np.split(
        players, [len(players) // 20, *range(len(players) * 3 // 4, len(players), 25)]
    )
    return np.concatenate([_anyone(random, g, games * len(g) // len(players)) for g in groups])


def _cliques(random, players, games):
    """Groups of 20 have few games with outsiders, which is the hardest case for sampling."""
    inside = [
        _anyone(random, group, 20 * games // len(players)) for group in players.reshape(-1, 20)
    ]
    return np.concatenate([*inside, _anyone(random, players, games // 20)])


def _mixed(random, players, games):
    """A random graph, with a band and a chain that hang from it."""
    core, band, chain = np.split(players, [len(players) // 2, len(players) * 3 // 4])
    parts = (
        _anyone(random, core, games // 2),
        _neighbours(random, np.append(core[-1], band), games // 4, 30),
        _chain(np.append(core[1], chain), games // 4),
    )
    return np.concatenate(parts)


SHAPES = {
    "random": _anyone,
    "ladder": _ladder,
    "band": _band,
    "chain": _chains,
    "tokens": _tokens,
    "unbeaten": _anyone,
    "groups": _groups,
    "cliques": _cliques,
    "mixed": _mixed,
}


def field(shape, players, games):
    """Return about this many games. In `unbeaten`, the stronger player always wins."""
    random = np.random.default_rng(1)
    pairs = SHAPES[shape](random, np.arange(players), games)
    pairs = random.permuted(pairs[pairs[:, 0] != pairs[:, 1]], axis=1)
    strengths = random.normal(0, 200 / ELO_PER_UNIT, players)
    leads = strengths[pairs[:, 0]] - strengths[pairs[:, 1]]
    expected = leads > 0 if shape == "unbeaten" else 1 / (1 + np.exp(-leads - 0.2))
    luck, draw = random.random(len(pairs)), expected * (1.0 - expected)
    outcomes = (luck > expected - draw / 2).astype(int) + (luck > expected + draw / 2)
    met, meeting = np.unique(pairs[:, 0] * players + pairs[:, 1], return_inverse=True)
    counts = np.zeros((len(met), 4), int)
    np.add.at(counts, (meeting, outcomes), 1)
    counts[:, 3] = random.binomial(counts.sum(axis=1) - 1, 0.1)
    return np.column_stack([met // players, met % players, counts])


class _Model:
    """The model of docs/statistics.md, written plainly. The last parameter is the advantage."""

    def __init__(self, table):
        self.size = table[:, :2].max() + 2
        columns = np.column_stack([table[:, :2], np.full(len(table), self.size - 1)]).ravel()
        places = (np.repeat(np.arange(len(table)), 3), columns)
        self._leads = csr_array((np.tile([1.0, -1.0, 1.0], len(table)), places))
        self._results = table[:, 2:5] * (1 - table[:, 5] / table[:, 2:5].sum(axis=1))[:, None]
        self._prior = (np.append(np.full(self.size - 1, 1000), 200) / ELO_PER_UNIT) ** -2

    def at(self, parameters):
        """Return the log posterior's gradient, its Hessian's negative, and the precision."""
        expected, games = 1 / (1 + np.exp(-self._leads @ parameters)), self._results.sum(axis=1)
        weights = games * expected * (1 - expected)
        gradient = self._leads.T @ (self._results @ (1, 0.5, 0) - games * expected)
        information = self._leads.T @ diags_array(weights) @ self._leads
        dispersion = max(1 - self._results[:, 1].sum() / (4 * weights.sum() + 2), 0.05)
        prior = diags_array(self._prior)
        return gradient - prior @ parameters, information + prior, information / dispersion + prior


def _in_elo(parameters, variances):
    errors = Z95 * np.sqrt(np.maximum(variances, 0))
    return (parameters - parameters[0])[:-1] * ELO_PER_UNIT, errors * ELO_PER_UNIT


def _newton(model, solve):
    parameters, longest = np.zeros(model.size), 1
    while longest > 1e-8:
        gradient, hessian, precision = model.at(parameters)
        step = solve(hessian, gradient)
        longest = np.abs(step).max()
        parameters += step / max(longest, 1)
    return parameters, precision


def dense_fit(table):
    """Return each player's Elo and 95% error, by dense matrices."""
    parameters, precision = _newton(_Model(table), lambda a, b: np.linalg.solve(a.toarray(), b))
    covariance = np.linalg.inv(precision.toarray())
    return _in_elo(parameters, (covariance.diagonal() - 2 * covariance[0] + covariance[0, 0])[:-1])


def dense_leads(table, pairs):
    """Return each pair's difference in strength over its standard deviation, by dense matrices."""
    parameters, precision = _newton(_Model(table), lambda a, b: np.linalg.solve(a.toarray(), b))
    covariance = np.linalg.inv(precision.toarray())
    one, other = np.transpose(pairs)
    variances = covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]
    return (parameters[one] - parameters[other]) / np.sqrt(variances)


def spot_check(table, players):
    """Return each player's Elo, and the exact 95% errors of a few, for a field of any size."""

    def solve(matrix, vector):
        solution, failed = cg(matrix, vector, rtol=1e-9, M=diags_array(1 / matrix.diagonal()))
        assert not failed
        return solution

    parameters, precision = _newton(_Model(table), solve)
    everyone = np.arange(len(parameters))
    differences = (1.0 * (everyone == player) - (everyone == 0) for player in players)
    return _in_elo(parameters, [vector @ solve(precision, vector) for vector in differences])
