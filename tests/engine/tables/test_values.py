import pandas as pd
import pytest

from lineuplab.errors import InputError
from lineuplab.tables import AmbiguityError, ReadOptions, read_table


def column(cells, *, separator=",", name="v", strict=True, **options):
    text = f"{name}{separator}n\n" + "".join(f'"{cell}"{separator}{n}\n' for n, cell in enumerate(cells))
    return read_table(text.encode(), options=ReadOptions(**options), strict=strict)


def values(cells, **options):
    return [None if pd.isna(value) else value for value in column(cells, **options).frame.iloc[:, 0]]


@pytest.mark.parametrize(
    "spelling", ["", "NA", "n/a", "NaN", "NULL", "None", ".", "-", "?", "#N/A", "#DIV/0!"]
)
def test_spellings_of_a_missing_number(spelling):
    assert values(["1.5", "2", spelling]) == [1.5, 2, None]


def test_words_that_only_look_missing_are_kept():
    assert values(["None", "-", "Na", "NA", "mild"]) == ["None", "-", "Na", None, "mild"]
    assert values(["ZA", "NA", ""], name="country") == ["ZA", "NA", None]


def test_own_missing_codes_match_by_value_and_by_column():
    table = column(["0", "0.0", "80", "-99", "refused"], missing=["-99"], missing_in={"v": ["0", "refused"]})
    assert (table.columns[0].missing, table.columns[0].mean, table.columns[1].missing) == (4, 80, 0)


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.234", "2.345"], ",", [1.234, 2.345]),
        (["1.234", "0.345"], ";", [1.234, 0.345]),
        (["1,234", "0,345"], ";", [1.234, 0.345]),
        (["1,234", "1,234,567"], ",", [1234, 1234567]),
        (["1.234", "12,5"], ";", [1234, 12.5]),
        (["1,23,456.5", "7"], ",", [123456.5, 7]),
        (["1.5", "2,5"], ";", [1.5, 2.5]),
        (["12%", "7.5 %", "0"], ",", [12, 7.5, 0]),
        (["1,5e-3", "+2"], ";", [0.0015, 2]),
    ],
)
def test_numbers(cells, separator, expected):
    assert values(cells, separator=separator) == expected


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_number_is_asked_about(cell, separator):
    with pytest.raises(AmbiguityError, match=f'column "v", row 3, "{cell}" is ambiguous') as caught:
        column(["5", cell], separator=separator)
    for choice in caught.value.question.choices:
        is_decimal = choice.options["decimal"] in cell
        assert choice.label.startswith("between 1 and 2," if is_decimal else "1234,")
        assert choice.label.endswith("is the decimal mark" if is_decimal else "separates thousands")
    for mark in ".,":
        assert values(["5", cell], separator=separator, decimal=mark) == [5, 1.234 if mark in cell else 1234]


def test_other_columns_settle_a_doubt_even_if_not_asked_for():
    data = b"a;b;from;to\n1,234;0,5;03/04/2026;25/04/2026\n"
    assert read_table(data, columns=["a", "from"]).frame.iloc[0].tolist() == [1.234, pd.Timestamp(2026, 4, 3)]


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012"],
        ["12345678901234567890", "12345678901234567891"],
        ["-4611686018427387905", "-4611686018427387904"],
        ["1a", "2a"],
        ["5 14", "3 4 12"],
        ["1.2.10", "1.3.11"],
        ["2011-12", "2012-13", "2010-11"],
        ["1-5", "6-10"],
        ["10:30", "11:45"],
        ["0x10", "0x20"],
    ],
)
def test_codes_stay_as_typed(cells):
    assert values(cells) == cells


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (cell, "2026-01-31")
            for cell in [
                *("2026-01-31", "2026/1/31", "31/01/2026", "1/31/2026", "1/31/26", "31.01.2026", "31.01.26"),
                *("31-01-2026", "31 Jan 2026", "31-Jan-26", "January 31st, 2026", "Sat, 31 Jan 2026"),
                *("31jan2026", "31. Januar 2026", "31 janv. 2026", "2026年1月31日"),
            ]
        ),
        ("03.04.2026", "2026-04-03"),
        ("04/04/2026", "2026-04-04"),
        ("2026-03", "2026-03-01"),
        ("Mar 2026", "2026-03-01"),
        ("2026-01-31T10:20:30.5", "2026-01-31 10:20:30.5"),
        ("2026-01-31T10:20:30+01:00", "2026-01-31 09:20:30"),
        ("2026-01-31 10:20:30 UTC", "2026-01-31 10:20:30"),
        ("1/31/2026 12:05 AM", "2026-01-31 00:05"),
        ("1/31/2026 1:05:09 pm", "2026-01-31 13:05:09"),
        ("31/01/2026 13:30 -0130", "2026-01-31 15:00"),
        ("31/01/2026 23:30 -0130", "2026-01-31 23:30"),
        ("2026-02-01T00:00:00+11:00", "2026-02-01"),
        ("2/13/2026 12:05 AM GMT+11", "2026-02-13 00:05"),
    ],
)
def test_dates(cell, expected):
    assert values([cell, "NA"]) == [pd.Timestamp(expected), None]


def test_times_are_all_local_if_one_would_change_its_day():
    table = column(["2026-02-01T18:00+11:00", "2026-02-02T08:00+11:00"])
    assert table.frame["v"].dt.hour.tolist() == [18, 8]
    assert "times are local" in table.reading.notes[0]


def test_times_as_numbers_are_seconds():
    cells = ["25:00:00", "0:01:30.5", "-1:00:00", "late"]
    assert values(cells, types={"v": "number"}) == [90_000, 90.5, -3_600, None]


def test_an_ambiguous_date_is_asked_about():
    with pytest.raises(AmbiguityError, match='row 3, "03/04/2026" is an ambiguous date') as caught:
        column(["01/01/2026", "03/04/2026"])
    day_first, month_first = caught.value.question.choices
    assert day_first.label == "3 April 2026, day first"
    assert values(["03/04/2026"], **day_first.options) == [pd.Timestamp(2026, 4, 3)]
    assert values(["03/04/2026"], **month_first.options) == [pd.Timestamp(2026, 3, 4)]


def test_day_counts_under_the_name_date_are_asked_about():
    with pytest.raises(AmbiguityError, match="the date 31 January 2026"):
        column(["46053"], name="Date")
    assert values(["46053", "20260131"], types={"v": "date"}) == [pd.Timestamp(2026, 1, 31)] * 2


def test_day_counts_under_another_name_get_a_note():
    assert "give it the type date" in column(["46053", "", "46060"], name="sown").reading.notes[0]
    assert not column(["46053", "61000"], name="salary").reading.notes


@pytest.mark.parametrize("stray", ["about 3", "<0.5", "1.2.3", "Inf", "3 kg", "1O"])
def test_stray_cells_are_named(stray):
    cells = ["1", "2", stray, "4", "5"]
    with pytest.raises(AmbiguityError, match=f'holds numbers but for 1 cell: row 4 has "{stray}"') as caught:
        column(cells)
    as_numbers, as_labels = caught.value.question.choices
    assert values(cells, **as_numbers.options) == [1, 2, None, 4, 5]
    assert values(cells, **as_labels.options) == cells


def test_an_impossible_date_is_named():
    with pytest.raises(AmbiguityError, match='holds dates but for 1 cell: row 4 has "2026-02-30"'):
        column(["2026-01-01", "2026-01-02", "2026-02-30"])


def test_a_doubt_troubles_only_those_who_ask_for_that_column():
    table = column(["03/04/2026", "04/05/2026"], strict=False)
    assert table.select(["n"])["n"].tolist() == [0, 1]
    with pytest.raises(AmbiguityError):
        table.select(["n", "v"])


def test_verbatim_columns_are_untouched_and_found_in_any_case():
    data = b'Votes\n\nWitness;PICKS;True panel\n007;"5 14";3\nNA;;4\n1.0; 2 ;5\n'
    table = read_table(
        data, columns=["witness", "picks", "true_panel"], verbatim=["witness", "picks", "data"]
    )
    assert table.frame.to_dict("list") == {
        "witness": ["007", "NA", "1.0"],
        "picks": ["5 14", "", "2"],
        "true_panel": [3, 4, 5],
    }


def test_an_unknown_column_lists_those_there_are():
    with pytest.raises(InputError, match=r'no column "hieght"\. Did you mean "height"\?'):
        read_table(b"height,n\n1,2\n", columns=["hieght"])


def test_categories_and_text():
    assert column(["site 10", "site 2", "Site 1"]).columns[0].levels == ("Site 1", "site 2", "site 10")
    assert column(["10", "-1", "9"], types={"v": "category"}).columns[0].levels == ("-1", "9", "10")
    assert column(["true", "FALSE", "True"]).columns[0].levels == ("FALSE", "TRUE")
    assert column([f"name {letter}" for letter in "abcdefghijklmnop"]).frame["v"].dtype == "str"


PEOPLE = b"id,age,site,seen\n1,17,A,2026-01-31 18:00\n2,18,B,2026-02-01\n3,,C,\n4,40,A,2026-03-01\n"


@pytest.mark.parametrize(
    ("name", "op", "value", "expected"),
    [
        ("age", ">=", "18", [2, 4]),
        ("age", "!=", "18", [1, 3, 4]),
        ("seen", "not in", "2026-01-31;2026-02-01", [3, 4]),
        ("age", "missing", "", [3]),
        ("site", "=", "A", [1, 4]),
        ("site", "in", "B; C", [2, 3]),
        ("site", "not in", "B;C", [1, 4]),
        ("seen", "<=", "2026-01-31", [1]),
        ("seen", "present", "", [1, 2, 4]),
    ],
)
def test_filters(name, op, value, expected):
    options = ReadOptions(filters=[{"column": name, "op": op, "value": value}])
    table = read_table(PEOPLE, options=options, columns=["id"])
    assert table.frame["id"].tolist() == expected
    assert table.reading.rows_filtered_out == 4 - len(expected)
    assert not table.reading.warnings


def test_a_filter_says_what_it_did_with_blank_rows():
    for test in {"op": ">", "value": 18}, {"op": "!=", "value": 18, "drop_missing": True}:
        table = read_table(PEOPLE, options=ReadOptions(filters=[{"column": "age", **test}]))
        assert table.frame["age"].notna().all()
        assert table.reading.filter_notes[0].endswith('leaves out 1 row in which "age" is missing.')


def test_a_missing_code_is_warned_about_only_if_no_cell_has_it():
    codes = {"missing": ["17.0", "B", "1 Feb 2026", "-99"], "missing_in": {"age": ["40", "A"]}}
    assert read_table(PEOPLE, options=ReadOptions(**codes)).reading.warnings == (
        'The missing code "-99" matches no cell.',
        'The missing code "A" matches no cell of "age".',
    )


@pytest.mark.parametrize(
    ("name", "op", "value", "message"),
    [
        ("age", ">", "old", "not a number"),
        ("age", ">", "1,000", "Write 1000 or 1.000"),
        ("age", ">", "99", "No rows are left"),
        ("site", "!=", "D", "in none of its rows"),
        ("site", "<", "B", "needs numbers or dates"),
        ("seen", ">", "03/04/2026", "not one clear date"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(name, op, value, message):
    with pytest.raises(InputError, match=message):
        read_table(PEOPLE, options=ReadOptions(filters=[{"column": name, "op": op, "value": value}]))


@pytest.mark.parametrize(
    "variant", ["MARIS PIPER", "Maris  Piper", "MarisPiper", "Maris Piper.", "\uff2daris Piper"]
)
def test_labels_that_look_alike_are_asked_about(variant):
    cells = [variant, "Maris Piper", "Cara", "", "Maris Piper"]
    with pytest.raises(AmbiguityError, match='spelt nearly alike: "Maris Piper" and') as caught:
        column(cells)
    merge, keep = caught.value.question.choices
    assert merge.flags == "--spellings v=merge"
    assert values(cells, **merge.options) == ["Maris Piper", "Maris Piper", "Cara", None, "Maris Piper"]
    assert column(cells, spellings="merge").columns[0].levels == ("Cara", "Maris Piper")
    kept = column(cells, spellings="merge", **keep.options)
    assert (kept.frame["v"].nunique(), "count as different" in kept.reading.notes[0]) == (3, True)
    unanswered = column(cells, strict=False)
    unanswered.refuse_ambiguity()
    assert unanswered.frame.to_parquet() == kept.frame.to_parquet()
    assert list(unanswered.select(["n"])) == ["n"]


def test_merging_keeps_the_order_of_a_factor():
    frame = pd.DataFrame({"v": pd.Categorical(["low", "High", "high", "high"], ["low", "High", "high"])})
    table = read_table(frame.to_parquet(), options=ReadOptions(spellings="merge"))
    assert table.columns[0].levels == ("low", "high")
