"""Every unit's distance along the forward search."""

from typing import Literal

import numpy as np
from pydantic import ConfigDict

from lineuplab.drawing.axis import Axis
from lineuplab.drawing.layers import THIN, Line
from lineuplab.drawing.panels import Panels
from lineuplab.forward.search import telling_units, thin
from lineuplab.kinds import Topic
from lineuplab.plots.base import Tables
from lineuplab.plots.forward_dmin import SUBSET_SIZE, ForwardPlot, Scaled

MAX_STEPS = 80
MAX_CURVES = 400


class ForwardDistances(ForwardPlot):
    """A curve for each row's distance from the fit as the fit grows. Outliers run apart from the rest.

    >>> hbk = DATASETS["hbk"].frame()
    >>> result = lineup(hbk, MultivariateNormal(columns=["X1"]), ForwardDistances(variables=["X1"]))
    """

    model_config = ConfigDict(title="Forward search: all distances")
    answers = {Topic.OUTLIERS: 2}

    kind: Literal["forward_distances"] = "forward_distances"
    scaled: Scaled = True

    def draw(self, tables: Tables) -> Panels:
        searches, steps = self.searches(tables)
        # Far units swing widely for longer than the nearest does, and would set the scale of every panel.
        m = thin(steps[steps >= 0.4 * steps[-1]], MAX_STEPS)
        curves = []
        for search in searches:
            fitted = np.isin(m, search.steps)
            distances = np.full((len(m), search.sample.n), np.nan)
            distances[fitted] = search.distances(m[fitted], scaled=self.scaled)
            curves.append(distances[:, telling_units(distances[fitted], MAX_CURVES)].T)
        opacity = float(np.interp(len(curves[0]), [30, MAX_CURVES], [0.6, 0.25]))
        return Panels(
            Axis.covering([m], SUBSET_SIZE, "count"),
            Axis.covering([*curves, 0], "Scaled distance" if self.scaled else "Distance"),
            [[Line(np.broadcast_to(m, y.shape), y, width=0.7 * THIN, opacity=opacity)] for y in curves],
        )
