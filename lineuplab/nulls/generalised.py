"""What the bootstrap and the posterior predictive nulls share: a family, a link and refitted decoys."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import model_validator

from lineuplab.aliases import Floats
from lineuplab.errors import InputError
from lineuplab.kinds import choice
from lineuplab.nulls.base import Reference, Rounding, one_by_one, plotted_columns, shows_residuals, spelt_as
from lineuplab.nulls.outcomes import read_outcome
from lineuplab.nulls.quantile import rng_for_real
from lineuplab.nulls.regression import Diagnostics, Regression, RegressionSetup

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.nulls.glm import GlmFit
    from lineuplab.plots.base import Plot

# The first is the default.
FAMILY_LINKS = {
    "normal": (),
    "binomial": ("logit", "probit", "cloglog"),
    "poisson": ("log",),
    "negative_binomial": ("log",),
    "gamma": ("log", "inverse"),
    "ordinal": ("logit", "probit"),
}
MODEL_NAMES = {
    "normal": "linear model",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "negative_binomial": "negative binomial regression",
    "gamma": "gamma regression",
    "ordinal": "ordinal regression",
}
KEEPS_FIT = "Each decoy is drawn so that it gives nearly the real fit, since this plot would show any other."
APPROXIMATE = "Parameters come from a normal approximation to the posterior, with a flat prior."
# A standard error this large on a log or logit scale means that a coefficient has run off to infinity.
LARGEST_STANDARD_ERROR = 30


class Generalised(Regression):
    family: Annotated[
        Literal["normal", "binomial", "poisson", "negative_binomial", "gamma", "ordinal"],
        spelt_as(gaussian="normal", linear="normal", logistic="binomial", negbin="negative_binomial"),
        choice(
            "Kind of response",
            "Normal for measurements, binomial (logistic) for yes or no, Poisson or negative "
            "binomial for counts, gamma for positive amounts, ordinal for ratings.",
            usual=True,
            normal="Measurements (linear model)",
            binomial="Yes or no (logistic)",
            poisson="Counts (Poisson)",
            negative_binomial="Widely spread counts (negative binomial)",
            gamma="Positive amounts (gamma)",
            ordinal="Ratings (ordinal)",
        ),
    ] = "normal"
    link: Annotated[
        Literal["logit", "probit", "cloglog", "log", "inverse"] | None,
        choice(
            "Link",
            "By default logit for yes or no and for ratings, and log for counts and for gamma.",
            empty="The usual one",
            follows="family",
            cloglog="Complementary log-log",
        ),
    ] = None
    residuals: Annotated[
        Literal["deviance", "pearson", "response", "quantile"] | None,
        choice(
            "Kind of residuals",
            "Quantile residuals are normal when the model is right, and are the default for a "
            "response that is not continuous. A linear model always has ordinary residuals.",
            empty="The usual kind",
            follows="family",
        ),
    ] = None
    rounding: Rounding = True

    @model_validator(mode="after")
    def _link_suits_family(self) -> Self:
        links = FAMILY_LINKS[self.family]
        if self.link is not None and self.link not in links:
            allowed = f"the link {' or '.join(links)}" if links else "no link; transform the response instead"
            raise ValueError(
                f"the link {self.link} does not suit the {self.family} family, which takes {allowed}"
            )
        if self.family == "ordinal" and self.residuals not in (None, "quantile"):
            raise ValueError("an ordinal regression has only quantile residuals")
        return self

    @classmethod
    def choices_for(cls, field: str, values: Mapping[str, Any]) -> Collection[str] | None:
        family = values.get("family", "normal")
        if field == "link":
            return FAMILY_LINKS.get(family, ())
        return ["quantile"] if field == "residuals" and family == "ordinal" else None

    def model_identity(self, plot: Plot, with_gaps: Collection[str]) -> object:
        kind = self.residual_kind(plot) if shows_residuals(plot) else None
        return self._fitted_model(
            None if self.family == "normal" else self.family,
            None if self.link in FAMILY_LINKS[self.family][:1] else self.link,
            None if kind == "deviance" else kind,
        )

    def residual_kind(self, plot: Plot) -> str | None:
        """The kind in effect, or None for a linear model. The others put discrete responses in stripes."""
        if self.family == "normal":
            return None
        if self.family == "binomial" and plot.averages_residuals():
            return self.residuals or "response"
        return self.residuals or ("deviance" if self.family == "gamma" else "quantile")

    def check_plot(self, plot: Plot, available: Sequence[str]) -> None:
        super().check_plot(plot, available)
        if (
            self.family == "ordinal"
            and plotted_columns(plot) == self.changed_columns(available)
            and not plot.uses_row_order()
        ):
            raise InputError(
                "An ordinal regression fits how often each rating occurs exactly, so the real panel would be "
                "the most regular whatever the data. Plot the residuals, or the ratings against a column.",
                field="plot",
            )

    def model_name(self) -> str:
        if self.family == "gamma" or self.link in ("probit", "cloglog"):
            return f"{self.family} regression {self.formula} ({self.link or 'log'} link)"
        return f"{MODEL_NAMES[self.family]} {self.formula}"


class FittedGlm:
    """The fit to the real data, from which a null makes its way to simulate."""

    def __init__(self, null: Generalised, setup: RegressionSetup, *, noise: float = 1) -> None:
        from lineuplab.nulls.glm import Glm

        setup.require_refittable()
        self.setup, self.kind = setup, str(null.residual_kind(setup.plot))
        self.outcome = read_outcome(setup, null.family, rounding=null.rounding)
        link = null.link or FAMILY_LINKS[null.family][0]
        self.glm = Glm(null.family, link, setup.design, self.outcome.trials)
        self.fit = self.glm.fit(self.outcome.values)
        striped = self.kind != "quantile"
        if null.family == "gamma" and self.outcome.response:
            sd = float(np.median(self.fit.mean) / np.sqrt(self.fit.shape))
            striped = self.outcome.response.makes_stripes(sd)
        self.keeps_fit = setup.must_keep_fit(striped=striped, noise=noise)

    def reference(
        self, simulate: Callable[[np.random.Generator], Floats], notes: Sequence[str] = ()
    ) -> Reference:
        outcome, plot = self.outcome, self.setup.plot
        real = self._diagnostics(outcome.values, self.fit, rng_for_real(outcome.values))
        if self.keeps_fit:
            simulate, notes = self._with_the_real_fit(), [KEEPS_FIT]

        def decoy(rng: np.random.Generator) -> pd.DataFrame:
            table, values = outcome.record(simulate(rng))
            own = self._diagnostics(values, self.glm.fit(values), rng)
            if not self.keeps_fit:
                own = replace(own, fitted=real.fitted, shown_leverage=real.leverage)
            return own.attach(table, plot)

        notes = [*self.setup.notes, *outcome.notes, *notes]
        return Reference(real.attach(outcome.table, plot), one_by_one(decoy), notes)

    def _with_the_real_fit(self) -> Callable[[np.random.Generator], Floats]:
        from lineuplab.nulls.conditioning import CANDIDATES, orthogonal_choice

        glm, fit = self.glm, self.fit
        basis = glm.weighted_basis(fit)
        sd = np.sqrt(glm.variance(fit.mean, fit.shape) / (fit.shape if glm.family == "gamma" else 1))

        def simulate(rng: np.random.Generator) -> Floats:
            drawn = [glm.simulate(fit.mean, fit.shape, rng) for _ in range(CANDIDATES)]
            values = np.array([self.outcome.record(each)[1] for each in drawn])
            return values[orthogonal_choice((values - fit.mean) / sd, basis, rng), np.arange(len(sd))]

        return simulate

    def _diagnostics(self, values: Floats, fit: GlmFit, rng: np.random.Generator) -> Diagnostics:
        glm = self.glm
        scale: float | Floats = 1.0
        if glm.family == "gamma" and self.kind != "quantile":
            pearson = glm.residuals(values, fit, "pearson", rng)
            scale = float(np.sqrt(pearson @ pearson / glm.design.residual_df))
        if self.kind == "response":
            scale = scale * np.sqrt(glm.variance(fit.mean, fit.shape))
        wanted = {".std_resid", ".leverage"} & set(plotted_columns(self.setup.plot))
        leverage = (glm.weighted_basis(fit) ** 2).sum(axis=1) if wanted else np.empty(0)
        return Diagnostics(fit.mean, glm.residuals(values, fit, self.kind, rng), leverage, scale)


def posterior_root(information: Floats, rows: Floats | None) -> Floats:
    """A square root of the inverse. Refuses if the linear predictors, given by `rows`, are unbounded."""
    values, vectors = np.linalg.eigh(information)
    root: Floats = vectors / np.sqrt(np.maximum(values, 1e-200))
    if rows is not None and np.linalg.norm(rows @ root, axis=1).max() > LARGEST_STANDARD_ERROR:
        raise InputError(
            "Some rows are predicted with certainty, as when a group has no events, so a normal "
            "approximation to the posterior fails. Merge such groups, or use the bootstrap."
        )
    return root
