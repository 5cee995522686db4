import numpy as np
import pandas as pd
import pytest

from lineuplab.forward import groups, random_starts, take_sample


def clusters(*sizes):
    rng = np.random.default_rng(1)
    centres = [(0, 0), (14, 0), (3, 16)]
    parts = [rng.normal(centre, 1, (size, 2)) for size, centre in zip(sizes, centres, strict=False)]
    return take_sample(pd.DataFrame(np.concatenate(parts)))


def found_rows(sample, starts=100):
    return [sample.row_numbers(group.members) for group in random_starts(sample, starts=starts, rng=1).groups]


def test_each_cluster_is_a_group_and_their_unions_are_not():
    assert found_rows(clusters(90, 60, 30)) == [[*range(1, 91)], [*range(91, 151)], [*range(151, 181)]]


@pytest.mark.parametrize("n", [30, 60, 150])
def test_one_population_has_no_groups(n):
    assert found_rows(clusters(n), starts=300) == []


def test_groups_found_in_a_sample_of_the_rows_are_followed_through_all_of_them(monkeypatch):
    monkeypatch.setattr(groups, "MAX_ROWS", 150)
    assert found_rows(clusters(300, 200)) == [[*range(1, 301)], [*range(301, 501)]]
