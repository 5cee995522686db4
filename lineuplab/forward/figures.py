"""Figures of a search for notebooks and papers. Each is a matplotlib figure, ready for `savefig`."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lineuplab.drawing.colours import ACCENT, FILL, GROUPS, GUIDE, INK, PALE
from lineuplab.forward.analysis import Analysis
from lineuplab.forward.boxcox import FAN_BAND, BoxCoxTest
from lineuplab.forward.envelopes import Envelopes, approximate_envelopes
from lineuplab.forward.groups import RandomStarts
from lineuplab.forward.search import telling_units, thin


def _axes(label: str) -> tuple[Figure, Axes]:
    figure = Figure((7.2, 4.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Subset size m")
    axes.set_ylabel(label, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _draw_envelopes(axes: Axes, envelopes: Envelopes, *, scaled: bool) -> None:
    bands = envelopes.scaled if scaled else envelopes.unscaled
    axes.fill_between(envelopes.steps, bands[0], bands[-1], color=PALE, alpha=0.5, linewidth=0)
    axes.plot(envelopes.steps, bands.T, color=GUIDE, linewidth=0.7)
    for level, values in zip(envelopes.levels, bands, strict=True):
        axes.text(envelopes.steps[-1], values[-1], f" {100 * level:g}%", va="center", size=7, color=FILL)


def dmin_figure(found: Analysis, envelopes: Envelopes | None = None, *, scaled: bool = False) -> Figure:
    """Draw the minimum distance inside its envelopes.

    Parameters
    ----------
    found
        From `forward_search`.
    envelopes
        From `simulate_envelopes`. By default they are approximated.
    scaled
        Draws the scaled distance.

    Returns
    -------
    Figure
        A matplotlib figure, ready for `savefig`.

    Examples
    --------
    >>> from lineuplab.forward import forward_search
    >>> from lineuplab.forward.figures import dmin_figure
    >>> from lineuplab.examples import DATASETS
    >>> figure = dmin_figure(forward_search(DATASETS["hbk"].frame()))
    """
    figure, axes = _axes("Minimum scaled distance" if scaled else "Minimum distance")
    n, v = found.sample.n, found.sample.v
    _draw_envelopes(axes, envelopes or approximate_envelopes(n, v), scaled=scaled)
    curve = found.search.dmin_scaled if scaled else found.search.dmin
    axes.plot(curve, color=INK)
    if m := found.signal_step:
        axes.plot(m, curve[m], "o", color=ACCENT, label=f"Signal at m = {m}")
        axes.legend(frameon=False)
    return figure


def distances_figure(found: Analysis, *, scaled: bool = True) -> Figure:
    """A curve for each unit, or for 500 that stand for them all, with the outliers in colour."""
    figure, axes = _axes("Scaled distance" if scaled else "Distance")
    steps = thin(found.search.steps[len(found.search.steps) // 4 :], 150)
    distances = found.search.distances(steps, scaled=scaled)
    for unit in telling_units(distances, 500):
        colour, alpha = (ACCENT, 0.9) if found.verdict.is_outlier[unit] else (FILL, 0.35)
        axes.plot(steps, distances[:, unit], color=colour, alpha=alpha, linewidth=0.6)
    return figure


def starts_figure(starts: RandomStarts) -> Figure:
    figure, axes = _axes("Minimum distance")
    axes.plot(starts.dmin.T, color=FILL, alpha=0.25, linewidth=0.5)
    for group, colour in zip(starts.groups, GROUPS * len(starts.groups), strict=False):
        axes.plot(group.peak_step, group.peak, "o", color=colour, label=f"A group of {group.size}")
    if starts.groups:
        axes.legend(frameon=False)
    late = np.nanmax(starts.dmin[:, starts.rows_used // 4 :])
    axes.set_ylim(top=1.15 * max([late, *(group.peak for group in starts.groups)]))
    return figure


def fan_figure(tests: Mapping[float, BoxCoxTest], column: str) -> Figure:
    figure, axes = _axes(f"Signed root of the likelihood ratio for {column}")
    axes.axhspan(-FAN_BAND, FAN_BAND, color=PALE, alpha=0.5, linewidth=0)
    for (power, test), colour in zip(tests.items(), GROUPS, strict=False):
        axes.plot(test.steps, test.signed_root, color=colour, label=f"λ = {power:g}")
    axes.legend(frameon=False)
    return figure
