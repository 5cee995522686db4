"""Cells shaded by how many values fall in them, for more marks than can be told apart."""

from collections.abc import Iterable

import numpy as np

from lineuplab.aliases import Floats, Integers
from lineuplab.drawing.colours import rgb
from lineuplab.drawing.layers import Cells, Layer
from lineuplab.drawing.scene import Legend
from lineuplab.plots.binning import AxisCells
from lineuplab.plots.groups import Groups

LONE_POINT_SHADE = 0.22


def shaded_cells(
    panels: Iterable[tuple[Floats, Floats, Integers]], groups: Groups, columns: AxisCells, rows: AxisCells
) -> tuple[list[list[Layer]], Legend]:
    """Layers from each panel's x, y and group codes, on one scale of shades and tinted by the groups."""
    shape = (rows.size, columns.size, len(groups))
    counts = [
        np.bincount(
            (rows.cell_of(up) * columns.size + columns.cell_of(across)) * len(groups) + codes,
            minlength=int(np.prod(shape)),
        ).reshape(shape)
        for across, up, codes in panels
    ]
    totals = [count.sum(axis=2, keepdims=True) for count in counts]
    # The margins gather whole rows of points, and would wash out everything else.
    inner = np.s_[2 * rows.axis.margin :, 2 * columns.axis.margin :]
    # So would a few very full cells.
    occupied = np.concatenate([total[inner][total[inner] > 0] for total in totals])
    fullest = max(2, int(np.quantile(occupied, 0.98))) if len(occupied) else 2
    layers: list[list[Layer]] = []
    for count, total in zip(counts, totals, strict=True):
        # Cubing favours the commonest group, where an even blend would be muddy.
        votes = count.astype(float) ** 3
        colour = votes @ rgb(*groups.colours) / np.maximum(votes.sum(axis=2, keepdims=True), 1)
        rgba = np.rint(255 * np.concatenate([colour, _shade(total, fullest)], axis=2)).astype(np.uint8)
        layers.append([Cells(columns.edges, rows.edges, rgba, groups.colours)])
    return layers, groups.legend() or _shade_legend(fullest)


def _shade(count: Integers, fullest: int) -> Floats:
    """Opacity by the square root of the count, starting dark enough for a lone outlier to show."""
    share = ((np.sqrt(count) - 1) / (fullest**0.5 - 1)).clip(0, 1)
    return np.where(count > 0, LONE_POINT_SHADE + (1 - LONE_POINT_SHADE) * share, 0)


def _shade_legend(fullest: int) -> Legend:
    counts = np.unique(np.rint(np.linspace(1, fullest**0.5, 3) ** 2).astype(np.intp))
    greys = [round(255 - shade * (255 - 0x22)) for shade in _shade(counts, fullest)]
    entries = tuple(
        (f"{count:,}{'+' if count == fullest else ''}", "#" + f"{grey:02x}" * 3)
        for count, grey in zip(counts, greys, strict=True)
    )
    return Legend("Values in a cell", entries)
