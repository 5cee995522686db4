"""The four lineups of the supplement to Buja et al. (2009), and the features that it describes."""

import numpy as np
import pandas as pd
import pytest

from lineuplab import LDA, QQ, Permute, Residuals, Rotate, Scatter, lineup


@pytest.fixture
def panels(reference_data):
    def build(file, null, plot):
        result = lineup(pd.read_csv(reference_data / file), null, plot, seed=2009)
        assert result.png(100).startswith(b"\x89PNG")
        decoys = list(result.tables)
        return decoys.pop(result.reveal() - 1), decoys

    return build


def test_diabetes_differs_only_in_which_values_are_missing(panels):
    real, decoys = panels(
        "diabetes_synthetic.csv",
        Permute(columns=["insulin"], missing="move"),
        Scatter(x="blood_pressure", y="insulin"),
    )

    def insulin_alone(table):
        return (table["blood_pressure"].isna() & table["insulin"].notna()).sum()

    assert insulin_alone(real) == 0 and min(map(insulin_alone, decoys)) > 5
    assert all(decoy.count().equals(real.count()) and len(decoy) == 768 for decoy in decoys)


def test_boston_residuals_show_censoring_and_convex_curvature(panels):
    real, decoys = panels("boston_housing.csv", Rotate(formula="median_value ~ ."), Residuals())

    def on_the_line(table):
        return np.isclose(table[".fitted"] + table[".resid"], 50).sum()

    def curvature(table):
        return np.polyfit(table[".fitted"], table[".resid"], 2)[0]

    assert on_the_line(real) == 16 and max(map(on_the_line, decoys)) < 3
    assert curvature(real) > 2 * max(abs(curvature(decoy)) for decoy in decoys)
    assert min(decoy[".resid"].min() for decoy in decoys) < real[".resid"].min()


def test_boston_quantiles_are_skewed_to_the_right(panels):
    real, decoys = panels("boston_housing.csv", Rotate(formula="median_value ~ ."), QQ())
    assert real[".resid"].skew() > 1.4 > 0.4 > max(abs(decoy[".resid"].skew()) for decoy in decoys)
    assert real[".resid"].nlargest(3).min() > max(decoy[".resid"].max() for decoy in decoys)


def test_corn_yield_is_consistently_good_with_more_boron_but_for_an_outlier(panels):
    real, decoys = panels(
        "iowa_soil_corn.csv", Permute(columns=["boron"]), Scatter(x="boron", y="corn_yield")
    )

    def beyond_the_edge(table):
        return table["corn_yield"][table["corn_yield"] < 80 + 5 * table["boron"]]

    # The one point in the lower right is the lowest yield of all.
    assert list(beyond_the_edge(real[real["boron"] > 6])) == [real["corn_yield"].min()]
    # The skewed margins give the decoys part of that edge, as the paper warns.
    assert 1 < np.median([len(beyond_the_edge(decoy[decoy["boron"] > 6])) for decoy in decoys]) < 6
    assert real["boron"].skew() > 0.5 and real["corn_yield"].skew() < -0.5


def test_the_wasps_groups_separate_no_better_than_shuffled_ones(panels, reference_data):
    genes = [name for name in pd.read_csv(reference_data / "wasps.csv") if name.startswith("cn")]
    real, decoys = panels("wasps.csv", Permute(columns=["group"]), LDA(variables=genes, group="group"))

    def wilks(table):
        within = table[genes] - table.groupby("group")[genes].transform("mean")
        return np.linalg.slogdet(within.cov())[1]

    assert min(map(wilks, decoys)) < wilks(real)
