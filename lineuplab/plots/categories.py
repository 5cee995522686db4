"""Counts of categories: as bars or as a mosaic."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, model_validator

from lineuplab.aliases import Floats
from lineuplab.drawing.axis import Axis
from lineuplab.drawing.colours import FILL
from lineuplab.drawing.layers import Area, Layer, Rule
from lineuplab.drawing.panels import Panels
from lineuplab.kinds import GROUPING, Role, Topic, choice, column
from lineuplab.plots.base import Plot, Tables
from lineuplab.plots.fields import Colour
from lineuplab.plots.groups import Groups, read_colours, read_groups


class Bars(Plot):
    """A bar for each category, split by a second one if you choose a colour.

    >>> tips = DATASETS["tips"].frame()
    >>> result = lineup(tips, Permute(columns=["smoker"]), Bars(x="day", colour="smoker"))
    """

    model_config = ConfigDict(title="Bar chart")
    answers = {Topic.RELATED: 2, Topic.MODEL: 3, Topic.GROUPS: 6}

    kind: Literal["bars"] = "bars"
    x: Annotated[str, column("Categories", "The column whose values are counted.", GROUPING, Role.CATEGORIES)]
    colour: Colour = None
    layout: Annotated[
        Literal["side", "stacked", "shares"],
        choice(
            "Layout",
            "How the colours of one category are arranged.",
            side="Side by side",
            stacked="Stacked",
            shares="Stacked to 100%",
        ),
    ] = "side"

    @model_validator(mode="after")
    def _shares_need_colours(self) -> Self:
        if self.layout == "shares" and self.colour in (None, self.x):
            raise ValueError("bars stacked to 100% need a second column to colour by")
        return self

    def draw(self, tables: Tables) -> Panels:
        places, colours = read_groups(tables, self.x, "x"), read_colours(tables, self.colour)
        heights = _counts(places, colours)
        if self.layout == "shares":
            heights = 100 * _shares(heights)
        tops = heights if self.layout == "side" else heights.cumsum(axis=2)
        edges = np.linspace(-0.4, 0.4, len(colours) + 1)
        layers: list[list[Layer]] = [[] for _ in tables]
        for marks, top, height in zip(layers, tops, heights, strict=True):
            for code, ink in enumerate(colours.colours if self.colour else [FILL]):
                left, right = edges[code : code + 2] if self.layout == "side" else edges[[0, -1]]
                at = np.flatnonzero(height[:, code])
                marks.append(Area.boxes(at + left, at + right, (top - height)[at, code], top[at, code], ink))
        y = Axis(0, tops.max(), "Per cent" if self.layout == "shares" else "Count", "count")
        return Panels(places.axis(), y, layers, [Rule(y=0)], legend=colours.legend())


class Mosaic(Plot):
    """A tile for each pair of categories, sized by its count: unrelated categories line up.

    >>> tips = DATASETS["tips"].frame()
    >>> result = lineup(tips, Permute(columns=["smoker"]), Mosaic(x="day", y="smoker"))
    """

    model_config = ConfigDict(title="Mosaic plot")
    answers = {Topic.RELATED: 1, Topic.GROUPS: 6}

    kind: Literal["mosaic"] = "mosaic"
    x: Annotated[str, column("Across", "The categories that make the columns.", GROUPING, Role.CATEGORIES)]
    y: Annotated[
        str, column("Upward", "The categories that split and colour each column.", GROUPING, Role.VALUE)
    ]

    def draw(self, tables: Tables) -> Panels:
        places, colours = read_groups(tables, self.x, "x"), read_colours(tables, self.y, "y")
        counts = _counts(places, colours)
        lefts, rights = _spans(counts.sum(axis=2), gap=min(0.018, 0.2 / len(places)))
        bottoms, tops = _spans(counts, gap=0.01)
        layers: list[list[Layer]] = [[] for _ in tables]
        for marks, count, left, right, bottom, top in zip(
            layers, counts, lefts, rights, bottoms, tops, strict=True
        ):
            for code, ink in enumerate(colours.colours):
                at = np.flatnonzero(count[:, code])
                marks.append(
                    Area.boxes(left[at], right[at], 100 * bottom[at, code], 100 * top[at, code], ink)
                )
        names = tuple(zip(np.median(lefts + rights, axis=0) / 2, places.names, strict=True))
        x, y = Axis(0, 1, self.x, names=names, padding=0.04), Axis(0, 100, "Per cent", padding=0.04)
        return Panels(x, y, layers, legend=colours.legend())


def _counts(first: Groups, second: Groups) -> Floats:
    """By panel, first category and second category."""
    pairs = zip(first.codes, second.codes, strict=True)
    counts = [np.bincount(a * len(second) + b, minlength=len(first) * len(second)) for a, b in pairs]
    return np.array(counts, float).reshape(-1, len(first), len(second))


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1))


def _spans(counts: Floats, gap: float) -> tuple[Floats, Floats]:
    """Starts and ends from 0 to 1, with lengths in proportion to the last dimension's counts."""
    gaps = gap * np.arange(counts.shape[-1])
    lengths = _shares(counts) * (1 - gaps[-1])
    ends = lengths.cumsum(axis=-1) + gaps
    return ends - lengths, ends
