"""The named distributions, with the parameter names that R uses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from lineuplab.aliases import Floats

Range = Literal["any", "positive", "chance", "whole"]


@dataclass(frozen=True)
class Family:
    title: str
    scipy_name: str
    parameters: dict[str, Range]
    arguments: Callable[..., tuple[Any, ...]]
    """scipy's arguments, from the parameters in order."""
    guess: Callable[[Floats], tuple[Any, ...]]
    support: Literal["any", "positive", "share", "count"] = "any"
    guess_is_estimate: bool = False


def _centre_and_spread(values: Floats, quartile: float) -> tuple[float, float]:
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    return middle, (high - low) / (2 * quartile) or float(values.std())


def _beta(values: Floats) -> tuple[float, float]:
    mean = float(values.mean())
    total = max(mean * (1 - mean) / float(values.var()) - 1, 0.1)
    return mean * total, (1 - mean) * total


def _weibull(values: Floats) -> tuple[float, float]:
    shape = 1.28 / float(np.log(values).std())
    return shape, np.exp(np.log(values).mean() + np.euler_gamma / shape)


def _binomial(values: Floats) -> tuple[float, float]:
    mean, variance, most = values.mean(), values.var(), values.max()
    # The moment estimate of the size runs off to infinity as the variance nears the mean.
    size = np.clip(np.round(mean**2 / max(mean - variance, 1e-9)), most, 20 * most) if most > 1 else 1
    return size, mean / size


def _uniform(values: Floats) -> tuple[float, float]:
    # Unbiased. With the observed range, the real panel alone would reach both ends.
    gap = np.ptp(values) / (len(values) - 1)
    return values.min() - gap, values.max() + gap


_LOCATED: dict[str, Range] = {"location": "any", "scale": "positive"}

FAMILIES = {
    "normal": Family(
        "normal", "norm", {"mean": "any", "sd": "positive"},
        lambda mean, sd: (mean, sd), lambda x: (x.mean(), x.std(ddof=1)), "any", True,
    ),
    "lognormal": Family(
        "log-normal", "lognorm", {"meanlog": "any", "sdlog": "positive"},
        lambda mean, sd: (sd, 0, np.exp(mean)), lambda x: (np.log(x).mean(), np.log(x).std(ddof=1)),
        "positive", True,
    ),
    "exponential": Family(
        "exponential", "expon", {"rate": "positive"},
        lambda rate: (0, 1 / rate), lambda x: (1 / x.mean(),), "positive", True,
    ),
    "gamma": Family(
        "gamma", "gamma", {"shape": "positive", "rate": "positive"},
        lambda shape, rate: (shape, 0, 1 / rate), lambda x: (x.mean() ** 2 / x.var(), x.mean() / x.var()),
        "positive",
    ),
    "beta": Family(
        "beta", "beta", {"shape1": "positive", "shape2": "positive"}, lambda a, b: (a, b), _beta, "share",
    ),
    "t": Family(
        "t", "t", {"df": "positive", **_LOCATED},
        lambda df, location, scale: (df, location, scale), lambda x: (5, *_centre_and_spread(x, 0.73)),
    ),
    "chi_squared": Family(
        "chi-squared", "chi2", {"df": "positive"}, lambda df: (df,), lambda x: (x.mean(),), "positive",
    ),
    "f": Family(
        "F", "f", {"df1": "positive", "df2": "positive"}, lambda a, b: (a, b), lambda x: (5, 10), "positive",
    ),
    "cauchy": Family(
        "Cauchy", "cauchy", _LOCATED, lambda *both: both, lambda x: _centre_and_spread(x, 1),
    ),
    "logistic": Family(
        "logistic", "logistic", _LOCATED, lambda *both: both, lambda x: _centre_and_spread(x, 1.1),
    ),
    "weibull": Family(
        "Weibull", "weibull_min", {"shape": "positive", "scale": "positive"},
        lambda shape, scale: (shape, 0, scale), _weibull, "positive",
    ),
    "uniform": Family(
        "uniform", "uniform", {"min": "any", "max": "any"}, lambda low, high: (low, high - low), _uniform,
    ),
    "poisson": Family(
        "Poisson", "poisson", {"lambda": "positive"},
        lambda mean: (mean,), lambda x: (x.mean(),), "count", True,
    ),
    "binomial": Family(
        "binomial", "binom", {"size": "whole", "prob": "chance"},
        lambda size, prob: (int(size), prob), _binomial, "count",
    ),
    # As in R, the number of failures before the first success.
    "geometric": Family(
        "geometric", "geom", {"prob": "chance"},
        lambda prob: (prob, -1), lambda x: (1 / (1 + x.mean()),), "count", True,
    ),
    "negative_binomial": Family(
        "negative binomial", "nbinom", {"size": "positive", "mu": "positive"},
        lambda size, mean: (size, size / (size + mean)),
        lambda x: (x.mean() ** 2 / max(x.var() - x.mean(), x.mean() / 100), x.mean()), "count",
    ),
}  # fmt: skip
