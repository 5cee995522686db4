"""Where the panels of a whole lineup lie: a regular grid inside four margins."""

from __future__ import annotations

from dataclasses import astuple, dataclass

from lineuplab.errors import InputError

WIDEST_MARGIN = 0.45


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

    @classmethod
    def around(cls, regions: list[list[float]]) -> Margins:
        lefts, tops, widths, heights = zip(*regions, strict=True)
        sides = min(lefts), min(tops), 1 - max(lefts) - widths[0], 1 - max(tops) - heights[0]
        return cls(*(min(max(round(side, 3), 0), WIDEST_MARGIN) for side in sides))

    def regions(self, rows: int, columns: int, panels: int) -> list[list[float]]:
        """Each panel's left, top, width and height, in reading order."""
        width, height = (1 - self.left - self.right) / columns, (1 - self.top - self.bottom) / rows
        boxes = (
            (self.left + index % columns * width, self.top + index // columns * height, width, height)
            for index in range(panels)
        )
        return [[round(side, 5) for side in box] for box in boxes]
