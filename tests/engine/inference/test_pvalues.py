import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from lineuplab.errors import InputError
from lineuplab.inference import Tally, detections_needed, holm, p_beta_binomial, p_binomial, p_rank
from lineuplab.inference.formats import count_text, p_digits, p_statement, p_text, plain_p_statement
from lineuplab.inference.pvalues import rate_interval, significant


@pytest.mark.parametrize(
    ("detections", "evaluations", "alpha", "expected"),
    [
        (1, 1, 0.01, 0.05),
        (1, 1, 7, 0.05),
        (14, 36, 0.174, 0.0283010),
        (10, 30, 0.1, 0.0531263),
        (7, 20, 0.2, 0.0373758),
        (2.5, 5, 0.2, 0.039056),
        (0, 9, 0.2, 1),
    ],
)
def test_beta_binomial_against_known_values(detections, evaluations, alpha, expected):
    assert p_beta_binomial(detections, evaluations, alpha=alpha) == pytest.approx(expected, abs=5e-7)


@given(st.integers(1, 300), st.floats(0, 1), st.integers(2, 100), st.floats(0.01, 50))
def test_tails_against_scipy(evaluations, share, panels, alpha):
    hits = round(share * evaluations)
    tail = np.arange(hits, evaluations + 1)
    expected = stats.betabinom.pmf(tail, evaluations, alpha, (panels - 1) * alpha).sum()
    assert p_beta_binomial(hits, evaluations, panels=panels, alpha=alpha) == pytest.approx(
        expected, 1e-9, 1e-300
    )
    expected = stats.binom.sf(hits - 1, evaluations, 1 / panels)
    assert p_binomial(hits, evaluations, panels=panels) == pytest.approx(expected, 1e-9, 1e-300)


def test_a_huge_alpha_is_the_binomial():
    assert p_beta_binomial(10, 30, alpha=1e9) == pytest.approx(1.1615214e-6)


def test_binomial_interpolates_a_fractional_count():
    assert p_binomial(1.25, 5) == pytest.approx(0.75 * (1 - 0.95**5) + 0.25 * 0.0225925)


def test_detections_needed():
    assert [detections_needed(size) for size in (1, 5, 10, 20, 30, 50, 100)] == [1, 3, 4, 7, 9, 14, 27]
    assert detections_needed(1, panels=10) is None
    assert significant(p_beta_binomial(1, 1))


def test_several_picks_and_cannot_tell_are_shared_out():
    tally = Tally.of([(1,), (1, 2), ()], panels=4, true_panel=1)
    assert tally.counts == (1.75, 0.75, 0.25, 0.25)
    assert (tally.detections, tally.cannot_tell, tally.single_picks) == (1.75, 1, (1, 0, 0, 0))


def test_rank_sees_a_tie_between_ten_tenths_and_one():
    tenths = [(2, *range(3 + 9 * n, 12 + 9 * n)) for n in range(10)]
    assert p_rank(Tally.of([(1,), *tenths], panels=100, true_panel=1).counts, 1) == 0.02


@pytest.mark.parametrize("p_values", [[0.3], [0.04, 0.001, 0.04, 0.9, 0.011, 0.01]])
def test_holm_against_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("hits", [0, 3, 12])
def test_rate_interval_against_scipy(hits):
    assert rate_interval(hits, 12) == pytest.approx(tuple(stats.binomtest(hits, 12).proportion_ci()))


@pytest.mark.parametrize("alpha", [0, -1, float("nan"), float("inf")])
def test_an_impossible_alpha_is_refused(alpha):
    with pytest.raises(InputError, match="α must be a positive number"):
        p_beta_binomial(1, 2, alpha=alpha)


def test_printing_never_rounds_a_p_value_into_significance():
    printed = map(p_text, (0.05, 0.05002, 1, 1.16e-6, 0.0, None))
    assert list(printed) == ["0.0500", "0.05002", "1.00", "1.16\u202f×\u202f10⁻⁶", "<10⁻³⁰⁰", "–"]
    assert list(map(p_digits, (1.16e-6, 0.0))) == ["1.16e-06", "<1e-300"]
    assert list(map(p_statement, (0.0412, 0.0))) == ["p = 0.0412", "p < 10⁻³⁰⁰"]
    assert list(map(plain_p_statement, (1e-4, 2.6e-6))) == ["p = 0.000100", "p < 0.0001"]
    assert list(map(count_text, (0, 10, 1200, 1 / 3))) == ["0", "10", "1,200", "0.33"]
