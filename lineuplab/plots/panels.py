"""The drawing that every plot returns: layers for each panel on shared axes."""

from collections.abc import Sequence
from dataclasses import dataclass

from lineuplab.aliases import Progress
from lineuplab.errors import InputError
from lineuplab.plots.axis import MARGIN_HALF_WIDTH, Axis
from lineuplab.plots.colours import WASH
from lineuplab.plots.layers import Area, Layer
from lineuplab.sheet import Sheet

SMALLEST_PANEL_PX = 32
LARGEST_PANEL_PX = 2400
MAX_SHEET_PIXELS = 120_000_000


@dataclass(frozen=True)
class Legend:
    """Pairs of a name and a colour."""

    title: str
    entries: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Panels:
    """`layers` has an entry for each panel. Every panel also gets `under` and `over`."""

    x: Axis
    y: Axis
    layers: Sequence[Sequence[Layer]]
    under: Sequence[Layer] = ()
    over: Sequence[Layer] = ()
    legend: Legend | None = None
    square: bool = False
    """Whether a unit must stay as long across as upward, in figures with axes too."""

    def layers_of(self, panel: int) -> list[Layer]:
        """All that the panel shows, from the bottom up."""
        margins: list[Layer] = []
        if self.x.margin:
            edge = self.x.missing_at + MARGIN_HALF_WIDTH * self.x.span
            margins.append(Area.boxes(self.x.limits[0], edge, *self.y.limits, WASH))
        if self.y.margin:
            edge = self.y.missing_at + MARGIN_HALF_WIDTH * self.y.span
            margins.append(Area.boxes(*self.x.limits, self.y.limits[0], edge, WASH))
        return [*margins, *self.under, *self.layers[panel - 1], *self.over]

    def sheet(self, panel_px: int, *, context: bool = False, progress: Progress | None = None) -> Sheet:
        from lineuplab.plots.tiles import draw_tiles

        largest = min(LARGEST_PANEL_PX, int((MAX_SHEET_PIXELS / len(self.layers)) ** 0.5))
        if not SMALLEST_PANEL_PX <= panel_px <= largest:
            raise InputError(
                f"A panel of {panel_px} pixels cannot be drawn: with {len(self.layers)} panels, "
                f"choose from {SMALLEST_PANEL_PX} to {largest}.",
                field="panel_px",
            )
        return Sheet.from_tiles(draw_tiles(self, panel_px, context, progress))

    def explained_png(self, panel: int) -> bytes:
        from lineuplab.plots.figure import explained_png

        if not 1 <= panel <= len(self.layers):
            raise InputError(f"There is no panel {panel}: choose from 1 to {len(self.layers)}.")
        return explained_png(self, panel)
