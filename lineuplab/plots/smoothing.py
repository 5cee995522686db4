"""Trend lines and kernel densities, in time that grows with the rows and no faster."""

from collections.abc import Iterable

import numpy as np

from lineuplab.plots.layers import Floats

SPAN = 2 / 3
CURVE_POINTS = 60
MOST_RUNS = 300


def straight_line(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The least-squares line. `x` is sorted and not constant."""
    centred = x - x.mean()
    at = np.linspace(x[0], x[-1], CURVE_POINTS)
    return at, y.mean() + (centred @ y) / (centred @ centred) * (at - x.mean())


def smooth_curve(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Local linear regression with tricube weights, as in lowess. `x` is sorted and not constant.

    Runs of neighbouring points share one weight, which is exact up to `MOST_RUNS` points.
    """
    unit = (x - x[0]) / (x[-1] - x[0])
    starts = np.linspace(0, len(x), min(len(x), MOST_RUNS), endpoint=False).astype(int)
    terms = (np.ones(len(x)), unit, unit * unit, y, unit * y)
    sums = np.column_stack([np.add.reduceat(term, starts) for term in terms])
    centres = sums[:, 1] / sums[:, 0]
    at = np.linspace(0, 1, CURVE_POINTS)
    distance = np.abs(at[:, None] - centres)
    nearest = min(len(starts), max(4, int(SPAN * len(starts)))) - 1
    reach = np.partition(distance, nearest, axis=1)[:, nearest]
    # Among tied x the nearest points may all be at one place, and a line needs two.
    places = np.unique(centres.round(9))
    reach = np.maximum(reach, 1.05 * np.sort(np.abs(at[:, None] - places), axis=1)[:, :2].max(axis=1))
    far = np.minimum(distance / reach[:, None], 1)
    near = 1 - far * far * far
    count, *weighted = ((near * near * near) @ sums).T
    mean_x, mean_xx, mean_y, mean_xy = np.array(weighted) / np.where(count > 0, count, np.nan)
    slope = (mean_xy - mean_x * mean_y) / (mean_xx - mean_x**2 + 1e-12)
    return x[0] + at * (x[-1] - x[0]), mean_y + slope * (at - mean_x)


def shared_bandwidth(samples: Iterable[Floats], span: float) -> float:
    """The median over the samples of Silverman's rule of thumb, as R's `bw.nrd0` has it."""
    widths = []
    for sample in samples:
        if len(sample) > 1 and sample[-1] > sample[0]:
            lower, upper = sorted_quantiles(sample, 0.25, 0.75)
            deviation = sample.std(ddof=1)
            widths.append(0.9 * (min(deviation, (upper - lower) / 1.34) or deviation) * len(sample) ** -0.2)
    return float(np.median(widths)) if widths else span / 20


def kernel_density(sample: Floats, grid: Floats, bandwidth: float) -> Floats:
    """A Gaussian kernel density on an even grid that covers the sample, by linear binning."""
    step = (grid[-1] - grid[0]) / (len(grid) - 1)
    place = (sample - grid[0]) / step
    below = place.astype(np.intp).clip(0, len(grid) - 2)
    share = place - below
    mass = np.bincount(below, 1 - share, len(grid)) + np.bincount(below + 1, share, len(grid))
    reach = min(len(grid), int(5 * bandwidth / step) + 1)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * (step / bandwidth)) ** 2)
    smoothed = np.convolve(mass, kernel / kernel.sum())[reach:-reach]
    return np.asarray(smoothed / (max(len(sample), 1) * step))


def sorted_quantiles(sample: Floats, *shares: float) -> Floats:
    """R's default quantiles of a sample that is already in order."""
    place = np.array(shares) * (len(sample) - 1)
    below, above = sample[np.floor(place).astype(int)], sample[np.ceil(place).astype(int)]
    return np.asarray(below + (above - below) * (place % 1))
