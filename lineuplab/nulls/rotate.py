"""Residual rotation (Langsrud 2005): the exact null for a linear model with normal errors."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import ConfigDict

from lineuplab.nulls.base import Reference, Rounding, one_by_one
from lineuplab.nulls.cleaning import Floats
from lineuplab.nulls.regression import Regression, least_squares

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.plots.base import Plot

# Stripes closer than this many standard deviations are about a pixel apart in a panel of residuals.
VISIBLE_STEP = 1 / 30


class Rotate(Regression):
    """Keep a linear model's fit and the size of its residuals, and give the residuals a random direction."""

    model_config = ConfigDict(title="Rotate a linear model's residuals")

    kind: Literal["rotate"] = "rotate"
    rounding: Rounding = True

    def hypothesis(self) -> str:
        return f"The linear model {self.formula} is right, with independent normal errors of equal spread."

    def fit(self, table: pd.DataFrame, plot: Plot) -> Reference:
        problem = self.problem(table, plot)
        response = problem.response(rounding=self.rounding)
        real = least_squares(problem.design, response.values)
        if response.column not in plot.columns() and np.quantile(response.steps(), 0.9) < (
            VISIBLE_STEP * real.scale
        ):
            response = problem.response(rounding=False)
        shrink = response.unrounded_sd(float(real.scale)) / real.scale

        def rotated(values: Floats) -> Floats:
            fit = least_squares(problem.design, values)
            return fit.resid * (real.scale / fit.scale)

        def decoy(rng: np.random.Generator) -> pd.DataFrame:
            noise = rng.standard_normal(len(real.resid))
            resid = noise - problem.design.project(noise)
            resid *= np.linalg.norm(real.resid) / np.linalg.norm(resid)
            recorded, values = response.record(real.fitted + shrink * resid)
            if response.grid.step:
                # Rounding moves the residuals off their sphere. This puts them back, stripes and all.
                resid = rotated(values)
            return replace(real, resid=resid).attach(recorded, plot)

        return Reference(
            real.attach(response.real(), plot), one_by_one(decoy), [*problem.notes, *response.notes()]
        )
