"""A shuffle keeps what the plot shows of the table's layout: its missing cells, series and subjects."""

import numpy as np
import pandas as pd
import pytest

from lineuplab import LDA, Autocorrelation, Box, InputError, Jitter, Permute, Scatter, Series, Spatial, lineup


@pytest.fixture
def visits():
    """Twelve simulated subjects in two arms, seen for six weeks."""
    rng, who = np.random.default_rng(1), np.repeat(range(12), 6)
    table = pd.DataFrame({"id": who, "week": np.tile(range(6), 12), "arm": np.where(who < 6, "a", "b")})
    return table.assign(y=rng.normal(size=12)[who] + rng.normal(size=72), x=rng.normal(size=72))


def rows(table, *names):
    return sorted(map(str, table[list(names)].to_numpy().tolist()))


@pytest.mark.parametrize(
    "null", [Permute(columns=["y"]), Permute(columns=["x"]), Permute(blocks=[["y", "t"]])]
)
def test_missing_cells_and_the_points_in_the_margins_stay(null, frame, split):
    frame = frame.assign(y=frame["y"].mask(frame["x"] > 4), x=frame["x"].mask(frame["t"] % 9 == 0))
    real, decoys = split(frame, null, Scatter(x="x", y="y"))
    in_margin = real[["x", "y"]].isna().any(axis=1)
    for decoy in decoys:
        assert decoy.isna().equals(real.isna())
        assert rows(decoy[in_margin], "x", "y") == rows(real[in_margin], "x", "y")
        assert rows(decoy, "x", "y") != rows(real, "x", "y")


def test_scattered_gaps_in_many_columns_leave_the_labels_free_to_move(split):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        np.where(rng.random((200, 12)) < 0.15, np.nan, rng.normal(size=(200, 12)))
    ).add_prefix("v")
    plot = LDA(variables=list(table), group="g")
    real, decoys = split(table.assign(g=np.resize(["a", "b"], 200)), Permute(columns=["g"]), plot)
    assert np.mean([decoy["g"] != real["g"] for decoy in decoys]) > 0.45


def test_a_column_whose_only_variation_is_its_gaps_points_to_the_option(frame):
    frame["y"] = np.where(frame["t"] % 2, 1, np.nan)
    with pytest.raises(InputError, match="let them move"):
        lineup(frame, Permute(columns=["y"]), Box(x="y", y="x"))


@pytest.mark.parametrize(
    ("shuffled", "plot", "kept", "said"),
    [
        ("arm", Series(x="week", y="y", subject="id", colour="arm"), None, "From one “id” to another"),
        ("arm", Series(y="y", subject="id", colour="arm"), None, "From one “id” to another"),
        ("arm", Jitter(x="id", y="y", colour="arm"), None, "From one “id” to another"),
        ("y", Series(x="week", y="y", subject="id"), ("id", "y"), "Among rows with the same “id”,"),
        ("y", Autocorrelation(x="week", y="y", subject="id"), ("id", "y"), "the same “id”,"),
        ("y", Series(x="week", y="y", colour="arm"), ("arm", "y"), "Among rows with the same “arm”,"),
        ("week", Series(x="week", y="y", subject="id"), ("id", "week"), "the same “id”,"),
        (
            "id",
            Series(x="week", y="y", subject="id", colour="arm"),
            ("id", "arm", "week"),
            "“arm” and “week”",
        ),
        ("arm", Series(x="week", y="y", colour="arm"), ("arm", "week"), "the same “week”,"),
        ("arm", Scatter(x="week", y="y", colour="arm"), ("arm", "week"), "the same “week”,"),
    ],
)
def test_the_plot_supplies_the_strata_or_the_subjects(shuffled, plot, kept, said, visits):
    result = lineup(visits, Permute(columns=[shuffled]), plot, seed=1)
    assert said in result.hypothesis
    assert len({tuple(table[shuffled]) for table in result.tables}) > 15
    for table in result.tables:
        if kept:
            assert rows(table, *kept) == rows(visits, *kept)
        else:
            assert list(table.drop_duplicates(["id", "arm"])["arm"].value_counts()) == [6, 6]


def test_a_subjects_label_moves_but_not_into_its_missing_cells(visits, split):
    visits["arm"] = visits["arm"].mask(visits.index % 7 == 0)
    real, decoys = split(
        visits, Permute(columns=["arm"]), Series(x="week", y="y", subject="id", colour="arm")
    )
    for decoy in decoys:
        assert (
            decoy["arm"].isna().equals(real["arm"].isna()) and decoy.groupby("id")["arm"].nunique().max() == 1
        )


def test_a_shuffle_that_breaks_nothing_stays_free(visits):
    random_days = visits.assign(day=range(72), arm=np.random.default_rng(2).permutation(visits["arm"]))
    for table, shuffled, plot in [
        (random_days, "y", Series(x="day", y="y", colour="arm")),
        (visits, "arm", Scatter(x="x", y="y", colour="arm")),
        (random_days, "arm", Series(x="day", y="y", colour="arm")),
    ]:
        null = Permute(columns=[shuffled])
        assert lineup(table, null, plot, panels=2).hypothesis == null.hypothesis()


def test_strata_that_were_chosen_are_kept(visits):
    null = Permute(columns=["y"], within=["week"])
    assert lineup(visits, null, Series(x="week", y="y", subject="id")).hypothesis == null.hypothesis()


@pytest.mark.parametrize(
    ("shuffled", "plot", "message"),
    [
        (["phase"], Series(x="week", y="y", subject="id", colour="phase"), "Shuffle “y” instead"),
        (["arm"], Series(x="day", y="y", colour="arm"), "when each series was measured"),
        (["turn"], Series(y="y", colour="turn"), "when each series was measured"),
        (["x"], Spatial(x="x", y="week", value="y"), "true outline. Shuffle “y” instead"),
        (["arm", "week"], Series(x="week", y="y", colour="arm"), "would break up the series"),
    ],
)
def test_a_shuffle_with_no_fair_reading_says_what_to_choose(shuffled, plot, message, visits):
    table = visits.assign(phase=visits["week"] > 2, day=range(72), turn=np.resize(["p", "q"], 72))
    with pytest.raises(InputError, match=message):
        lineup(table, Permute(columns=shuffled), plot)
