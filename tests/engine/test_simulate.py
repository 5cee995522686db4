import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.diagnostic import het_breuschpagan

from lineuplab import InputError, lineup
from lineuplab.simulate import EFFECTS, conventional_power, simulate


@pytest.mark.parametrize("effect", EFFECTS)
def test_the_p_value_against_statsmodels(effect):
    simulation = simulate(effect, 0.2, 41, rng=1)
    frame = simulation.frame
    x = frame["x"] if "x" in frame else (frame["group"] == "B").astype(float)
    design = np.vander(x, 3 if effect == "curvature" else 2)
    fit = sm.OLS(frame["y"].to_numpy(), design).fit()
    expected = het_breuschpagan(fit.resid, design)[1] if effect == "unequal_variance" else fit.pvalues[0]
    assert simulation.p_value == pytest.approx(expected)
    assert simulation.label.startswith("Simulated")
    assert lineup(frame, **dict(simulation.spec)).panels == 20


@pytest.mark.parametrize("effect", EFFECTS)
def test_the_power_is_the_share_of_rejections(effect):
    rng, size = np.random.default_rng(2), 0.7 if effect == "group_shift" else 0.35
    share = np.mean([simulate(effect, size, 30, rng=rng).p_value < 0.05 for _ in range(300)])
    assert conventional_power(effect, size, 30) == pytest.approx(share, abs=0.08)
    assert conventional_power(effect, 0, 30) == pytest.approx(0.05, abs=0.01)


def test_the_power_of_a_t_test_against_cohens_table():
    assert conventional_power("group_shift", 0.5, 128) == pytest.approx(0.80, abs=0.005)


def test_the_limit_takes_over_smoothly_from_the_simulation():
    simulated, limit = (conventional_power("unequal_variance", 0.05, n) for n in (1000, 1001))
    assert simulated == pytest.approx(limit, abs=0.025)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("trend", 1, 30), "not “trend”"), (("slope", np.nan, 30), "not nan"), (("slope", 1, 2), "not 2")],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(*arguments)
