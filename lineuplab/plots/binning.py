"""Bin edges chosen from all the panels together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lineuplab.aliases import Floats, Integers
from lineuplab.drawing.axis import MARGIN_HALF_WIDTH, Axis

MAX_GRID_POINTS = 2000
# With more possible values than this, a bin holds so many that one more or less does not show.
MAX_TWICE_ROUNDED = 500
# So many rows would have had the values that a grid rules out, were there no such grid.
MIN_UNSEEN = 12


@dataclass(frozen=True)
class Lattice:
    """The possible values: `origin` plus whole steps. A second rounding strews them over `blur`."""

    origin: float
    step: float
    blur: float = 0

    def places(self, values: Floats) -> Floats:
        return np.rint((values - self.origin) / self.step)


def recording_lattice(panels: Sequence[Floats]) -> Lattice | None:
    """The grid that all the values lie on, such as whole numbers for counts, if there is a coarse one."""
    distinct = np.empty(0)
    found = []
    for values in panels:
        found.append(np.unique(values[~np.isnan(values)], return_counts=True))
        distinct = np.union1d(distinct, found[-1][0])
        if len(distinct) > 2 * MAX_GRID_POINTS:
            return None
    if len(distinct) < 2:
        return None
    # 0.3 as typed and 0.3 as computed may differ in the last bit.
    distinct = distinct[np.r_[True, np.diff(distinct) > 1e-9 * np.ptp(distinct)]]
    ties = np.zeros(len(distinct))
    for own, counts in found:
        np.maximum.at(ties, np.searchsorted(distinct, own, "right") - 1, counts - 1)
    return _twice_rounded(distinct, ties) or _even(distinct)


def recording_step(panels: Sequence[Floats]) -> float | None:
    lattice = recording_lattice(panels)
    return lattice.step if lattice else None


def _even(distinct: Floats) -> Lattice | None:
    offsets = distinct - distinct[0]
    steps = round(offsets[-1] / np.diff(offsets).min())
    multiples = offsets / offsets[-1] * steps
    on_grid = steps <= MAX_GRID_POINTS and np.abs(multiples - np.rint(multiples)).max() < 1e-4
    return Lattice(float(distinct[0]), float(offsets[-1] / steps)) if on_grid else None


def _twice_rounded(distinct: Floats, ties: Floats) -> Lattice | None:
    """The coarsest grid that gives these values when rounded again, as inches give whole centimetres."""
    gaps, span = np.diff(distinct), np.ptp(distinct)
    # Neighbours are then 2 or 3 cm apart: their gaps differ by the unit of the second rounding.
    sizes = np.diff(np.sort(np.r_[0, gaps]))
    sizes = sizes[sizes > 4e-7 * np.abs(distinct).max()]  # Less is the noise of single precision.
    if len(distinct) < 4 or not len(sizes):
        return None
    unit, least = sizes.min(), gaps.min()
    # A value that never occurs is taken to be impossible only if both its neighbours are common.
    skipped = np.where(gaps < least + 1.5 * unit, np.rint(gaps / unit) - 1, 0)
    unseen = skipped * np.minimum(ties[:-1], ties[1:])
    if np.count_nonzero(unseen) < 2 or unseen.sum() < MIN_UNSEEN:
        return None
    fewest, most = (span - unit) / (least + unit), (span + unit) / max(least - unit, 1.05 * unit)
    for count in range(max(len(gaps), int(fewest)), min(math.ceil(most), MAX_TWICE_ROUNDED) + 1):
        steps = (span + unit * np.linspace(-1, 1, 41)[:, None]) / count
        # On the right grid, the remainders huddle within one unit and leave the rest of a step empty.
        remainders = np.sort((distinct - distinct[0]) % steps, axis=1)
        blurs = steps - np.diff(remainders, append=remainders[:, :1] + steps)
        rows, ends = np.nonzero((blurs < 1.03 * unit) & (steps > 1.03 * unit))
        for blur, row, end in sorted(zip(blurs[rows, ends], rows, ends, strict=True)):
            lattice = Lattice(distinct[0] + remainders[row, end] - blur / 2, steps[row, 0], blur)
            apart = np.diff(lattice.places(distinct))
            # Steps of 1.5 come that near to any whole numbers, but only by giving two of them one place.
            if apart.all() and unseen[apart == 1].sum() >= MIN_UNSEEN:
                return lattice
    return None


def shared_edges(panels: Sequence[Floats], low: float, high: float, bins: int) -> Floats:
    """About `bins` equal bins from `low` to `high`.

    Rounded values get bins that each hold the same number of possible values, with the edges between
    them. Otherwise the bars would form a comb, and rounding error would decide a value's bin.
    """
    lattice = recording_lattice(panels)
    if lattice is None:
        return np.linspace(low, high, bins + 1)
    first, last = lattice.places(np.array([low, high]))
    possible = int(last - first) + 1
    each = max(1, round(possible / bins))
    places = first - 0.5 + each * np.arange(math.ceil(possible / each) + 1)
    return np.asarray(lattice.origin + lattice.step * places)


def bin_of(values: Floats, edges: Floats) -> Integers:
    """Each value's bin among equal bins. A missing value gets the bin after the last."""
    bins = len(edges) - 1
    places = ((values - edges[0]) * (bins / (edges[-1] - edges[0]))).clip(0, bins - 1)
    places[np.isnan(places)] = bins
    return np.asarray(places, np.intp)


class AxisCells:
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
