"""Logistic regression on one factor with random intercepts, by Laplace's approximation.

The model and the criterion are those of lme4's `glmer`. Within each grouping the penalised Hessian
is diagonal, so the largest grouping is eliminated and only the others are ever factorised.

It is our own because `contrasts` needs Laplace's working response, which the libraries do not give.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineuplab.aliases import Floats, Integers, Progress

# Beyond this standard deviation on the log-odds scale, the groups are all-or-nothing, or nearly.
_RUNAWAY_SD = 12.0
_BLOCK_CELLS = 2_000_000
# Below this size, making a sparse matrix takes longer than using a dense one.
_DENSE_CELLS = 20_000


class NotFitted(Exception):
    """The message says why, in words for the researcher."""


@dataclass(frozen=True)
class MixedFit:
    """The linear mixed model of `working`, with these `weights` and `sds`, has the same `log_odds`."""

    log_odds: Floats
    covariance: Floats
    sds: dict[str, float]
    working: Floats
    weights: Floats


class _Curvature:
    """H = A'WA + I, as blocks [[diag(many), cross], [cross', few]]."""

    def __init__(self, model: "_Laplace", weight: Floats, sds: Floats) -> None:
        from scipy import sparse
        from scipy.linalg.lapack import dpotrf

        self.model, self.weight, self.sds = model, weight, sds
        rows, columns = model.shape
        self.many = 1 + sds[0] ** 2 * np.bincount(model.many, weight)
        values = np.outer(sds[0] * sds[1:], weight / np.sqrt(self.many)[model.many]).ravel()
        # The block `cross`, with each row divided by the root of `many`.
        self.scaled: Any
        if rows * columns <= _DENSE_CELLS:
            cells = (model.many * columns + model.few).ravel()
            self.scaled = np.bincount(cells, values, rows * columns).reshape(rows, columns)
            schur = -self.scaled.T @ self.scaled
        else:
            places = (np.tile(model.many, len(model.few)), model.few.ravel())
            self.scaled = sparse.csr_array((values, places))
            schur = -(self.scaled.T @ self.scaled).toarray()
        products = np.multiply.outer(np.outer(sds[1:], sds[1:]), weight)
        np.add.at(schur.reshape(-1, order="A"), model.pairs.ravel(), products.ravel())
        schur[np.diag_indices(columns)] += 1
        self.factor = dpotrf(schur, lower=True, overwrite_a=True)[0]

    def log_determinant(self) -> float:
        return float(np.log(self.many).sum() + 2 * np.log(self.factor.diagonal()).sum())

    def solve(self, vector: Floats) -> Floats:
        from scipy.linalg.lapack import dpotrs

        root = np.sqrt(self.many)
        first = vector[: len(root)] / root
        second = dpotrs(self.factor, vector[len(root) :] - self.scaled.T @ first, lower=True)[0]
        return np.concatenate([(first - self.scaled @ second) / root, second])

    def inverse_at_answers(self) -> Floats:
        """For each grouping and answer, H⁻¹A' at the answer's own group."""
        from scipy.linalg.lapack import dpotri

        many, few, sds = self.model.many, self.model.few, self.sds
        inverse = dpotri(self.factor, lower=True)[0]
        inverse = np.ascontiguousarray(inverse + np.tril(inverse, -1).T)
        mixed = np.empty(few.shape)
        step = max(1, _BLOCK_CELLS // len(inverse))
        for start in range(0, len(self.many), step):
            rows = slice(*np.searchsorted(many, [start, start + step]))
            mixed[:, rows] = -(self.scaled[start : start + step] @ inverse)[many[rows] - start, few[:, rows]]
        mixed /= np.sqrt(self.many)[many]
        across = sds[1:] @ mixed
        own = (1 - sds[0] * np.bincount(many, self.weight * across)) / self.many
        among_few = sds[1:] @ inverse.ravel()[self.model.pairs]
        return np.vstack([sds[0] * own[many] + across, sds[0] * mixed + among_few])


class _Laplace:
    """Minus the approximate log-likelihood and its exact gradient, in (SDs, log odds of each level).

    There are two or more groupings, the largest first.
    """

    def __init__(self, outcome: Floats, level: Integers, groups: Sequence[Integers]) -> None:
        self.order = np.argsort(groups[0], kind="stable")
        self.outcome, self.level = outcome[self.order], level[self.order]
        starts = np.cumsum([0, *(codes.max() + 1 for codes in groups)])
        # Each answer's places in the one vector that holds every random effect.
        self.places = np.array(groups)[:, self.order] + starts[:-1, None]
        self.many, self.few = self.places[0], self.places[1:] - starts[1]
        self.shape = int(starts[1]), int(starts[-1] - starts[1])
        self.pairs = self.few[:, None] * self.shape[1] + self.few
        self.modes = np.zeros(starts[-1])

    def _gather(self, sds: Floats, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.places.ravel(), np.outer(sds, values).ravel()), dtype=float)

    def _find_modes(self, parameters: Floats) -> tuple[float, Floats, _Curvature]:
        """Newton's method with step halving, from the previous modes."""
        from scipy.special import expit

        sds, fixed = parameters[: len(self.places)], parameters[len(self.places) :][self.level]

        def loss(modes: Floats) -> tuple[float, Floats]:
            eta = fixed + sds @ modes[self.places]
            return float(np.logaddexp(0, eta).sum() - self.outcome @ eta + modes @ modes / 2), eta

        value, eta = loss(self.modes)
        for _ in range(100):
            chance = expit(eta)
            curvature = _Curvature(self, chance * (1 - chance), sds)
            step = curvature.solve(self._gather(sds, self.outcome - chance) - self.modes)
            if np.abs(step).max() < 1e-7:
                return value, eta, curvature
            for length in 0.5 ** np.arange(30):
                modes = self.modes + length * step
                trial, eta = loss(modes)
                if trial <= value * (1 + 1e-12):
                    break
            value, self.modes = trial, modes
        raise NotFitted("The fit did not converge.")

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        from scipy.special import expit

        value, eta, curvature = self._find_modes(parameters)
        sds, weight, chance = curvature.sds, curvature.weight, expit(eta)
        error = chance - self.outcome
        toward = curvature.inverse_at_answers()
        # The determinant depends on the weights, and those on the modes: `shift` carries that chain.
        through_weights = weight * (0.5 - chance) * (sds @ toward)
        shift = curvature.solve(self._gather(sds, through_weights))[self.places]
        by_eta = error + through_weights - weight * (sds @ shift)
        by_sd = self.modes[self.places] @ by_eta - shift @ error + toward @ weight
        gradient = np.concatenate([by_sd, np.bincount(self.level, by_eta)], dtype=float)
        self._latest = eta, error + through_weights, weight
        return value + curvature.log_determinant() / 2, gradient

    def linearised(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Each answer's working response, which includes the pull of the determinant, and its weight."""
        self(parameters)
        eta, error, weight = np.array(self._latest)[:, np.argsort(self.order)]
        weight = np.maximum(weight, 1e-12)
        return eta - error / weight, weight


def fit_mixed(
    outcome: Floats,
    level: Integers,
    groups: Mapping[str, Integers],
    *,
    progress: Progress = lambda share: None,
) -> MixedFit:
    """Fit `outcome ~ 0 + level`, with a term `(1 | group)` for each of `groups`, if any.

    Where few groups have both outcomes, Laplace's approximation can run off to an absurd SD.
    That term is then left out, and is missing from `sds`.
    """
    from scipy.optimize import minimize
    from scipy.special import logit

    names = sorted(groups, key=lambda name: -groups[name].max())
    # The blocks need two groupings. One that is missing has a single group, with its SD held at 0.
    codes = [*(groups[name] for name in names), *[np.zeros_like(level)] * (2 - len(names))]
    model = _Laplace(outcome, level, codes)
    rates = np.bincount(level, outcome) / np.bincount(level)
    start: Floats = np.concatenate([np.arange(len(codes)) < len(names), logit(rates)])
    free = np.r_[: len(names), len(codes) : len(start)]
    # In units of a rough standard error, the optimiser's first steps are of the right size.
    fewest = min((group.max() + 1 for group in groups.values()), default=len(level))
    information = [
        *(min(len(level) / 25, 2 * (group.max() + 1)) for group in codes),
        *np.minimum(np.bincount(level) / 25, 2 * fewest),
    ]
    unit = 1 / np.sqrt(np.array(information) + 1)[free]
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
    sds = np.abs(parameters[: len(codes)])
    if sds.max() > _RUNAWAY_SD:
        runaway = names[sds.argmax()]
        found = np.bincount(groups[runaway], outcome)
        if np.all((found == 0) | (found == np.bincount(groups[runaway]))):
            raise NotFitted(
                "Every witness, data set or lineup has only detections or only misses, "
                "so their effects have no finite size."
            )
        others = {name: group for name, group in groups.items() if name != runaway}
        return fit_mixed(outcome, level, others, progress=progress)

    step = 1e-3
    hessian = np.array([objective(best.x + step * axis)[1] - best.jac for axis in np.eye(len(free))]) / step
    # The likelihood is even in each SD, so one at 0 says nothing of the others, however flat it lies.
    moving = np.flatnonzero(np.concatenate([sds[: len(names)] > 0.01, np.ones(len(rates))]))
    hessian = ((hessian + hessian.T) / 2)[np.ix_(moving, moving)]
    if np.abs(best.jac).max() > 1e-2 or np.linalg.eigvalsh(hessian).min() < 1e-8:
        raise NotFitted("The answers are too few to settle the model: its likelihood has no clear peak.")
    covariance = (np.linalg.inv(hessian) * np.outer(unit[moving], unit[moving]))[-len(rates) :, -len(rates) :]
    named = dict(zip(names, sds.tolist(), strict=False))
    return MixedFit(parameters[len(codes) :], covariance, named, *model.linearised(parameters))
