"""Named distributions, the multivariate normal, mixtures and ARIMA."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import signal, stats

from lineuplab import (
    Arima,
    Distribution,
    Histogram,
    InputError,
    Mixture,
    MultivariateNormal,
    Scatter,
    Series,
    lineup,
)
from lineuplab.nulls.families import FAMILIES

# Drawn with numpy, whose parameters are not scipy's.
LAWS = {
    "normal": ({"mean": 50, "sd": 7}, lambda r, n: r.normal(50, 7, n)),
    "lognormal": ({"meanlog": 2, "sdlog": 0.5}, lambda r, n: r.lognormal(2, 0.5, n)),
    "exponential": ({"rate": 0.01}, lambda r, n: r.exponential(100, n)),
    "gamma": ({"shape": 3, "rate": 5}, lambda r, n: r.gamma(3, 0.2, n)),
    "beta": ({"shape1": 2, "shape2": 6}, lambda r, n: r.beta(2, 6, n)),
    "t": ({"df": 3, "location": 9, "scale": 40}, lambda r, n: 9 + 40 * r.standard_t(3, n)),
    "chi_squared": ({"df": 4}, lambda r, n: r.chisquare(4, n)),
    "f": ({"df1": 3, "df2": 8}, lambda r, n: r.f(3, 8, n)),
    "cauchy": ({"location": -4, "scale": 3}, lambda r, n: 3 * r.standard_cauchy(n) - 4),
    "logistic": ({"location": 1e6, "scale": 3}, lambda r, n: r.logistic(1e6, 3, n)),
    "weibull": ({"shape": 1.5, "scale": 20}, lambda r, n: 20 * r.weibull(1.5, n)),
    "uniform": ({"min": 3, "max": 5}, lambda r, n: r.uniform(3, 5, n)),
    "poisson": ({"lambda": 4}, lambda r, n: r.poisson(4, n)),
    "binomial": ({"size": 10, "prob": 0.6}, lambda r, n: r.binomial(10, 0.6, n)),
    "geometric": ({"prob": 0.3}, lambda r, n: r.geometric(0.3, n) - 1),
    "negative_binomial": ({"size": 2, "mu": 6}, lambda r, n: r.negative_binomial(2, 0.25, n)),
}
HISTOGRAM = Histogram(x="y")


@pytest.mark.parametrize("given", ["none", "first", "all"])
@pytest.mark.parametrize("family", FAMILIES)
def test_decoys_follow_the_distribution(family, given):
    parameters, draw = LAWS[family]
    rng = np.random.default_rng(8)
    table = pd.DataFrame({"y": draw(rng, 2000)})
    chosen = dict(list(parameters.items())[: {"none": 0, "first": 1, "all": 3}[given]])
    (decoy,) = Distribution(column="y", family=family, parameters=chosen).fit(table, HISTOGRAM).decoys(1, rng)
    assert stats.ks_2samp(decoy["y"], draw(rng, 2000), method="asymp").statistic < 0.06


def test_given_parameters_are_not_fitted(frame, split):
    null = Distribution(column="y", parameters={"mean": 0, "sd": 1})
    assert abs(pd.concat(split(frame, null, HISTOGRAM)[1])["y"].mean()) < 0.1
    assert null.hypothesis().endswith("normal distribution with mean = 0, sd = 1.")


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("normal", lambda r: r.normal(3.3, 0.55, 5000)),
        ("gamma", lambda r: r.gamma(1.5, 1, 5000)),
        ("lognormal", lambda r: r.lognormal(0, 0.8, 5000)),
        ("uniform", lambda r: r.integers(1, 7, 5000)),
    ],
)
def test_coarsely_rounded_decoys_have_the_datas_shares(family, draw, split):
    table = pd.DataFrame({"y": np.round(draw(np.random.default_rng(2)))})
    real, decoys = split(table, Distribution(column="y", family=family), HISTOGRAM, panels=5)
    shares = [panel["y"].value_counts(normalize=True) for panel in (real, pd.concat(decoys))]
    assert shares[0].sub(shares[1], fill_value=0).abs().max() < 0.02


def test_rounding_can_be_turned_off_and_puts_no_zero_where_the_data_have_none(frame, split):
    table = frame.assign(y=frame["count"] + 1)
    assert (
        pd.concat(split(table, Distribution(column="y", family="exponential"), HISTOGRAM)[1])["y"].min() == 1
    )
    assert split(table, Distribution(column="y", rounding=False), HISTOGRAM)[1][0]["y"].nunique() == 60


@pytest.mark.parametrize(
    ("fields", "values", "message"),
    [
        ({"family": "log-normal"}, [1.5, -2, 3, 4], "above 0, but “y” is -2 in data row 2"),
        ({"family": "gamma"}, [0, 152.25, 301.5, 420.01], "above 0, but “y” is 0"),
        ({"family": "beta"}, [0.2, 0.5, 1.5, 0.3], "between 0 and 1"),
        ({"family": "Poisson"}, [1, 2.5, 3, 4], "needs counts"),
        ({"family": "binomial", "parameters": {"size": 3}}, [1, 2, 3, 4], "up to its size, 3"),
        ({}, [1, 2, np.inf, 4], "holds inf in data row 3"),
        ({}, ["a", "b", "c", "d"], "must hold numbers"),
        ({}, [np.nan] * 4, "Every row has a missing value"),
    ],
)
def test_values_that_the_distribution_cannot_have_are_named(fields, values, message):
    with pytest.raises(InputError, match=message):
        lineup(pd.DataFrame({"y": values}), Distribution(column="y", **fields), HISTOGRAM)


@pytest.mark.parametrize(
    ("parameters", "message"), [({"sigma": 1}, "“mean” and “sd”"), ({"sd": 0}, "above 0")]
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValidationError, match=message):
        Distribution(column="y", parameters=parameters)


def test_the_multivariate_normal_keeps_means_and_covariances_but_not_the_shape(split):
    x, noise = np.random.default_rng(1).exponential(size=(2, 3000))
    table = pd.DataFrame({"x": np.round(x * 2), "y": 1e5 * (x + noise)})
    pooled = pd.concat(split(table, MultivariateNormal(columns=["x", "y"]), Scatter(x="x", y="y"))[1])
    np.testing.assert_allclose(pooled.mean(), table.mean(), rtol=0.02)
    np.testing.assert_allclose(pooled.cov(), table.cov(), rtol=0.02)
    assert pooled.skew().abs().max() < 0.05


def test_collinear_columns_are_named(frame):
    with pytest.raises(InputError, match="“x”, “y” and “sum” are collinear"):
        lineup(frame.eval("sum = x + y"), MultivariateNormal(columns=["t", "x", "y", "sum"]), HISTOGRAM)


def test_a_mixture_keeps_the_groups(split):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"y": np.r_[rng.normal(0, 1, 600), rng.normal(12, 2, 200)].round(1)})
    pooled = pd.concat(split(table, Mixture(columns=["y"]), HISTOGRAM)[1])["y"]
    high = pooled > 5
    assert (high.mean(), pooled[~high].std(), pooled[high].std()) == pytest.approx(
        (0.25, table["y"][:600].std(), table["y"][600:].std()), rel=0.04
    )


def test_arima_decoys_keep_the_autocorrelation_and_the_start(split):
    changes = 0.5 + signal.lfilter([1], [1, -0.7], np.random.default_rng(1).normal(0, 3, 500))
    table = pd.DataFrame({"t": np.arange(500), "y": 100 + changes.cumsum()}).sample(frac=1, random_state=1)
    real, decoys = split(table, Arima(column="y", time="t", p=1, d=1), Series(x="t", y="y"), panels=5)
    assert real["t"].is_monotonic_increasing
    for decoy in decoys:
        assert decoy["y"][0] == real["y"][0]
        assert decoy["y"].diff().autocorr() == pytest.approx(0.7, abs=0.12)
        assert decoy[".resid"].std() == pytest.approx(3, rel=0.12)
        assert abs(decoy[".resid"].autocorr()) < 0.1


def test_a_seasonal_difference_carries_the_season_into_the_decoys(split):
    season = np.tile([0, 50, 20, 90], 15)
    table = pd.DataFrame({"y": season + np.random.default_rng(1).normal(size=60)})
    for decoy in split(table, Arima(column="y", p=0, period=4, seasonal_d=1), Series(y="y"))[1]:
        assert np.corrcoef(decoy["y"], season)[0, 1] > 0.95


@pytest.mark.parametrize(
    ("null", "message"),
    [
        (Arima(column="y", time="yes"), "more than once"),
        (Arima(column="y", time="g"), "numbers or dates"),
        (Arima(column="t", d=1), "changes in “t” are constant"),
        (Arima(column="count", log=True), r"log\(count\) is not a finite number"),
    ],
)
def test_a_series_that_cannot_be_modelled_names_the_cause(null, message, frame):
    with pytest.raises(InputError, match=message):
        lineup(frame, null, Series(y=null.column))
