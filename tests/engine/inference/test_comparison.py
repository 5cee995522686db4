import numpy as np
import pytest

from lineuplab.errors import InputError
from lineuplab.inference import compare, mixed, read_responses


def compared(frame, **options):
    return compare(read_responses(frame), "Design", **options)


@pytest.mark.parametrize("block_cells", [20, 10**6])
def test_the_gradient_against_finite_differences(design_study, monkeypatch, block_cells):
    monkeypatch.setattr(mixed, "_BLOCK_CELLS", block_cells)
    frame = design_study(10, 6)
    columns = (frame["lineup"] % 3, frame["witness"], frame["data"])
    model = mixed._Laplace((frame["picks"] == 1).to_numpy(float), *(each.to_numpy() for each in columns))
    at = np.array([0.7, 1.3, -0.5, 0.2, 0.9])
    numeric = [(model(at + step)[0] - model(at - step)[0]) / 2e-3 for step in np.eye(5) * 1e-3]
    assert model(at)[1] == pytest.approx(numeric, abs=1e-4)


def test_without_random_effects_it_is_the_two_by_two_table(design_study):
    frame = design_study().assign(data="one", witness=range(360))
    result = compared(frame, baseline="box")
    bars, box, _ = result.levels
    cells = np.array([[each.detected, each.evaluations - each.detected] for each in (bars, box)])
    assert bars.odds_ratio == pytest.approx(cells[0, 0] * cells[1, 1] / (cells[0, 1] * cells[1, 0]), 1e-4)
    assert bars.ratio_se == pytest.approx(np.sqrt((1 / cells).sum()), 1e-2)
    assert (box.odds_ratio, box.interval, result.witness_sd, result.data_sd) == (1, None, None, None)
    assert "holds for that data set only" in " ".join(result.notes)


def test_a_separated_level_is_named_and_the_rest_are_fitted(design_study):
    frame = design_study()
    frame.loc[frame["design"] == "bars", "picks"] = 2
    result = compared(frame)
    assert "At 'bars' no answer found the real panel" in result.notes[0]
    assert result.baseline == "box"
    assert [level.log_odds is None for level in result.levels] == [True, False, False]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"picks": 1}, "every answer found the real panel"),
        ({"design": "dots"}, "two or more levels"),
        ({"true_panel": ""}, "two or more levels"),
        ({"data": lambda frame: frame["design"]}, "one data set of its own"),
        ({"picks": lambda frame: 1 + frame["witness"] % 2}, "only detections or only misses"),
        ({"design": range(360)}, "has 360 levels"),
    ],
)
def test_an_unfit_model_says_why_and_gives_no_numbers(design_study, change, problem):
    result = compared(design_study().assign(**change))
    assert problem in result.problem
    assert all(level.log_odds is None for level in result.levels)


def test_unknown_names_are_refused(design_study):
    with pytest.raises(InputError, match=r"no column 'plot'.*design"):
        compare(read_responses(design_study()), "plot")
    with pytest.raises(InputError, match=r"no level 'pie'.*bars, box, dots"):
        compared(design_study(), baseline="pie")
