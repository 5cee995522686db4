import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineuplab.errors import InputError
from lineuplab.inference import load_responses, read_responses, score
from lineuplab.inference.spreadsheet import guard, unguard

HEADER = "lineup,witness,picks,true_panel,panels\n"


def load(text):
    return load_responses(text.encode(), name="answers.csv")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,2,21,3,20", "Row 3: picks holds 21, but lineup 'a' has only 20 panels"),
        ("a,2,0,3,20", "Row 3: picks is '0'. It must hold panel numbers, counting from 1"),
        ("a,2,-1,3,20", "Row 3: picks is '-1'"),
        ("a,2,2.5,3,20", "Row 3: picks is '2.5'"),
        ("a,2,4 4,3,20", "Row 3: picks is '4 4'. It names a panel twice"),
        ("a,1,4,3,20", "Row 3: witness '1' answers lineup 'a' twice, here and in row 2"),
        ("a,2,4,5,20", "Row 3: lineup 'a' has true_panel 5, but 3 in row 2"),
        ("a,2,4,,20", "Row 3: lineup 'a' has true_panel empty, but 3 in row 2"),
        ("a,2,4,3,12", "Row 3: lineup 'a' has panels 12, but 20 in row 2"),
        ("b,2,4,30,20", "Row 3: true_panel is 30, but lineup 'b' has only 20 panels"),
        ("b,2,1,1,1", "Row 3: panels is '1'"),
        ("b,2,1,1,99999999999", "Row 3: panels is '99999999999'"),
        ("a,,4,3,20", "Row 3: witness is empty"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(row, message):
    with pytest.raises(InputError) as refusal:
        load(f"{HEADER}a,1,3,3,20\n{row}\n")
    assert message in str(refusal.value)


def test_missing_columns_are_listed():
    with pytest.raises(InputError, match="lack the columns true_panel, panels"):
        load("lineup,witness,picks\na,1,3\n")


def test_headers_and_cells_as_people_type_them():
    table = load(
        'Lineup,WITNESS,Picks,True Panel,Panels\na,007,"5, 3",3.0,20\na,7,NA,3,20\na,NA,4.0,3,20\n'
    ).table
    assert table["witness"].tolist() == ["007", "7", "NA"]
    assert table["picks"].tolist() == [(3, 5), (), (4,)]


def test_columns_that_are_wholly_empty_still_mean_something():
    tally = score(load(f"{HEADER}a,1,,,20\na,2,,,20\n")).tallies["a"]
    assert (tally.true_panel, tally.cannot_tell) == (None, 2)


def test_a_file_in_which_no_answer_counts_has_no_lineups(responses_of):
    assert score(responses_of([("a", 1, "3", 3)], preview=1)).lineups == {}


@pytest.mark.parametrize("name", ["Total", "mean", "#1", "Note: a", "=1+1"])
def test_no_answer_is_taken_for_a_comment_or_a_total(name):
    scores = score(load(f"{HEADER}{name},1,,,20\na,1,3,3,20\na,2,3,3,20\n{name},2,,,20\n"))
    assert scores.lineups[name].evaluations == 2


def test_a_frame_with_typed_columns():
    frame = pd.DataFrame({"lineup": 1, "witness": [1, 2], "picks": [3, None], "true_panel": 3, "panels": 20})
    assert score(read_responses(frame)).lineups["1"].detections == 1.05


@pytest.mark.parametrize("mark", ["practice", "check", "preview", "Excluded"])
def test_marked_rows_never_count(responses_of, mark):
    rows = [("a", 1, "3", 3), ("a", 1, "3", 3), ("a", 2, "4", 3), ("b", 2, "4", 4)]
    responses = responses_of(rows, **{mark: ["TRUE", "0", "", "1"]})
    assert len(responses.set_aside.rows) == sum(responses.set_aside.counts.values()) == 2
    assert {name: row.evaluations for name, row in score(responses).lineups.items()} == {"a": 2}


def test_a_mark_that_is_neither_yes_nor_no_is_refused(responses_of):
    with pytest.raises(InputError, match="Row 1: excluded is 'maybe'"):
        responses_of([("a", 1, "3", 3)], excluded="maybe")


def test_factors_are_the_columns_that_describe_lineups(responses_of):
    rows = [("a", 1, "3", 3), ("a", 2, "3", 3), ("b", 1, "4", 4)]
    assert responses_of(rows, design=["x", "x", "y"], age=[20, 30, 20], site="one").factors() == ["design"]


@given(st.text("'=+-@\t1a ", max_size=5))
def test_guarded_text_is_inert_and_comes_back(text):
    assert unguard(guard(text)) == text
    if guard(text).startswith(("=", "+", "-", "@", "\t")):
        assert float(text) == int(text)
