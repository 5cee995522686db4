import bz2
import csv
import gzip
import io
import unicodedata
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineuplab.errors import InputError
from lineuplab.tables import AmbiguityError, ReadOptions, read_table

HEADER = "site,sown,yield,plants\n"
ROWS = "Zürich,2026-01-15,1234.5,3\nÅre,2026-02-03,,4\nZürich,2026-03-04,-0.25,12000\n"
CLEAN = HEADER + ROWS
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def numbered(text, first):
    lines = text.splitlines()
    return "".join([f"{first}{lines[0]}\n", *(f'"{n}",{line}\n' for n, line in enumerate(lines[1:], 1))])


HABITS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234").replace("12000", "12.000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("12000", '"12,000"'),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234").replace("12000", "12\xa0000"),
    "thousands apostrophes": CLEAN.replace("1234", "1'234").replace("12000", "12’000"),
    "sep line": "sep=;\r\n" + GERMAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Field trial, 2026\n\n" + CLEAN,
    "title in a spreadsheet's export": "Field trial;;;\n;;;\n" + GERMAN,
    "export details": "Exported:,2026-04-01\nRows:,3\n\n" + CLEAN,
    "comments": "# a, b, c\n#\n" + HEADER + "# step = 0.5\n" + ROWS + "# done\n",
    "commented header": "# " + CLEAN,
    "group names": "Where and when,,Harvest,\n" + CLEAN,
    "group names repeated": "Plot,Plot,Harvest,Harvest\n" + CLEAN,
    "units": HEADER + ",,kg,[n]\n" + ROWS,
    "Qualtrics": HEADER + 'Where?,When?,How much?,How many?\n"{""ImportId"":""Q1""}",b,c,d\n' + ROWS,
    "empty rows": CLEAN.replace("\nÅre", "\n\n,,,\n  \nÅre") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after the data only": HEADER + ROWS.replace("\n", ",\n"),
    "padded cells": CLEAN.replace(",", " , ").replace("Åre", "\xa0Åre\0"),
    "space before a quote": CLEAN.replace(",2026-01-15", ', "2026-01-15"'),
    "write.csv row names": numbered(CLEAN, '"",'),
    "write.table row names": numbered(CLEAN, ""),
    "totals": CLEAN + "Total,,1234.25,12007\n",
    "footnotes": CLEAN + "\nMeasured after drying\n* twice\n",
    "repeated header": CLEAN.replace("Åre", HEADER + "Åre"),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "typographic minus": CLEAN.replace("-0.25", "−0.25"),
    "accountants' minus": CLEAN.replace("-0.25", "(0.25)"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "full-width digits": CLEAN.replace("1234.5", "１２３４.５"),
    "exponents": CLEAN.replace("1234.5", "1.2345E+03").replace(",3\n", ",3.0\n"),
    "units in the cells": CLEAN.replace("1234.5", "1234.5 kg").replace("0.25", "0.25kg"),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "-$0.25"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_gives_the_clean_table(habit, trial):
    pd.testing.assert_frame_equal(read_table(HABITS[habit].encode()).frame, trial)


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("trial.csv", data)
        archive.writestr("__MACOSX/._trial.csv", "x")
    return buffer.getvalue()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, zipped])
def test_compressed_text(compress, trial):
    pd.testing.assert_frame_equal(read_table(compress(CLEAN.encode())).frame, trial)


def test_spaces_separate_the_cells_of_a_txt_file():
    frame = read_table(b'"a b" "c"\n"1" 1.5 "x y"\n"2" 2.5 "z"\n', name="r.txt").frame
    assert frame.to_dict("list") == {"a b": [1.5, 2.5], "c": ["x y", "z"]}


def test_one_column():
    assert read_table(b"weight\n1,5\n2,25\n3\n").frame["weight"].tolist() == [1.5, 2.25, 3]
    assert read_table(b"# by Ada\n# in May\nweight\n1\n2\n").frame["weight"].tolist() == [1, 2]
    assert read_table(b"Report\n\nweight\n1\n2\n3\n").frame["weight"].tolist() == [1, 2, 3]
    assert read_table(b"full name\nAda L\nAlan T\n", name="a.csv").frame.shape == (2, 1)


def test_headers_are_kept_and_made_distinct():
    table = read_table('x,x,x (2),,面積 m²,"two\nlines"\n1,2,3,4,5,6\n'.encode())
    assert list(table.frame) == ["x", "x (3)", "x (2)", "column 4", "面積 m²", "two lines"]
    assert table.frame.iloc[0].tolist() == [1, 2, 3, 4, 5, 6]


def test_row_names_that_are_words_are_kept_as_text():
    table = read_table(b'"","mpg"\n"Mazda RX4",21\n"Valiant",18.1\n')
    assert [(column.name, column.type) for column in table.columns] == [
        ("row name", "text"),
        ("mpg", "number"),
    ]


def test_years_can_be_column_names():
    assert list(read_table(b"GDP\nland,2019,2020\nPeru,1.5,2\nMali,3,4\n").frame) == ["land", "2019", "2020"]


def test_the_numbered_columns_and_rows_of_pandas():
    assert read_table(b",0,1\n0,1.5,2\n1,3.5,4\n").frame.to_dict("list") == {"0": [1.5, 3.5], "1": [2, 4]}


def test_a_table_of_words_under_a_title():
    table = read_table(b"Guests\nname,town,diet\nAda,Bath,\nAlan,York,vegan\nEmmy,Bonn,none\n")
    assert table.frame["name"].tolist() == ["Ada", "Alan", "Emmy"]


def test_details_above_a_table_of_two_columns():
    frame = read_table(b"Operator,Ada\nRun,17\n\nx,y\n1,2\n3,4\n5,6\n7,8\n").frame
    assert frame.to_dict("list") == {"x": [1, 3, 5, 7], "y": [2, 4, 6, 8]}


@pytest.mark.parametrize("first", ["Ada,,", "Ada,NA,NA", "Ada,-,-", ",,3"])
def test_a_sparse_first_or_last_row_is_data(first):
    assert read_table(f"name,x,y\n{first}\nAlan,1,2\nEmmy,3,4\n{first}\n".encode()).rows == 4


@pytest.mark.parametrize("rows", ["\nAda,absent\nAl,1\nBo,2\n", "Al,1\nBo,2\n\nAda,absent\n"])
def test_a_stray_word_after_an_empty_row_is_no_header(rows):
    table = read_table(f"name,score\n{rows}Cy,3\nDi,4\nEd,5\n".encode(), strict=False)
    assert (list(table.frame), table.rows, table.columns[1].stray_count) == (["name", "score"], 6, 1)


def test_a_file_without_names_is_asked_about():
    data = b"1.5,2\n3.5,4\n5.5,6\n"
    with pytest.raises(AmbiguityError, match=r"Row 1 .* looks like data") as caught:
        read_table(data)
    options = ReadOptions().updated(caught.value.question.choices[0].options)
    assert read_table(data, options=options).frame.to_dict("list") == {"V1": [1.5, 3.5, 5.5], "V2": [2, 4, 6]}


def test_a_firm_called_total_is_asked_about_and_an_average_rating_is_data():
    data = b"firm,sales\nShell,5\nBP,7\nTotal,4\n"
    with pytest.raises(AmbiguityError, match='Row 4 is labelled "Total"'):
        read_table(data)
    assert read_table(data, options=ReadOptions(last_row=4)).rows == 3
    assert read_table(b"rating,n\ngood,5\npoor,7\naverage,4\n").rows == 3


def test_rows_are_numbered_as_in_a_spreadsheet():
    table = read_table(b'Title\n\nx,note\n1,"two\nlines"\n\n2,b\n')
    assert (table.reading.header_row, list(table.row_numbers)) == (3, [4, 6])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b",,\n\n", "empty"),
        (b"a,b\n", "no rows of data"),
        (b"a,b\n1,x\n2,Smith, J\n3,z\n4,w\n", 'Row 3 has more cells than the 2 column names: "2,Smith,J"'),
        (b'a,b\n1,x\n2,"5 inch\n3,z\n4,w\n', "Row 3 opens a quotation mark"),
        (b'a,b\n"0",x\n1,"left\n2,y\n3,"right\n4,z\n', "Row 3 opens a quotation mark"),
        (b"%PDF-1.7 ...", "is a PDF"),
        (b'[{"a": 1}]', "is JSON"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1 cut short", "Parquet file is damaged"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
    ],
)
def test_refusals_name_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*nothing\.csv: No such file"):
        read_table(tmp_path / "nothing.csv")


@given(
    st.lists(
        st.tuples(st.text("ab ,;\"'\n", max_size=6), st.integers(-(10**6), 10**6), st.integers(0, 99)),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from([",", ";", "\t"]),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, separator):
    buffer = io.StringIO()
    mark = "," if separator == ";" else "."
    writer = csv.writer(buffer, delimiter=separator)
    writer.writerow(["word", "x", "n"])
    writer.writerows((f"w{word}w", f"{x / 100:.2f}".replace(".", mark), n) for word, x, n in rows)
    frame = read_table(buffer.getvalue().encode(), options=ReadOptions(spellings="keep")).frame
    assert frame.to_numpy().tolist() == [[f"w{word}w", x / 100, n] for word, x, n in rows]
