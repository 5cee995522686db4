"""Each regression null's defining property."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import stats

from lineuplab import Bootstrap, InputError, Posterior, RandomIntercept, Residuals, Rotate, Scatter, lineup


def responses(null, table, count=400, name="y"):
    reference = null.fit(table, Residuals())
    decoys = reference.decoys(count, np.random.default_rng(4))
    return reference, np.array([decoy[name] for decoy in decoys], dtype=float)


@pytest.mark.parametrize("decimals", [12, 0])
@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x + g + I(3 * x - 1) + I(g == 'a')"])
def test_rotation_is_orthogonal_to_the_design_with_the_same_rss(formula, decimals, frame, split):
    design = np.column_stack([frame["x"], pd.get_dummies(frame["g"])]).astype(float)
    real, decoys = split(frame.round({"y": decimals}), Rotate(formula=formula), Residuals())
    for decoy in decoys:
        np.testing.assert_allclose(design.T @ decoy[".resid"], 0, atol=1e-9)
        assert (decoy[".resid"] ** 2).sum() == pytest.approx((real[".resid"] ** 2).sum())
        np.testing.assert_allclose(decoy[".fitted"] + decoy[".resid"], decoy["y"], rtol=0, atol=1e-3)
        assert decoy[".fitted"].equals(real[".fitted"]) if decimals else (decoy["y"] % 1 == 0).all()


def test_rotated_decoys_have_the_stripes_that_a_few_small_counts_make_under_a_logarithm(split):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": (x := rng.normal(9, 3, 1000)), "y": np.ceil(rng.lognormal(x, 0.8))})
    for decoy in split(table, Rotate(formula="log(y) ~ x"), Residuals())[1]:
        counts = np.exp(decoy[".fitted"] + decoy[".resid"])
        np.testing.assert_allclose(counts[counts < 10], counts[counts < 10].round(), atol=0.05)


def test_time_stamps_serve_as_a_predictor(frame, split):
    frame["when"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(frame["t"], unit="s")
    by_time, by_number = (split(frame, Rotate(formula=f"y ~ {x}"), Residuals())[0] for x in ("when", "t"))
    np.testing.assert_allclose(by_time[".resid"], by_number[".resid"], atol=1e-5)


@pytest.mark.parametrize(("errors", "distinct"), [("permute", [60]), ("resample", range(28, 48))])
def test_residuals_are_shuffled_or_drawn_with_replacement(errors, distinct, frame):
    reference, drawn = responses(Bootstrap(formula="y ~ x", errors=errors), frame, 10)
    pool = (reference.real[".resid"] * np.sqrt(60 / 58)).to_numpy()
    for row in drawn - reference.real[".fitted"].to_numpy():
        assert np.abs(row[:, None] - pool).min(axis=1).max() < 1e-9
        assert len(np.unique(row.round(8))) in distinct


def test_the_linear_bootstrap_has_normal_errors_of_the_fitted_size(frame):
    reference, drawn = responses(Bootstrap(formula="y ~ x"), frame, 100)
    sd = np.sqrt((reference.real[".resid"] ** 2).sum() / 58)
    assert stats.kstest((drawn - reference.real[".fitted"].to_numpy()).ravel() / sd, "norm").pvalue > 0.01


def test_coarse_rounding_does_not_widen_the_decoys():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": (x := rng.uniform(0, 9, 4000)), "y": np.round(x + rng.normal(0, 0.45, 4000))})
    reference, drawn = responses(Bootstrap(formula="y ~ x"), table, 10)
    assert (drawn - x).std() == pytest.approx(reference.real[".resid"].std(), rel=0.02)


@pytest.mark.parametrize("kind", [Bootstrap, Posterior])
@pytest.mark.parametrize(
    ("family", "law"),
    [
        ("poisson", lambda x: stats.poisson(np.exp(1 + x))),
        ("negative_binomial", lambda x: stats.nbinom(2, 2 / (2 + np.exp(1 + x)))),
        ("gamma", lambda x: stats.gamma(3, scale=np.exp(1 + x) / 3)),
        ("binomial", lambda x: stats.bernoulli(1 / (1 + np.exp(1 - 3 * x)))),
    ],
)
def test_decoys_have_the_familys_mean_and_variance(kind, family, law):
    rng = np.random.default_rng(6)
    x = rng.random(3000)
    table = pd.DataFrame({"x": x, "y": law(x).rvs(random_state=rng)})
    reference, drawn = responses(kind(formula="y ~ x", family=family, residuals="quantile"), table, 4)
    scores = (drawn - law(x).mean()) / law(x).std()
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.06)
    assert stats.kstest(reference.real[".resid"], "norm").pvalue > 0.01
    assert any("normal approximation" in note for note in reference.notes) == (kind is Posterior)


def test_the_normal_approximation_doubles_the_variance_of_a_total(frame):
    _, drawn = responses(Posterior(formula="count ~ x", family="poisson"), frame, 250, "count")
    assert drawn.sum(axis=1).var() == pytest.approx(2 * frame["count"].sum(), rel=0.25)


def test_the_flat_prior_gives_students_t_prediction():
    table = pd.DataFrame({"x": [0, 1, 2, 3, 4, 9.0], "y": np.random.default_rng(1).normal(size=6)})
    reference, drawn = responses(Posterior(formula="y ~ x"), table, 800)
    line = stats.linregress(table["x"], table["y"])
    leverage = 1 / 6 + (9 - table["x"].mean()) ** 2 / (5 * table["x"].var())
    scale = np.sqrt((reference.real[".resid"] ** 2).sum() / 4 * (1 + leverage))
    assert stats.kstest(drawn[:, -1], stats.t(4, line.intercept + 9 * line.slope, scale).cdf).pvalue > 0.01
    assert "exact posterior. The prior is flat" in reference.notes[-1]


def test_a_conjugate_normal_prior_gives_the_textbook_prediction():
    y = np.random.default_rng(1).normal(size=5)
    null = Posterior(formula="y ~ 1", prior_mean=8, prior_weight=3, prior_sd=2, prior_df=4)
    _, drawn = responses(null, pd.DataFrame({"y": y}), 800)
    squares = 4 * 2**2 + 5 * y.var() + 3 * 5 / 8 * (y.mean() - 8) ** 2
    law = stats.t(9, (3 * 8 + y.sum()) / 8, np.sqrt(squares / 9 * (1 + 1 / 8)))
    assert stats.kstest(drawn[:, 0], law.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("formula", "family", "prior", "law", "stated"),
    [
        ("y ~ 1", "poisson", {}, stats.nbinom(40.5, 1 / 2), "Gamma(0.5, 0)"),
        (
            "y ~ offset(log(n))",
            "poisson",
            {"prior_mean": 2, "prior_weight": 50},
            stats.nbinom(140, 150 / 250),
            "Gamma(100, 50)",
        ),
        ("cbind(y, n - y) ~ 1", "binomial", {}, stats.betabinom(100, 40.5, 60.5), "Beta(0.5, 0.5)"),
        (
            "cbind(y, n - y) ~ 1",
            "binomial",
            {"prior_mean": 0.9, "prior_weight": 40},
            stats.betabinom(100, 76, 64),
            "Beta(36, 4)",
        ),
    ],
)
def test_conjugate_counts_give_the_textbook_total(formula, family, prior, law, stated):
    table = pd.DataFrame({"y": [6, 9, 7, 11, 7], "n": [10, 20, 20, 30, 20]})
    reference, drawn = responses(Posterior(formula=formula, family=family, **prior), table, 200)
    assert drawn.sum(axis=1).mean() == pytest.approx(law.mean(), abs=3 * law.std() / np.sqrt(200))
    assert drawn.sum(axis=1).std() == pytest.approx(law.std(), rel=0.15)
    assert stated in reference.notes[-1]


@pytest.mark.parametrize("response", ["cbind(s, f)", "cbind(s, n - s)", "cbind(n - f, f)"])
def test_binomial_decoys_keep_each_rows_trials(response, frame, split):
    table = frame.assign(s=frame["count"], f=frame["t"] % 5 + 1).eval("n = s + f")
    null = Bootstrap(formula=f"{response} ~ x", family="binomial", residuals="deviance")
    for decoy in split(table, null, Residuals(), panels=3)[1]:
        trials = decoy["n"] if "n" in decoy else decoy["s"] + decoy["f"]
        successes = decoy["s"] if "s" in decoy else trials - decoy["f"]
        assert list(trials) == list(table["n"]) and list(successes) != list(table["s"])
        assert (decoy[".fitted"] * trials).sum() == pytest.approx(successes.sum())


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True]])
def test_a_logistic_regression_keeps_its_labels(labels, frame, split):
    null = Bootstrap(formula="yes ~ x", family="logistic")
    coded = split(frame, null, Residuals(), panels=2)[1][0]
    named = split(frame.assign(yes=np.take(labels, frame["yes"])), null, Residuals(), panels=2)[1][0]
    assert list(named["yes"]) == list(np.take(labels, coded["yes"].astype(int)))


def test_a_count_that_rounds_to_zero_does_not_break_a_logarithm(frame):
    table = frame.assign(y=frame["count"] // 2 + 1)
    for null in (Rotate(formula="log(y) ~ x"), Bootstrap(formula="y ~ x", family="gamma")):
        data = lineup(table, null, Residuals(), seed=1).panel_data()
        assert data["y"].min() == 1 and np.isfinite(data[".resid"]).all()


def test_random_intercepts_are_drawn_anew_with_the_fitted_spread():
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(300), 4)
    table = pd.DataFrame({"g": groups, "y": rng.normal(0, 3, 300)[groups] + rng.normal(size=1200)})
    _, drawn = responses(RandomIntercept(formula="y ~ (1 | g)"), table, 10)
    real, drawn = table["y"].to_numpy().reshape(300, 4), drawn.reshape(10, 300, 4)
    assert drawn.mean(axis=2).std() == pytest.approx(real.mean(axis=1).std(), rel=0.05)
    assert drawn.var(axis=2).mean() == pytest.approx(real.var(axis=1).mean(), rel=0.05)
    assert abs(np.corrcoef(drawn[0].mean(axis=1), real.mean(axis=1))[0, 1]) < 0.2


@pytest.mark.parametrize(
    ("null", "message"),
    [
        (Bootstrap(formula="y ~ x", family="poisson"), "Poisson regression needs counts.*data row 1 "),
        (Bootstrap(formula="count ~ x", family="gamma"), "above 0, but “count” is 0"),
        (Bootstrap(formula="count ~ x", family="binomial"), "needs 0 and 1"),
        (Bootstrap(formula="g ~ x", family="binomial"), "two outcomes"),
        (Bootstrap(formula="high ~ x", family="binomial"), "separate the outcomes perfectly"),
        (Bootstrap(formula="cbind(yes, count) ~ x"), "only of a model of the binomial family"),
        (Posterior(formula="none_in_a ~ x + g", family="poisson"), "predicted with certainty"),
        (Posterior(formula="count ~ x", family="poisson", prior_mean=3), "A prior can be given only"),
        (RandomIntercept(formula="y ~ x", group="t"), "groups of several rows"),
        (RandomIntercept(formula="level ~ x", group="g"), "hardly varies within groups"),
    ],
)
def test_a_fit_that_fails_names_the_cause(null, message, frame):
    table = frame.assign(
        high=frame["x"] > 3, none_in_a=frame["count"] * (frame["g"] != "a"), level=frame["t"] // 10
    )
    with pytest.raises(InputError, match=message):
        lineup(table, null, Residuals())


def test_a_model_too_large_to_refit_is_refused(frame, monkeypatch):
    monkeypatch.setattr("lineuplab.nulls.regression.MAX_REFIT_WORK", 60 * 25)
    with pytest.raises(InputError, match=r"7 coefficients is too large.*is 5"):
        lineup(frame, Bootstrap(formula="count ~ x + g", family="poisson"), Residuals())


@pytest.mark.parametrize("decimals", [12, 0])
def test_fitted_values_alone_cannot_test_a_rotation(decimals, frame):
    with pytest.raises(InputError, match="would look the same"):
        lineup(frame.round({"y": decimals}), Rotate(formula="y ~ x"), Scatter(x="x", y=".fitted"))


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        (Bootstrap, {"family": "poisson", "errors": "permute"}, "only in a linear model"),
        (Bootstrap, {"family": "poisson", "link": "logit"}, "takes the link log"),
        (Posterior, {"family": "binomial", "prior_mean": 2}, "not a possible binomial mean"),
        (Posterior, {"prior_weight": 5}, "needs a prior_mean"),
        (RandomIntercept, {}, "name one column of groups"),
    ],
)
def test_options_that_would_be_ignored_are_refused(kind, fields, message):
    with pytest.raises(ValidationError, match=message):
        kind(formula="y ~ x", **fields)
