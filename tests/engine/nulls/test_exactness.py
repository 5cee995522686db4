"""Under the hypothesis, an exact null gives the real panel a uniform rank by any statistic of the plot."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lineuplab import Distribution, MultivariateNormal, Permute, Residuals, Rotate, Scatter

PANELS, REPEATS, ROWS = 4, 140, 24
X = np.linspace(0, 3, ROWS) ** 2
GROUP = np.repeat(np.arange(8), 3)


def correlation(table):
    return abs(np.corrcoef(table["x"], table["y"])[0, 1])


def clustered(rng):
    return rng.normal(0, 3, 8)[GROUP] + rng.normal(size=ROWS)


def ranks(null, draw, statistic):
    rng = np.random.default_rng(3)
    plot = Residuals() if null.model_columns() else Scatter(x="x", y="y")
    counts = np.zeros(PANELS)
    for _ in range(REPEATS):
        reference = null.fit(pd.DataFrame(draw(rng)), plot)
        values = [statistic(table) for table in (reference.real, *reference.decoys(PANELS - 1, rng))]
        counts[np.lexsort((rng.random(PANELS), np.round(values, 10))).argmin()] += 1
    return counts


def by_subject(rng):
    return {"x": rng.permutation(np.arange(8) % 2)[GROUP], "y": clustered(rng), "g": GROUP}


CASES = {
    "one column": (
        Permute(columns=["y"]),
        lambda rng: {"x": X, "y": rng.exponential(size=ROWS)},
        correlation,
    ),
    "blocks": (
        Permute(columns=["x"], blocks=[["y", "z"]]),
        lambda rng: {"x": rng.random(ROWS), "y": (y := rng.random(ROWS)), "z": y**2},
        correlation,
    ),
    "strata": (
        Permute(columns=["y"], within=["g"]),
        lambda rng: {"x": GROUP + rng.random(ROWS), "y": GROUP + rng.random(ROWS), "g": GROUP},
        correlation,
    ),
    "subjects": (Permute(columns=["x"], subject="g"), by_subject, correlation),
    "rotation": (
        Rotate(formula="y ~ x"),
        lambda rng: {"x": X, "y": 5 + X + rng.normal(0, 40, ROWS)},
        lambda table: abs(table[".resid"].iloc[-1]),
    ),
    "rotation, rank-deficient": (
        Rotate(formula="y ~ x + I(2 * x) + factor(g)"),
        lambda rng: {"x": X, "g": GROUP, "y": X + GROUP + rng.normal(size=ROWS)},
        lambda table: table[".resid"].abs().max(),
    ),
    "rotation, whole numbers": (
        Rotate(formula="y ~ x"),
        lambda rng: {"x": X, "y": np.round(X + rng.normal(size=ROWS))},
        lambda table: table[".resid"].abs().max(),
    ),
    "fitted normal": (
        Distribution(column="y"),
        lambda rng: {"x": X, "y": rng.normal(5, 3, ROWS)},
        lambda table: table["y"].max(),
    ),
    "multivariate normal": (
        MultivariateNormal(columns=["x", "y"]),
        lambda rng: {"x": (x := rng.normal(size=ROWS)), "y": x + rng.normal(size=ROWS)},
        lambda table: (table["x"] - table["y"]).max(),
    ),
    "given distribution": (
        Distribution(column="y", family="gamma", parameters={"shape": 2, "rate": 0.1}),
        lambda rng: {"x": X, "y": rng.gamma(2, 10, ROWS)},
        lambda table: table["y"].max(),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_real_panels_rank_is_uniform(name):
    assert stats.chisquare(ranks(*CASES[name])).pvalue > 0.01


def test_the_check_has_the_power_to_catch_a_wrong_null():
    assert stats.chisquare(ranks(Permute(columns=["x"]), by_subject, correlation)).pvalue < 1e-6
