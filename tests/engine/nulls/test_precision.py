import numpy as np
import pytest

from lineuplab.precision.detection import find_grid
from lineuplab.precision.grids import Grid, TransformedGrid

RAW = np.random.default_rng(2).lognormal(3, 0.5, (2, 300))

RECORDERS = {
    "whole": np.round,
    "cents": lambda x: np.round(x, 2),
    "halves": lambda x: np.round(2 * x) / 2,
    "fives": lambda x: np.round(x / 5) * 5,
    "midpoints": lambda x: np.floor(x) + 0.5,
    "negative": lambda x: np.round(x - 25, 1),
    "inches in centimetres": lambda x: np.round(x) * 2.54,
    "thirds": lambda x: np.round(3 * x) / 3,
    "thirds to two places": lambda x: np.round(np.round(3 * x) / 3, 2),
    "standardised": lambda x: (np.round(x) - 22.3456789123457) / np.pi,
    "single precision": lambda x: np.round(x, 1).astype(np.float32).astype(float),
    "tiny": lambda x: np.round(x) * 1e-12,
    "far from zero": lambda x: np.round(x, 1) + 1e9,
    "logarithms of counts": lambda x: np.log(np.round(x)),
    "logarithms to four places": lambda x: np.log10(np.round(x) + 1).round(4),
    "logarithms of prices": lambda x: np.log(np.round(x) * 500).astype(np.float32).astype(float),
    "square roots of tenths": lambda x: np.sqrt(np.round(x / 10, 1)),
    "inches as whole centimetres": lambda x: np.round(np.round(x) * 2.54),
    "pounds as kilograms": lambda x: np.round(np.round(2 * x) * 0.45359237, 1),
    "Fahrenheit as Celsius": lambda x: np.round((np.round(x) - 32) / 1.8, 1),
    "thirds to one place": lambda x: np.round(np.round(x) / 3, 1),
    "two significant digits": lambda x: np.array([float(f"{value**2:.2g}") for value in x]),
}


@pytest.mark.parametrize("name", RECORDERS)
def test_new_values_land_where_the_same_recorder_could_have_put_them(name):
    record = RECORDERS[name]
    real, other = record(RAW[0]), record(RAW[1])
    grid = find_grid(real)
    gap = np.diff(np.unique(np.r_[real, other])).min()
    np.testing.assert_allclose(grid.snap(other + 0.3 * gap), other, rtol=0, atol=gap / 25)


def test_unrounded_values_have_no_grid():
    assert find_grid(RAW[0]).step == 0
    np.testing.assert_array_equal(find_grid(RAW[0]).snap(RAW[1]), RAW[1])


def test_an_imputed_mean_does_not_hide_the_grid():
    values = np.round(RAW[0])
    values[:30] = values.mean()
    assert find_grid(values).step == 1


def test_a_liking_for_round_numbers_is_data_and_not_a_grid():
    values = np.round(RAW[0], 2)
    values[:200] = np.round(values[:200])
    assert find_grid(values).step == pytest.approx(0.01)


@pytest.mark.parametrize("decimals", [0, 1, 2, 3, 12])
def test_ties_alone_do_not_suggest_a_transform(decimals):
    rng = np.random.default_rng(decimals)
    for size in (3, 5, 10, 100) * 10:
        values = rng.normal(rng.uniform(-3, 9), rng.uniform(0.1, 3), size).round(decimals)
        assert not isinstance(find_grid(np.tile(values, 2)), TransformedGrid)


def whole(z, mean, sd, low, high):
    return np.clip(np.round(mean + sd * z), low, high)


INSTRUMENTS = {
    "a rating": lambda z: whole(z, 3.6, 1.1, 1, 5),
    "a rating around zero": lambda z: whole(z, 0, 1.6, -3, 3),
    "a mean of three ratings": lambda z: np.round(whole(z, 10, 2.5, 3, 15) / 3, 1),
    "a mean of three ratings to two places": lambda z: np.round(whole(z, 10, 2.5, 3, 15) / 3, 2),
    "a mean of seven ratings": lambda z: np.round(whole(z, 24, 5, 7, 35) / 7, 1),
    "marks out of 40, halves rounded up": lambda z: np.floor(whole(z, 26, 8, 0, 40) * 2.5 + 0.5),
    "marks out of 17": lambda z: np.round(whole(z, 11, 3, 0, 17) / 0.17),
    "marks out of 60": lambda z: np.round(whole(z, 40, 9, 0, 60) / 0.6),
    "a sum score with a ceiling": lambda z: whole(z, 30, 5, -99, 35),
    "marks out of 20, which seldom heap": lambda z: whole(z, 16, 2.5, -99, 20),
    "the logarithm of a rating": lambda z: np.log(whole(z, 3.5, 1, 1, 5)),
    "five pounds as kilograms": lambda z: np.round(whole(z, 32, 4, -99, 99) * 5 * 0.45359237),
    "a slider": lambda z: np.clip(np.round(75 + 20 * z, 1), 0, 100),
    "an unusual conversion": lambda z: np.round(whole(z, 20, 4, -99, 99) * 3.17 + 0.4),
    "story points": lambda z: np.array([1.0, 2, 3, 5, 8, 13, 21])[whole(z, 3, 1.8, 0, 6).astype(int)],
}


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_normal_draws_become_values_that_the_instrument_can_give(name):
    record, rng = INSTRUMENTS[name], np.random.default_rng(1)
    possible, real = np.unique(record(np.linspace(-9, 9, 20_000))), record(rng.normal(size=400))
    recorded = find_grid(real).snap(rng.normal(real.mean(), real.std(), 2000))
    assert (np.abs(recorded[:, None] - possible).min(axis=1) < 1e-9).mean() > 0.995
    assert len(np.unique(recorded)) > 0.9 * len(np.unique(real))


def test_counts_have_a_floor_and_no_ceiling():
    grid = find_grid(np.random.default_rng(1).poisson(1.5, 200).astype(float))
    assert (grid.low, grid.high) == (0, np.inf)


def test_titres_go_on_doubling_beyond_those_seen():
    grid = find_grid(10 * 2 ** np.round(np.random.default_rng(1).normal(3, 1.2, 200)))
    np.testing.assert_allclose(grid.snap(np.array([27, 29, 5000.0])), [20, 40, 5120])


@pytest.mark.parametrize("sd", [1, 3, 10, 40])
def test_plain_whole_numbers_seldom_suggest_another_scale_or_a_bound(sd):
    rng = np.random.default_rng(sd)
    grids = [find_grid(rng.normal(500, sd, size).round()) for size in (30, 100, 400) * 20]
    assert sum(grid == Grid(1, 0, 0) for grid in grids) >= 48


def test_a_gap_between_two_groups_and_a_cap_on_a_fine_scale_are_findings():
    rng = np.random.default_rng(1)
    assert (
        find_grid(np.r_[rng.normal(120, 3, 200), rng.normal(150, 3, 200)].round()).snap(np.r_[135.2]) == 135
    )
    assert not find_grid(np.minimum(rng.normal(35, 9, 500).round(1), 50)).is_bounded
