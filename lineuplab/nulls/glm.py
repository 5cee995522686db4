"""Generalised linear models by iteratively reweighted least squares, light enough to refit every decoy.

statsmodels is several times slower (benchmarks/refits.py), which makes a large table's lineup wait many
seconds, and it does not halve a step that goes wrong, so it gives up on more small samples.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, special

from lineuplab.aliases import Floats
from lineuplab.nulls.base import FitError
from lineuplab.nulls.formula.design import Design
from lineuplab.nulls.quantile import quantile_residuals

ITERATIONS = 100
TINY = 1e-12
# Beyond this size a negative binomial cannot be told from a Poisson.
LOG_SIZE_RANGE = (-10.0, 15.0)

ArrayFunction = Callable[[Any], Any]

# The link, its inverse, and the inverse's derivative.
LINKS: dict[str, tuple[ArrayFunction, ArrayFunction, ArrayFunction]] = {
    "log": (np.log, np.exp, np.exp),
    "logit": (special.logit, special.expit, lambda eta: special.expit(eta) * special.expit(-eta)),
    "probit": (special.ndtri, special.ndtr, lambda eta: np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)),
    "cloglog": (
        lambda mean: np.log(-np.log1p(-mean)),
        lambda eta: -np.expm1(-np.exp(eta)),
        lambda eta: np.exp(eta - np.exp(eta)),
    ),
    "inverse": (np.reciprocal, np.reciprocal, lambda eta: -(eta**-2.0)),
}


@dataclass(frozen=True)
class GlmFit:
    coefficients: Floats
    mean: Floats
    weights: Floats
    shape: float
    """The negative binomial's size or the gamma's shape; infinite for the other families."""


@dataclass(frozen=True)
class Glm:
    """A binomial response is the share of successes in `trials`; for other families `trials` is all ones."""

    family: str
    link: str
    design: Design
    trials: Floats

    def mean(self, coefficients: Floats) -> Floats:
        with np.errstate(all="ignore"):
            mean: Floats = LINKS[self.link][1](self.design.offset + self.design.basis @ coefficients)
        if self.family == "gamma":
            return mean
        return np.clip(mean, TINY, 1 - TINY if self.family == "binomial" else np.inf)

    def variance(self, mean: Floats, shape: float) -> Floats:
        """Apart from the gamma's dispersion, which cancels in the fit."""
        if self.family == "binomial":
            return mean * (1 - mean) / self.trials
        return mean**2 if self.family == "gamma" else mean + mean**2 / shape

    def deviances(self, y: Floats, mean: Floats, shape: float) -> Floats:
        with np.errstate(all="ignore"):
            if self.family == "binomial":
                half = self.trials * (special.rel_entr(y, mean) + special.rel_entr(1 - y, 1 - mean))
            elif self.family == "gamma":
                half = (y - mean) / mean - np.log(y / mean)
            elif np.isinf(shape):
                half = special.kl_div(y, mean)
            else:
                half = special.rel_entr(y, mean) - (y + shape) * np.log1p((y - mean) / (mean + shape))
        return np.asarray(2 * np.maximum(half, 0))

    def fit(self, y: Floats) -> GlmFit:
        start = (
            (self.trials * y + 0.5) / (self.trials + 1) if self.family == "binomial" else (y + y.mean()) / 2
        )
        if not (start > 0).all():
            raise FitError("Every count is 0, so there is nothing to fit.")
        fit = self._reweight(y, start, np.inf)
        if self.family == "negative_binomial":
            for _ in range(ITERATIONS):
                previous, fit = fit, self._reweight(y, fit.mean, self._size(y, fit.mean))
                if abs(1 / fit.shape - 1 / previous.shape) < 1e-6 * (1 + 1 / fit.shape):
                    break
        deviance = self.deviances(y, fit.mean, fit.shape).sum()
        if self.family == "binomial" and deviance < 1e-5:
            raise FitError(
                "The predictors separate the outcomes perfectly, so the model has no finite coefficients. "
                "Use fewer predictors or more data."
            )
        if deviance < 1e-12 * len(y):
            raise FitError("The model fits the response exactly, so there are no residuals to compare.")
        if self.family == "gamma":
            # Maximum likelihood, allowing for the degrees of freedom that the mean used.
            target = deviance / (2 * self.design.residual_df)
            shape = optimize.brentq(
                lambda k: np.log(k) - special.digamma(k) - target, 0.25 / target, 2 / target
            )
            return replace(fit, shape=shape)
        return fit

    def information(self, weights: Floats) -> Floats:
        return np.asarray(self.design.basis.T @ (self.design.basis * weights[:, None]))

    def weighted_basis(self, fit: GlmFit) -> Floats:
        """Orthonormal columns, to which the fit's Pearson residuals are orthogonal."""
        return np.asarray(np.linalg.qr(self.design.basis * np.sqrt(fit.weights)[:, None])[0])

    def residuals(self, y: Floats, fit: GlmFit, kind: str, rng: np.random.Generator) -> Floats:
        if kind == "response":
            return y - fit.mean
        if kind == "pearson":
            return np.asarray((y - fit.mean) / np.sqrt(self.variance(fit.mean, fit.shape)))
        if kind == "deviance":
            return np.asarray(np.sign(y - fit.mean) * np.sqrt(self.deviances(y, fit.mean, fit.shape)))
        upto = self._cdf(y * self.trials, fit)
        below = upto if self.family == "gamma" else self._cdf(y * self.trials - 1, fit)
        return quantile_residuals(below, upto, rng)

    def simulate(self, mean: Floats, shape: float, rng: np.random.Generator) -> Floats:
        if not ((mean > 0) & (mean < (np.inf if self.family == "gamma" else 1e15))).all():
            raise FitError("The model's mean is negative or too large to draw from.")
        if self.family == "binomial":
            return rng.binomial(self.trials.astype(np.int64), mean) / self.trials
        if np.isfinite(shape):
            mean = rng.gamma(shape, mean / shape)
        return mean if self.family == "gamma" else rng.poisson(mean).astype(float)

    def _size(self, y: Floats, mean: Floats) -> float:
        cost = size_cost(y, mean)
        return float(np.exp(optimize.minimize_scalar(cost, bounds=LOG_SIZE_RANGE, options={"xatol": 1e-6}).x))

    def _cdf(self, values: Floats, fit: GlmFit) -> Any:
        from scipy import stats

        if self.family == "gamma":
            return stats.gamma.cdf(values, fit.shape, scale=fit.mean / fit.shape)
        if self.family == "binomial":
            return stats.binom.cdf(np.round(values), self.trials, fit.mean)
        if self.family == "poisson":
            return stats.poisson.cdf(values, fit.mean)
        return stats.nbinom.cdf(values, fit.shape, fit.shape / (fit.shape + fit.mean))

    @np.errstate(all="ignore")
    def _reweight(self, y: Floats, mean: Floats, shape: float) -> GlmFit:
        link, _, derivative = LINKS[self.link]
        coefficients, deviance = None, np.inf
        for _ in range(ITERATIONS):
            eta = link(mean)
            slope = derivative(eta)
            weights = slope**2 / self.variance(mean, shape)
            working = eta - self.design.offset + (y - mean) / slope
            right = self.design.basis.T @ (weights * working)
            if not np.isfinite(right).all():
                break
            proposed = np.linalg.lstsq(self.information(weights), right, rcond=1e-15)[0]
            # Halve a step that leaves the family's range or makes the fit worse.
            for _ in range(40):
                mean = self.mean(proposed)
                reached = self.deviances(y, mean, shape).sum() if (mean > 0).all() else np.nan
                if coefficients is None or reached <= deviance * (1 + 1e-9) + 1e-12:
                    break
                proposed = (proposed + coefficients) / 2
            if not np.isfinite(reached):
                break
            if abs(deviance - reached) < 1e-11 * (reached + 1):
                return GlmFit(proposed, mean, derivative(link(mean)) ** 2 / self.variance(mean, shape), shape)
            coefficients, deviance = proposed, reached
        raise FitError(
            f"The {self.family.replace('_', ' ')} regression with the {self.link} link does not converge. "
            "Look for extreme values, or try fewer predictors or another link."
        )


def size_cost(y: Floats, mean: Floats) -> Callable[[float], float]:
    """Minus the negative binomial's log-likelihood, as a function of the logarithm of its size."""
    distinct, counts = np.unique(y, return_counts=True)

    def cost(log_size: float) -> float:
        size = np.exp(log_size)
        ways = counts @ (special.betaln(size, distinct + 1) + np.log(size + distinct))
        return float(ways + size * np.log1p(mean / size).sum() + y @ np.log1p(size / mean))

    return cost
