"""Randomised quantile residuals (Dunn and Smyth 1996), which are normal for any response under its model."""

import zlib

import numpy as np

from lineuplab.aliases import Floats

MIN_DRAWS_FOR_A_SPREAD = 10
FAR_OUT = 4


def quantile_residuals(below: Floats, upto: Floats, rng: np.random.Generator) -> Floats:
    """`below` and `upto` are each row's chances of a smaller response, and of one that is no larger."""
    from scipy.special import ndtri

    chance = below + (upto - below) * rng.random(len(below))
    return np.asarray(ndtri(np.clip(chance, 1e-15, 1 - 1e-15)))


def rng_for_real(values: Floats) -> np.random.Generator:
    """The real residuals are the same in every lineup, from a seed that made no user's data."""
    return np.random.default_rng([zlib.crc32(values.tobytes()), 1])


def residuals_by_rank(values: Floats) -> Floats:
    """From each value's place in its column, whose first row is real and whose others are its replicates."""
    from scipy.stats import rankdata

    draws, rng = len(values), rng_for_real(values[0])
    below, upto = (rankdata(values, way, axis=0) for way in ("min", "max"))
    resid = np.array(
        [quantile_residuals((a - 1) / draws, b / draws, rng) for a, b in zip(below, upto, strict=True)]
    )
    if draws < MIN_DRAWS_FOR_A_SPREAD:
        return resid
    # A rank cannot say how far out the furthest value is, but the others' spread can.
    centred = values - values.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    others = (squares - centred**2 * draws / (draws - 1)) / (draws - 2)
    distance = centred / np.sqrt(np.where(others > 1e-9 * squares, others, np.inf))
    # Skewed counts are often a few standard deviations out, so only the excess over that counts.
    excess = np.clip(np.abs(distance) - FAR_OUT, 0, FAR_OUT) * ((upto == 1) | (below == draws))
    return np.asarray(resid + np.sign(distance) * excess)
