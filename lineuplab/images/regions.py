"""Where the panels of a whole lineup lie: a regular grid inside four margins."""

from __future__ import annotations

import math
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

from lineuplab.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL import Image

WIDEST_MARGIN = 0.45
# Below this correlation between neighbouring panels, the image does not show a grid.
CLEAR_REPEAT = 0.3


@dataclass(frozen=True)
class Margins:
    """Shares of the image's width and height."""

    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0

    def __post_init__(self) -> None:
        if not all(0 <= side <= WIDEST_MARGIN for side in astuple(self)):
            raise InputError(f"Each margin must lie from 0 to {WIDEST_MARGIN:.0%}.")

    def regions(self, rows: int, columns: int, panels: int) -> list[list[float]]:
        """Each panel's left, top, width and height, in reading order."""
        width, height = (1 - self.left - self.right) / columns, (1 - self.top - self.bottom) / rows
        boxes = (
            (self.left + index % columns * width, self.top + index // columns * height, width, height)
            for index in range(panels)
        )
        return [[round(side, 5) for side in box] for box in boxes]


def find_margins(image: Image.Image, rows: int, columns: int) -> tuple[Margins, float]:
    """The margins that axis labels and legends take, and how clearly the image repeats on this grid."""
    import numpy as np

    grey = np.asarray(image.convert("L").reduce(max(1, min(image.size) // 700)), np.float32)
    ink = np.abs(grey - np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])))
    # Whether there is ink counts for more than how dark it is: frames and backgrounds repeat, data do not.
    ink = ink.clip(0, 16)
    left, right, across = _fit(ink.mean(axis=0), columns)
    top, bottom, down = _fit(ink.mean(axis=1), rows)
    return Margins(left, top, right, bottom), math.sqrt(max(0, across * down))


def _fit(profile: NDArray[np.float32], count: int) -> tuple[float, float, float]:
    """The pitch at which the profile repeats, then the offset that puts the cuts where there is least ink."""
    import numpy as np

    size = len(profile)
    if count == 1 or size < 8 * count:
        return 0, 0, 0
    smooth = np.convolve(np.pad(profile, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    edges = np.abs(np.gradient(smooth))
    edges -= edges.mean()
    if not edges.any():
        return 0, 0, 0
    correlation = np.correlate(edges, edges, "full")[size - 1 :] / (edges @ edges)
    pitches = np.arange(0.55 * size / count, 1.02 * size / count, 0.1)
    steps = np.arange(1, count)
    # With `count` panels, a shift of k leaves count - k of them overlapping.
    scores = np.interp(np.outer(pitches, steps), np.arange(size), correlation).sum(axis=1) / ((count - 1) / 2)
    pitch, score = float(pitches[scores.argmax()]), float(scores.max())
    if score < CLEAR_REPEAT:
        return 0, 0, 0
    starts = np.arange(-0.12 * pitch, size - (count - 0.12) * pitch, 0.5)
    at_cuts = np.interp(starts[:, None] + steps * pitch, np.arange(size), smooth).mean(axis=1)
    # Wide margins leave room for a grid that is off by a whole panel, and so misses ink.
    so_far = np.arange(size), profile.cumsum()
    covered = np.interp(starts + count * pitch, *so_far) - np.interp(starts, *so_far)
    at_cuts[covered < covered.max() * (1 - 0.4 / count)] = np.inf
    emptiest = starts[at_cuts <= at_cuts.min() + 0.02 * np.ptp(profile)]
    start = float(emptiest[len(emptiest) // 2])
    before, after = np.clip([start / size, 1 - (start + count * pitch) / size], 0, WIDEST_MARGIN).round(3)
    return float(before), float(after), score * float(covered.max() / profile.sum())
