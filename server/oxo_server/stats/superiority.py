"""How likely one player of a ratings fit is to be stronger than another.

That takes the variance of their difference, which allows for the covariance of the two ratings. A
large fit cannot afford it for every two neighbours, but there most neighbours are so close that
bounds on the variance settle the answer.
"""

from statistics import NormalDist

import numpy as np

from oxo_server.stats.precision import Floats, Indexes, Variances

# A likelihood that bounds cannot settle this closely is solved for, or withheld.
MAX_ERROR = 0.0025


def likelihoods(pairs: Indexes, gaps: Floats, variances: Variances, precisions: Floats) -> Floats:
    """Return the chance that the first of each pair is the stronger, or NaN if it is not known.

    `gaps` are the fitted differences, and `precisions` is the precision matrix's diagonal.
    """
    # No variance is below that with all else known. No deviation is above the sum of the two.
    least = np.sqrt(1 / precisions[pairs].min(axis=1))
    most = np.maximum(np.sqrt(variances.values[pairs].clip(0)).sum(axis=1), least)
    high, low = _normal_cdf(gaps / least), _normal_cdf(gaps / most)
    errors = np.abs(high - low) / 2
    found = np.where(errors <= MAX_ERROR, (high + low) / 2, np.nan)
    order = np.argsort(-errors, kind="stable")
    exact = variances.of_differences(pairs[order], int(np.isnan(found).sum()))
    solved = order[: len(exact)]
    found[solved] = _normal_cdf(gaps[solved] / np.sqrt(exact))
    return found


def linked_groups(size: int, first: Indexes, second: Indexes) -> Indexes:
    """Return a label for each player, which it shares with those that games link it to.

    SciPy can do this, but takes longer to load than a small fit takes.
    """
    labels = np.arange(size)
    while (labels[first] != labels[second]).any():
        ends = labels[first], labels[second]
        np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
        while (labels != labels[labels]).any():
            labels = labels[labels]
    return labels


def _normal_cdf(values: Floats) -> Floats:
    return np.array(list(map(NormalDist().cdf, values.tolist())), np.float64)
