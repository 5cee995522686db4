"""The smooth trend against R's `lowess(iter = 0)`, on simulated data."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lineuplab import Scatter


def simulated():
    rng = np.random.default_rng(0)
    positions = {
        "no ties": rng.gamma(3, size=240),
        "ties": rng.poisson(6, 300),
        "gaps between ties": np.repeat([1, 1.3, 2.2, 4.1, 4.3, 5, 9], [2, 3, 6, 5, 7, 2, 1]),
        "two clusters": np.r_[rng.random(40), 20 + rng.random(25)],
        "two values": np.repeat([0, 1], [20, 20]),
        "two values, one rare": np.repeat([0, 1], [90, 3]),
        "three values": np.repeat([1, 2, 7], [10, 12, 9]),
        "heavy tie first": np.r_[np.zeros(160), rng.exponential(size=40)],
        "heavy tie in the middle": np.r_[np.zeros(160), rng.normal(size=40)],
        "heavy tie last": np.r_[np.ones(160), rng.random(40)],
        "far outlier": np.r_[rng.normal(size=80), 40],
        "three rows": [1, 2, 4],
        "three rows, two tied": [1, 1, 4],
        "four rows": [1, 2, 4, 9],
        "five rows": [1, 3, 3, 4, 9],
        "seven rows": rng.normal(size=7),
        "many rows": rng.normal(size=6000),
    }
    frames = {
        name: pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(size=len(x))})
        for name, x in positions.items()
    }
    plain = frames["no ties"]
    return frames | {"tiny": plain * 1e-100, "huge": plain * 1e100}


FRAMES = simulated()


@pytest.fixture(scope="module")
def fitted_by_r(run_r, tmp_path_factory):
    file = tmp_path_factory.mktemp("lowess") / "cases.csv"
    pd.concat(FRAMES, names=["case", "row"]).to_csv(file)
    code = f"""
        d <- read.csv({json.dumps(str(file))})
        cat(jsonlite::toJSON(lapply(split(d, d$case), function(p) lowess(p$x, p$y, iter = 0)), digits = NA))
    """
    return json.loads(run_r(code))


@pytest.mark.parametrize("name", FRAMES)
def test_the_curve_is_rs_at_the_data_and_in_the_gaps(name, fitted_by_r):
    frame, expected = FRAMES[name], fitted_by_r[name]
    line = Scatter(x="x", y="y", trend="smooth").draw([frame]).layers[0][-1]
    assert_allclose(line.x[[0, -1]], [frame.x.min(), frame.x.max()])
    # These two skip other values of x than R does, but the curves stay within a pixel of each other.
    tolerance = np.ptp(frame.y) * (2e-3 if name in ("many rows", "far outlier") else 1e-4)
    assert_allclose(line.y, np.interp(line.x, expected["x"], expected["y"]), rtol=0, atol=tolerance)
    assert_allclose(np.interp(expected["x"], line.x, line.y), expected["y"], rtol=0, atol=tolerance)


def test_the_curve_is_the_same_far_from_zero(fitted_by_r):
    """R itself loses its digits there, so the reference is its curve near zero."""
    expected = fitted_by_r["no ties"]
    line = Scatter(x="x", y="y", trend="smooth").draw([FRAMES["no ties"] + 1e9]).layers[0][-1]
    assert_allclose(line.y - 1e9, np.interp(line.x - 1e9, expected["x"], expected["y"]), atol=1e-4)
