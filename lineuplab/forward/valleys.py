"""Rows on either side of a plain valley, which one normal distribution cannot stand in for."""

from collections.abc import Iterable

import numpy as np

from lineuplab.aliases import Floats, Mask

# A valley has under an eighth of the rows of the peak on either side, and is this many standard errors
# short of half. Anything less turns up by chance among so many directions and windows.
_DEPTH, _EVIDENCE = 8, 2.5


def split_at_valley(values: Floats, hints: Iterable[Mask] = ()) -> Mask | None:
    """The rows beyond the plainest valley, along a column, the longest axis or one of `hints`."""
    centred = values - values.mean(axis=0)
    products = centred.T @ centred
    longest = np.linalg.eigh(products)[1][:, -1]
    best, split = _EVIDENCE, None
    for side in [*hints, *(along > 0 for along in [centred @ longest, *centred.T])]:
        if side.all() or not side.any():
            continue
        # Fisher's discriminant between the two sides.
        along = centred @ np.linalg.lstsq(products, centred[side].sum(axis=0))[0]
        evidence, floor = _valley(along, (along[side].mean() - along[~side].mean()) / 4)
        if evidence > best:
            best, split = evidence, along > floor
    return split


def _valley(along: Floats, width: float) -> tuple[float, float]:
    """How plain the plainest valley is, counting rows in windows of `width`, and where it lies."""
    ordered = np.sort(along)
    middles = (ordered[1:] + ordered[:-1]) / 2
    counts = ordered.searchsorted(middles + width / 2) - ordered.searchsorted(middles - width / 2)
    walls = lower_wall(counts)
    evidence = np.where(_DEPTH * counts < walls, (walls - 2 * counts) / np.sqrt(2 * (walls + counts) + 1), 0)
    return float(evidence.max()), float(middles[evidence.argmax()])


def lower_wall(counts: np.ndarray) -> np.ndarray:
    """At each place, the lower of the highest counts to its left and to its right."""
    return np.asarray(np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]))
