"""Sorted values against the quantiles of a reference distribution."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, model_validator

from lineuplab.aliases import Floats, Integers
from lineuplab.drawing.axis import Axis
from lineuplab.drawing.colours import ACCENT
from lineuplab.drawing.layers import MEDIUM, Line, Points, point_style
from lineuplab.drawing.panels import Panels
from lineuplab.errors import InputError
from lineuplab.kinds import Topic, choice, option
from lineuplab.plots.base import Plot, Tables
from lineuplab.plots.fields import NumberOrResiduals, Standardised
from lineuplab.plots.measure import read_model, read_or_residuals
from lineuplab.plots.smoothing import sorted_quantiles

ReferenceFamily = Literal["normal", "exponential", "uniform", "logistic"]

TAIL_POINTS = 400
MIDDLE_POINTS = 1200


class QQ(Plot):
    """Sorted values against where a distribution would put them, to show skew and heavy tails.

    >>> tips = DATASETS["tips"].frame()
    >>> result = lineup(tips, Distribution(column="tip"), QQ(x="tip"))
    """

    model_config = ConfigDict(title="Q-Q plot")
    answers = {Topic.MODEL: 1, Topic.DISTRIBUTION: 2}

    kind: Literal["qq"] = "qq"
    x: NumberOrResiduals = None
    detrended: Annotated[
        bool,
        option("Detrend", "Shows the distance from the line, so that small departures are easier to see."),
    ] = False
    reference: Annotated[
        ReferenceFamily,
        choice(
            "Compare with",
            "Values from this distribution fall along the line.",
            normal="Normal",
            exponential="Exponential",
            uniform="Uniform",
            logistic="Logistic",
        ),
    ] = "normal"
    standardised: Standardised = False
    log_y: Annotated[
        bool, option("Log scale", "Compares the logarithms, so that log-normal values fall along the line.")
    ] = False

    @model_validator(mode="after")
    def _standardise_residuals_only(self) -> Self:
        if self.standardised and self.x is not None:
            raise ValueError(f"only a model's residuals can be standardised, not the column “{self.x}”")
        return self

    def model_columns(self) -> list[str]:
        return [] if self.x is not None else [".std_resid" if self.standardised else ".resid"]

    def draw(self, tables: Tables) -> Panels:
        if self.standardised and not self.log_y:
            measure = read_model(tables, ".std_resid")
        else:
            measure = read_or_residuals(tables, self.x, "x", log=self.log_y)
        samples = measure.sorted()
        if min(map(len, samples)) < 3:
            raise InputError(f"A Q-Q plot needs at least 3 values of “{measure.label}”.", field="x")
        quartiles = _quantiles(self.reference, np.array([0.25, 0.75]))
        radius, opacity = point_style(min(measure.rows, 600))
        points, lines = [], []
        for sample in samples:
            ranks = _shown_ranks(len(sample))
            offset = 3 / 8 if len(sample) <= 10 else 1 / 2  # As in R's ppoints.
            expected = _quantiles(self.reference, (ranks + 1 - offset) / (len(sample) + 1 - 2 * offset))
            lower, upper = sorted_quantiles(sample, 0.25, 0.75)
            line = lower + (upper - lower) / (quartiles[1] - quartiles[0]) * (expected - quartiles[0])
            shown = sample[ranks] - line if self.detrended else sample[ranks]
            points.append(Points(expected, shown, radius, opacity))
            lines.append(Line(expected[[0, -1]], 0 if self.detrended else line[[0, -1]], ACCENT, MEDIUM))

        x = Axis.covering([layer.x for layer in points], f"{self.reference.capitalize()} quantile")
        y = Axis.covering([layer.y for layer in points], measure.label, measure.scale)
        if self.detrended:
            units = f"log₁₀ {measure.label}" if self.log_y else measure.label
            y = replace(y, label=f"{units} less the line", scale="linear")
        return Panels(x, y, list(zip(lines, points, strict=True)))


def _shown_ranks(count: int) -> Integers:
    """Every rank in the tails. In the middle of a large sample, far more points overlap than can show."""
    if count <= 2 * TAIL_POINTS + MIDDLE_POINTS:
        return np.arange(count)
    tail = np.arange(TAIL_POINTS)
    outward = np.geomspace(TAIL_POINTS, count / 2, MIDDLE_POINTS // 2).astype(np.intp)
    return np.unique(np.concatenate([tail, outward, count - 1 - outward, count - 1 - tail]))


def _quantiles(reference: ReferenceFamily, shares: Floats) -> Floats:
    from scipy.special import logit, ndtri

    if reference == "normal":
        return np.asarray(ndtri(shares))
    if reference == "logistic":
        return np.asarray(logit(shares))
    return -np.log1p(-shares) if reference == "exponential" else shares
