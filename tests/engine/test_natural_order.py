import pytest

from lineuplab.natural_order import natural_order


@pytest.mark.parametrize(
    "labels",
    [
        ["dose 2", "Dose 9", "dose 10"],
        ["site-2", "site-10"],
        ["-10", "-2", "1e-3", "0.25", "0,3", "2", "10", "control"],
        [-1.5, 2, 10, "a"],
        ["A", "a", "b", "C", "Åre"],
        ["x1", "x" + "9" * 5000],
    ],
)
def test_labels_sort_as_a_person_would(labels):
    assert sorted(labels[1:] + labels[:1], key=natural_order) == labels
