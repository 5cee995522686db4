"""Trend lines and kernel densities, in time that grows with the rows and no faster."""

from collections.abc import Sequence

import numpy as np

from lineuplab.aliases import Floats
from lineuplab.plots.binning import recording_lattice

CURVE_POINTS = 60
MANY_ROWS = 5000


def straight_line(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The least-squares line. `x` is sorted and not constant."""
    centred = x - x.mean()
    at = np.linspace(x[0], x[-1], CURVE_POINTS)
    return at, y.mean() + (centred @ y) / (centred @ centred) * (at - x.mean())


def smooth_curve(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Lowess without robustness steps. `x` is sorted and not constant.

    As in R, it is fitted only where there are data, and runs straight across the gaps.
    """
    from statsmodels.nonparametric.smoothers_lowess import lowess

    # statsmodels has a fixed floor under the variance of x. Rounding joins ties that a fit has blurred.
    unit = ((x - x[0]) / (x[-1] - x[0])).round(10)
    starts = np.flatnonzero(np.diff(unit, prepend=-1))
    places, ties = unit[starts], np.diff(starts, append=len(x))
    # Where one tie fills the window, statsmodels returns its first y and R their mean. No other fit changes.
    means = (np.add.reduceat(y, starts) / ties).repeat(ties)
    # Each fit reads every row, so many rows get fewer fits than R's one in each hundredth of the range.
    delta = 0.01 if len(x) <= MANY_ROWS else 0.03
    with np.errstate(invalid="ignore"):
        fit = lowess(means, unit, it=0, delta=delta, is_sorted=True, missing="none")[starts, 1]
    # The corners lie at values of x. The even points let a line be cut where it leaves the panel.
    even = np.linspace(0, 1, 4 * CURVE_POINTS)
    beside = np.searchsorted(places, even)
    at = np.unique(np.r_[even, places[beside], places[beside - 1]])
    return x[0] + at * (x[-1] - x[0]), np.interp(at, places, fit)


def shared_bandwidth(samples: Sequence[Floats], span: float) -> float:
    """The median over the samples of Silverman's rule of thumb, as R's `bw.nrd0` has it.

    For rounded values it is at least wide enough that each possible value does not get its own peak.
    """
    widths = []
    for sample in samples:
        if len(sample) > 1 and sample[-1] > sample[0]:
            lower, upper = sorted_quantiles(sample, 0.25, 0.75)
            deviation = sample.std(ddof=1)
            widths.append(0.9 * (min(deviation, (upper - lower) / 1.34) or deviation) * len(sample) ** -0.2)
    lattice = recording_lattice(samples)
    # With only two or three possible values, their peaks are the shape.
    least = lattice.step / 2 + 1.5 * lattice.blur if lattice and span > 2.5 * lattice.step else 0
    return max(float(np.median(widths)) if widths else span / 20, least)


def kernel_density(sample: Floats, grid: Floats, bandwidth: float) -> Floats:
    """A Gaussian kernel density on an even grid that covers the sample, by linear binning.

    SciPy's `gaussian_kde` visits every row for each point, and statsmodels' binned one picks its own grid.
    """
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
    """R's default quantiles of a sorted sample, which `np.quantile` would partition again."""
    place = np.array(shares) * (len(sample) - 1)
    below, above = sample[np.floor(place).astype(int)], sample[np.ceil(place).astype(int)]
    return np.asarray(below + (above - below) * (place % 1))


def sorted_pairs(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The complete pairs by x, then by y, so that no sum depends on the order of the rows."""
    complete = ~np.isnan(x + y)
    pairs = np.sort(x[complete] + 1j * y[complete])
    return pairs.real, pairs.imag
