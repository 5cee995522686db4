import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from lineuplab import InputError, Permute, Residuals, Rotate, Scatter, Spec, lineup, parse_spec

FRAME = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 3)), columns=["x", "y", "unused"])
NULL, PLOT = Permute(columns=["y"]), Scatter(x="x", y="y")
SPEC = {"null": {"kind": "permute", "columns": ["y"]}, "plot": {"kind": "scatter", "x": "x", "y": "y"}}


@pytest.mark.parametrize("panels", [2, 7, 100])
def test_exactly_the_revealed_panel_holds_the_data(panels):
    result = lineup(FRAME, NULL, PLOT, panels=panels)
    data = result.panel_data()
    assert list(data) == [".sample", "y", "x"]
    real = [number for number, rows in data.groupby(".sample") if list(rows["y"]) == list(FRAME["y"])]
    assert real == [result.reveal()] and result.sheet(64).panels == data[".sample"].max() == panels


def test_the_position_is_uniform():
    positions = [lineup(FRAME, NULL, PLOT, panels=3, seed=seed).reveal() for seed in range(90)]
    assert stats.chisquare(np.bincount(positions)[1:]).pvalue > 0.01 and set(positions) == {1, 2, 3}


def test_a_rorschach_lineup_has_no_real_panel():
    result = lineup(FRAME, NULL, PLOT, rorschach=True)
    assert result.reveal() is None and result.panels == 20
    assert not any(table["y"].equals(FRAME["y"]) for table in result.tables)


def test_a_fresh_seed_is_secret_and_remakes_the_picture():
    first, second = lineup(FRAME, NULL, PLOT), lineup(FRAME, NULL, PLOT)
    assert first.seed != second.seed and repr(first) == repr(second)
    assert lineup(FRAME, NULL, PLOT, seed=first.seed).png(80) == first.png(80) != second.png(80)


def test_pictures_are_pictures_and_carry_no_metadata():
    result = lineup(FRAME, NULL, PLOT, panels=4)
    assert Image.open(io.BytesIO(result._repr_png_())).info == {}
    assert Image.open(io.BytesIO(result.explained_png())).format == "PNG"
    assert result.pdf(100).startswith(b"%PDF")
    with_axes = lineup(FRAME, NULL, PLOT, panels=4, seed=result.seed, context=True)
    assert with_axes.png() != result.png()


def test_the_real_tile_does_not_show_that_the_file_was_sorted():
    frame = FRAME.assign(x=FRAME["x"].round(), g=np.resize(["a", "b"], 30))
    plot = Scatter(x="x", y="y", colour="g", jitter=True)
    results = [lineup(table, NULL, plot, panels=2, seed=1) for table in (frame, frame.sort_values("y"))]
    assert len({result.sheet(100).tile(result.reveal()).tobytes() for result in results}) == 1


def test_panels_share_the_columns_that_do_not_change():
    tables = lineup(FRAME, Rotate(formula="y ~ x"), Residuals()).tables
    assert np.shares_memory(tables[0]["x"].to_numpy(), tables[-1]["x"].to_numpy())


def test_the_index_and_the_types_of_a_frame_do_not_matter():
    odd = FRAME.convert_dtypes().set_axis(["a"] * 30)
    plain, result = (lineup(frame, Rotate(formula="y ~ x"), Residuals(), seed=1) for frame in (FRAME, odd))
    assert plain.png(80) == result.png(80)


def test_progress_rises_to_one():
    shares = []
    lineup(FRAME, NULL, PLOT, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) > 19


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"panels": 1}, "2 to 100 panels, not 1"),
        ({"panels": 101}, "2 to 100 panels, not 101"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"frame": {"x": [1]}}, "must be a pandas DataFrame"),
        ({"frame": FRAME.set_axis(["x", "y", "y"], axis=1)}, "More than one column is called “y”"),
        ({"frame": FRAME.head(0)}, "Too few rows"),
        ({"null": Permute}, "null must be one such as"),
        ({"plot": "scatter"}, "plot must be one such as"),
        ({"plot": Residuals()}, "from a fitted model"),
        ({"frame": FRAME.sample(300_000, replace=True), "panels": 100}, "25,000,000 rows × panels"),
    ],
)
def test_bad_arguments_name_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        lineup(**{"frame": FRAME, "null": NULL, "plot": PLOT} | changes)


def test_a_spec_survives_json_and_lists_its_columns():
    spec = parse_spec(json.dumps(SPEC))
    assert spec == parse_spec(spec.model_dump_json()) == Spec(null=NULL, plot=PLOT)
    assert (spec.panels, spec.columns(["x", "y", "z"])) == (20, ["y", "x"])
    with pytest.raises(InputError, match=r"no column “y”.*“x” and “z”"):
        spec.columns(["x", "z"])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "names with their values"),
        (SPEC | {"panel": 9}, "panel: There is no such option"),
        (SPEC | {"panels": 1}, "panels: .* 2"),
        (SPEC | {"null": {"kind": "shuffle"}}, "“shuffle”.*“permute”, “rotate”"),
        (SPEC | {"null": {"kind": "rotate", "formula": "y ~ eval(x)"}}, "cannot use the function “eval”"),
    ],
)
def test_a_bad_spec_names_the_cause(spec, message):
    with pytest.raises(InputError, match=message):
        parse_spec(spec)


def test_specs_load_without_the_heavy_libraries():
    code = "import sys, lineuplab.spec; print(*{'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


@pytest.mark.parametrize("null", [NULL, Rotate(formula="y ~ x")])
def test_lineups_with_one_decoy_seed_share_their_decoys_in_orders_of_their_own(null):
    def decoys(seed, decoy_seed):
        result = lineup(FRAME, null, PLOT, seed=seed, decoy_seed=decoy_seed)
        return [table["y"][0] for place, table in enumerate(result.tables, 1) if place != result.reveal()]

    first, second, other = decoys(1, 5), decoys(2, 5), decoys(1, 6)
    assert first != second and sorted(first) == sorted(second) != sorted(other)
