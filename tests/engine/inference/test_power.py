import pytest
from scipy import stats

from lineuplab.errors import InputError
from lineuplab.inference import plan, power_curves, score
from lineuplab.inference.power import Rate, detection_by


def power_by_scipy(witnesses, rate):
    hits = range(witnesses + 1)
    enough = [count for count in hits if stats.betabinom.sf(count - 1, witnesses, 0.2, 3.8) <= 0.05 + 1e-12]
    return stats.binom.pmf(enough, witnesses, rate).sum()


def test_the_plan_is_the_number_from_which_power_stays_high():
    result = plan(0.5)
    assert result.power == pytest.approx(power_by_scipy(result.witnesses, 0.5))
    assert power_by_scipy(result.witnesses - 1, 0.5) < 0.8
    assert all(power_by_scipy(result.witnesses + more, 0.5) >= 0.8 for more in range(8))


def test_no_number_is_enough_below_about_a_quarter():
    result = plan(0.24)
    assert (result.hopeless, result.witnesses) == (True, None)
    assert result.threshold_rate == pytest.approx(stats.beta.ppf(0.95, 0.2, 3.8))
    barely = plan(result.threshold_rate + 0.003)
    assert (barely.hopeless, barely.witnesses) == (False, None)


@pytest.mark.parametrize(
    "bad", [{"rate": 0}, {"rate": float("nan")}, {"power": 1}, {"panels": 1}, {"level": 0}]
)
def test_the_planner_names_a_bad_field(bad):
    with pytest.raises(InputError) as refusal:
        plan(**{"rate": 0.5} | bad)
    assert refusal.value.field in bad


def test_power_is_the_share_of_significant_lineups(responses_of):
    rows = [(name, 1, pick, 1) for name, pick in zip("abcd", "2211", strict=True)]
    responses = responses_of(rows, effect=[0, 0.5, 0.5, 2])
    known = {"a": 0.05, "b": 0.4, "c": 0.6}
    points = power_curves(responses, score(responses), "effect", conventional=known)[""]
    assert [(point.effect, point.visual.value, point.conventional) for point in points] == [
        (0, 0, 0.05),
        (0.5, 0.5, 0.5),
        (2, 1, None),
    ]


def test_many_effect_sizes_are_binned_and_zero_stays_apart(responses_of):
    responses = responses_of([(n, 1, "1", 1) for n in range(40)], effect=range(40))
    points = power_curves(responses, score(responses), "effect")[""]
    assert (len(points), points[0].highest) == (10, 0)
    assert sum(point.visual.trials for point in points) == 40


def test_detection_by_group_leaves_out_rorschach_lineups(responses_of):
    responses = responses_of([("a", "w", "1 2", 1), ("b", "w", "", 1), ("c", "w", "3", "")])
    assert detection_by(responses, responses.table["witness"]) == {"w": Rate(1, 2)}
