"""What the bootstrap and the posterior predictive nulls share: a family, a link and refitted decoys."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from lineuplab.nulls.base import Reference, Rounding, one_by_one, plotted_columns, spelt_as
from lineuplab.nulls.cleaning import Floats
from lineuplab.nulls.outcomes import read_outcome
from lineuplab.nulls.regression import Diagnostics, Problem, Regression

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.nulls.glm import Fit

# The first is the default.
FAMILY_LINKS = {
    "normal": (),
    "binomial": ("logit", "probit", "cloglog"),
    "poisson": ("log",),
    "negative_binomial": ("log",),
    "gamma": ("log", "inverse"),
}
MODEL_NAMES = {
    "normal": "linear model",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "negative_binomial": "negative binomial regression",
    "gamma": "gamma regression",
}


class Generalised(Regression):
    family: Annotated[
        Literal["normal", "binomial", "poisson", "negative_binomial", "gamma"],
        spelt_as(gaussian="normal", linear="normal", logistic="binomial", negbin="negative_binomial"),
    ] = Field(
        default="normal",
        title="Kind of response",
        description="Normal for measurements, binomial (logistic) for yes or no, Poisson or negative "
        "binomial for counts, gamma for positive amounts.",
    )
    link: Literal["logit", "probit", "cloglog", "log", "inverse"] | None = Field(
        default=None,
        title="Link",
        description="By default logit for the binomial family, and log for counts and for gamma.",
    )
    residuals: Literal["deviance", "pearson", "response", "quantile"] = Field(
        default="deviance",
        title="Kind of residuals",
        description="Quantile residuals are normal when the model is right, even for counts. "
        "A linear model always has ordinary residuals.",
    )
    rounding: Rounding = True

    @model_validator(mode="after")
    def _link_suits_family(self) -> Self:
        links = FAMILY_LINKS[self.family]
        if self.link is not None and self.link not in links:
            allowed = f"the link {' or '.join(links)}" if links else "no link; transform the response instead"
            raise ValueError(
                f"the link {self.link} does not suit the {self.family} family, which takes {allowed}"
            )
        return self

    def model_name(self) -> str:
        if self.family == "gamma" or self.link in ("probit", "cloglog"):
            return f"{self.family} regression {self.formula} ({self.link or 'log'} link)"
        return f"{MODEL_NAMES[self.family]} {self.formula}"


class FittedGlm:
    """The fit to the real data, from which a null makes its way to simulate."""

    def __init__(self, null: Generalised, problem: Problem) -> None:
        from lineuplab.nulls.glm import Glm

        problem.require_refittable()
        self.problem, self.kind = problem, null.residuals
        self.outcome = read_outcome(problem, null.family, rounding=null.rounding)
        link = null.link or FAMILY_LINKS[null.family][0]
        self.glm = Glm(null.family, link, problem.design, self.outcome.trials)
        self.fit = self.glm.fit(self.outcome.values)

    def reference(
        self, simulate: Callable[[np.random.Generator], Floats], notes: Sequence[str] = ()
    ) -> Reference:
        def decoy(rng: np.random.Generator) -> pd.DataFrame:
            table, values = self.outcome.record(simulate(rng))
            return self._panel(table, values, self.glm.fit(values), rng)

        # The real quantile residuals are the same in every lineup, from a seed that made no user's data.
        for_real = np.random.default_rng([zlib.crc32(self.outcome.values.tobytes()), 1])
        return Reference(
            self._panel(self.outcome.table, self.outcome.values, self.fit, for_real),
            one_by_one(decoy),
            [*self.problem.notes, *self.outcome.notes, *notes],
        )

    def _panel(self, table: pd.DataFrame, values: Floats, fit: Fit, rng: np.random.Generator) -> pd.DataFrame:
        glm, plot = self.glm, self.problem.plot
        scale: float | Floats = 1.0
        if glm.family == "gamma" and self.kind != "quantile":
            pearson = glm.residuals(values, fit, "pearson", rng)
            scale = float(np.sqrt(pearson @ pearson / glm.design.residual_df))
        if self.kind == "response":
            scale = scale * np.sqrt(glm.variance(fit.mean, fit.shape))
        wanted = {".std_resid", ".leverage"} & set(plotted_columns(plot))
        leverage = glm.leverage(fit) if wanted else np.empty(0)
        return Diagnostics(fit.mean, glm.residuals(values, fit, self.kind, rng), leverage, scale).attach(
            table, plot
        )
