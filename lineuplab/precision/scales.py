"""What a column's ties tell of the instrument behind it: a coarser scale than its digits show, and bounds.

Each function takes the column's distinct values, in order, and how often each occurs. A scale that is
found in error does no harm, since the real values lie on it too. One that is missed marks the real panel.
"""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from lineuplab.aliases import Floats, Integers
from lineuplab.precision.grids import ConvertedGrid, Grid, ListedGrid

# Inches, feet, miles, pounds, ounces and Fahrenheit to metric, and back.
_FACTORS = np.array([2.54, 0.3048, 1.609344, 0.45359237, 28.349523125, 5 / 9])
_CONVERSIONS = np.outer(np.r_[_FACTORS, 1 / _FACTORS], [0.01, 0.1, 0.5, 1, 5, 10, 1000]).ravel()
# Means of whole numbers, and shares or percentages of a total.
_FRACTIONS = np.outer(1 / np.arange(3, 151), [1, 100]).ravel()
USUAL_STEPS = np.r_[_FRACTIONS, _CONVERSIONS, 5 / 9, 1.8]
USUAL_ORIGINS = np.r_[np.zeros(len(USUAL_STEPS) - 2), -160 / 9, 32]
# Natural logarithms of likelihood ratios, which allow for the number of steps tried.
EVIDENCE_FOR_USUAL, EVIDENCE_FOR_ANY = 8, 13
MAX_SCANNED = 80

RATING_TOPS = (5, 7, 10)
SHORT_SCALE, LONG_SCALE = 11, 101
MAX_SKEW = 1.2


def converted_grid(distinct: Floats, counts: Integers, saved: Grid) -> Grid | None:
    """The even grid that was rounded to `saved`, if the values skip too much of `saved` for chance."""
    on_grid = np.abs(saved.snap(distinct) - distinct) <= 1e-3 * saved.step
    distinct, counts = distinct[on_grid], counts[on_grid]
    if not saved.step or saved.digits or not 5 <= len(distinct) <= 2000:
        return None
    gaps = np.round(np.diff(distinct) / saved.step)
    tied_pairs, adjacent_pairs = counts @ (counts - 1), (counts[1:] * counts[:-1]) @ (gaps == 1)
    if (gaps > 1).sum() < 2 or tied_pairs <= adjacent_pairs:
        return None
    tried = [(grid, EVIDENCE_FOR_USUAL) for grid in _usual_grids(distinct, counts, saved)]
    tried += [(grid, EVIDENCE_FOR_ANY) for grid in _any_grids(distinct, saved)]
    weighed = [(_evidence(grid, distinct, counts) - needed, grid) for grid, needed in tried]
    surplus, best = max(weighed, key=lambda pair: pair[0], default=(-1, None))
    return best if surplus >= 0 else None


def _usual_grids(distinct: Floats, counts: Integers, saved: Grid) -> Iterator[ConvertedGrid]:
    possible = (1.05 * saved.step < USUAL_STEPS) & (np.ptp(distinct) / 3 > USUAL_STEPS)
    steps, origins = USUAL_STEPS[possible, None], USUAL_ORIGINS[possible, None]
    off = np.abs((distinct - origins + steps / 2) % steps - steps / 2) > 0.501 * saved.step
    # A stray, such as a height that someone did measure in centimetres.
    strays = counts.sum() // 50 if len(distinct) > SHORT_SCALE else 0
    for index in np.flatnonzero(off @ counts <= strays):
        step, origin = float(steps[index, 0]), float(origins[index, 0])
        yield ConvertedGrid(step, origin, saved=saved, seen=distinct[~off[index]])


def _any_grids(distinct: Floats, saved: Grid) -> Iterator[ConvertedGrid]:
    """The coarsest few grids that pass within half a step of `saved` of every value."""
    units = np.round((distinct - distinct[0]) / saved.step)
    gap = np.diff(units).min()
    least = max(gap - 1, 1.1)
    if len(units) > MAX_SCANNED or units[-1] / least > 2.5 * MAX_SCANNED:
        return
    steps = np.arange(least, gap + 1, 0.04 * least / units[-1])
    phases = np.sort(units % steps[:, None], axis=1)
    empty = np.diff(phases, append=phases[:, :1] + steps[:, None])
    widths = steps - empty.max(axis=1)
    fitting = np.flatnonzero(widths <= 1.02)
    for run in np.split(fitting, np.flatnonzero(np.diff(fitting) > 1) + 1)[-4:] if len(fitting) else []:
        index = run[widths[run].argmin()]
        centre = phases[index, empty[index].argmax()] - widths[index] / 2
        origin = float(distinct[0] + centre * saved.step)
        yield ConvertedGrid(float(steps[index] * saved.step), origin, saved=saved, seen=distinct)


def _evidence(grid: ConvertedGrid, distinct: Floats, counts: Integers) -> float:
    """How much likelier the values are on `grid` than anywhere on the saved one, given a smooth density."""
    apart = np.diff(np.round((grid.seen - grid.origin) / grid.step))
    # A few values that lie far apart, such as doses, fit some grid by chance.
    if apart.min() < 1 or (apart == 1).sum() < 3 or np.median(apart) > 2:
        return 0.0
    kept = np.isin(distinct, grid.seen)
    widths = (grid.snap(grid.seen + grid.step) - grid.snap(grid.seen - grid.step)) / (2 * grid.saved.step)
    strays = counts[~kept].sum()
    return float(counts[kept] @ np.log(np.maximum(widths, 1)) - strays * np.log(counts.sum()) * 2)


def listed_grid(distinct: Floats, counts: Integers, grid: Grid) -> Grid | None:
    """The values themselves, if nearly all of them recur and the common ones have gaps between them."""
    if len(distinct) < 4 or (counts == 1).sum() > counts.sum() / 20:
        return None
    gaps = np.diff(distinct)
    between_common = np.minimum(counts[1:], counts[:-1]) >= 3
    skipped = between_common & (gaps > 1.5 * grid.steps(distinct[:-1] + gaps / 2))
    if skipped.sum() < max(3, between_common.sum() / 3):
        return None
    # Titres and dilutions go up by a constant factor.
    ratios = distinct[1:] / distinct[:-1] if distinct[0] > 0 else np.zeros(1)
    by_factor = ratios.min() > 1 and np.median(ratios) < 1.05 * ratios.min()
    scale, further = np.log(distinct) if by_factor else distinct, np.arange(1, 31)
    below, above = np.diff(scale)[[0, -1]] if not by_factor else np.log([ratios.min()] * 2)
    lower, upper = scale[0] - below * further[::-1], scale[-1] + above * further
    if not by_factor and distinct[0] >= 0:
        lower = lower[lower > 0]
    scale = np.r_[lower, scale, upper]
    edges = np.r_[scale[0] - below / 2, (scale[1:] + scale[:-1]) / 2, scale[-1] + above / 2]
    if by_factor:
        lower, upper, edges = np.exp(lower), np.exp(upper), np.exp(edges)
    return ListedGrid(float(np.median(gaps)), levels=np.r_[lower, distinct, upper], edges=edges)


def with_bounds(distinct: Floats, counts: Integers, grid: Grid) -> Grid:
    """`grid`, with the ends of a rating scale or a percentage, or with a floor or ceiling that shows."""
    least, most = float(distinct[0]), float(distinct[-1])
    points = round((most - least) / grid.step) + 1 if grid.step else np.inf
    floor = _is_cut_off(distinct - least, counts, grid.step, points)
    ceiling = _is_cut_off(most - distinct[::-1], counts[::-1], grid.step, points)
    # On a fine scale, a heap at an odd value is censoring, which a lineup is there to show.
    low = least if floor and (points <= LONG_SCALE or least == 0) else -np.inf
    high = most if ceiling and (points <= LONG_SCALE or most in (1, 10, 100)) else np.inf
    # Steps that no power of ten divides, such as thirds, come from a mean or a share.
    is_fraction = isinstance(grid, ConvertedGrid) or (grid.decimals is None and grid.step > 0)
    if least >= 0 and most <= 10 and _divides(grid, 1) and (is_fraction or grid.step >= 1 / 8):
        top = 1 if most <= 1 else min(top for top in RATING_TOPS if top >= most)
        # Whole numbers from 0 that thin out before any top are counts.
        may_be_counts = least == 0 and grid.step == 1 and not (most == top and counts[-1] > 2)
        low, high = max(low, float(least >= 1)), min(high, np.inf if may_be_counts else top)
    elif (
        least >= 0
        and most <= 100
        and ((is_fraction and _divides(grid, 100)) or (most == 100 and counts[-1] > 1))
    ):
        low, high = max(low, 0), min(high, 100)
    elif least == -most and most <= 5 and grid.step == 1:
        low, high = least, most
    return replace(grid, low=low, high=high)


def _is_cut_off(inward: Floats, counts: Integers, step: float, points: float) -> bool:
    """Whether an end value is commoner than a tail that tapers would make it."""
    at_end, rows = counts[0], counts.sum()
    if not step:
        return bool(at_end >= 2)
    beside = counts[1] if points <= SHORT_SCALE else counts[1:][inward[1:] <= 3.5 * step].sum() / 3
    is_heaped = at_end >= max(3, 1.2 * beside)
    if is_heaped and at_end >= 8:
        return True
    shares = inward / inward[-1]
    mean = np.average(shares, weights=counts)
    variance, third = (np.average((shares - mean) ** power, weights=counts) for power in (2, 3))
    # Where a normal decoy would seldom pass the end, a bound makes no difference.
    beyond = rows * NormalDist(mean, variance**0.5).cdf(-step / inward[-1] / 2)
    # A long tail on one side is skew, which a bound on the other must not explain away.
    is_score = points <= SHORT_SCALE or (points <= LONG_SCALE and third < MAX_SKEW * variance**1.5)
    return bool(beyond >= 1.5 and (is_heaped or (is_score and at_end >= max(5, beside / 4))))


def _divides(grid: Grid, total: float) -> bool:
    """Whether the grid runs from 0 to `total` in whole steps."""
    if not grid.step or isinstance(grid, ListedGrid):
        return False
    parts = np.array([total, total + grid.origin]) / grid.step
    return bool(0.9 < parts[0] < 151 and np.abs(parts - np.round(parts)).max() < 0.02)
