import numpy as np
import pytest
from scipy.stats import betabinom

from lineuplab.errors import InputError
from lineuplab.inference import Tally, p_beta_binomial, p_binomial, score, score_tally


def answers(lineup, picks, true_panel=1):
    return [(lineup, f"{lineup}{n}", str(pick), true_panel) for n, pick in enumerate(picks)]


def test_a_rorschach_lineup_has_no_p_value_but_informs_alpha(responses_of):
    scores = score(responses_of(answers("noise", [1] * 60 + [2] * 40, "") + answers("a", [1, 1])))
    assert scores.lineups["noise"].p_value is None
    assert (scores.alpha.source, scores.alpha.estimate.picks) == ("estimated", 100)
    assert scores.lineups["a"].alpha == scores.alpha.value
    assert scores.lineups["a"].p_holm == scores.lineups["a"].p_value


def test_no_evaluations_give_no_p_value():
    result = score_tally(Tally.of([], panels=20, true_panel=4), 0.2)
    assert (result.evaluations, result.detections, result.p_value, result.p_rank) == (0, 0, None, None)


def test_each_lineup_is_tested_with_its_own_number_of_panels(responses_of):
    scores = score(responses_of(answers("a", [1]) + answers("b", [1]), panels=[20, 4]))
    assert [row.p_value for row in scores.lineups.values()] == pytest.approx([0.05, 0.25])


def test_a_pool_is_one_test_of_the_summed_counts(responses_of):
    rows = answers("a", [1, 1, 2]) + answers("b", [7, 7, "7 9"], 7) + answers("c", [1, 2])
    scores = score(responses_of(rows, pool=["p"] * 6 + [""] * 2))
    (pool,) = scores.pools
    assert (pool.lineups, pool.score.evaluations, pool.score.detections) == (["a", "b"], 6, 4.5)
    assert pool.score.p_value == pytest.approx(betabinom.sf([3, 4], 6, 0.2, 3.8).mean())
    assert pool.score.p_holm == pytest.approx(2 * pool.score.p_value)
    assert scores.lineups["a"].p_holm is None


def test_pooling_keeps_its_level_when_every_witness_has_fresh_decoys():
    rng = np.random.default_rng(0)
    real = rng.gamma(0.2, size=(20_000, 1))
    found = (rng.random((20_000, 30)) < real / (real + rng.gamma(19 * 0.2, size=(20_000, 30)))).sum(axis=1)
    pooled = np.array([p_beta_binomial(count, 30) for count in range(31)])[found]
    as_if_independent = np.array([p_binomial(count, 30) for count in range(31)])[found]
    for level in (0.05, 0.01):
        assert (pooled <= level).mean() <= level * 1.05
        assert (as_if_independent <= level).mean() > level * 2


def test_only_a_witnesss_first_look_at_a_real_panel_is_pooled(responses_of):
    rows = [("a", "w", "1", 1), ("b", "w", "5", 2)]
    (pool,) = score(responses_of(rows, pool="p", order=[10, 9])).pools
    assert (pool.score.evaluations, pool.score.detections) == (1, 0)


def test_same_data_or_another_size_is_not_pooled(responses_of):
    rows = answers("a", [1]) + answers("b", [1])
    assert score(responses_of(rows, data="tips")).pools == []
    assert score(responses_of(rows, pool="p", panels=[20, 12])).pools == []


def test_alpha_from_the_file_yields_to_the_argument(responses_of):
    rows = answers("a", [1]) + answers("b", [1])
    assert score(responses_of(rows, fixed_alpha="0,5")).alpha.label == "α = 0.5"
    varied = responses_of(rows, fixed_alpha=[0.5, ""])
    assert [row.alpha for row in score(varied).lineups.values()] == [0.5, 0.2]
    assert score(varied).alpha.label == "α varies"
    assert [row.alpha for row in score(varied, alpha=1).lineups.values()] == [1, 1]
    with pytest.raises(InputError, match="need the same α"):
        score(responses_of(rows, fixed_alpha=[0.5, 1], pool="p"))


def test_a_decoy_that_draws_the_crowd_is_suspicious(responses_of):
    rows = answers("a", [4] * 29 + list(range(5, 18))) + answers("b", [1] * 20 + [2, 2, 3])
    assert [(each.lineup, each.panel) for each in score(responses_of(rows)).suspicious_decoys()] == [("a", 4)]


def test_the_plain_sentence(responses_of):
    scores = score(responses_of(answers("a", [1]) + answers("b", [2])))
    assert "in about 1 lineup in 20: evidence that it stands out" in scores.lineups["a"].meaning
    assert "in every lineup: no clear evidence" in scores.lineups["b"].meaning


def test_the_sentence_for_shared_answers_quotes_the_chances_of_one_pick_each(responses_of):
    rows = answers("halves", ["1 2"] * 5) + answers("whole", ["1 2"] * 4) + answers("unsure", [""] * 10)
    halves, whole, unsure = (each.meaning for each in score(responses_of(rows)).lineups.values())
    two, three = (round(1 / betabinom.sf(count - 1, 5, 0.2, 3.8)) for count in (2, 3))
    assert "scores 2.5 of 5" in halves
    assert f"2 or more in about 1 lineup in {two}, and 3 or more in about 1 lineup in {three}." in halves
    assert "scores 2 of 4" in whole
    assert "lies between" not in whole
    assert "scores 0.5 of 10" in unsure
    assert "picked at least this often" not in halves + whole + unsure


def test_a_pool_knows_that_its_answers_were_shared(responses_of):
    rows = [("a", "v", "1 2", 1), ("b", "w", "3", 3)]
    assert "scores 1.5 of 2" in score(responses_of(rows, pool="p")).pools[0].score.meaning
