"""Replicates come from a model that was fitted to the real data and to none of them.

So along whatever was fitted, the real residuals are zero and a replicate's vary twice as much as noise does.
We cannot refit, but the replicates show what was fitted: rows that share a parameter move together from
draw to draw. In each matrix here the first row is real, the others are draws, and a column is a data row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import TYPE_CHECKING

import numpy as np

from lineuplab.aliases import Floats, Integers
from lineuplab.errors import InputError
from lineuplab.nulls.base import plotted_columns, shows_residuals
from lineuplab.nulls.layout import codes_of

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.plots.base import Plot


STANDARD_ERRORS = 2.5
MIN_DRAWS = 3
DEGREE, WAVE_BANDS = 3, (4, 8, 16, 32, 64)
MAX_LINES = 200
# The real residuals' share of a replicate's variance, along directions that were fitted.
FLATTER = 0.7
# With this much, a model may have nearly as many parameters as rows, and any tightness is explained.
LARGE_SHARING = 0.02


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
    resid: Floats, fitted: Floats, table: pd.DataFrame, plot: Plot, response: str
) -> tuple[Floats, list[str]]:
    """Every draw's residuals, less what the fit alone puts in them and the plot would show, and notes."""
    if not shows_residuals(plot) or len(resid) <= MIN_DRAWS:
        return resid, []
    notes, original = [], resid
    variances = resid[1:].var(axis=0, ddof=1)
    for family in _directions(table, plot, response, fitted, np.sqrt(variances.mean() / len(resid))):
        parts = [part for each in family if (part := each.excess(resid, variances)) is not None]
        if parts:
            part = sum(parts[1:], parts[0])
            squares = (part**2).sum(axis=1)
            # Otherwise the rows move together because the model says that they do, as in a time series.
            if squares[0] < FLATTER * squares[1:].mean():
                resid = resid - part
    if resid is not original:
        notes.append("Trends and group means that the model fits are taken out of every panel's residuals.")
    sizes = np.sqrt((resid**2).mean(axis=1))
    if _is_tight(resid) and sizes.all():
        sharing, error = _sharing(original)
        is_large = sharing > max(STANDARD_ERRORS * error, LARGE_SHARING)
        if is_large or (sizes[0] / np.median(sizes)) ** 2 >= 1 - 8 * (sharing + 2 * error):
            resid = resid * (sizes[0] / sizes[:, None])
            notes.append(
                "Every panel's residuals are scaled to one spread, since a fit narrows only the real ones."
            )
    return resid, notes


def _is_tight(resid: Floats) -> bool:
    squares = (resid**2).sum(axis=1)
    return len(resid) > MIN_DRAWS and bool(squares[0] < np.quantile(squares[1:], 0.25))


def _sharing(resid: Floats) -> tuple[float, float]:
    """A row's summed squared correlations with the others, on average, and its error were they all zero."""
    draws = resid[1:, resid[1:].std(axis=0) > 0]
    count, rows = draws.shape
    scores = (draws - draws.mean(axis=0)) / draws.std(axis=0)
    # Products of different draws only, which are unbiased even where the spread varies from draw to draw.
    products = (scores @ scores.T)[~np.eye(count, dtype=bool)]
    unshared = ((count - (scores**4).mean(axis=0)) / (count - 1) - (count - 1) ** -2.0).sum()
    return max(float(products.var() - unshared), 0) / max(rows, 1), 2 / count


@dataclass(frozen=True)
class _Directions:
    along: Callable[[Floats], Floats]
    """Gives the part of each draw that lies along them."""
    leverage: Floats

    def excess(self, resid: Floats, variances: Floats) -> Floats | None:
        """That part, if it varies more than it would were the rows independent."""
        count = self.leverage.sum()
        if not 0.5 < count <= len(self.leverage) / 2 + 1e-6:
            return None
        part, error = self.along(resid), np.sqrt(2 / ((len(resid) - 2) * count))
        varies = part[1:].var(axis=0, ddof=1).sum() > self.leverage @ variances * (
            1 + STANDARD_ERRORS * error
        )
        return part if varies else None


def _directions(
    table: pd.DataFrame, plot: Plot, response: str, fitted: Floats, blur: float
) -> Iterator[list[_Directions]]:
    """What the plot would show of a fit: the means of groups, and curves along each axis, also by colour.

    `blur` is the error in the fitted values, which are means of draws.
    """
    shown = [name for name in plot.columns() if name in table and name != response]
    everyone = np.zeros(len(table), np.intp)
    yield [_means(everyone)]
    # Groups that are not plotted still show as clusters of fitted values.
    ordered = np.sort(fitted)
    yield [_means(np.searchsorted(ordered[:-1][np.diff(ordered) > 2 * blur], fitted))]
    groupings = [everyone]
    for name in shown:
        codes = codes_of(table, [name])
        yield [_means(codes)]
        if name in (getattr(plot, "colour", None), plot.study_layout().subject) and codes.max() < MAX_LINES:
            groupings.append(codes)
    columns = [table[name] for name in shown if table[name].dtype.kind in "iufM" and not table[name].hasnans]
    axes = [(column - column.min()).to_numpy().astype(float) for column in columns]
    axes += [np.arange(len(table), dtype=float)] * plot.uses_row_order()
    axes += [fitted] * (".fitted" in plotted_columns(plot))
    for groups, axis in product(groupings, axes):
        yield from _curves(axis, groups)


def _means(groups: Integers) -> _Directions:
    sizes = np.bincount(groups)
    return _Directions(
        lambda resid: np.array([np.bincount(groups, each) / sizes for each in resid])[:, groups],
        1 / sizes[groups],
    )


def _curves(axis: Floats, groups: Integers) -> Iterator[list[_Directions]]:
    """Within each group a line, a parabola and a cubic, one by one, and then ever shorter waves."""
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    bases = []
    for rows in members:
        values = axis[rows]
        powers = np.vander((values - values.mean()) / (values.std() or 1), DEGREE + 1, increasing=True)
        places = (values.argsort(kind="stable").argsort() + 0.5) / len(rows)
        waves = np.cos(np.pi * np.outer(places, np.arange(DEGREE + 1, WAVE_BANDS[-1])))
        most = min(len(np.unique(values)), len(rows) // 2)
        bases.append(np.linalg.qr(np.c_[powers, waves][:, : max(most, 1)])[0])

    def band(start: int, end: int) -> _Directions:
        parts = [(rows, basis[:, start:end]) for rows, basis in zip(members, bases, strict=True)]

        def along(resid: Floats) -> Floats:
            part = np.empty_like(resid)
            for rows, basis in parts:
                part[:, rows] = resid[:, rows] @ basis @ basis.T
            return part

        leverage = np.empty(len(axis))
        for rows, basis in parts:
            leverage[rows] = (basis**2).sum(axis=1)
        return _Directions(along, leverage)

    yield from ([band(degree, degree + 1)] for degree in range(1, DEGREE + 1))
    yield [band(*ends) for ends in pairwise(WAVE_BANDS)]
