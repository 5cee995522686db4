"""Values over time, joined by a line for each subject."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import ConfigDict

from lineuplab.plots.base import Plot
from lineuplab.plots.cloud import placed, trend_lines
from lineuplab.plots.fields import (
    GROUPING,
    NUMBER_OR_DATE,
    Colour,
    LogY,
    NumberOrResiduals,
    Trend,
    column,
)
from lineuplab.plots.groups import Groups, read_colours, read_groups
from lineuplab.plots.layers import (
    Floats,
    Integers,
    Layer,
    Line,
    Points,
    Rule,
    point_style,
)
from lineuplab.plots.measure import (
    Measure,
    read_measure,
    read_or_residuals,
)
from lineuplab.plots.panels import Panels

if TYPE_CHECKING:
    import pandas as pd


Time = Annotated[
    str | None,
    column("Time", "When each value was taken.", NUMBER_OR_DATE, empty="The order of the rows"),
]
Subject = Annotated[
    str | None,
    column("Subject", "Makes a separate series for each of its values.", GROUPING, empty="One series"),
]

MOST_SUBJECTS = 20_000
MOST_STROKES = 150
LINE_COLUMNS = 400


class Series(Plot):
    """Values joined in order of time, to show trends, cycles and runs."""

    model_config = ConfigDict(title="Time series")

    kind: Literal["series"] = "series"
    x: Time = None
    y: NumberOrResiduals = None
    subject: Subject = None
    colour: Colour = None
    trend: Trend = "none"
    log_y: LogY = False

    def model_columns(self) -> list[str]:
        return [".resid"] if self.y is None else []

    def uses_row_order(self) -> bool:
        return self.x is None

    def draw(self, tables: Sequence[pd.DataFrame]) -> Panels:
        y = read_or_residuals(tables, self.y, "y", log=self.log_y)
        subjects, groups = read_subjects(tables, self.subject), read_colours(tables, self.colour)
        lines = [own * len(groups) + group for own, group in zip(subjects.codes, groups.codes, strict=True)]
        x = read_time(tables, self.x, subjects)
        x_axis, y_axis = x.axis(), y.axis()
        count = len(subjects) if self.subject else len(groups)
        width = float(np.interp(np.log10(y.rows), [1.5, 2.8, 3.5], [0.011, 0.0065, 0.004]))
        opacity = float(np.interp(np.log10(count), [0.5, 1.5, 3], [1, 0.75, 0.25]))
        radius, dot_opacity = point_style(int(np.clip(y.rows, 300, 1000)))

        layers: list[list[Layer]] = []
        for times, values, line, codes in zip(x.values, y.values, lines, groups.codes, strict=True):
            order = np.lexsort((values, times, line))
            times, values, line, codes = times[order], values[order], line[order], codes[order]
            marks: list[Layer] = [
                Line(across, up, groups.colours[code], width, opacity)
                for across, up, code in _strokes(times, values, line, codes)
            ]
            # A value with no neighbour to join, or with a part missing, would otherwise not show.
            whole = ~np.isnan(times + values)
            joined = whole[1:] & whole[:-1] & (line[1:] == line[:-1])
            alone = np.flatnonzero(~(np.append(joined, False) | np.append(False, joined)))
            rng = np.random.default_rng(1)
            alone = rng.permutation(alone)
            dots = placed(times[alone], x_axis, 0, rng), placed(values[alone], y_axis, 0, rng)
            marks.append(Points(*dots, radius, dot_opacity, groups.colours, codes[alone]))
            if self.trend != "none":
                marks += trend_lines(times, values, codes, groups, self.trend, y_axis)
            layers.append(marks)
        return Panels(x_axis, y_axis, layers, [] if self.y else [Rule(y=0)], legend=groups.legend())


def read_subjects(tables: Sequence[pd.DataFrame], name: str | None) -> Groups:
    return read_groups(tables, name, "subject", most=MOST_SUBJECTS, room="series in one panel")


def read_time(tables: Sequence[pd.DataFrame], name: str | None, subjects: Groups) -> Measure:
    """With no time column, each subject's rows are counted from 1."""
    if name is not None:
        return read_measure(tables, name, "x", dates=True)
    counts = []
    for codes in subjects.codes:
        order = np.argsort(codes, kind="stable")
        count = np.empty(len(codes))
        count[order] = np.arange(1, len(codes) + 1) - np.searchsorted(codes[order], codes[order])
        counts.append(count)
    return Measure(counts, "Row", "count")


def _strokes(x: Floats, y: Floats, line: Integers, codes: Integers) -> list[tuple[Floats, Floats, int]]:
    """The lines with their colours, shuffled so that no group lies on top. Many lines share a stroke."""
    starts = np.flatnonzero(np.diff(line, prepend=-1))
    if len(starts) <= MOST_STROKES:
        pieces = zip(np.split(x, starts[1:]), np.split(y, starts[1:]), codes[starts], strict=True)
        strokes = [(*_outline(across, up), int(code)) for across, up, code in pieces]
    else:
        x, y = np.insert(x, starts, np.nan), np.insert(y, starts, np.nan)
        lengths = np.diff(starts, append=len(line)) + 1
        stroke = np.repeat(codes[starts] * MOST_STROKES + np.arange(len(starts)) % 40, lengths)
        strokes = [(x[stroke == key], y[stroke == key], key // MOST_STROKES) for key in np.unique(stroke)]
    return [strokes[index] for index in np.random.default_rng(0).permutation(len(strokes))]


def _outline(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A long series cut down to the first, lowest, highest and last value in each narrow column."""
    if len(x) <= 4 * LINE_COLUMNS:
        return x, y
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    if len(x) < 2 or x[0] == x[-1]:
        return x, y
    starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], LINE_COLUMNS, endpoint=False)))
    ends = np.append(starts[1:], len(x)) - 1
    low, high = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
    first, last = (np.where(np.isnan(y[at]), low, y[at]) for at in (starts, ends))
    falls = first > last
    heights = [first, np.where(falls, high, low), np.where(falls, low, high), last]
    return np.column_stack([x[starts], x[starts], x[ends], x[ends]]).ravel(), np.column_stack(heights).ravel()
