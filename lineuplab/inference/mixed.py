"""Logistic regression on one factor with two crossed random intercepts, by Laplace's approximation.

The model and the criterion are those of lme4's `glmer`. Within each grouping the penalised Hessian
is diagonal, so the larger grouping is eliminated and only the smaller is ever factorised.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lineuplab.inference.pvalues import Floats

Codes = NDArray[np.intp]

# Beyond this standard deviation on the log-odds scale, the groups are all-or-nothing.
_RUNAWAY_SD = 12.0
_BLOCK_CELLS = 2_000_000


class NotFitted(Exception):
    """The message says why, in words for the researcher."""


@dataclass(frozen=True)
class MixedFit:
    log_odds: Floats
    covariance: Floats
    sds: tuple[float, float]
    log_likelihood: float


class _Curvature:
    """H = A'WA + I, as blocks [[diag(many), cross], [cross', diag(few)]]."""

    def __init__(self, model: "_Laplace", weight: Floats, sds: Floats) -> None:
        from scipy import linalg, sparse

        self.model = model
        self.many = 1 + sds[0] ** 2 * np.bincount(model.many, weight)
        few = 1 + sds[1] ** 2 * np.bincount(model.few, weight)
        self.cross = sparse.csr_array((sds[0] * sds[1] * weight, (model.many, model.few)))
        self.scaled = sparse.diags_array(1 / self.many) @ self.cross
        schur = -(self.cross.T @ self.scaled).toarray()
        schur[np.diag_indices_from(schur)] += few
        self.factor = linalg.cholesky(schur, lower=True, overwrite_a=True, check_finite=False)

    def log_determinant(self) -> float:
        return float(np.log(self.many).sum() + 2 * np.log(self.factor.diagonal()).sum())

    def solve(self, many: Floats, few: Floats) -> tuple[Floats, Floats]:
        from scipy.linalg import cho_solve

        second = cho_solve((self.factor, True), few - self.scaled.T @ many, check_finite=False)
        return many / self.many - self.scaled @ second, second

    def inverse_at_answers(self, weight: Floats, sds: Floats) -> tuple[Floats, Floats, Floats]:
        """For each answer, H⁻¹ at (many, many), (many, few) and (few, few)."""
        from scipy.linalg.lapack import dpotri

        many, few = self.model.many, self.model.few
        inverse = dpotri(self.factor, lower=True)[0]
        inverse = np.ascontiguousarray(inverse + np.tril(inverse, -1).T)
        mixed = np.empty(len(many))
        step = max(1, _BLOCK_CELLS // len(inverse))
        for start in range(0, len(self.many), step):
            rows = slice(*np.searchsorted(many, [start, start + step]))
            mixed[rows] = -(self.scaled[start : start + step] @ inverse)[many[rows] - start, few[rows]]
        own = (1 - sds[0] * sds[1] * np.bincount(many, weight * mixed)) / self.many
        return own[many], mixed, inverse.diagonal()[few]


class _Laplace:
    """Minus the approximate log-likelihood and its exact gradient, in (two SDs, log odds of each level)."""

    def __init__(self, outcome: Floats, level: Codes, many: Codes, few: Codes) -> None:
        order = np.argsort(many, kind="stable")
        self.outcome, self.level, self.many, self.few = outcome[order], level[order], many[order], few[order]
        self.modes = (np.zeros(many.max() + 1), np.zeros(few.max() + 1))

    def _spread(self, sds: Floats, effects: tuple[Floats, Floats]) -> Floats:
        spread: Floats = sds[0] * effects[0][self.many] + sds[1] * effects[1][self.few]
        return spread

    def _gather(self, sds: Floats, values: Floats) -> tuple[Floats, Floats]:
        return sds[0] * np.bincount(self.many, values), sds[1] * np.bincount(self.few, values)

    def _find_modes(self, sds: Floats, fixed: Floats) -> tuple[float, Floats, _Curvature]:
        """Newton's method with step halving, from the previous modes."""
        from scipy.special import expit

        def loss(modes: tuple[Floats, Floats]) -> tuple[float, Floats]:
            eta = fixed + self._spread(sds, modes)
            penalty = (modes[0] @ modes[0] + modes[1] @ modes[1]) / 2
            return float(np.logaddexp(0, eta).sum() - self.outcome @ eta + penalty), eta

        value, eta = loss(self.modes)
        for _ in range(100):
            chance = expit(eta)
            curvature = _Curvature(self, chance * (1 - chance), sds)
            pull = self._gather(sds, self.outcome - chance)
            step = curvature.solve(pull[0] - self.modes[0], pull[1] - self.modes[1])
            if max(np.abs(step[0]).max(), np.abs(step[1]).max()) < 1e-7:
                return value, chance, curvature
            for length in 0.5 ** np.arange(30):
                modes = (self.modes[0] + length * step[0], self.modes[1] + length * step[1])
                trial, eta = loss(modes)
                if trial <= value * (1 + 1e-12):
                    break
            value, self.modes = trial, modes
        raise NotFitted("The fit did not converge.")

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        sds = parameters[:2]
        value, chance, curvature = self._find_modes(sds, parameters[2:][self.level])
        weight, error = chance * (1 - chance), chance - self.outcome
        many, mixed, few = curvature.inverse_at_answers(weight, sds)
        toward = (sds[0] * many + sds[1] * mixed, sds[0] * mixed + sds[1] * few)
        # The determinant depends on the weights, and those on the modes: `shift` carries that chain.
        through_weights = weight * (0.5 - chance) * (sds[0] * toward[0] + sds[1] * toward[1])
        shift = curvature.solve(*self._gather(sds, through_weights))
        by_eta = error + through_weights - weight * self._spread(sds, shift)
        by_sd = [
            by_eta @ self.modes[k][codes] - error @ shift[k][codes] + weight @ toward[k]
            for k, codes in enumerate((self.many, self.few))
        ]
        gradient = np.concatenate([by_sd, np.bincount(self.level, by_eta)])
        return value + curvature.log_determinant() / 2, gradient


def fit_crossed(
    outcome: Floats,
    level: Codes,
    groups: tuple[Codes | None, Codes | None],
    *,
    progress: Callable[[float], None] = lambda share: None,
) -> MixedFit:
    """Fit `outcome ~ 0 + level + (1 | first) + (1 | second)`. A grouping of None is left out."""
    from scipy.optimize import minimize
    from scipy.special import logit

    codes = [np.zeros_like(level) if group is None else group for group in groups]
    many, few = (0, 1) if codes[0].max() >= codes[1].max() else (1, 0)
    model = _Laplace(outcome, level, codes[many], codes[few])
    rates = np.bincount(level, outcome) / np.bincount(level)
    start = np.concatenate([[groups[many] is not None, groups[few] is not None], logit(rates)])
    free = np.flatnonzero(np.concatenate([start[:2], np.ones(len(rates))]))
    # In units of a rough standard error, the optimiser's first steps are of the right size.
    unit = 1 / np.sqrt(np.concatenate([[len(level)] * 2, np.bincount(level)]) / 25 + 1)[free]
    calls = 0

    def at(scaled: Floats) -> Floats:
        parameters = start.copy()
        parameters[free] += scaled * unit
        return parameters

    def objective(scaled: Floats) -> tuple[float, Floats]:
        nonlocal calls
        calls += 1
        progress(calls / (calls + 10 + len(free)))
        value, gradient = model(at(scaled))
        return value, gradient[free] * unit

    best = minimize(objective, np.zeros(len(free)), jac=True, method="BFGS", options={"gtol": 1e-4})
    parameters = at(best.x)
    if np.abs(parameters[:2]).max() > _RUNAWAY_SD:
        raise NotFitted(
            "Nearly every witness or data set has only detections or only misses, "
            "so their effects have no finite size."
        )

    step = 1e-2
    hessian = np.array([objective(best.x + step * axis)[1] - best.jac for axis in np.eye(len(free))]) / step
    hessian = (hessian + hessian.T) / 2
    if np.abs(best.jac).max() > 1e-2 or np.linalg.eigvalsh(hessian).min() < 1e-8:
        raise NotFitted("The answers are too few to settle the model: its likelihood has no clear peak.")
    covariance = (np.linalg.inv(hessian) * np.outer(unit, unit))[-len(rates) :, -len(rates) :]
    sds = np.abs(parameters[:2])
    return MixedFit(parameters[2:], covariance, (float(sds[many]), float(sds[few])), -float(best.fun))
