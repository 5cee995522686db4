"""A formula spans what R's model.matrix spans, and has R's offset."""

import json
import random

import numpy as np
import pandas as pd
import pytest

from lineuplab import InputError
from lineuplab.nulls.formula.design import build_design
from lineuplab.nulls.formula.terms import parse_formula

CHOSEN = [
    "y ~ I(x > 2):z",
    "y ~ 0 + I(x > 2)",
    "y ~ (x > 2):z",
    "y ~ I(a == 'p'):z + w",
    "y ~ I(a != 'p'):I(x > 2)",
    "y ~ flag:z",
    "y ~ I(flag):z",
    "y ~ 0 + I(x > 99)",
    "y ~ as.numeric(x > 2):z",
    "y ~ I((x > 2) * 1):z",
    "y ~ I(-(x > 2)):z",
    "y ~ x + offset(z) + offset(z)",
    "y ~ x + offset(z) + offset(I(z))",
    "y ~ x + offset(z) - offset(z)",
    "y ~ (x + offset(z)) / w",
    "y ~ x:z + x:a",
    "y ~ a:x + a:b",
    "y ~ 0 + x + a + b",
    "y ~ w - (x + z - 1)^2",
]
VARIABLES = ["x", "z", "w", "a", "b", "flag", "I(x > 2)", "I(a == 'p')", "poly(x, 2)", "offset(w)", "1", "0"]


def jumble(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(VARIABLES)
    left, right = jumble(rng, depth - 1), jumble(rng, depth - 1)
    operator = rng.choice([*"++++:::*-/", "%in%"])
    return rng.choice(["{} {} {}"] * 6 + ["({} {} {})"] * 3 + ["({} {} {})^2"]).format(left, operator, right)


JUMBLES = [f"y ~ {jumble(random.Random(seed), 2)}" for seed in range(200)]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(3)
    numbers = {name: rng.normal(2, 1, 80) for name in "yxzw"}
    labels = {"a": rng.choice(list("rqp"), 80), "b": rng.choice(list("vu"), 80), "flag": rng.random(80) < 0.5}
    return pd.DataFrame(numbers | labels)


@pytest.fixture(scope="module")
def in_r(frame, run_r, tmp_path_factory):
    path, formulas = tmp_path_factory.mktemp("r") / "d.csv", CHOSEN + JUMBLES
    frame.to_csv(path, index=False)
    listed = ",\n".join(map(json.dumps, formulas))
    printed = run_r(f"""
        d <- transform(read.csv({json.dumps(str(path))}), flag = flag == "True")
        residuals <- function(text) {{
            m <- model.frame(as.formula(text), d)
            qr.resid(qr(cbind(0, model.matrix(terms(m), m))), d$y - rowSums(cbind(d$y * 0, model.offset(m))))
        }}
        cat(jsonlite::toJSON(lapply(c({listed}), residuals), digits = NA))
    """)
    return dict(zip(formulas, json.loads(printed), strict=True))


def residuals(formula, frame):
    design = build_design(parse_formula(formula), frame)
    values = frame["y"].to_numpy() - design.offset
    return values - design.project(values)


@pytest.mark.parametrize("formula", CHOSEN)
def test_the_model_is_that_of_r(formula, frame, in_r):
    np.testing.assert_allclose(residuals(formula, frame), in_r[formula], atol=1e-8)


def test_a_jumble_of_terms_is_read_as_in_r_or_refused(frame, in_r):
    refused = 0
    for formula in JUMBLES:
        try:
            np.testing.assert_allclose(residuals(formula, frame), in_r[formula], atol=1e-8, err_msg=formula)
        except InputError:
            refused += 1
    assert refused < 25


def test_a_reciprocal_that_r_would_drop_is_refused():
    with pytest.raises(InputError, match=r"I\(1 / x\)"):
        parse_formula("y ~ 1 / x")
