import numpy as np
import pytest

from lineuplab.nulls.recording import TransformedGrid, find_grid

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
