import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from lineuplab import plots
from lineuplab.errors import InputError

FRAME = pd.DataFrame(
    {
        "x": np.arange(100.0),
        "double": np.arange(100.0) * 2,
        "name": [f"row {number}" for number in range(100)],
        "group": list("ab") * 50,
        "one": "a",
        "same": 7,
        "empty": np.nan,
        "wild": [np.inf, *range(99)],
        "few": [1, 2, *[np.nan] * 98],
        "tied": np.arange(100) // 2,
        "day": pd.date_range("2020-01-01", periods=100),
        ".resid": np.sin(np.arange(100)),
        ".std_resid": np.sin(np.arange(100)),
        ".fitted": 0.3 + np.arange(100) * 1e-17,
        ".leverage": 0.01,
    }
)


@pytest.mark.parametrize(
    ("plot", "field", "message"),
    [
        (plots.Scatter(x="x", y="z"), "y", "no column “z”. The columns are"),
        (plots.Scatter(x="group", y="x"), "x", "“group” holds categories or text.* needs numbers or dates"),
        (plots.Histogram(x="day"), "x", "“day” holds dates.* needs numbers"),
        (plots.Scatter(x="x", y="same"), "y", "“same” is constant"),
        (plots.Density(x="empty"), "x", "“empty” has no values"),
        (plots.Scatter(x="wild", y="x"), "x", "“wild” has values that are infinite"),
        (plots.Histogram(x="x", log_x=True), "x", "above zero, but “x” has zero or negative"),
        (plots.Scatter(x="day", y="x", log_x=True), "x", "dates, which cannot go on a log scale"),
        (plots.Box(x="group", log_y=True), "y", "Residuals can be negative"),
        (plots.Scatter(x="x", y="x", colour="name"), "colour", "“name” has 100 different values.* only 8"),
        (plots.Box(x="name", y="x"), "x", "“name” has 100 different values.* only 60"),
        (plots.Mosaic(x="group", y="one"), "y", "“one” is constant"),
        (plots.Residuals(), None, "every row the same fitted value"),
        (plots.Residuals(x="group", trend="line"), "x", "take no log scale or trend"),
        (plots.BinnedResiduals(), None, "every row the same fitted value"),
        (plots.BinnedResiduals(x="few"), "x", "at least 10 rows with both a residual and a value of “few”"),
        (plots.BinnedResiduals(x="group", log_x=True), "x", "take no log scale"),
        (plots.Rootogram(x=".resid"), "x", "whole numbers or a short scale.* Use a histogram"),
        (plots.Rootogram(x="group"), "x", "“group” holds categories or text"),
        (plots.ECDF(log_x=True), "x", "Residuals can be negative"),
        (plots.Leverage(), None, "same leverage"),
        (plots.QQ(x="few"), "x", "at least 3 values of “few”"),
        (plots.Autocorrelation(y="few"), "y", "at least 5 values"),
        (plots.Autocorrelation(y="x", lags=100), "lags", "lag of 100 needs a longer series"),
        (plots.Autocorrelation(x="tied", y="x"), "x", "“tied” repeats a time"),
        (plots.PCA(variables=["x", "double"]), "variables", "multiples of each other"),
        (plots.LDA(variables=["x", "double"], group="group"), "variables", "multiples of each other"),
    ],
)
def test_refusal_names_the_cause(plot, field, message):
    with pytest.raises(InputError, match=message) as refusal:
        plot.draw([FRAME, FRAME])
    assert refusal.value.field == field


def test_residuals_need_a_model():
    with pytest.raises(InputError, match="needs a null with a model"):
        plots.QQ().draw([FRAME[["x"]]])


def test_binned_residuals_refuse_bins_that_the_model_fits_exactly():
    centred = FRAME[".resid"] - FRAME[".resid"].groupby(FRAME.group).transform("mean")
    with pytest.raises(InputError, match="fits the average of every bin exactly"):
        plots.BinnedResiduals(x="group").draw([FRAME.assign(**{".resid": centred})] * 2)


def test_lda_refuses_more_measurements_than_the_rows_allow():
    with pytest.raises(InputError, match="4 rows in 2 groups allow at most 2 measurements, not 3"):
        plots.LDA(variables=["x", "tied", "double"], group="group").draw([FRAME[:4]])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"kind": "residuals", "x": "a", "against": "order"}, "not both"),
        ({"kind": "qq", "x": "a", "standardised": True}, "only a model's residuals"),
        ({"kind": "bars", "x": "a", "layout": "shares"}, "second column"),
        ({"kind": "pca", "variables": ["a", "a"]}, "listed twice"),
        ({"kind": "histogram", "x": "a", "bins": 10**9}, "less than or equal to 200"),
    ],
)
def test_options_that_contradict_each_other(spec, message):
    with pytest.raises(ValidationError, match=message):
        TypeAdapter(plots.AnyPlot).validate_python(spec)


def test_sizes_and_panel_numbers_out_of_range():
    drawing = plots.Histogram(x="x").draw([FRAME] * 100)
    for side in 0, 2000:
        with pytest.raises(InputError, match=f"{side} pixels cannot be drawn.* 32 to 1095"):
            drawing.sheet(side)
    with pytest.raises(InputError, match="no panel 0"):
        drawing.explained_png(0)


ODD_PLOTS = [
    plots.Scatter(x="a", y="b", colour="g", trend="smooth", jitter=True),
    plots.Scatter(x="a", y="b", trend="line", marks="bins", log_x=True),
    plots.Residuals(x="g"),
    plots.ScaleLocation(),
    plots.Leverage(log_x=True),
    plots.QQ(x="a", detrended=True),
    plots.Histogram(x="a", colour="g"),
    plots.Density(x="a", colour="g"),
    plots.ECDF(x="a"),
    plots.ECDF(x="a", colour="g", log_x=True),
    plots.Rootogram(x="a"),
    plots.Box(x="g", y="a"),
    plots.Violin(x="g", y="a"),
    plots.Jitter(x="g", y="a"),
    plots.Bars(x="a", colour="g", layout="shares"),
    plots.Mosaic(x="a", y="g"),
    plots.Series(x="a", y="b", subject="g", trend="smooth"),
    plots.Autocorrelation(y="a", partial=True),
    plots.Spatial(x="a", y="b", value="a"),
    plots.Spatial(x="a", y="b", value="g", marks="bins"),
    plots.PCA(variables=["a", "b"]),
    plots.LDA(variables=["a", "b"], group="g"),
]
odd_number = st.sampled_from([np.nan, 0, 1, 1, 2, -3.5, 0.1, 1e-9, 1e12, 1e12 + 1e-3])
odd_rows = st.lists(
    st.tuples(odd_number, odd_number, st.sampled_from(["p", "q", "r", None])), min_size=2, max_size=9
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(odd_rows, odd_rows)
def test_odd_tables_are_drawn_or_refused(first, second):
    tables = [pd.DataFrame(rows, columns=["a", "b", "g"]) for rows in (first, second)]
    model = {".resid": "a", ".std_resid": "a", ".fitted": "b"}
    tables = [
        each.assign(
            **{name: each[source] for name, source in model.items()}, **{".leverage": each.b.clip(0, 1)}
        )
        for each in tables
    ]
    # Binned residuals need more rows.
    longer = [pd.concat([each] * 5 + [each[:1]]) for each in tables]
    binned = [plots.BinnedResiduals(), plots.BinnedResiduals(x="a", bins=200), plots.BinnedResiduals(x="g")]
    for plot in ODD_PLOTS + binned:
        try:
            drawing = plot.draw(longer if plot in binned else tables)
        except InputError:
            continue
        assert drawing.sheet(40).tile_size == (40, 40)
        assert all(low < high for low, high in (drawing.x.limits, drawing.y.limits))
