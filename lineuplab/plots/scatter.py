"""One column against another."""

from typing import Annotated, Literal

from pydantic import ConfigDict

from lineuplab.drawing.panels import Panels
from lineuplab.kinds import NUMBER_OR_DATE, Role, Topic, column, option
from lineuplab.plots.base import Layout, Plot, Tables
from lineuplab.plots.binning import recording_step
from lineuplab.plots.cloud import cloud
from lineuplab.plots.fields import Colour, LogX, LogY, Marks, Trend
from lineuplab.plots.groups import read_colours
from lineuplab.plots.measure import Measure, read_measure


class Scatter(Plot):
    """A point for each row, to show how two columns go together.

    >>> tips = DATASETS["tips"].frame()
    >>> result = lineup(tips, Permute(columns=["tip"]), Scatter(x="total_bill", y="tip", trend="line"))
    """

    model_config = ConfigDict(title="Scatter plot")
    answers = {Topic.RELATED: 1, Topic.MODEL: 3, Topic.GROUPS: 4, Topic.OUTLIERS: 2}

    kind: Literal["scatter"] = "scatter"
    x: Annotated[str, column("Across", "The column on the horizontal axis.", NUMBER_OR_DATE)]
    y: Annotated[str, column("Upward", "The column on the vertical axis.", NUMBER_OR_DATE, Role.VALUE)]
    colour: Colour = None
    trend: Trend = "none"
    log_x: LogX = False
    log_y: LogY = False
    jitter: Annotated[
        bool, option("Jitter", "Moves whole or rounded values a little, so that they do not hide each other.")
    ] = False
    marks: Marks = "auto"

    def study_layout(self) -> Layout:
        return Layout(colour=self.colour, axes=(self.x, self.y))

    def draw(self, tables: Tables) -> Panels:
        x = read_measure(tables, self.x, "x", log=self.log_x, dates=True)
        y = read_measure(tables, self.y, "y", log=self.log_y, dates=True)
        jitter = (_jitter(x), _jitter(y)) if self.jitter else (0, 0)
        groups = read_colours(tables, self.colour)
        return cloud(x, y, groups, trend=self.trend, marks=self.marks, jitter=jitter)


def _jitter(measure: Measure) -> float:
    step = recording_step(measure.values)
    return 0.35 * step if step else 0.005 * measure.axis().span
