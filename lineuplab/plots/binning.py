"""Bin edges chosen from all the panels together."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineuplab.plots.axis import MARGIN_HALF_WIDTH, Axis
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
    return np.asarray(places, np.intp)


class Grid:
    """About `cells` cells along an axis, and that axis widened to hold them.

    The cells fit the grid of the values in `panels`, if they have one. With a margin, cell 0 lies in it
    and cell 1 is the gap beside it.
    """

    def __init__(self, axis: Axis, cells: int, panels: Sequence[Floats] = ()) -> None:
        if axis.names:
            self._inner: Floats = np.arange(-0.5, len(axis.names), dtype=float)
        else:
            self._inner = shared_edges(panels, axis.low, axis.high, cells)
        self.edges = self._inner
        self.axis = replace(axis, low=self.edges[0], high=self.edges[-1])
        if axis.margin:
            strip = self.axis.missing_at + np.array([-0.5, 0.5]) * MARGIN_HALF_WIDTH * self.axis.span
            self.edges = np.concatenate([strip, self._inner])
        self.size = len(self.edges) - 1

    def cell_of(self, values: Floats) -> Integers:
        cells = bin_of(values, self._inner)
        return (cells + 2) % self.size if self.axis.margin else cells
