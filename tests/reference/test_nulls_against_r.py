import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lineuplab import Arima, Bootstrap, Distribution, Histogram, Leverage, RandomIntercept, Rotate, Series
from lineuplab.nulls.mixture_fit import fit_mixture

LINEAR = [
    "y ~ x",
    "y ~ 1",
    "y ~ 0 + x",
    "y ~ x + a - 1",
    "y ~ -1 + x:a",
    "y ~ a * b * x",
    "y ~ (x + z + a)^2 - x:z",
    "y ~ a / x",
    "y ~ a + x %in% a",
    "y ~ a:b",
    "y ~ x + I(2 * x) + a + a:b + b",
    "y ~ poly(x, 3):a",
    "y ~ poly(x, degree = 2, raw = TRUE):a",
    "y ~ ns(x, df = 4):b",
    "y ~ bs(x, 5) + z",
    "y ~ factor(n) + I(x > 2)",
    "log(y) ~ sqrt(x) + I(-z^2) + log(x, 2) + offset(z / 9)",
    "I(y / x) ~ scale(z):a + sin(2 * pi * x)",
    "y ~ . - g - count",
    "y ~ x + I(a == 'p')",
]
GENERALISED = {
    "glm(count ~ x + a + offset(log(n)), poisson, d, control = tight)": {"family": "poisson"},
    "glm(factor(b) ~ x + z, binomial, d, control = tight)": {"family": "binomial"},
    "glm(cbind(s, n - s) ~ x, binomial('probit'), d, control = tight)": {
        "family": "binomial",
        "link": "probit",
    },
    "glm(cbind(s, n - s) ~ x, binomial('cloglog'), d, control = tight)": {
        "family": "binomial",
        "link": "cloglog",
    },
    "glm(y ~ x * a, Gamma('log'), d, control = tight)": {"family": "gamma"},
    "glm(y ~ x, Gamma, d, control = tight)": {"family": "gamma", "link": "inverse"},
    "glm.nb(count ~ x + z, d, control = tight)": {"family": "negative_binomial"},
}
ORDINAL = {"logit": "logistic", "probit": "probit"}
SERIES = {
    "c(1, 0, 1)": {"p": 1, "q": 1},
    "c(0, 1, 1)": {"p": 0, "d": 1, "q": 1, "drift": False},
    "c(1, 0, 0), list(order = c(1, 0, 0), period = 4)": {"period": 4, "seasonal_p": 1},
}
FAMILIES = ["gamma", "weibull", "logistic", "cauchy", "negative binomial"]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(7)
    x, n, g = rng.uniform(0.5, 4, 120), rng.integers(3, 9, 120), rng.integers(0, 12, 120)
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.normal(size=120),
            "n": n,
            "g": g,
            "a": rng.choice(list("pqr"), 120),
            "b": rng.choice(list("uv"), 120),
            "y": rng.gamma(9, 1 + x / 3) + rng.gamma(2, 2, 12)[g],
            "count": rng.poisson(rng.gamma(2, x)),
            "s": rng.binomial(n, x / 5),
            "wave": np.convolve(rng.normal(size=123), [1, 0.9, 0.5, 0.2], "valid"),
        }
    )


@pytest.fixture(scope="module")
def in_r(frame, run_r, tmp_path_factory):
    """Every fit, from one run of R."""
    path = tmp_path_factory.mktemp("r") / "d.csv"
    frame.to_csv(path, index=False)
    calls = {formula: f"parts(lm({formula}, d))" for formula in LINEAR}
    calls |= {call: f"parts({call})" for call in GENERALISED}
    calls |= {order: f"c(resid(arima(d$wave, {order}, method = 'ML')))" for order in SERIES}
    calls |= {
        family: f"as.list(fitdistr(d${'count' if ' ' in family else 'y'}, '{family}')$estimate)"
        for family in FAMILIES
    }
    calls |= {
        link: f"fitted(polr(factor(s) ~ x + a + offset(z / 4), d, method = '{method}', "
        "control = list(reltol = 1e-14)))"
        for link, method in ORDINAL.items()
    }
    calls["lmer"] = (
        "{m <- lme4::lmer(y ~ x + a + (1 | g), d); cbind(fitted(m), resid(m), hatvalues(m), sigma(m))}"
    )
    calls["mixture"] = (
        "list(faithful, Mclust(faithful, 2, 'VVV', verbose = FALSE)$parameters[c('pro', 'mean')])"
    )
    printed = run_r(f"""
        library(MASS); library(splines); library(mclust)
        d <- read.csv({json.dumps(str(path))})
        tight <- glm.control(1e-12, 100)
        parts <- function(m) cbind(fitted(m), resid(m), rstandard(m), hatvalues(m))
        cat(jsonlite::toJSON(list({", ".join(calls.values())}), digits = NA, auto_unbox = TRUE))
    """)
    return dict(zip(calls, json.loads(printed), strict=True))


def parts(null, frame):
    real = null.fit(frame, Leverage()).real
    return np.column_stack([real[name] for name in (".fitted", ".resid", ".std_resid", ".leverage")])


@pytest.mark.parametrize("formula", LINEAR)
def test_linear_models_against_lm(formula, frame, in_r):
    np.testing.assert_allclose(parts(Rotate(formula=formula), frame), in_r[formula], atol=1e-8)


@pytest.mark.parametrize("call", GENERALISED)
def test_generalised_models_against_glm(call, frame, in_r):
    null = Bootstrap(formula=re.search(r"\((.+~.+?), ", call)[1], residuals="deviance", **GENERALISED[call])
    np.testing.assert_allclose(parts(null, frame), in_r[call], atol=1e-4)


@pytest.mark.parametrize("link", ORDINAL)
def test_the_ordinal_regression_against_polr(link, frame, in_r):
    chances, ratings = np.array(in_r[link]), np.unique(frame["s"])
    fitted, resid, *_ = parts(
        Bootstrap(formula="s ~ x + a + offset(z / 4)", family="ordinal", link=link), frame
    ).T
    np.testing.assert_allclose(fitted, chances @ ratings, atol=1e-4)
    observed = frame["s"].to_numpy()[:, None]
    below, upto = ((chances * part).sum(axis=1) for part in (ratings < observed, ratings <= observed))
    assert ((below - 1e-4 < stats.norm.cdf(resid)) & (stats.norm.cdf(resid) < upto + 1e-4)).all()


def test_the_random_intercept_against_lmer(frame, in_r):
    fitted, resid, leverage, sigma = np.transpose(in_r["lmer"])
    expected = np.column_stack([fitted, resid, resid / (sigma * np.sqrt(1 - leverage)), leverage])
    np.testing.assert_allclose(
        parts(RandomIntercept(formula="y ~ x + a + (1 | g)"), frame), expected, atol=1e-4
    )


@pytest.mark.parametrize("order", SERIES)
def test_series_against_arima(order, frame, in_r):
    real = Arima(column="wave", **SERIES[order]).fit(frame, Series(y="wave")).real
    np.testing.assert_allclose(real[".resid"][1:], in_r[order][1:], atol=5e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_estimates_against_fitdistr(family, frame, in_r):
    column = "count" if " " in family else "y"
    note = Distribution(column=column, family=family).fit(frame, Histogram(x=column)).notes[0]
    fitted = {name: float(value) for name, value in re.findall(r"(\w+) = (\d+\.?\d*)", note)}
    assert fitted == pytest.approx(in_r[family], rel=2e-3)


def test_the_mixture_against_mclust(in_r):
    rows, expected = in_r["mixture"]
    weights, means, _ = fit_mixture(
        pd.DataFrame(rows)[["eruptions", "waiting"]].to_numpy(), 2, np.random.default_rng(0)
    )
    order = np.argsort(-weights)
    np.testing.assert_allclose(weights[order], expected["pro"], rtol=2e-3)
    np.testing.assert_allclose(means[order].T, expected["mean"], rtol=2e-3)
