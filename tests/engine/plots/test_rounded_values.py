"""Values that were rounded, once or twice, must not make a comb."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from lineuplab import plots
from lineuplab.plots.binning import recording_lattice

# How many values are possible, and how each of 0, 1, 2 and so on is recorded.
SCALES = {
    "whole numbers": (12, lambda steps: steps),
    "inches as whole centimetres": (24, lambda steps: np.round((56 + steps) * 2.54)),
    "pounds as tenths of a kilogram": (70, lambda steps: np.round((120 + steps) * 0.45359, 1)),
    "mean of three ratings": (13, lambda steps: np.round(1 + steps / 3, 1)),
    "mean of three ratings, two decimals": (13, lambda steps: np.round(1 + steps / 3, 2)),
    "mean of three ratings, four decimals": (13, lambda steps: np.round(1 + steps / 3, 4)),
    "mean of three ratings, single precision": (13, lambda steps: np.float32(np.round(1 + steps / 3, 1))),
    **{
        f"marks out of {most}": (most + 1, lambda steps, most=most: np.round(100 * steps / most))
        for most in (7, 15, 30, 40, 60, 75, 80, 90)
    },
}
every_scale = pytest.mark.parametrize(("possible", "record"), SCALES.values(), ids=SCALES)


def bell(possible, record):
    """With no noise, so that any second peak comes from the drawing."""
    steps = np.arange(possible)
    counts = 1 + 20_000 * stats.norm.pdf(steps, possible / 2 - 0.4, possible / 6)
    return pd.DataFrame({"x": record(steps.repeat(counts.astype(int)))})


def peaks(heights, least):
    return len(signal.find_peaks(np.r_[0, heights, 0], prominence=least * max(heights))[0])


@every_scale
@pytest.mark.parametrize("bins", [None, 9, 20, 200])
def test_a_histogram_has_one_peak_and_no_gap(possible, record, bins):
    (bars,) = plots.Histogram(x="x", bins=bins).draw([bell(possible, record)]).layers[0]
    assert np.diff(bars.x[:, 0]) == pytest.approx(bars.x[1, 0] - bars.x[0, 0])
    assert peaks(bars.y[:, 2], 0) == 1


@every_scale
def test_shaded_cells_and_a_rootogram_have_one_peak(possible, record):
    frame = bell(possible, record)
    (cells,) = plots.Scatter(x="x", y="x", marks="bins").draw([frame]).layers[0]
    assert peaks(cells.rgba[..., 3].diagonal(), 0) == 1
    if possible <= 50:
        (bars,) = plots.Rootogram(x="x", style="standing").draw([frame]).layers[0]
        assert peaks(bars.y[:, 2], 0.1) == 1


@every_scale
def test_a_density_and_a_violin_have_one_peak(possible, record):
    """The second rounding moves the values themselves, which leaves a ripple under a tenth of the height."""
    frame = bell(possible, record)
    assert peaks(plots.Density(x="x").draw([frame]).layers[0][-1].y, 0.1) == 1
    both = pd.concat([frame.assign(group=name) for name in "ab"])
    assert peaks(plots.Violin(x="group", y="x").draw([both]).layers[0][1].x[:90], 0.1) == 1


def test_a_density_of_two_values_keeps_both_peaks():
    frame = pd.DataFrame({"x": [0, 1] * 200})
    assert peaks(plots.Density(x="x").draw([frame]).layers[0][-1].y, 0.5) == 2


@pytest.mark.parametrize("rows", [20, 100, 1000])
def test_whole_numbers_that_are_absent_by_chance_make_no_coarser_grid(rows):
    rng = np.random.default_rng(rows)
    for mean in 2, 10, 40:
        for _ in range(20):
            values = np.r_[0, 1, rng.negative_binomial(3, 3 / (3 + mean), rows)].astype(float)
            assert recording_lattice([values] * 3).step == 1
