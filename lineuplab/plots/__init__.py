"""The kinds of panel. A new kind is a module here and an entry in `AnyPlot`."""

from typing import Annotated

from pydantic import Field

from lineuplab.aliases import Progress
from lineuplab.plots.autocorrelation import Autocorrelation
from lineuplab.plots.base import Drawing, Plot
from lineuplab.plots.binned_residuals import BinnedResiduals
from lineuplab.plots.by_group import Box, Jitter, Violin
from lineuplab.plots.categories import Bars, Mosaic
from lineuplab.plots.density import Density
from lineuplab.plots.ecdf import ECDF
from lineuplab.plots.forward_distances import ForwardDistances
from lineuplab.plots.forward_dmin import ForwardDmin
from lineuplab.plots.histogram import Histogram
from lineuplab.plots.leverage import Leverage
from lineuplab.plots.projections import LDA, PCA
from lineuplab.plots.qq import QQ
from lineuplab.plots.residuals import Residuals
from lineuplab.plots.rootogram import Rootogram
from lineuplab.plots.scale_location import ScaleLocation
from lineuplab.plots.scatter import Scatter
from lineuplab.plots.series import Series
from lineuplab.plots.spatial import Spatial

AnyPlot = Annotated[
    Scatter
    | Residuals
    | BinnedResiduals
    | ScaleLocation
    | Leverage
    | QQ
    | Histogram
    | Density
    | ECDF
    | Rootogram
    | Box
    | Violin
    | Jitter
    | Bars
    | Mosaic
    | Series
    | Autocorrelation
    | Spatial
    | PCA
    | LDA
    | ForwardDmin
    | ForwardDistances,
    Field(discriminator="kind"),
]

__all__ = [
    "ECDF",
    "LDA",
    "PCA",
    "QQ",
    "AnyPlot",
    "Autocorrelation",
    "Bars",
    "BinnedResiduals",
    "Box",
    "Density",
    "Drawing",
    "ForwardDistances",
    "ForwardDmin",
    "Histogram",
    "Jitter",
    "Leverage",
    "Mosaic",
    "Plot",
    "Progress",
    "Residuals",
    "Rootogram",
    "ScaleLocation",
    "Scatter",
    "Series",
    "Spatial",
    "Violin",
]
