import numpy as np
import pandas as pd
import pytest

from lineuplab import (
    QQ,
    InputError,
    Leverage,
    Permute,
    Residuals,
    Rotate,
    Samples,
    Scatter,
    lineup,
    lineup_from_replicates,
    lineup_from_samples,
)

PLOT = Scatter(x="x", y="y")
DRAWS = np.random.default_rng(1).normal(26, 3, (40, 60))


@pytest.fixture
def source(frame):
    return lineup(frame, Permute(columns=["y"]), PLOT, panels=6, seed=3)


def test_a_long_table_gets_a_fresh_position_and_keeps_its_panels(source, frame):
    positions = set()
    for seed in range(12):
        result = lineup_from_samples(source.panel_data(), PLOT, position=source.reveal(), seed=seed)
        assert result.tables[result.reveal() - 1].equals(frame[["x", "y"]])
        assert {tuple(t["y"]) for t in result.tables} == {tuple(t["y"]) for t in source.tables}
        positions.add(result.reveal())
    assert len(positions) > 3


def test_a_rorschach_from_a_long_table_leaves_the_real_panel_out(source, frame):
    result = lineup_from_samples(source.panel_data(), PLOT, position=source.reveal(), rorschach=True)
    assert result.panels == 5 and not any(table["y"].equals(frame["y"]) for table in result.tables)


def test_the_old_position_is_not_in_any_text():
    null = Samples(position=17)
    assert "17" not in repr(null) + null.hypothesis()


def test_residuals_under_brooms_names_are_plotted(frame):
    plot = QQ(standardised=True)
    source = lineup(frame, Rotate(formula="y ~ x"), plot, panels=4, seed=1)
    table = source.panel_data().rename(columns={".std_resid": ".std.resid"})
    result = lineup_from_samples(table, plot, position=source.reveal())
    assert result.tables[result.reveal() - 1][".std_resid"].equals(
        source.tables[source.reveal() - 1][".std_resid"]
    )


@pytest.mark.parametrize("plot", [QQ(standardised=True), Leverage(), Scatter(x=".hat", y=".std.resid")])
def test_nullabors_decoys_of_a_table_from_broom_show_their_own_residuals(frame, plot):
    source = lineup(frame, Rotate(formula="y ~ x"), Leverage(), panels=4, seed=1)
    table = source.panel_data().rename(columns={".std_resid": ".stdresid"})
    real = table[".sample"] == source.reveal()
    for brooms, nullabors in {".std.resid": ".stdresid", ".hat": ".leverage"}.items():
        table[brooms] = np.tile(table.loc[real, nullabors], 4)
        table.loc[real, nullabors] = np.nan
    result = lineup_from_samples(table, plot, position=source.reveal())
    shown = [tuple(each.filter(like="resid").iloc[:, 0]) for each in result.tables]
    own = [tuple(each[".std_resid"]) for each in source.tables]
    assert (sorted(shown), shown[result.reveal() - 1]) == (sorted(own), own[source.reveal() - 1])


def test_a_long_table_that_would_give_the_answer_away_is_refused(source):
    table, position = source.panel_data(), source.reveal()
    real = table[".sample"] == position
    for broken, plot, options, message in [
        (table.assign(y=table["y"].mask(real)), PLOT, {}, "no values of “y”, so it would be blank"),
        (table[~(real & (table["x"] > 4))], PLOT, {}, "every decoy has 60"),
        (table, Scatter(x=".sample", y="y"), {}, "would give the real panel away"),
        (table, PLOT, {"position": 9}, "no panel 9: “.sample” runs from 1 to 6"),
        (table, PLOT, {"panels": 20}, "only 5 came with the data"),
        (table.drop(columns=".sample"), PLOT, {}, "no column “.sample”"),
        (table, Residuals(), {}, "from a fitted model"),
    ]:
        with pytest.raises(InputError, match=message):
            lineup_from_samples(broken, plot, **{"position": position} | options)


def stan_table(name):
    columns = {"lp__": 0.0, "sigma": 1.0} | {f"log_lik.{k + 1}": -1.0 for k in range(60)}
    return pd.DataFrame(columns | {name.format(k + 1): DRAWS[:, k] for k in reversed(range(60))})


@pytest.mark.parametrize(
    "replicates",
    [
        DRAWS.T,
        DRAWS.tolist(),
        DRAWS.reshape(4, 10, 60),
        stan_table("y_rep.{}"),
        stan_table("y_rep[{}]"),
        pd.DataFrame(DRAWS).assign(chain=0, draw=range(40)),
    ],
    ids=["transposed", "lists", "chains", "cmdstan", "brackets", "chain and draw"],
)
def test_every_layout_of_replicates_gives_the_same_lineup(replicates, frame):
    expected = lineup_from_replicates(frame, "y", DRAWS, PLOT, seed=1)
    assert (
        lineup_from_replicates(frame, "y", replicates, PLOT, seed=1)
        .panel_data()
        .equals(expected.panel_data())
    )
    assert len({tuple(table["y"]) for table in expected.tables} & set(map(tuple, DRAWS))) == 19
    assert list(expected.tables[0]) == ["y", "x", ".fitted", ".resid"]


def test_draws_may_cover_only_the_rows_with_a_response(frame):
    frame.loc[[0, 7], "y"] = np.nan
    result = lineup_from_replicates(frame, "y", DRAWS[:, :58], PLOT, rorschach=True)
    assert all(tuple(table["y"]) in set(map(tuple, DRAWS[:, :58])) for table in result.tables)


def test_ambiguous_replicates_are_refused_until_settled(frame):
    square = DRAWS[:, :40]
    with pytest.raises(InputError, match="40 × 40, so the draws could be the rows or the columns"):
        lineup_from_replicates(frame[:40], "y", square, PLOT)
    settled = lineup_from_replicates(frame[:40], "y", square, PLOT, draws="columns", rorschach=True)
    assert tuple(settled.tables[0]["y"]) in set(map(tuple, square.T))
    with pytest.raises(InputError, match="could be “log_lik” or “new”"):
        lineup_from_replicates(frame, "y", stan_table("new.{}"), PLOT)
    assert lineup_from_replicates(frame, "y", stan_table("new.{}"), PLOT, variable="new").panels == 20
    with pytest.raises(InputError, match="each of 60 rows"):
        lineup_from_replicates(frame, "y", square, PLOT)


def test_a_function_may_change_its_argument_and_read_any_column(frame, split):
    def shift(table, rng):
        table["y"] += table["t"] / np.pi + rng.normal(0, 3, len(table))
        return table

    real, decoys = split(frame, shift, PLOT)
    assert real["y"].equals(frame["y"])
    assert (decoys[-1]["y"] - frame["y"] - frame["t"] / np.pi).abs().max() < 10


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda table: None, "must return a DataFrame"),
        (lambda table: table[["x"]], "without “y”"),
        (lambda table: table.assign(y=table["y"].sample(frac=1)), "would look the same"),
        (lambda table: table.assign(y=np.random.default_rng(1).permutation(table["y"])), "identical to each"),
        (lambda table: table.assign(y="a"), "labels in some panels and numbers in others"),
    ],
)
def test_a_faulty_function_is_named(function, message, frame):
    with pytest.raises(InputError, match=message):
        lineup(frame, function, PLOT)


def test_supplied_decoys_that_are_copies_count_once(source, frame):
    table, position = source.panel_data(), source.reveal()
    twin = table[table[".sample"] == position % 6 + 1].assign(**{".sample": 7})
    with pytest.raises(InputError, match=r"1 of the 6 supplied are identical.*ask for 6 panels"):
        lineup_from_samples(pd.concat([table, twin]), PLOT, position=position)
    stuck = np.repeat(DRAWS[:19], 2, axis=0)
    assert len({tuple(each["y"]) for each in lineup_from_replicates(frame, "y", stuck, PLOT).tables}) == 20
    with pytest.raises(InputError, match="identical to each other"):
        lineup_from_replicates(frame, "y", np.tile(DRAWS[0], (40, 1)), Residuals())
    expected = np.outer(np.random.default_rng(1).normal(1, 0.001, 40), 20 + 2 * frame["x"])
    with pytest.raises(InputError, match=r"or nearly so.*fitted values"):
        lineup_from_replicates(frame, "y", expected, Residuals())


def test_tiny_tables_may_be_identical_by_chance():
    draws = np.random.default_rng(1).integers(0, 2, (19, 4))
    table = pd.DataFrame({"x": range(4), "y": [0, 1, 1, 0]})
    assert len(np.unique(draws, axis=0)) < 19 and lineup_from_replicates(table, "y", draws, PLOT).panels == 20
