import datetime
import gzip
import io
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from lineuplab.errors import InputError
from lineuplab.tables import AmbiguityError, ReadOptions, limits, read_table


def rows_of(frame):
    return [list(frame), *([None if pd.isna(cell) else cell for cell in row] for row in frame.to_numpy())]


def xlsx(sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def ods(rows):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        if isinstance(value, datetime.timedelta):
            hours = int(value.total_seconds() // 3600)
            return f'<table:table-cell office:value-type="time" office:time-value="PT{hours:02}H00M00S"/>'
        if isinstance(value, datetime.date):
            return f'<table:table-cell office:value-type="date" office:date-value="{value:%Y-%m-%d}"/>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    # LibreOffice fills the sheet out with empty rows.
    body += (
        '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="Trial">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return buffer.getvalue()


def parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression="zstd", store_schema=False)
    return buffer.getvalue()


def test_xlsx_with_a_title_an_offset_and_a_sheet_of_notes(trial):
    rows = [[], [None, "Field trial"], *([None, *row] for row in rows_of(trial))]
    table = read_table(xlsx({"Read me": [["By Ada"]], "Trial": rows, "Empty": []}))
    pd.testing.assert_frame_equal(table.frame, trial)
    assert (table.reading.sheet, table.reading.header_row) == ("Trial", 3)


@pytest.mark.usefixtures("same_process")
class TestFormats:
    def test_xls(self, trial):
        pd.testing.assert_frame_equal(read_table(Path(__file__).parent / "files/trial.xls").frame, trial)

    def test_ods(self, trial):
        pd.testing.assert_frame_equal(read_table(ods(rows_of(trial))).frame, trial)

    def test_the_choice_of_sheet(self):
        data = xlsx({"2025": [["x"], [1]], "Later": [["x"], [2]]})
        with pytest.raises(AmbiguityError, match=r"several sheets.*2025; Later"):
            read_table(data)
        for sheet in ("Later", "later", "2"):
            assert read_table(data, options=ReadOptions(sheet=sheet)).frame["x"].tolist() == [2]
        with pytest.raises(InputError, match='no sheet "Other"'):
            read_table(data, options=ReadOptions(sheet="Other"))

    def test_a_true_number_in_a_sheet_is_never_ambiguous(self):
        data = xlsx({"S": [["x", "y"], [1.234, 1.234], [2.345, "2,5"], [3.456, "#DIV/0!"]]})
        frame = read_table(data).frame
        np.testing.assert_array_equal(frame, [[1.234, 1.234], [2.345, 2.5], [3.456, np.nan]])
        with pytest.raises(AmbiguityError, match='"1,234"'):
            read_table(xlsx({"S": [["x"], [1.5], ["1,234"]]}))

    def test_a_label_merged_down_belongs_to_each_row(self):
        rows = [["group", "x"], ["a", 1], [None, 2], ["b", 3]]
        data = xlsx({"S": rows}, lambda book: book["S"].merge_cells("A2:A3"))
        assert read_table(data).frame["group"].tolist() == ["a", "a", "b"]

    def test_durations_in_a_sheet_are_seconds(self):
        def as_times_of_day(book):
            for (cell,) in book["S"]["A2:A4"]:
                cell.number_format = "h:mm"

        rows = [["took"], *([datetime.timedelta(hours=hours)] for hours in (25, 1, 24))]
        for data in (xlsx({"S": rows}), xlsx({"S": rows}, as_times_of_day), ods(rows)):
            table = read_table(data)
            assert (table.frame["took"].tolist(), table.columns[0].unit) == (
                [90_000, 3_600, 86_400],
                "seconds",
            )

    def test_parquet_from_pandas(self, trial):
        pd.testing.assert_frame_equal(read_table(trial.set_axis([7, 3, 5]).to_parquet()).frame, trial)

    def test_parquet_types(self):
        columns = {
            "money": [Decimal("1.10")],
            "small": pa.array([0.1], pa.float32()),
            "day": [datetime.date(2026, 1, 31)],
            "zoned": pd.to_datetime(["2026-01-31 10:00+01:00"]),
            "flag": [True],
            "id": [2**62 + 1],
            "nested": [[1, 2]],
        }
        table = read_table(parquet(pa.table(columns)))
        day = pd.Timestamp(2026, 1, 31)
        assert table.frame.iloc[0].tolist() == [1.1, 0.1, day, day.replace(hour=9), "TRUE", str(2**62 + 1)]
        assert "left out: nested" in table.reading.notes[0]

    @pytest.mark.parametrize(
        ("suffix", "write"), [("sav", pyreadstat.write_sav), ("dta", pyreadstat.write_dta)]
    )
    def test_spss_and_stata(self, trial, tmp_path, suffix, write):
        coded = trial.assign(site=[1, 2, 1])
        labels = {"site": {1: "Zürich", 2: "Åre"}, "plants": {3: "few"}}
        write(coded, tmp_path / f"a.{suffix}", variable_value_labels=labels)
        pd.testing.assert_frame_equal(read_table(tmp_path / f"a.{suffix}").frame, trial)

    def test_spss_missing_codes(self, tmp_path):
        frame = pd.DataFrame({"age": [30.0, 999, 40]})
        pyreadstat.write_sav(frame, tmp_path / "a.zsav", missing_ranges={"age": [999]}, compress=True)
        assert read_table(tmp_path / "a.zsav").columns[0].mean == 35


class TestLimits:
    def test_a_large_file(self, tmp_path):
        with (tmp_path / "a.csv").open("wb") as file:
            file.truncate(limits.MAX_BYTES + 1)
        with pytest.raises(InputError, match="larger than the limit of 100 MB"):
            read_table(tmp_path / "a.csv")

    def test_rows(self):
        assert read_table(b"x\n" + b"1\n" * 1_000_000).rows == 1_000_000
        with pytest.raises(InputError, match="limit of 1,000,000 rows"):
            read_table(b"x\n" + b"1\n" * 1_000_001)

    @pytest.mark.parametrize("count", [1_001, 5_000, 50_000])
    def test_columns(self, count):
        data = ",".join(f"c{index}" for index in range(count)) + "\n" + ",".join("1" * count)
        with pytest.raises(InputError, match="columns, more than the limit of 1,000"):
            read_table(data.encode())

    def test_compressed_text(self):
        with pytest.raises(InputError, match="expands to more than the limit of 100 MB"):
            read_table(gzip.compress(b"1,2\n" * 2**18) * 4_000)

    def test_a_workbook_that_expands(self):
        buffer = io.BytesIO(xlsx({"S": [["x"], [1]]}))
        with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("xl/more.xml", bytes(limits.MAX_BYTES))
        with pytest.raises(InputError, match="expands to more than the limit of 100 MB"):
            read_table(buffer.getvalue())

    def test_a_workbook_with_a_cell_far_away(self):
        data = xlsx({"S": [["x"], [1]]}, lambda book: book["S"].cell(100_000, 900, "far"))
        with pytest.raises(InputError, match="cells that lie far from the table"):
            read_table(data)

    def test_parquet_that_expands(self):
        long_text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 10_000])
        with pytest.raises(InputError, match="expands to more than the limit of 100 MB"):
            read_table(parquet(pa.table({"text": long_text})))
        with pytest.raises(InputError, match="limit of 1,000,000 rows"):
            read_table(parquet(pa.table({"x": np.zeros(1_000_001)})))
