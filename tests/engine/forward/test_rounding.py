"""Rounded measurements and ratings, all simulated. The long version is benchmarks/audit/forward.py."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from lineuplab.forward import band, box_cox_test, forward_search, random_starts, take_sample, unrounding
from lineuplab.plots import ForwardDistances, ForwardDmin


def normal(n, v, seed, correlation=0.5):
    rng = np.random.default_rng(seed)
    return np.sqrt(correlation) * rng.normal(size=(n, 1)) + np.sqrt(1 - correlation) * rng.normal(size=(n, v))


def table(values):
    return pd.DataFrame(values).add_prefix("x")


def heaped(z):
    unit = np.where(np.arange(len(z)) % 2, 1, 5)[:, None]
    return np.round((75 + 12 * z) / unit) * unit


def groups_of(values, starts=40):
    sample = take_sample(table(values))
    return [sample.row_numbers(group.members) for group in random_starts(sample, starts=starts, rng=1).groups]


RECORDED = {
    "inches": lambda z: np.round(67 + 3 * z),
    "inches as cm": lambda z: np.round(2.54 * np.round(67 + 3 * z)),
    "very coarse": lambda z: 20 * np.round(0.3 + z / 2),
    "two digits": np.vectorize(lambda z: float(f"{100 + 15 * z:.2g}")),
    "heaped": heaped,
    "some half inches": lambda z: np.round(67 + 3 * z) + 0.5 * (np.arange(len(z)) % 10 == 0)[:, None],
    "transformed": lambda z: np.round(200 + 12 * z) ** 0.9,
    "ceiling": lambda z: np.round(4.6 + z).clip(1, 5),
    "floor": lambda z: np.round(2 + 2.5 * z).clip(0, 10),
    "lopsided": lambda z: 1.0 + np.searchsorted(stats.norm.ppf([0.05, 0.15, 0.3, 0.75]), z),
    "percentages": lambda z: np.round(88 + 12 * z).clip(0, 100),
}


@pytest.mark.parametrize("record", RECORDED.values(), ids=RECORDED)
def test_one_population_has_no_outliers_and_no_groups(record):
    shapes = [(30, 2), (80, 4), (200, 3), (400, 2), (600, 1)]
    findings = [forward_search(table(record(normal(n, v, seed=n)))).outliers for n, v in shapes]
    assert sum(map(len, findings)) <= 1
    assert groups_of(record(normal(400, 2, seed=1))) == []


def test_steps_too_fine_to_trouble_one_search_make_no_groups(monkeypatch):
    monkeypatch.setattr(unrounding, "MAX_TIED", 100)
    values = np.round(normal(400, 3, seed=3, correlation=0) / 0.19)
    assert not take_sample(table(values)).is_unrounded
    assert groups_of(values, starts=300) == []


def test_unrounded_ratings_are_a_sample_of_the_normal_behind_them():
    true = 5 + 1.5 * normal(3000, 2, seed=1, correlation=0.7)
    searched = take_sample(table(np.round(true).clip(1, 5))).searched
    assert searched.mean(axis=0) == pytest.approx(true.mean(axis=0), abs=0.1)
    assert searched.std(axis=0) == pytest.approx(true.std(axis=0), rel=0.1)
    assert np.corrcoef(searched.T)[0, 1] == pytest.approx(0.7, abs=0.04)
    assert stats.shapiro(searched[:, 0] - searched[:, 1]).pvalue > 0.01


def test_a_value_on_a_scale_without_bounds_stays_within_its_step():
    sample = take_sample(table(RECORDED["inches"](normal(500, 2, seed=3))))
    assert np.isfinite(sample.intervals.widths).all()
    assert 0.49 < np.abs(sample.searched - sample.values).max() <= 0.5 + 1e-6


@pytest.mark.parametrize("name", ["inches", "inches as cm", "heaped", "percentages"])
def test_planted_outliers_are_found(name):
    z = normal(300, 2, seed=3)
    z[:8] = z[:8] / 4 - 5.5
    assert forward_search(table(RECORDED[name](z))).outliers == list(range(1, 9))


def test_contrary_answers_and_a_stray_code_are_found_among_ratings_with_a_ceiling():
    ratings = np.round(6 + normal(300, 4, seed=4, correlation=0.6)).clip(1, 7)
    ratings[:3], ratings[3, 0] = [7, 1, 7, 2], 99
    assert forward_search(table(ratings)).outliers == [1, 2, 3, 4]


def test_an_item_on_which_nearly_everyone_agrees_is_searched():
    ratings = np.round(3 + normal(30, 3, seed=1)).clip(1, 5)
    ratings[:, 1:], ratings[0, 1], ratings[1:3, 2] = 5, 1, 4
    assert forward_search(table(ratings)).outliers == [1]


def test_a_stray_code_among_logarithms_of_counts_is_an_outlier():
    logs = np.log(np.round(np.exp(3 + 0.3 * normal(200, 1, seed=1))))
    logs[0] = 99
    assert forward_search(table(logs)).outliers == [1]


def test_groups_at_the_two_ends_of_a_scale_are_found():
    true = 6.5 + 0.8 * normal(200, 2, seed=5, correlation=0)
    true[:80] -= 5.2
    assert groups_of(np.round(true).clip(1, 7)) == [[*range(81, 201)], [*range(1, 81)]]


@pytest.mark.parametrize("name", ["inches", "ceiling"])
def test_the_order_of_rows_and_columns_changes_nothing(name):
    z = normal(200, 3, seed=6, correlation=0.8)
    z[:4] = [3, -4, 3]
    frame = table(RECORDED[name](z))
    order = np.random.default_rng(1).permutation(200)
    found, other = forward_search(frame), forward_search(frame.iloc[order, [2, 0, 1]])
    assert sorted(order[np.array(other.outliers) - 1] + 1) == found.outliers == [1, 2, 3, 4]
    np.testing.assert_allclose(other.search.dmin[100:], found.search.dmin[100:], rtol=1e-6)
    distances = [one.units()["distance_from_clean"].to_numpy() for one in (found, other)]
    np.testing.assert_allclose(distances[0][order], distances[1], rtol=1e-6)


def test_other_units_change_nothing():
    frame = table(RECORDED["inches"](normal(300, 2, seed=7)))
    curves = [forward_search(one).search.dmin for one in (frame, frame * [0.0254, 10])]
    np.testing.assert_allclose(*curves, rtol=1e-5)


@pytest.mark.parametrize("power", [0, 1])
def test_box_cox_agrees_with_the_likelihood_of_the_rounded_values(power):
    z = normal(3000, 1, seed=8)
    values = np.round(np.exp(0.9 + 0.6 * z) if power == 0 else 2.5 + 1.5 * z).clip(1, 7)
    counts, edges = np.bincount(values[:, 0].astype(int))[1:], np.arange(1.5, 7)

    def deviance(theta):
        shares = np.diff(stats.norm.cdf(np.r_[-np.inf, stats.boxcox(edges, theta[2]), np.inf], *theta[:2]))
        return -2 * counts @ np.log(shares)

    best = optimize.minimize(deviance, [1, 1, 0.5], method="Nelder-Mead").x[2]
    sample = take_sample(table(values))
    right, wrong = (box_cox_test(sample, lambdas={"x0": at}, steps=[3000]) for at in (power, 1 - power))
    assert right.estimates[0, 0] == pytest.approx(best, abs=0.15)
    assert abs(right.signed_root[0]) < 2.58 < abs(wrong.signed_root[0])


def test_lineup_panels_of_rounded_values_are_smooth_and_made_alike():
    tables = [table(RECORDED["inches"](normal(400, 1, seed))) for seed in range(3)]
    low, high = band(400, 1, np.arange(300, 400), [[0.001], [0.999]])
    for [curve] in ForwardDmin(variables=["x0"]).draw(tables).layers:
        # As recorded, the curve saws through the band at each new inch.
        assert np.mean((curve.y[-100:] < low) | (curve.y[-100:] > high)) < 0.05
    for plot in ForwardDmin(variables=["x0"]), ForwardDistances(variables=["x0"]):
        sheet, other = plot.draw(tables).sheet(80), plot.draw([one[::-1] for one in tables[::-1]]).sheet(80)
        assert sheet.tile(1).tobytes() == other.tile(3).tobytes() != other.tile(1).tobytes()


def test_one_coarse_panel_has_every_panel_unrounded():
    fine, coarse = (table(np.round(spread * normal(100, 2, seed=9))) for spread in (12, 1))
    searches, _ = ForwardDmin(variables=["x0", "x1"]).searches([fine, coarse])
    assert not take_sample(fine).is_unrounded
    assert [search.sample.is_unrounded for search in searches] == [True, True]
