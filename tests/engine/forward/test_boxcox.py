import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lineuplab.forward import box_cox_test, fan, forward_search, take_sample


@pytest.fixture
def skewed():
    rng = np.random.default_rng(2)
    return pd.DataFrame({"mass": rng.lognormal(3, 0.9, 120), "change": rng.normal(size=120)})


def test_one_column_against_scipy(skewed):
    test = box_cox_test(take_sample(skewed, ["mass"]), lambdas={"mass": 0.5}, steps=[120])
    best = stats.boxcox_normmax(skewed.mass, method="mle")
    assert test.estimates[0, 0] == pytest.approx(best, abs=1e-4)
    assert test.ratio[0] == pytest.approx(
        2 * (stats.boxcox_llf(best, skewed.mass) - stats.boxcox_llf(0.5, skewed.mass))
    )


def test_the_fan_keeps_only_the_logarithm_of_lognormal_data(skewed):
    ends = {power: test.signed_root[-1] for power, test in fan(take_sample(skewed), "mass").items()}
    assert ends[-1] > ends[-0.5] > 2.58 > ends[0] > -2.58 > ends[0.5] > ends[1]


def test_a_search_under_the_right_transformation_has_no_outliers(skewed):
    assert forward_search(skewed).outliers
    transformed = forward_search(skewed, lambdas={"mass": 0})
    logged = forward_search(skewed.assign(mass=np.log(skewed.mass)))
    assert transformed.outliers == []
    np.testing.assert_allclose(transformed.search.dmin, logged.search.dmin, rtol=1e-5)
