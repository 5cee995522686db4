import numpy as np
import pytest
from scipy import stats

from lineuplab.examples import DATASETS, RECIPES, generators


@pytest.mark.parametrize("slug", RECIPES)
def test_every_recipe_draws(slug):
    recipe = RECIPES[slug]
    result = recipe.lineup(panels=3, seed=1)
    assert np.ptp(np.asarray(result.sheet(80).image.convert("L"))) > 50
    assert (result.reveal() is None) == recipe.spec.rorschach
    assert recipe.simulated or not recipe.null_true


def test_the_data_sets_have_their_known_sizes_and_labels():
    shapes = {slug: DATASETS[slug].frame().shape for slug in ("tips", "boston", "stocks", "banknotes", "hbk")}
    assert list(shapes.values()) == [(244, 7), (506, 13), (1860, 5), (200, 7), (75, 4)]
    assert "b" not in DATASETS["boston"].frame()
    assert len(RECIPES["forgeries"].frame()) == 100
    assert all(data.simulated == ("(simulated)" in data.title) for data in DATASETS.values())


def test_the_generators_write_the_simulated_files(tmp_path):
    generators.write_all(tmp_path)
    for path in tmp_path.iterdir():
        dataset = DATASETS[path.stem]
        assert dataset.simulated and path.read_text().split("\n")[0].split(",") == list(dataset.frame())


def fan(table):
    return stats.spearmanr(table[".fitted"], table[".resid"].abs()).statistic


def bend(table):
    return abs(np.polyfit(table[".fitted"], table[".resid"], 2)[0])


def slope(table):
    return abs(table.corr().iloc[0, 1])


def rank(slug, statistic):
    """How many of 39 decoys show the feature at least as strongly as the data."""
    result = RECIPES[slug].lineup(panels=40, seed=1)
    values = np.array([statistic(table) for table in result.tables])
    return (values >= values[result.reveal() - 1]).sum() - 1


FEATURES = {
    "diabetes": lambda t: -(t["blood_pressure"].isna() & t["insulin"].notna()).sum(),
    "boron": lambda t: -((t["boron"] > 2.5) & (t["corn_yield"] < 150)).sum(),
    "boston-residuals": bend,
    "boston-qq": lambda t: t[".resid"].skew(),
    "weak-slope": slope,
    "residuals-curved": bend,
    "residuals-fanned": fan,
    "party-size": lambda t: (t["size"] == 2).mean(),
    "tips-histogram": lambda t: (t["tip"] % 0.5 == 0).mean(),
    "normal-skewed": lambda t: t["total_bill"].skew(),
    "normal-heavy-tails": lambda t: t["heavy_tailed"].kurt(),
    "stock-returns": lambda t: t[".resid"].abs().autocorr(),
}


@pytest.mark.parametrize("slug", FEATURES)
def test_the_real_panel_has_the_feature_that_is_explained(slug):
    assert rank(slug, FEATURES[slug]) == 0


@pytest.mark.parametrize(
    ("slug", "statistic"),
    [
        ("no-relation", slope),
        ("residuals-fine", bend),
        ("residuals-fine", fan),
        ("normal-true", lambda t: abs(t["normal"].skew())),
    ],
)
def test_a_true_null_is_not_an_unlucky_sample(slug, statistic):
    assert rank(slug, statistic) >= 3
