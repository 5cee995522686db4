"""What SPSS, Stata and Parquet files declare about their columns."""

import datetime
import io
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from lineuplab.tables import ReadOptions, read_table

pytestmark = pytest.mark.usefixtures("same_process")

SPSS_2020 = (datetime.date(2020, 1, 1) - datetime.date(1582, 10, 14)).days * 86_400


@pytest.fixture
def saved(tmp_path):
    def save(suffix, cells, style=None, labels=None, **more):
        write = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}[suffix]
        declared = {"variable_format": style, "variable_value_labels": labels, **more}
        path = tmp_path / f"a.{suffix}"
        write(pd.DataFrame({"v": cells}), path, **{key: {"v": to} for key, to in declared.items() if to})
        return path

    return save


def parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    return buffer.getvalue()


def values(source, **options):
    cells = read_table(source, options=ReadOptions(**options)).frame["v"]
    return [None if pd.isna(cell) else cell for cell in cells]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["not at all", ".", ".", ".", "fully"], [1, 2, 3, 4, 5]),
        (["low", " ", "middle", "high", "top"], [1, 2, 3, 4, 5]),
        (["--", "-", "0", "+", "++"], ["--", "-", "0", "+", "++"]),
        (["a", "b", "other", "other ", "c"], ["a", "b", "other (3)", "other (4)", "c"]),
        (["a", "a", "a (1)", "b", "c"], ["a (1) (1)", "a (2)", "a (1) (3)", "b", "c"]),
    ],
)
def test_labels_never_merge_values(saved, suffix, labels, expected):
    assert values(saved(suffix, [1, 2, 3, 4, 5], labels=dict(enumerate(labels, 1)))) == expected


def test_declared_missing_values(saved):
    assert values(saved("sav", [1, -5, 99], missing_ranges=[{"lo": -9, "hi": -1}, 99])) == [1, None, None]
    assert values(saved("sav", ["a", "refused"], missing_ranges=["refused"])) == ["a", None]
    assert values(saved("sav", [SPSS_2020, 99], "DATE11", missing_ranges=[99]))[1] is None
    tagged = saved("dta", [1, "a"], labels={1: "yes", "a": "refused"}, missing_user_values=["a"])
    assert values(tagged) == ["yes", None]


@pytest.mark.parametrize(
    ("suffix", "style", "count", "expected"),
    [
        *(
            ("dta", style, 21_915, "2020-01-01")
            for style in ("%td", "%tdDD/NN/CCYY", "%-tdnn/dd", "%dCY-N-D")
        ),
        ("dta", "%tcDDmonCCYY_HH:MM", 21_915 * 86_400_000 + 1_500, "2020-01-01 00:00:01.5"),
        ("dta", "%tcHH:MM", 21_915 * 86_400_000 + 60_000, "2020-01-01 00:01"),
        ("dta", "%tw", 3_121, "2020-01-08"),
        ("dta", "%tmMon_CCYY", 721, "2020-02-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("dta", "%th", 121, "2020-07-01"),
        *(("sav", style, SPSS_2020, "2020-01-01") for style in ("EDATE10", "MOYR8", "QYR8", "WKYR10")),
        ("sav", "DATETIME22", SPSS_2020 + 90, "2020-01-01 00:01:30"),
    ],
)
def test_dates_in_any_style(saved, suffix, style, count, expected):
    assert values(saved(suffix, [count, None], style)) == [pd.Timestamp(expected), None]


@pytest.mark.parametrize(
    ("suffix", "style", "hour"),
    [("sav", "TIME8", 3_600), ("sav", "DTIME11", 3_600), ("dta", "%tcHH:MM", 3.6e6)],
)
def test_durations_keep_their_days_and_sign(saved, suffix, style, hour):
    table = read_table(saved(suffix, [25 * hour, hour, 2 * hour], style))
    assert (table.frame["v"].tolist(), table.columns[0].unit) == ([90_000, 3_600, 7_200], "seconds")
    assert values(saved(suffix, [-hour, hour], style)) == [-3_600, 3_600]
    within_a_day = saved(suffix, [hour, None], style)
    assert values(within_a_day) == ["01:00:00.000000", None]
    assert values(within_a_day, types={"v": "number"}) == [3_600, None]


MIDNIGHTS = pd.to_datetime(["2026-02-01", "2026-07-01"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        *((MIDNIGHTS.tz_localize(zone), MIDNIGHTS) for zone in ("Australia/Melbourne", "+01:00", "UTC")),
        (pd.PeriodIndex(["2026-02", "2026-07"], freq="M"), MIDNIGHTS),
        (pd.to_timedelta([25 * 3600 * 10**9, 1]), [90_000, 1e-9]),
        ([2**53 + 1, 2**53], [str(2**53 + 1), str(2**53)]),
        ([-(2**62), -(2**62) - 1], [str(-(2**62)), str(-(2**62) - 1)]),
        ([Decimal(2**62 + 1), Decimal(2**70)], [str(2**62 + 1), str(2**70)]),
        ([Decimal(1), Decimal(2)], [1, 2]),
    ],
)
def test_parquet_keeps_its_values(cells, expected):
    assert values(pd.DataFrame({"v": cells}).to_parquet()) == list(expected)


def test_parquet_keeps_columns_whose_names_repeat():
    table = pa.table([[1], [{"b": 0}], [2], [3]], names=["a", "s", "a", "s.b"])
    assert read_table(parquet(table)).frame.to_dict("list") == {"a": [1], "a (2)": [2], "s.b": [3]}
