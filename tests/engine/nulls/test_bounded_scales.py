"""Decoys of ratings and other bounded values, under normal models and the ordinal one."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import optimize, stats

from lineuplab import (
    Arima,
    Bootstrap,
    Distribution,
    Histogram,
    InputError,
    Mixture,
    MultivariateNormal,
    Posterior,
    RandomIntercept,
    Residuals,
    Rotate,
    Scatter,
    lineup,
)
from lineuplab.nulls.censored import censored_fit
from lineuplab.nulls.formula.design import Design

PLOT = Scatter(x="x", y="y")


@pytest.fixture
def ratings():
    """Simulated, with two in five at the ceiling."""
    x, noise = np.random.default_rng(1).normal(size=(2, 1500))
    y = np.clip(np.round(4.1 + 0.7 * x + 1.2 * noise), 1, 5)
    return pd.DataFrame({"x": x, "y": y, "g": np.arange(1500) % 30})


@pytest.mark.parametrize(
    "null",
    [
        Rotate(formula="y ~ x"),
        Rotate(formula="I(-y) ~ x"),
        Bootstrap(formula="y ~ x"),
        Posterior(formula="y ~ x"),
        RandomIntercept(formula="y ~ x + (1 | g)"),
        Arima(column="y", p=0),
        Distribution(column="y"),
        MultivariateNormal(columns=["x", "y"]),
        Mixture(columns=["y"]),
        Bootstrap(formula="y ~ x", family="ordinal"),
        Posterior(formula="y ~ x", family="ordinal", link="probit"),
    ],
    ids=lambda null: null.kind,
)
def test_decoys_use_each_rating_as_often_as_the_data_do(null, ratings):
    result = lineup(ratings, null, PLOT, panels=6, seed=1, rorschach=True)
    shares = [table["y"].value_counts(normalize=True) for table in (ratings, result.panel_data())]
    assert set(shares[1].index) == {1, 2, 3, 4, 5}
    assert (shares[0] - shares[1]).abs().max() < 0.025
    assert ("except that “y”" in result.hypothesis) != ("ordinal" in result.hypothesis)


def test_without_rounding_decoys_pass_the_bounds(ratings):
    result = lineup(ratings, Rotate(formula="y ~ x", rounding=False), PLOT, panels=2, rorschach=True)
    assert result.panel_data()["y"].max() > 6 and "except" not in result.hypothesis


@pytest.mark.parametrize("half_step", [0, 0.5])
def test_the_censored_fit_has_the_greatest_likelihood(half_step):
    x, noise = np.random.default_rng(2).normal(size=(2, 200))
    y = np.clip(np.round(3 + 2 * x + 2 * noise, 0 if half_step else 9), 0, 5)
    lower, upper = np.where(y == 0, -np.inf, y - half_step), np.where(y == 5, np.inf, y + half_step)

    def cost(guess):
        law = stats.norm(guess[0] + guess[1] * x, np.exp(guess[2]))
        return -np.log(np.where(lower == upper, law.pdf(y), law.cdf(upper) - law.cdf(lower))).sum()

    level, slope, log_sd = optimize.minimize(cost, [3, 1, 1]).x
    design = Design(np.linalg.qr(np.c_[np.ones(200), x])[0], np.zeros(200))
    mean, sd = censored_fit(design, y, lower, upper)
    np.testing.assert_allclose(mean, level + slope * x, atol=2e-3)
    assert sd == pytest.approx(np.exp(log_sd) * np.sqrt(200 / 198), rel=1e-3)


def test_ordinal_residuals_are_normal_and_labels_keep_their_order(ratings, split):
    labels = pd.CategoricalDtype(["never", "rarely", "sometimes", "often", "always"])
    named = ratings.assign(y=pd.Categorical.from_codes(ratings["y"].astype(int) - 1, dtype=labels))
    null = Bootstrap(formula="y ~ x", family="ordinal", link="probit")
    (real, (decoy,)), (twin, (other,)) = (
        split(each, null, Residuals(), panels=2) for each in (ratings, named)
    )
    assert stats.kstest(real[".resid"], "norm").pvalue > 0.01 < stats.kstest(decoy[".resid"], "norm").pvalue
    assert twin[".resid"].equals(real[".resid"]) and list(other["y"].cat.codes + 1) == list(decoy["y"])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("word ~ x", "no known order"),
        ("x ~ y", "at most 101 ratings"),
        ("log(y) ~ x", "a column of ratings"),
        ("y ~ I(2 * y2)", "separate the ratings perfectly"),
    ],
)
def test_what_is_no_rating_is_refused(formula, message, ratings):
    table = ratings.assign(word=np.resize(["low", "high", "middle"], 1500), y2=ratings["y"])
    with pytest.raises(InputError, match=message):
        lineup(table, Bootstrap(formula=formula, family="ordinal"), Residuals())


def test_an_ordinal_regression_cannot_test_how_often_each_rating_occurs(ratings):
    with pytest.raises(InputError, match="fits how often each rating occurs exactly"):
        lineup(ratings, Bootstrap(formula="y ~ x", family="ordinal"), Histogram(x="y"))


def test_an_ordinal_regression_has_only_quantile_residuals():
    with pytest.raises(ValidationError, match="only quantile"):
        Bootstrap(formula="y ~ x", family="ordinal", residuals="deviance")
