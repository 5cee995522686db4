"""Replicates come from a model that was fitted to the real data and to none of them.

So along whatever was fitted, the real residuals are zero and a replicate's vary twice as much as noise does.
We cannot refit, but the replicates show what was fitted: rows that share a parameter move together from
draw to draw. In each matrix here the first row is real, the others are draws, and a column is a data row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from lineuplab.errors import InputError
from lineuplab.nulls.base import plotted_columns
from lineuplab.nulls.cleaning import Floats
from lineuplab.nulls.layout import codes_of

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.plots.base import Plot

Projection = tuple[Callable[[Floats], Floats], Floats]
"""A function that gives the part of each draw that lies along some directions, and each row's leverage."""

STANDARD_ERRORS = 2.5
FEWEST_DRAWS = 3
DEGREE = 3


def require_fair_plot(resid: Floats, plot: Plot, response: str) -> None:
    """Refuse a plot that evening out the residuals cannot mend, if the fit is large enough to show in it."""
    layout = plot.study_layout()
    shows_neighbours = bool(layout.position) or layout.lagged
    if not (response in plot.columns() or shows_neighbours) or not _is_tight(resid):
        return
    sharing, error = _sharing(resid)
    rows = resid.shape[1]
    # The inverse of sharing = x (1 - x) / (1 + x)², for a model with x coefficients to a row.
    fitted = 2 * sharing / (1 - 2 * sharing + np.sqrt(max(1 - 8 * sharing, 0))) if sharing < 1 / 8 else 1
    if sharing > STANDARD_ERRORS * error and fitted * rows - 1 > 0.9 * np.sqrt(rows):
        raise InputError(
            f"The model has so many parameters for {rows:,} rows that the real “{response}” lies closer to "
            "its fit than a replicate does, and this plot would show that even if the model is right. Plot "
            "the residuals, as points, by group or as a distribution.",
            field="plot",
        )


def evened_residuals(
    resid: Floats, fitted: Floats, table: pd.DataFrame, plot: Plot, response: str, *, is_discrete: bool
) -> tuple[Floats, list[str]]:
    """Every draw's residuals, less what the fit alone puts in them and the plot would show, and notes."""
    if not {".resid", ".std_resid"} & set(plotted_columns(plot)) or len(resid) <= FEWEST_DRAWS:
        return resid, []
    notes, original = [], resid
    variances = resid[1:].var(axis=0, ddof=1)
    shown = [name for name in plot.columns() if name in table and name != response]
    for along, leverage in _projections(table, shown, fitted):
        if leverage.sum() <= len(leverage) / 2 + 1e-6:
            part, noise = along(resid), leverage @ variances
            error = np.sqrt(2 / ((len(resid) - 2) * leverage.sum()))
            if part[1:].var(axis=0, ddof=1).sum() > noise * (1 + STANDARD_ERRORS * error):
                resid = resid - part
    if resid is not original:
        notes.append("Trends and group means that the model fits are taken out of every panel's residuals.")
    sizes = np.sqrt((resid**2).mean(axis=1))
    if _is_tight(resid) and sizes.all():
        sharing, error = _sharing(original)
        # A model for counts has no spread to fit, so counts may truly vary less than it says.
        if not is_discrete or (sizes[0] / np.median(sizes)) ** 2 >= 1 - 8 * (sharing + 2 * error):
            resid = resid * (sizes[0] / sizes[:, None])
            notes.append(
                "Every panel's residuals are scaled to one spread, since the fit narrows only the real ones."
            )
    return resid, notes


def _is_tight(resid: Floats) -> bool:
    squares = (resid**2).sum(axis=1)
    return len(resid) > FEWEST_DRAWS and bool(squares[0] < np.quantile(squares[1:], 0.25))


def _sharing(resid: Floats) -> tuple[float, float]:
    """A row's summed squared correlations with the others, on average, and its error were they all zero."""
    draws = resid[1:, resid[1:].std(axis=0) > 0]
    count, rows = draws.shape
    scores = (draws - draws.mean(axis=0)) / draws.std(axis=0)
    # Products of different draws only, which are unbiased even where the spread varies from draw to draw.
    products = (scores @ scores.T)[~np.eye(count, dtype=bool)]
    unshared = ((count - (scores**4).mean(axis=0)) / (count - 1) - (count - 1) ** -2.0).sum()
    return max(float(products.var() - unshared), 0) / max(rows, 1), 2 / count


def _projections(table: pd.DataFrame, shown: list[str], fitted: Floats) -> Iterator[Projection]:
    """The mean, the means of the groups shown, and curves along the columns shown and the fitted values."""
    yield _onto_groups(np.zeros(len(table), np.intp))
    for name in shown:
        column = table[name]
        if column.dtype.kind in "iufM" and not column.hasnans:
            yield from _onto_curves((column - column.min()).to_numpy().astype(float), DEGREE)
        yield _onto_groups(codes_of(table, [name]))
    yield from _onto_curves(fitted, 1)


def _onto_groups(codes: np.typing.NDArray[np.intp]) -> Projection:
    sizes = np.bincount(codes)
    return lambda resid: np.array([np.bincount(codes, each) / sizes for each in resid])[:, codes], 1 / sizes[
        codes
    ]


def _onto_curves(values: Floats, degree: int) -> Iterator[Projection]:
    degree = min(degree, len(np.unique(values)) - 1)
    powers = np.vander((values - values.mean()) / (values.std() or 1), degree + 1, increasing=True)
    for direction in np.linalg.qr(powers)[0].T[1:]:
        yield _onto(direction)


def _onto(direction: Floats) -> Projection:
    return lambda resid: np.outer(resid @ direction, direction), direction**2
