"""The parametric bootstrap of a regression: simulate from the fit, and fit again."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from lineuplab.nulls.base import Reference
from lineuplab.nulls.cleaning import Floats
from lineuplab.nulls.generalised import FittedGlm, Generalised
from lineuplab.nulls.regression import Problem, least_squares

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.plots.base import Plot


class Bootstrap(Generalised):
    """Simulate new responses from a fitted regression, and fit it again to each decoy."""

    model_config = ConfigDict(title="Simulate from a regression (parametric bootstrap)")

    kind: Literal["bootstrap"] = "bootstrap"
    errors: Literal["normal", "permute", "resample"] = Field(
        default="normal",
        title="Errors of a linear model",
        description="Draw them from a normal distribution, shuffle the real residuals, or draw from the real "
        "residuals with replacement. The last two do not assume normality, and so cannot test it.",
    )

    @model_validator(mode="after")
    def _errors_suit_family(self) -> Self:
        if self.errors != "normal" and self.family != "normal":
            raise ValueError(f"errors can be “{self.errors}” only in a linear model, whose family is normal")
        return self

    def hypothesis(self) -> str:
        if self.family != "normal":
            return f"The {self.model_name()} is right, and the rows are independent."
        errors = "normal errors of equal spread" if self.errors == "normal" else "errors of one distribution"
        return f"The {self.model_name()} is right, with independent {errors}."

    def fit(self, table: pd.DataFrame, plot: Plot) -> Reference:
        problem = self.problem(table, plot)
        if self.family == "normal":
            return self._linear(problem)
        model = FittedGlm(self, problem)
        return model.reference(partial(model.glm.simulate, model.fit.mean, model.fit.shape))

    def _linear(self, problem: Problem) -> Reference:
        response = problem.response(rounding=self.rounding)
        real = least_squares(problem.design, response.values)
        sd = response.unrounded_sd(float(real.scale))
        # Residuals are smaller than errors, and refitting would shrink them again, so they are scaled up.
        centred = real.resid - real.resid.mean()
        pool = centred * (sd / (centred.std() or 1))

        def simulate(rng: np.random.Generator) -> Floats:
            if self.errors == "normal":
                return real.fitted + rng.normal(0, sd, len(pool))
            return np.asarray(real.fitted + rng.choice(pool, len(pool), replace=self.errors == "resample"))

        return problem.refitted(response, partial(least_squares, problem.design), simulate)
