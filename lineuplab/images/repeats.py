"""Reading a lineup's grid from its picture, along one direction at a time.

Panels share their frames, strips and scales, so the amount of ink repeats from one to the next.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from lineuplab.aliases import Floats
from lineuplab.images.regions import WIDEST_MARGIN, Margins

WORKING_PX = 700
MAX_COUNT = 12
MIN_PITCH_PX = 12
PITCHES_TRIED = 5


@dataclass(frozen=True)
class Repeat:
    """`count` panels in a line, between two margins that are shares of the picture."""

    count: int
    before: float
    after: float
    likeness: float = 0
    """The average correlation between the panels' ink."""
    covered: float = 1
    """The share of all ink that lies in them."""

    @property
    def merit(self) -> float:
        return self.likeness * self.covered

    @property
    def is_clear(self) -> bool:
        fits = self.count == 1 or (self.likeness > 0.7 and self.covered > 0.85)
        return fits and max(self.before, self.after) <= WIDEST_MARGIN

    def refutes(self, other: "Repeat") -> bool:
        # Pairs of panels repeat as well as single ones do.
        if self.count % other.count == 0:
            return self.likeness > 0.95 and self.merit > max(other.merit - 0.02, 0.9)
        return (
            self.likeness > 0.85 and self.covered > 0.85 and self.merit > other.merit * (1 + 0.6 / self.count)
        )


@dataclass(frozen=True)
class Finding:
    margins: Margins
    is_clear: bool
    shape: tuple[int, int]
    """The rows and columns that were expected, unless the picture clearly has others."""


def find_grid_of_panels(image: Image.Image, rows: int, columns: int) -> Finding:
    """The margins that axes, titles and legends take around so many panels."""
    grey = np.asarray(image.convert("L").reduce(max(1, min(image.size) // WORKING_PX)), float)
    ink = np.abs(grey - np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])))
    # Whether there is ink counts for more than how dark it is: frames and backgrounds repeat, data do not.
    ink = ink.clip(0, 16)
    down, are_rows_clear, seen_rows = _along(ink.mean(axis=1), rows)
    across, are_columns_clear, seen_columns = _along(ink.mean(axis=0), columns)
    sides = np.clip([across.before, down.before, across.after, down.after], 0, WIDEST_MARGIN).round(3)
    return Finding(Margins(*sides.tolist()), are_rows_clear and are_columns_clear, (seen_rows, seen_columns))


def _along(profile: Floats, count: int) -> tuple[Repeat, bool, int]:
    """The best fit of `count` panels, whether it is beyond doubt, and the number that the picture shows."""
    line = _Line(profile)
    expected, others = line.fit(count), [line.fit(each) for each in range(2, MAX_COUNT + 1) if each != count]
    finer = max((other.merit for other in others if other.count % count == 0), default=0)
    # Within a single panel, grid lines can pass for panels.
    rivals = [other for other in others if count > 1 and other.refutes(expected)]
    best = max((rival.merit for rival in rivals), default=0)
    seen = max((rival.count for rival in rivals if rival.merit > best - 0.02), default=count)
    return expected, expected.is_clear and finer < max(expected.merit - 0.15, 0.83), seen


class _Line:
    def __init__(self, profile: Floats) -> None:
        inked = np.flatnonzero(profile > 0.01 * profile.max())
        self.first, self.last = (int(inked[0]), int(inked[-1]) + 1) if len(inked) else (0, len(profile))
        self.profile = np.convolve(np.pad(profile, 1), [0.25, 0.5, 0.25], "valid")
        # Roots, so that one heavy axis does not drown the panels' lighter edges.
        edges = np.sqrt(np.abs(np.diff(self.profile, prepend=0)))[self.first : self.last]
        self.echo = np.correlate(edges - edges.mean(), edges - edges.mean(), "full")[len(edges) - 1 :]

    def fit(self, count: int) -> Repeat:
        size, extent = len(self.profile), self.last - self.first
        whole = Repeat(count, self.first / size, 1 - self.last / size)
        if count == 1 or extent < MIN_PITCH_PX * count or not self.profile.any():
            return whole
        # Axes and a legend may take half of the picture. Grid lines echo too, so several pitches are tried.
        pitches = np.arange(0.5 * extent / count, 1.2 * extent / count, 0.1)
        shifts = np.outer(pitches, np.arange(1, count))
        echoes = np.interp(shifts, np.arange(extent), self.echo, right=0).sum(axis=1)
        peaks = 1 + np.flatnonzero((echoes[1:-1] > echoes[:-2]) & (echoes[1:-1] >= echoes[2:]))
        loudest = pitches[peaks[np.argsort(-echoes[peaks])][:PITCHES_TRIED]]
        return max(
            [whole, *(self._placed(count, float(pitch)) for pitch in loudest)], key=lambda fit: fit.merit
        )

    def _placed(self, count: int, pitch: float) -> Repeat:
        """With the cuts between panels where there is least ink."""
        profile, size = self.profile, len(self.profile)
        slack, pixels = self.last - self.first - count * pitch, np.arange(size)
        starts = self.first + np.arange(min(slack, 0) - pitch / 4, max(slack, 0) + pitch / 4, 0.5)
        at_cuts = np.interp(starts[:, None] + np.arange(1, count) * pitch, pixels, profile).mean(axis=1)
        so_far = profile.cumsum() / profile.sum()
        covered = np.interp(starts + count * pitch, pixels, so_far) - np.interp(starts, pixels, so_far)
        # A grid that is off by a part of a panel may cut through white too, but it misses ink.
        at_cuts[covered < covered.max() * (1 - 0.25 / count)] = np.inf
        emptiest = np.flatnonzero(at_cuts <= at_cuts.min() + 0.02 * np.ptp(profile))
        gap = max(np.split(emptiest, np.flatnonzero(np.diff(emptiest) > 1) + 1), key=len)
        best = gap[len(gap) // 2]
        cells = np.interp(
            starts[best] + np.arange(count)[:, None] * pitch + np.arange(pitch), pixels, profile
        )
        cells -= cells.mean(axis=1, keepdims=True)
        cells /= np.linalg.norm(cells, axis=1, keepdims=True) + 1e-9
        likeness = (cells @ cells.T)[np.triu_indices(count, 1)].mean()
        return Repeat(
            count, starts[best] / size, 1 - (starts[best] + count * pitch) / size, likeness, covered[best]
        )
