import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from lineuplab import Box, Histogram, InputError, Permute, Scatter, Series, lineup

PLOT = Scatter(x="x", y="y")


def pairs(table, *names):
    return sorted(zip(*(table[name] for name in names), strict=True))


def test_one_column_keeps_its_values_and_the_others_stay(frame, split):
    real, decoys = split(frame, Permute(columns=["y"]), PLOT)
    pd.testing.assert_frame_equal(real, frame[["y", "x"]])
    for decoy in decoys:
        assert pairs(decoy, "y") == pairs(frame, "y")
        assert decoy["x"].equals(frame["x"]) and not decoy["y"].equals(frame["y"])


def test_columns_move_apart_and_blocks_together(frame, split):
    for decoy in split(frame, Permute(columns=["x", "y"], blocks=[["t", "g"]]), PLOT)[1]:
        assert pairs(decoy, "t", "g") == pairs(frame, "t", "g")
        assert pairs(decoy, "x", "y") != pairs(frame, "x", "y")
        assert not decoy["t"].equals(frame["t"])


def test_values_stay_within_their_stratum(frame, split):
    frame = frame.sample(frac=1, random_state=1)
    for decoy in split(frame, Permute(columns=["y"], within=["g", "yes"]), PLOT)[1]:
        assert pairs(decoy, "g", "yes", "y") == pairs(frame, "g", "yes", "y")
        assert pairs(decoy, "x", "y") != pairs(frame, "x", "y")


def test_a_label_moves_between_whole_subjects_of_unequal_size(frame, split):
    frame = frame.iloc[7:].assign(arm=lambda f: np.where(f["g"].isin(["a", "d"]), "new", "old"))
    frame["site"] = frame["g"].isin(["a", "b", "c"])
    seen = set()
    for decoy in split(frame, Permute(columns=["arm"], subject="g", within=["site"]), Box(x="arm", y="y"))[1]:
        subjects = decoy[["g", "site", "arm"]].drop_duplicates()
        assert len(subjects) == 6
        assert sorted(subjects["site"][subjects["arm"] == "new"]) == [False, True]
        seen.add(tuple(subjects["arm"]))
    assert len(seen) > 4


def test_dates_and_text_can_be_shuffled_against_time(split):
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=9, tz="UTC"), "self": np.arange(9.0)})
    for name in frame:
        real, decoys = split(frame, Permute(columns=[name]), Series(x="day", y="self"))
        assert decoys[0].dtypes.equals(real.dtypes) and not decoys[0].equals(real)
    assert lineup(frame, Permute(columns=["self"]), Series(y="self")).panels == 20


@pytest.mark.parametrize(
    ("null", "plot", "message"),
    [
        (Permute(columns=["y"]), Histogram(x="y"), "only reorders"),
        (Permute(blocks=[["x", "y"]]), PLOT, "only reorders"),
        (Permute(columns=["y"], within=["g"]), Box(x="g", y="y"), "within “g” only reorders"),
        (Permute(columns=["y"], within=["g"]), Box(x="half", y="y"), "would look the same"),
        (Permute(columns=["y"]), Scatter(x="one", y="y"), "“one” is constant"),
        (Permute(columns=["y"], within=["t"]), PLOT, "No two rows share their “t”"),
        (Permute(columns=["x"], subject="g"), PLOT, "varies within “a”"),
    ],
)
def test_a_pointless_shuffle_is_refused_with_the_reason(null, plot, message, frame):
    with pytest.raises(InputError, match=message):
        lineup(frame.assign(one=1, half=frame["t"] // 30), null, plot)


def test_a_decoy_that_equals_the_data_by_chance_is_no_reason_to_refuse():
    frame = pd.DataFrame({"x": [1, 2], "y": [1, 2]})
    results = [lineup(frame, Permute(columns=["y"]), PLOT, panels=2, seed=seed) for seed in range(8)]
    assert {result.tables[0].equals(result.tables[1]) for result in results} == {True, False}


@pytest.mark.parametrize("fields", [{}, {"columns": ["a", "a"]}, {"columns": ["a"], "within": ["a"]}])
def test_each_column_has_one_role(fields):
    with pytest.raises(ValidationError, match=r"at least one|named twice"):
        Permute(**fields)
