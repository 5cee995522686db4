import numpy as np
import pytest
from scipy import optimize, stats

from lineuplab.inference import Tally, choose_alpha, estimate_alpha


def tally(picks, true_panel=1, panels=20):
    return Tally.of([(pick,) for pick in picks], panels=panels, true_panel=true_panel)


def simulated(alpha, lineups, witnesses=20):
    rng = np.random.default_rng(3)
    return [tally(rng.choice(20, witnesses, p=rng.dirichlet([alpha] * 20)) + 1, None) for _ in range(lineups)]


def test_estimate_and_interval_against_scipys_dirichlet_multinomial():
    tallies = [*simulated(0.3, 12), tally([1, 1, 2, 2, 3], panels=6)]

    def log_likelihood(alpha):
        picks = [each.decoy_picks for each in tallies]
        return sum(stats.dirichlet_multinomial.logpmf(row, [alpha] * len(row), sum(row)) for row in picks)

    best = optimize.minimize_scalar(lambda alpha: -log_likelihood(alpha), bounds=(0.01, 5))
    estimate = estimate_alpha(tallies)
    assert estimate.value == pytest.approx(best.x, rel=1e-3)
    assert (estimate.picks, estimate.lineups) == (243, 13)
    for end in (estimate.low, estimate.high):
        assert 2 * (-best.fun - log_likelihood(end)) == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-4)


def test_the_estimate_is_used_only_if_lower_and_from_100_picks():
    assert choose_alpha(simulated(0.05, 5)).source == "estimated"
    assert choose_alpha(simulated(0.05, 5)).value < 0.2
    for tallies in (simulated(0.05, 9, witnesses=11), simulated(1, 20), []):
        alpha = choose_alpha(tallies)
        assert (alpha.value, alpha.source) == (0.2, "default")


def test_a_set_alpha_wins_and_says_so():
    alpha = choose_alpha(simulated(0.05, 5), 1.0)
    assert (alpha.label, alpha.reason) == ("α = 1", "set by the researcher")


def test_only_single_picks_of_decoys_are_fitted():
    plain = [(2,), (2,), (3,), (4,)]
    noisy = [*plain, (1,), (1,), (5, 6), ()]
    first, second = (estimate_alpha([Tally.of(picks, panels=20, true_panel=1)]) for picks in (plain, noisy))
    assert first == second


def test_picks_that_cannot_show_agreement_support_no_estimate():
    lone = [tally([2]) for _ in range(150)] + [tally([2] * 150, panels=2)]
    assert estimate_alpha(lone) is None
    assert choose_alpha([*lone, tally([5, 5])]).value == 0.2


def test_open_ended_intervals():
    assert estimate_alpha([tally([2] * 30)]).low == 0
    assert estimate_alpha([tally(range(2, 21))]).high is None
