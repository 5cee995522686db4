"""Bin edges chosen from all the panels together."""

import math
from collections.abc import Sequence

import numpy as np

from lineuplab.plots.layers import Floats, Integers

MOST_GRID_POINTS = 2000


def recording_step(panels: Sequence[Floats]) -> float | None:
    """The step of the grid that all the values lie on, such as 1 for counts, if there is a coarse one."""
    distinct = np.empty(0)
    for values in panels:
        distinct = np.union1d(distinct, values[~np.isnan(values)])
        if len(distinct) > 2 * MOST_GRID_POINTS:
            return None
    if len(distinct) < 2:
        return None
    offsets = distinct - distinct[0]
    gaps = np.diff(offsets)
    # 0.3 as typed and 0.3 as computed may differ in the last bit.
    smallest = gaps[gaps > 1e-9 * offsets[-1]].min()
    steps = round(offsets[-1] / smallest)
    multiples = offsets / offsets[-1] * steps
    on_grid = steps <= MOST_GRID_POINTS and np.abs(multiples - np.rint(multiples)).max() < 1e-4
    return float(offsets[-1] / steps) if on_grid else None


def shared_edges(panels: Sequence[Floats], low: float, high: float, bins: int) -> Floats:
    """About `bins` equal bins from `low` to `high`.

    Rounded values get bins that each hold the same number of possible values, with the edges between
    them. Otherwise the bars would form a comb, and rounding error would decide a value's bin.
    """
    step = recording_step(panels)
    if step is None:
        return np.linspace(low, high, bins + 1)
    possible = round((high - low) / step) + 1
    each = max(1, round(possible / bins))
    return low - step / 2 + step * each * np.arange(math.ceil(possible / each) + 1, dtype=float)


def bin_of(values: Floats, edges: Floats) -> Integers:
    """Each value's bin among equal bins. A missing value gets the bin after the last."""
    bins = len(edges) - 1
    places = ((values - edges[0]) * (bins / (edges[-1] - edges[0]))).clip(0, bins - 1)
    places[np.isnan(places)] = bins
    return places.astype(np.intp)
