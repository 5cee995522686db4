"""Refit generalised linear models to simulated decoys, with our own loop and with statsmodels."""

import time
import warnings

import numpy as np
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

from lineuplab.nulls.formula.design import Design
from lineuplab.nulls.glm import Glm

# Refits, rows and coefficients: a thousand decoys of a small table, and one lineup of a large one.
SIZES = [(1000, 500, 4), (20, 50_000, 40)]
FAMILIES = {
    "binomial": ("logit", np.inf, lambda y, x: sm.GLM(y, x, sm.families.Binomial()).fit()),
    "poisson": ("log", np.inf, lambda y, x: sm.GLM(y, x, sm.families.Poisson()).fit()),
    "gamma": ("log", 4, lambda y, x: sm.GLM(y, x, sm.families.Gamma(sm.families.links.Log())).fit()),
    # Its GLM takes the size as given, so this is the class that estimates it.
    "negative_binomial": ("log", 3, lambda y, x: sm.NegativeBinomial(y, x).fit(disp=False)),
}


def seconds(fit, responses):
    fit(responses[0])
    start = time.process_time()
    for y in responses:
        fit(y)
    return time.process_time() - start


def compare(family, refits, rows, coefficients, rng):
    link, shape, theirs = FAMILIES[family]
    x = sm.add_constant(rng.normal(size=(rows, coefficients - 1)))
    basis = np.linalg.qr(x)[0]
    glm = Glm(family, link, Design(basis, np.zeros(rows)), np.ones(rows))
    mean = glm.mean(basis.T @ x @ np.full(coefficients, coefficients**-0.5))
    responses = [glm.simulate(mean, shape, rng) for _ in range(refits)]
    ours, library = seconds(glm.fit, responses), seconds(lambda y: theirs(y, x), responses)
    print(f"{family:<20}{ours:>8.1f}{library:>14.1f}{library / ours:>8.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for size in SIZES:
            print("\nSeconds of CPU for {:,} refits of {:,} rows and {} coefficients".format(*size))
            print(f"{'':<20}{'ours':>8}{'statsmodels':>14}{'ratio':>8}")
            for name in FAMILIES:
                compare(name, *size, np.random.default_rng(1))
