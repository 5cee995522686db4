"""How much witnesses agree by chance, estimated from the picks that went to decoys."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lineuplab.inference.formats import with_powers
from lineuplab.inference.pvalues import DEFAULT_ALPHA, check_alpha
from lineuplab.inference.tally import Tally

Source = Literal["default", "estimated", "set", "set by lineup"]

MIN_PICKS = 100
_SEARCHED = (0.001, 1000)
_HALF_CHI_SQUARED_95 = 1.920729410347062


@dataclass(frozen=True)
class AlphaEstimate:
    """With a 95% profile-likelihood interval. `high` is None if the picks allow any larger value."""

    value: float
    low: float
    high: float | None
    picks: int
    lineups: int


@dataclass(frozen=True)
class Alpha:
    """The α that a study's tests use, and why."""

    value: float
    source: Source
    estimate: AlphaEstimate | None

    @property
    def label(self) -> str:
        return "α varies" if self.source == "set by lineup" else with_powers(f"α = {self.value:.10g}")

    @property
    def reason(self) -> str:
        if self.source == "set":
            return "set by the researcher"
        if self.source == "set by lineup":
            return "set by the researcher, lineup by lineup"
        if self.estimate is None:
            return "the default, as no lineup has enough picks of decoys to estimate it"
        if self.source == "estimated":
            return f"the study's own estimate, which is below the default of {DEFAULT_ALPHA}"
        if self.estimate.picks < MIN_PICKS:
            return f"the default, as the study's own estimate rests on fewer than {MIN_PICKS} picks"
        return "the default, which is more cautious than the study's own estimate"


def choose_alpha(tallies: Iterable[Tally], fixed: float | None = None) -> Alpha:
    """0.2, or the study's own estimate where that is lower and rests on 100 picks, unless α is `fixed`."""
    estimate = estimate_alpha(tallies)
    if fixed is not None:
        return Alpha(check_alpha(fixed), "set", estimate)
    if estimate and estimate.picks >= MIN_PICKS and estimate.value < DEFAULT_ALPHA:
        return Alpha(estimate.value, "estimated", estimate)
    return Alpha(DEFAULT_ALPHA, "default", estimate)


def estimate_alpha(tallies: Iterable[Tally]) -> AlphaEstimate | None:
    """Maximum likelihood under the Dirichlet-multinomial, on whole counts of single picks of decoys."""
    from scipy.optimize import brentq, minimize_scalar

    # A lone pick or a lone decoy shows no agreement: its likelihood is the same at every α.
    lineups = [picks for tally in tallies if len(picks := tally.decoy_picks) > 1 and sum(picks) > 1]
    if not lineups:
        return None
    log_likelihood = _log_likelihood(lineups)
    lowest, highest = map(math.log, _SEARCHED)
    best = minimize_scalar(
        lambda x: -log_likelihood(x), bounds=(lowest, highest), method="bounded", options={"xatol": 1e-8}
    )

    def slack(log_alpha: float) -> float:
        return float(log_likelihood(log_alpha) + best.fun + _HALF_CHI_SQUARED_95)

    return AlphaEstimate(
        # Six digits are what the report prints, so a reader can reproduce every p-value from it.
        value=float(f"{math.exp(best.x):.6g}"),
        low=math.exp(brentq(slack, lowest, best.x)) if slack(lowest) < 0 else 0.0,
        high=math.exp(brentq(slack, best.x, highest)) if slack(highest) < 0 else None,
        picks=sum(map(sum, lineups)),
        lineups=len(lineups),
    )


def _log_likelihood(lineups: list[list[int]]) -> Callable[[float], float]:
    """A function of log α. Equal terms are gathered, so its cost does not grow with the lineups."""
    from scipy.special import gammaln

    shapes = Counter((len(picks), sum(picks)) for picks in lineups)
    decoys, totals, shape_times = np.array([(*shape, times) for shape, times in sorted(shapes.items())]).T
    counts, count_times = np.unique(np.concatenate(lineups), return_counts=True)

    def at(log_alpha: float) -> float:
        alpha = math.exp(log_alpha)
        return float(
            shape_times @ (gammaln(decoys * alpha) - gammaln(totals + decoys * alpha))
            + count_times @ (gammaln(counts + alpha) - gammaln(alpha))
        )

    return at
