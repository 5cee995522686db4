"""A normal mixture with unequal covariances, by the EM algorithm from several starts.

scikit-learn would be a large dependency for this alone, and its best start can be one in which a group
has shrunk onto a few tied rows.
"""

from collections.abc import Iterator

import numpy as np

from lineuplab.aliases import Floats, Integers
from lineuplab.errors import InputError

RANDOM_STARTS = 8
ROWS_FOR_STARTS = 5_000
MAX_COLUMNS = 50
MIN_VARIANCE = 1e-9


def fit_mixture(values: Floats, components: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Weights, means and covariances."""
    if values.shape[1] > MAX_COLUMNS:
        raise InputError(f"A mixture takes at most {MAX_COLUMNS} columns, not {values.shape[1]}.")
    sample = values[rng.permutation(len(values))[:ROWS_FOR_STARTS]]
    fits = [
        _climb(sample, np.eye(components)[labels], steps=100) for labels in _starts(sample, components, rng)
    ]
    for _, parameters in sorted(filter(None, fits), key=lambda fit: -fit[0]):
        shares = _memberships(values, *parameters)[1]
        if final := _climb(values, shares, steps=500 if len(values) <= ROWS_FOR_STARTS else 30):
            return final[1]
    raise InputError(
        f"A mixture of {components} groups cannot be fitted: one of them always shrinks to a few rows. "
        "Ask for fewer groups.",
        field="null.components",
    )


def _starts(values: Floats, components: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Equal slices along the longest axis, then the nearest of well-spread rows (k-means++)."""
    along = values @ np.linalg.svd(values, full_matrices=False)[2][0]
    yield along.argsort().argsort() * components // len(values)
    for _ in range(RANDOM_STARTS):
        distances, chance = [], np.ones(len(values))
        for _ in range(components):
            centre = values[rng.choice(len(values), p=chance / chance.sum())]
            distances.append(((values - centre) ** 2).sum(axis=1))
            chance = np.min(distances, axis=0) + 1e-12
        yield np.argmin(distances, axis=0)


def _memberships(values: Floats, weights: Floats, means: Floats, covariances: Floats) -> tuple[float, Floats]:
    logs = np.empty((len(weights), len(values)))
    for index, root in enumerate(np.linalg.cholesky(covariances)):
        scores = (values - means[index]) @ np.linalg.inv(root).T
        logs[index] = np.log(weights[index]) - np.log(np.diag(root)).sum() - (scores**2).sum(axis=1) / 2
    total = np.logaddexp.reduce(logs)
    return float(total.mean()), np.exp(logs - total).T


def _climb(
    values: Floats, shares: Floats, *, steps: int
) -> tuple[float, tuple[Floats, Floats, Floats]] | None:
    previous = -np.inf
    for _ in range(steps):
        sizes = shares.sum(axis=0)
        if sizes.min() < values.shape[1] + 1.5:
            return None
        means = shares.T @ values / sizes[:, None]
        spreads = np.array([np.atleast_2d(np.cov(values.T, aweights=share, ddof=0)) for share in shares.T])
        widths, axes = np.linalg.eigh(spreads)
        covariances = (axes * np.maximum(widths, MIN_VARIANCE)[:, None, :]) @ axes.transpose(0, 2, 1)
        parameters = sizes / sizes.sum(), means, covariances
        likelihood, shares = _memberships(values, *parameters)
        if likelihood - previous < 1e-7:
            break
        previous = likelihood
    return likelihood, parameters
