"""What each plot computes, against scipy, statsmodels and matplotlib."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import boxplot_stats
from numpy.testing import assert_allclose
from scipy import linalg, stats

from lineuplab import Bootstrap, lineup, plots
from lineuplab.drawing.layers import Area, Cells, Line, Points


def layers(plot, frame, kind):
    return [layer for layer in plot.draw([frame]).layers[0] if isinstance(layer, kind)]


def simulated(rows=200):
    rng = np.random.default_rng(3)
    x, codes = rng.gamma(3, size=rows), rng.integers(0, 3, rows)
    columns = {"x": x, "y": np.sin(x) + rng.standard_t(4, rows) / 3, "z": codes + rng.normal(size=rows)}
    return pd.DataFrame(columns).assign(group=np.array(list("abc"))[codes], side=x > 3)


def test_straight_trend_against_least_squares():
    frame = simulated()
    line = layers(plots.Scatter(x="x", y="y", trend="line"), frame, Line)[-1]
    assert_allclose(line.y, np.polyval(np.polyfit(frame.x, frame.y, 1), line.x))


def test_a_far_outlier_does_not_flatten_the_smooth_trend():
    x = np.append(np.linspace(-1, 1, 200), 12)
    line = layers(
        plots.Scatter(x="x", y="y", trend="smooth"), pd.DataFrame({"x": x, "y": x.clip(-1, 1) ** 2}), Line
    )[-1]
    assert np.interp(0, line.x, line.y) < 0.1


def test_smooth_trend_joins_the_means_of_two_tied_doses():
    frame = pd.DataFrame({"x": [0] * 90 + [1] * 10, "y": [1, 3] * 45 + [4, 8] * 5})
    line = layers(plots.Scatter(x="x", y="y", trend="smooth"), frame, Line)[-1]
    assert_allclose(line.y, 2 + 4 * line.x, atol=1e-4)


def test_smooth_trend_joins_ties_that_a_fit_has_blurred():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.repeat([0.3, 0.9], [80, 20]), "y": rng.normal(size=100)})
    blurred = frame.assign(x=frame.x + 1e-15 * frame.y)
    line = layers(plots.Scatter(x="x", y="y", trend="smooth"), blurred, Line)[-1]
    assert_allclose(line.y[[0, -1]], frame.y.groupby(frame.x).mean())


def test_binned_residuals_against_pandas():
    frame = simulated().rename(columns={"x": ".fitted", "y": ".resid"})
    band, _, points = plots.BinnedResiduals(bins=8).draw([frame]).layers[0]
    bins = frame.groupby(pd.qcut(frame[".fitted"], 8), observed=True)
    means, errors = bins[".resid"].mean(), bins[".resid"].sem()
    assert_allclose(points.x, bins[".fitted"].mean())
    assert_allclose(points.y, means)
    assert_allclose(band.y[1:9], -2 * errors)
    assert list(points.codes) == list(means.abs() > 2 * errors)


def test_binned_residuals_keep_ties_whole_and_leave_no_tiny_bin():
    residuals = simulated().y
    x = np.repeat([0, 1, 2, 3, 4, 50, np.nan], [100, 2, 28, 30, 29, 1, 10]) + 1e-15 * residuals
    (points,) = layers(plots.BinnedResiduals(x="x"), pd.DataFrame({"x": x, ".resid": residuals}), Points)
    assert_allclose(points.y, residuals.groupby(np.repeat(range(5), [100, 30, 30, 30, 10])).mean())
    assert points.x[-1] < 0


def test_binned_residuals_share_their_band_between_the_panels():
    frame = simulated()
    tables = [frame.assign(**{".resid": scale * frame.y}) for scale in (1, 3)]
    for band, _, _ in plots.BinnedResiduals(x="group").draw(tables).layers:
        assert_allclose(band.y[:, 2], 2 * 5**0.5 * frame.y.groupby(frame.group).sem())


@pytest.mark.parametrize(("residuals", "factor"), [("response", 2), ("quantile", 1)])
def test_binned_residuals_show_a_logistic_models_omitted_quadratic(residuals, factor):
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    frame = pd.DataFrame({"x": x, "y": rng.binomial(1, stats.logistic.cdf(1.5 * x**2 + 0.5 * x - 1.5))})
    plot = plots.BinnedResiduals()
    result = lineup(frame, Bootstrap(formula="y ~ x", family="binomial", residuals=residuals), plot, seed=1)
    misfits = [np.sum(panel[-1].y ** 2) for panel in plot.draw(result.tables).layers]
    assert misfits.pop(result.reveal() - 1) > factor * max(misfits)


@pytest.mark.parametrize(("rows", "decimals"), [(200, 0), (200, 9), (50_000, 0), (50_000, 9)])
def test_ecdf_against_scipy(rows, decimals):
    frame = simulated(rows).round(decimals)
    lines = layers(plots.ECDF(x="x", colour="group"), frame, Line)
    for line, (_, values) in zip(lines, frame.x.groupby(frame.group), strict=True):
        expected = stats.ecdf(values).cdf
        assert ((np.diff(line.x) == 0) | (np.diff(line.y) == 0)).all()
        assert (len(line.x) <= 2002, line.y[0], line.y[-1]) == (True, 0, 1)
        assert_allclose(line.y[2::2], expected.evaluate(line.x[2::2]))
        drawn = line.y[np.searchsorted(line.x, expected.quantiles, "right")]
        assert_allclose(drawn, expected.probabilities, rtol=0, atol=0.0011)


def test_ecdf_shades_the_distance_from_the_average_panel():
    tables = [pd.DataFrame({"x": values}) for values in ([1, 1, 1, 3], [1, 3, 3, 3])]
    for (area, _), sign in zip(plots.ECDF(x="x").draw(tables).layers, (1, -1), strict=True):
        assert np.trapezoid(area.y, area.x) == pytest.approx(sign * 2 * 0.25)


@pytest.mark.parametrize("style", ["hanging", "standing", "suspended"])
def test_rootogram_against_counts(style):
    samples = np.random.default_rng(0).choice([0, 1, 2, 4, 5], (3, 80))
    counts = np.array([np.bincount(sample) for sample in samples])
    root, expected = np.sqrt(counts[0]), np.sqrt(counts.mean(axis=0))
    drawing = plots.Rootogram(x="x", style=style).draw([pd.DataFrame({"x": sample}) for sample in samples])
    ends = {"hanging": (expected - root, expected), "standing": (0, root), "suspended": (0, expected - root)}
    assert_allclose(drawing.layers[0][0].y[:, 1:3].T, np.broadcast_arrays(*ends[style]))
    assert [name for _, name in drawing.x.names] == list("01245")


@pytest.mark.parametrize(("middle", "spread"), [(1, 0.8), (6, 0.05), (3, 2.5), (20, 1)])
def test_rootogram_keeps_every_row_and_a_bar_for_zero_in_few_bars(middle, spread):
    values = np.r_[np.random.default_rng(0).lognormal(middle, spread, 2000).round(), [0] * 30, [np.nan] * 7]
    drawing = plots.Rootogram(x="x", style="standing").draw([pd.DataFrame({"x": values})])
    counts = drawing.layers[0][0].y[:, 2] ** 2
    assert 10 <= len(counts) <= 28
    assert_allclose([counts[0], counts[-1], counts.sum()], [(values == 0).sum(), 7, len(values)])
    assert counts[1:].max() < len(values) / 3
    assert (drawing.x.names[0][1], drawing.x.names[-1][1]) == ("0", "missing")
    assert max(len(name) for _, name in drawing.x.names) <= 8


@pytest.mark.parametrize("fault", ["extra zeros", "overdispersion"])
@pytest.mark.parametrize("mean", [4, 300])
def test_rootogram_shows_what_a_poisson_lacks(fault, mean):
    rng = np.random.default_rng(0)
    rates = (rng.random(400) > 0.15) if fault == "extra zeros" else rng.gamma(mean / 2, 2 / mean, 400)
    samples = [rng.poisson(mean * rates), *rng.poisson(mean * rates.mean(), (19, 400))]
    drawing = plots.Rootogram(x="x").draw([pd.DataFrame({"x": sample}) for sample in samples])
    real, *decoys = (np.sum(panel[-1].y[:, 0] ** 2) for panel in drawing.layers)
    assert real > 3 * max(decoys)


def test_missing_values_lie_ten_per_cent_below_the_range():
    frame = pd.DataFrame({"x": [*range(100, 201), *[np.nan] * 200], "y": [*range(300), np.nan]})
    (points,) = layers(plots.Scatter(x="x", y="y"), frame, Points)
    margin = points.x[points.x < 100]
    assert (len(points.x), len(margin)) == (301, 200)
    assert margin.mean() == pytest.approx(90, abs=0.3)
    assert np.ptp(margin) < 5
    assert points.y.min() == pytest.approx(-29.9, abs=7)


def test_log_scale_spaces_powers_evenly():
    frame = pd.DataFrame({"x": [1, 10, 100], "y": [1, 2, 3]})
    assert_allclose(sorted(layers(plots.Scatter(x="x", y="y", log_x=True), frame, Points)[0].x), [0, 1, 2])


def test_many_rows_are_binned_and_a_lone_outlier_still_shows():
    frame = simulated(30_000)
    frame.loc[0, ["x", "y"]] = 40, 40
    (cells,) = layers(plots.Scatter(x="x", y="y"), frame, Cells)
    counts = np.histogram2d(frame.y, frame.x, [cells.y_edges, cells.x_edges])[0]
    assert ((cells.rgba[..., 3] > 0) == (counts > 0)).all()
    assert cells.rgba[-1, -1, 3] > 50
    assert (np.diff(cells.rgba[..., 3].ravel()[counts.ravel().argsort()].astype(int)) >= 0).all()


@pytest.mark.parametrize(
    ("reference", "law"),
    [
        ("normal", stats.norm),
        ("exponential", stats.expon),
        ("uniform", stats.uniform),
        ("logistic", stats.logistic),
    ],
)
def test_qq_against_scipy(reference, law):
    frame = simulated()
    line, points = plots.QQ(x="y", reference=reference).draw([frame]).layers[0]
    assert_allclose(points.x, law.ppf((np.arange(200) + 0.5) / 200))
    assert_allclose(points.y, np.sort(frame.y))
    assert_allclose(np.interp(law.ppf([0.25, 0.75]), line.x, line.y), frame.y.quantile([0.25, 0.75]))
    (detrended,) = layers(plots.QQ(x="y", reference=reference, detrended=True), frame, Points)
    assert_allclose(detrended.y, points.y - np.interp(points.x, line.x, line.y), atol=1e-12)


def test_qq_line_and_points_both_use_standardised_residuals():
    values = simulated().y
    frame = pd.DataFrame({".resid": 1000 * values, ".std_resid": values})
    line, points = plots.QQ(standardised=True).draw([frame]).layers[0]
    assert_allclose(points.y, np.sort(values))
    assert_allclose(np.interp(stats.norm.ppf([0.25, 0.75]), line.x, line.y), values.quantile([0.25, 0.75]))


def test_qq_of_many_rows_keeps_both_tails():
    frame = simulated(50_000)
    (points,) = layers(plots.QQ(x="y"), frame, Points)
    assert len(points.y) <= 2000
    assert_allclose(points.y[np.r_[:400, -400:0]], np.sort(frame.y)[np.r_[:400, -400:0]])


def test_scale_location_shows_the_root_of_the_size():
    frame = pd.DataFrame({".fitted": [1, 2, 3], ".std_resid": [-4, 1, 9]})
    assert sorted(layers(plots.ScaleLocation(), frame, Points)[0].y) == [1, 2, 3]


def test_contours_against_statsmodels_cooks_distance():
    from statsmodels.regression.linear_model import OLS

    frame = simulated(15)
    influence = OLS(frame.y, frame[["x", "z"]].assign(one=1)).fit().get_influence()
    leverage, residual = influence.hat_matrix_diag, np.asarray(influence.resid_studentized_internal)
    contour = plots.Leverage().draw([pd.DataFrame({".leverage": leverage, ".std_resid": residual})]).under[-1]
    at_one = np.interp(leverage, contour.x, contour.y[0])
    assert_allclose((residual / at_one) ** 2, influence.cooks_distance[0], rtol=0.01)


@pytest.mark.parametrize("spread", [1e-6, 1, 1000])
def test_histogram_against_numpy_at_any_spread(spread):
    frame = simulated().assign(y=lambda each: each.y * spread)
    drawing = plots.Histogram(x="y", bins=12).draw([frame])
    counts = np.histogram(frame.y, 12)[0]
    assert_allclose(drawing.layers[0][0].y[:, 2], counts[counts > 0])
    assert 7 <= len(layers(plots.Histogram(x="y"), frame, Area)[0].x) <= 50


def test_histogram_of_whole_numbers_is_no_comb():
    (bars,) = layers(plots.Histogram(x="x", bins=11), pd.DataFrame({"x": [*range(30)] * 4}), Area)
    assert set(bars.y[:, 2]) == {12}


def test_many_missing_values_do_not_flatten_a_histogram():
    drawing = plots.Histogram(x="x").draw([pd.DataFrame({"x": [1, 2, 2, 3] + [np.nan] * 10})])
    assert (drawing.y.high, drawing.x.margin_label) == (2, "missing\n÷ 5")
    assert_allclose(drawing.layers[0][0].y[:, 2], [1, 2, 1, 2])


def test_density_against_scipy():
    frame = simulated()
    (curve,) = layers(plots.Density(x="y"), frame, Line)
    bandwidth = 0.9 * min(frame.y.std(), stats.iqr(frame.y) / 1.34) * 200**-0.2
    assert_allclose(curve.y, stats.gaussian_kde(frame.y, bandwidth / frame.y.std())(curve.x), atol=1e-3)


def test_violin_against_scipy():
    frame = simulated()
    samples = [each.to_numpy() for _, each in frame.y.groupby(frame.group)]
    rules = [0.9 * min(each.std(ddof=1), stats.iqr(each) / 1.34) * len(each) ** -0.2 for each in samples]
    outline = layers(plots.Violin(x="group", y="y"), frame, Area)[0]
    expected = stats.gaussian_kde(samples[0], np.median(rules) / samples[0].std(ddof=1))(outline.y[:90])
    assert_allclose(outline.x[:90] / outline.x.max(), expected / expected.max(), atol=0.005)


def test_boxes_against_matplotlib():
    frame = simulated().assign(y=lambda each: each.y**3)
    _, whiskers, boxes, medians, outliers = plots.Box(x="group", y="y").draw([frame]).layers[0]
    expected = pd.DataFrame(boxplot_stats([each for _, each in frame.y.groupby(frame.group)]))
    assert_allclose(whiskers.y, expected[["whislo", "whishi"]])
    assert_allclose(boxes.y[:, 1:3], expected[["q1", "q3"]])
    assert_allclose(medians.y, expected[["med"]])
    assert_allclose(np.sort(outliers.y), np.sort(np.concatenate(expected.fliers)))


@pytest.mark.parametrize("centre", ["mean", "median"])
def test_jitter_keeps_each_value_in_its_group(centre):
    frame = simulated()
    points, bars = plots.Jitter(x="group", y="y", centre=centre).draw([frame]).layers[0]
    assert_allclose(np.sort(points.y[np.rint(points.x) == 1]), np.sort(frame.y[frame.group == "b"]))
    assert_allclose(np.ravel(bars.y), frame.y.groupby(frame.group).agg(centre))


@pytest.mark.parametrize("layout", ["side", "stacked", "shares"])
def test_bars_against_crosstab(layout):
    frame = simulated()
    bars = layers(plots.Bars(x="group", colour="side", layout=layout), frame, Area)
    counts = pd.crosstab(frame.side, frame.group)
    expected = 100 * counts / counts.sum() if layout == "shares" else counts
    assert_allclose([np.ptp(each.y, axis=1) for each in bars], expected)
    assert_allclose(bars[1].y[:, 0], 0 if layout == "side" else bars[0].y[:, 2])


def test_mosaic_areas_are_in_proportion_to_counts():
    frame = simulated()
    tiles = layers(plots.Mosaic(x="group", y="side"), frame, Area)
    areas = np.array([np.ptp(each.x, axis=1) * np.ptp(each.y, axis=1) for each in tiles])
    assert_allclose(areas / areas.sum(), pd.crosstab(frame.side, frame.group, normalize=True))


def test_categories_come_in_declared_or_natural_order():
    def names(values):
        return [name for _, name in plots.Bars(x="x").draw([pd.DataFrame({"x": values})]).x.names]

    assert names(["dose 10", None, "Dose 9", "control"]) == ["control", "Dose 9", "dose 10", "missing"]
    assert names(pd.Categorical(["high", "low"], ["low", "unused", "high"])) == ["low", "high"]
    assert names([10.0, -1.0, 2.5]) == ["-1", "2.5", "10"]


def test_series_joins_each_subject_in_order_of_time_and_marks_lone_values():
    frame = pd.DataFrame({"t": [2, 1, 3, 2, 1, 5], "y": [20, 10, 30, 2, 1, 7], "who": list("aaabbc")})
    plot = plots.Series(x="t", y="y", subject="who")
    assert sorted(list(line.y) for line in layers(plot, frame, Line)) == [[1, 2], [7], [10, 20, 30]]
    assert list(layers(plot, frame, Points)[0].y) == [7]


def test_very_many_lines_are_shaded_along_their_whole_length():
    frame = pd.DataFrame({"t": [0, 1] * 600, "y": [0, 1] * 599 + [1, 1], "who": np.arange(1200) // 2})
    (cells,) = layers(plots.Series(x="t", y="y", subject="who"), frame, Cells)
    darkest = cells.rgba[..., 3].argmax(axis=0)
    assert_allclose(cells.y_edges[darkest], cells.x_edges[:-1], atol=0.02)
    assert (cells.rgba[-1, :, 3] > 0).all()


def test_a_long_series_keeps_its_spikes():
    values = np.zeros(50_000)
    values[[123, 40_000]] = 5, -3
    (line,) = layers(plots.Series(y="y"), pd.DataFrame({"y": values}), Line)
    assert len(line.y) < 2000
    assert (line.y.max(), line.y.min()) == (5, -3)
    assert line.x[line.y.argmax()] == pytest.approx(124, abs=125)


@pytest.mark.parametrize("partial", [False, True])
def test_autocorrelation_against_statsmodels(partial):
    from statsmodels.tsa.stattools import acf, pacf

    values = simulated().z.rolling(3).mean().dropna()
    frame = pd.DataFrame({"t": range(len(values)), "y": values}).sample(frac=1, random_state=0)
    (bars,) = layers(plots.Autocorrelation(x="t", y="y", lags=12, partial=partial), frame, Area)
    expected = pacf(values, 12, method="ywm") if partial else acf(values, nlags=12)
    assert_allclose(bars.y[:, 2], expected[1:])


def test_autocorrelation_pairs_no_values_across_subjects():
    frame = pd.DataFrame({"y": [1, -1] * 4, "who": list("abababab")})
    (bars,) = layers(plots.Autocorrelation(y="y", subject="who", lags=2), frame, Area)
    assert_allclose(bars.y[:, 2], [6 / 8, 4 / 8])


def test_a_grid_of_positions_gets_a_cell_each_and_keeps_its_shape():
    frame = pd.DataFrame(
        [(x, y, x) for x in range(0, 40, 5) for y in range(0, 15, 5)], columns=["x", "y", "v"]
    )
    drawing = plots.Spatial(x="x", y="y", value="v").draw([frame[1:]])
    (cells,) = drawing.layers[0]
    assert cells.rgba.shape == (3, 8, 4)
    assert cells.rgba[0, 0, 3] == 0
    assert (np.diff(cells.rgba[1, :, :3] @ [0.2, 0.7, 0.1]) < 0).all()
    assert np.ptp(drawing.x.limits) == pytest.approx(np.ptp(drawing.y.limits))


def same_up_to_sign(actual, expected):
    return any(np.allclose(np.sort(actual), np.sort(sign * expected)) for sign in (1, -1))


@pytest.mark.parametrize("standardised", [True, False])
def test_pca_against_svd(standardised):
    frame = simulated()[["x", "y", "z"]]
    (points,) = layers(plots.PCA(variables=["x", "y", "z"], standardised=standardised), frame, Points)
    left, sizes, _ = linalg.svd((frame - frame.mean()) / (frame.std() if standardised else 1))
    assert same_up_to_sign(points.x, left[:, 0] * sizes[0])
    assert same_up_to_sign(points.y, left[:, 1] * sizes[1])


def test_lda_against_fishers_eigenproblem():
    frame = simulated()
    values = frame[["x", "y", "z"]]
    means = values.groupby(frame.group).transform("mean")
    directions = linalg.eigh(means.cov(), (values - means).cov())[1]
    expected = stats.zscore(values.to_numpy() @ directions)
    (points,) = layers(plots.LDA(variables=["x", "y", "z"], group="group"), frame, Points)
    assert same_up_to_sign(points.x, expected[:, -1])
    assert same_up_to_sign(points.y, expected[:, -2])


def test_lda_puts_the_first_of_two_groups_on_the_left_in_every_panel():
    frame, rng = simulated(), np.random.default_rng(0)
    tables = [frame.assign(side=rng.permutation(frame.side)) for _ in range(12)]
    for (points,) in plots.LDA(variables=["x", "y", "z"], group="side").draw(tables).layers:
        assert points.x[points.codes == 0].mean() < points.x[points.codes == 1].mean()


def test_rootogram_does_not_take_tiny_values_for_zeros():
    table = pd.DataFrame({"x": np.repeat([1e-20, 2e-20, 3e-20], [1, 4, 9])})
    assert len(plots.Rootogram(x="x").draw([table]).x.names) == 3
