"""The kinds of panel. A new kind is a module here and an entry in `AnyPlot`."""

from typing import Annotated

from pydantic import Field

from lineuplab.plots.base import Drawing, Plot, Progress
from lineuplab.plots.histogram import Histogram
from lineuplab.plots.qq import QQ
from lineuplab.plots.residuals import Residuals
from lineuplab.plots.scatter import Scatter

AnyPlot = Annotated[
    Scatter | Residuals | QQ | Histogram,
    Field(discriminator="kind"),
]

__all__ = ["QQ", "AnyPlot", "Drawing", "Histogram", "Plot", "Progress", "Residuals", "Scatter"]
