"""How uncertain a difference between levels is, when few lineups show how much lineups differ.

Maximum likelihood underrates a variance that rests on few groups, and Wald's test then takes it as known.
So the model is linearised at its fit, and the variances are estimated again without bias, by Rao's MINQUE.
They give Student's t, with Satterthwaite's degrees of freedom. For two designs on the same data sets, that
is the paired t-test of their log odds; for designs on separate data sets, the two-sample test. statsmodels
has no such degrees of freedom for mixed models.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from lineuplab.aliases import Floats, Integers
from lineuplab.inference.mixed import MixedFit

# Far above rounding error, and far below any information: a variance that the answers cannot show
# then costs every degree of freedom, and only in the contrasts that depend on it.
_RIDGE = 1e-11
_NO_DF = 0.01


@dataclass(frozen=True)
class Contrast:
    """A level's log odds less the first level's.

    `weakest` is the grouping that most limits `df`, which is 0 if the level cannot be told from it.
    """

    estimate: float
    wald_se: float
    least_se: float
    se: float
    df: float
    weakest: str | None = None

    # An unbiased variance can be tiny by luck, so neither is bolder than a normal test with `least_se`.
    @property
    def p_value(self) -> float:
        from scipy.special import ndtr, stdtr

        size = abs(self.estimate)
        by_t = stdtr(self.df, -size / self.se) if self.se else 0.0
        return float(2 * max(by_t, ndtr(-size / self.least_se)))

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        from scipy.special import ndtri, stdtrit

        return float(max(stdtrit(self.df, 0.975) * self.se, ndtri(0.975) * self.least_se))


def contrasts(fit: MixedFit, level: Integers, groups: Mapping[str, Integers]) -> list[Contrast]:
    """For each level but the first. `groups` may add sources of variation to those that were fitted."""
    against_first = np.eye(len(fit.log_odds))[1:] - np.eye(len(fit.log_odds))[0]
    estimates = (against_first @ fit.log_odds).tolist()
    wald = np.sqrt(np.diag(against_first @ fit.covariance @ against_first.T)).tolist()
    if not groups:
        return [Contrast(estimate, se, se, se, np.inf) for estimate, se in zip(estimates, wald, strict=True)]

    model = _Linearised(fit, level, groups)
    information, floor = model.information()
    information += np.diag(_RIDGE * floor)
    change = np.linalg.solve(information, model.excess())
    # An added grouping may show that lineups share their luck, which Wald's error counts in full.
    is_wider = len(groups) > len(fit.sds)
    may_cancel = [fit.sds.get(name, 0) ** 2 * (is_wider and name == "lineup") for name in groups]
    found = []
    for estimate, wald_se, contrast in zip(estimates, wald, against_first, strict=True):
        variance, slopes = model.contrast(contrast)
        doubt = slopes * np.linalg.solve(information, slopes)
        df = variance**2 / max(doubt.sum(), variance**2 / len(level))
        se = max(variance + float(slopes @ change), 0) ** 0.5
        # Uneven lineups can take the approximation below the one degree of freedom that any estimate has.
        df = 0 if df < _NO_DF else max(df, 1)
        least_se = wald_se * float(np.sqrt(1 - slopes @ may_cancel / variance))
        found.append(Contrast(estimate, wald_se, least_se, se, float(df), list(groups)[doubt.argmax()]))
    return found


class _Linearised:
    """The linear mixed model of the working response, scaled so that each answer's own variance is 1.

    Its residual projection is P = Q - QR(R'QR + penalty)⁻¹R'Q. Q takes out the largest grouping, and R holds
    the other groupings and the levels. Nothing with a row and a column for each answer is ever formed.
    """

    def __init__(self, fit: MixedFit, level: Integers, groups: Mapping[str, Integers]) -> None:
        from scipy import linalg, sparse

        root = np.sqrt(fit.weights)
        self.response = root * fit.working

        def indicators(codes: Integers) -> Any:
            return sparse.csr_array((root, codes, np.arange(len(codes) + 1)))

        self.groups = [indicators(codes) for codes in groups.values()]
        fitted = [sd * indicators(groups[name]) for name, sd in fit.sds.items()]
        largest, *others = sorted(fitted, key=lambda each: -each.shape[1]) or [0 * indicators(level)]
        self.largest = largest @ sparse.diags_array((1 + largest.power(2).sum(axis=0)) ** -0.5)
        self.rest = sparse.hstack([*others, indicators(level)], format="csr")
        schur = self._between(self.rest, self.rest).toarray()
        penalised = np.arange(len(schur) - len(fit.log_odds))
        schur[penalised, penalised] += 1
        self.inverse = linalg.inv(schur, overwrite_a=True)
        self.links = [self._between(self.rest, group) for group in self.groups]

    def _between(self, left: Any, right: Any) -> Any:
        """left' Q right"""
        return left.T @ right - (left.T @ self.largest) @ (self.largest.T @ right)

    def _without_largest(self, values: Floats) -> Floats:
        swept: Floats = values - self.largest @ (self.largest.T @ values)
        return swept

    def _squares(self, values: Floats) -> Floats:
        return np.array([np.square(group.T @ values).sum() for group in self.groups])

    def excess(self) -> Floats:
        """For each grouping Z, |Z'Py|² less the tr(Z'PZ) that the fitted variances would give."""
        effects = self.inverse @ (self.rest.T @ self._without_largest(self.response))
        expected: list[float] = [
            group.power(2).sum()
            - (self.largest.T @ group).power(2).sum()
            - (link @ link.T).multiply(self.inverse).sum()
            for group, link in zip(self.groups, self.links, strict=True)
        ]
        residuals = self._without_largest(self.response - self.rest @ effects)
        return np.subtract(self._squares(residuals), expected, dtype=float)

    def information(self) -> tuple[Floats, Floats]:
        """|Z'PZ|² for each pair of groupings, and the size of the terms that cancel in its diagonal."""
        grams = [(link @ link.T) @ self.inverse for link in self.links]
        information, floor = np.empty((len(grams), len(grams))), np.empty(len(grams))
        for i, j in combinations_with_replacement(range(len(grams)), 2):
            direct = self._between(self.groups[i], self.groups[j])
            whole = direct.power(2).sum()
            shared = (self.links[i] @ direct @ self.links[j].T).multiply(self.inverse).sum()
            information[i, j] = information[j, i] = (
                whole - 2 * shared + np.einsum("ab,ba", grams[i], grams[j])
            )
            if i == j:
                floor[i] = whole
        return information, floor

    def contrast(self, of_levels: Floats) -> tuple[float, Floats]:
        """A contrast's variance, and how fast that grows with each grouping's variance."""
        levels = slice(-len(of_levels), None)
        effects = self.inverse[:, levels] @ of_levels
        weights = self._without_largest(self.rest @ effects)
        return float(effects[levels] @ of_levels), self._squares(weights)
