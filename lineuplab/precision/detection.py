"""How precisely a column was recorded, so that decoys can be recorded in the same way."""

from dataclasses import replace
from itertools import product

import numpy as np

from lineuplab.aliases import Floats, Integers
from lineuplab.precision.grids import ConvertedGrid, Grid, Transform, TransformedGrid, last_digit
from lineuplab.precision.scales import converted_grid, listed_grid, with_bounds

MAX_DIGITS = 10

TRANSFORMS = (
    Transform("logarithms", np.log, np.exp, 1),
    Transform("base-10 logarithms", np.log10, lambda values: 10**values, 1),
    Transform("base-2 logarithms", np.log2, np.exp2, 1),
    Transform("square roots", np.sqrt, lambda values: values * np.abs(values), 0),
)


def find_grid(values: Floats, *, bounds: bool = True) -> Grid:
    """The coarsest grid that holds the values, but for a stray few such as an imputed mean."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 2:
        return Grid()
    size = float(np.abs(distinct).max())
    # Stata and some Parquet files hold single precision, in which 0.1 is 0.10000000149.
    single = size < 1e38 and bool((distinct.astype(np.float32) == distinct).all())
    saved = _saved_grid(distinct, np.abs(distinct) * (1.2e-7 if single else 2e-15) + size * 4e-16)
    # Without ties, whatever lies behind the digits is too fine to see.
    if counts.max() == 1:
        return saved
    grid = _transformed_grid(distinct, saved) or converted_grid(distinct, counts, saved) or saved
    grid = listed_grid(distinct, counts, grid) or grid
    if not bounds:
        return grid
    if not isinstance(grid, TransformedGrid):
        return with_bounds(distinct, counts, grid)
    plain = Grid(grid.unit, decimals=MAX_DIGITS)
    behind = with_bounds(grid.counts(distinct) * grid.unit, counts, plain)
    low, high = (
        float(grid.snap(grid.transform.apply(np.array([end])))[0]) if 0 < end < np.inf else none
        for end, none in ((behind.low, -np.inf), (behind.high, np.inf))
    )
    return replace(grid, low=low, high=high)


def _transformed_grid(distinct: Floats, saved: Grid) -> Grid | None:
    """The grid of a column that was worked out from a rounded one, such as the logarithm of a count."""
    lowest = distinct[:200]
    tolerance = saved.steps(lowest) / 2 + 2e-7 * (1 + np.abs(lowest))
    for unit, transform in product(10.0 ** np.arange(4, -4, -1), TRANSFORMS):
        grid = TransformedGrid(unit, transform=transform, unit=unit, saved=Grid())
        nearest = grid.snap(lowest)
        if (np.abs(nearest - lowest) > tolerance).any() or not np.diff(nearest).all():
            continue
        # The chance that values with no such grid would all lie this close to it must be under 1e-6.
        if np.log10(np.maximum(grid.steps(lowest) / (2 * tolerance), 1)).sum() >= 6:
            multiple = int(np.gcd.reduce(np.minimum(grid.counts(lowest), 2**53).astype(np.int64)))
            grid = replace(grid, unit=unit * multiple, saved=saved)
            return replace(grid, step=float(np.median(grid.steps(distinct))))
    return None


def _saved_grid(distinct: Floats, noise: Floats) -> Grid:
    size = float(np.abs(distinct).max())
    strays = max(1, len(distinct) // 20) if len(distinct) >= 6 else 0
    top = int(np.floor(np.log10(size)))
    span_digits = max(0, top - int(np.floor(np.log10(np.ptp(distinct)))))
    for decimals in range(span_digits - top - 1, -top + min(MAX_DIGITS + span_digits, 14)):
        unit = 10.0**-decimals
        counts = np.round(distinct / unit)
        on_grid = np.abs(distinct - counts * unit) <= noise
        if (~on_grid).sum() <= strays and np.ptp(counts[on_grid]):
            return _decimal_grid(counts[on_grid].astype(np.int64), decimals)
    return _even_grid(distinct, float(noise.max()) * 100) or Grid()


def _decimal_grid(counts: Integers, decimals: int) -> Grid:
    unit = 10.0**-decimals
    multiple = int(np.gcd.reduce(np.diff(counts))) or 1
    values = counts.astype(np.float64) * unit
    # Values saved as 1.3333, 1.6667 and 2.0000 lie on a grid that no power of ten shows.
    even = _even_grid(values, unit) if len(values) >= 6 and np.diff(counts).min() >= 10 * multiple else None
    if even:
        return ConvertedGrid(
            even.step, even.origin, saved=Grid(unit, decimals=decimals), seen=values.round(decimals)
        )
    step = multiple * unit
    return Grid(step, int(counts[0]) % multiple * unit, decimals, _significant_digits(values, step))


def _even_grid(distinct: Floats, tolerance: float) -> Grid | None:
    """A grid whose step is the smallest gap, as after a change of units."""
    gaps = np.diff(distinct)
    gaps = gaps[gaps > tolerance]
    if len(gaps) < 3 or gaps.min() < 8 * tolerance:
        return None
    step = float(np.ptp(distinct) / np.round(gaps / gaps[gaps < 1.5 * gaps.min()].mean()).sum())
    grid = Grid(step, float(distinct[0]))
    return grid if np.abs(grid.snap(distinct) - distinct).max() <= tolerance else None


def _significant_digits(values: Floats, step: float) -> int | None:
    """The number of digits kept, if large values are too often coarser than the grid for it to be chance."""
    for digits in range(1, 7):
        last = last_digit(values, digits)
        if np.abs(values - np.round(values / last) * last).max() < step / 100:
            return digits if np.log10(np.maximum(last / step, 1)).sum() >= 5 else None
    return None
