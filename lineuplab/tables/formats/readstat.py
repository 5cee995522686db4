"""SPSS and Stata."""

import io
import re
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from lineuplab.aliases import Floats
from lineuplab.tables.cells import RawColumn, RawTable
from lineuplab.tables.encodings import decoded, encoding_of, name_of
from lineuplab.tables.formats.typed import floats, instants, labelled, typed_table
from lineuplab.tables.limits import MAX_BYTES, MAX_ROWS, check_bytes, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Reading

SPSS = (b"$FL2", b"$FL3")
STATA = b"<stata_dta>"
CELLS_PER_BATCH = 4_000_000
SECOND, DAY = 10**6, 86_400 * 10**6
SPSS_START, STATA_START = "1582-10-14", "1960-01-01"
STATA_MONTHS = {"m": 1, "q": 3, "h": 6}


def read(label: str, data: bytes, options: ReadOptions) -> RawTable:
    import pyreadstat

    parse = {"SPSS": pyreadstat.read_sav, "Stata": pyreadstat.read_dta}[label]

    # Before format 118, Stata does not say its encoding. Latin-1 hands on the bytes as they are.
    is_undeclared = label == "Stata" and not re.match(rb"<stata_dta><header><release>(?!117)", data)
    encoding = "ISO-8859-1" if is_undeclared else options.encoding

    def part(**which: Any) -> Any:
        # The library knows only some formats of dates, and takes whole days off a duration.
        form = {"output_format": "dict", "disable_datetime_conversion": True}
        return parse(io.BytesIO(data), encoding=encoding, **form, **which)

    _, about = part(metadataonly=True)
    names = about.column_names
    row_bytes = max(1, sum(about.variable_storage_width.values()))
    # A file need not say how many rows it has, so they are counted again as they come.
    check_shape(about.number_rows or 0, len(names))
    check_bytes((about.number_rows or 0) * row_bytes, expanded=True)
    step = min(MAX_ROWS, MAX_BYTES // row_bytes, CELLS_PER_BATCH // max(1, len(names))) + 1
    batches: list[Any] = []
    rows = 0
    while not batches or (len(batches[-1]) == step and rows != about.number_rows):
        columns, _ = part(row_offset=rows, row_limit=step)
        batches.append(pa.table({name: _compact(columns[name]) for name in names}))
        rows += len(batches[-1])
        check_shape(rows, len(names))
        check_bytes(rows * row_bytes, expanded=True)
    table = pa.concat_tables(batches, promote_options="permissive")
    arrays = [column.combine_chunks() for column in table.columns]
    styles = [about.original_variable_types[name] or "" for name in names]
    labels = [about.variable_value_labels.get(name, {}) for name in names]
    reading = Reading(label)
    if is_undeclared and (text := _beyond_ascii(names, arrays, labels)):
        actual = options.encoding or encoding_of(text)
        reading = Reading(label, encoding=options.encoding or name_of(actual))

        def anew(word: str | None) -> str | None:
            return word and decoded(word.encode("latin-1"), actual)

        names = list(map(anew, names))
        labels = [{code: anew(word) for code, word in each.items()} for each in labels]
        arrays = [
            pa.array(map(anew, array.to_pylist()), pa.string()) if array.type == pa.string() else array
            for array in arrays
        ]
    return typed_table(names, list(map(_column, arrays, styles, labels)), reading)


def _compact(cells: Any) -> Any:
    """Stata's whole numbers have 32 bits at most, and may take a single byte of the file."""
    array = pa.array(cells, from_pandas=True)
    return array.cast(pa.int32()) if pa.types.is_integer(array.type) else array


def _beyond_ascii(names: list[str], arrays: list[Any], labels: list[dict[Any, str]]) -> bytes:
    cells = (array.unique().to_pylist() for array in arrays if array.type == pa.string())
    words = chain(names, *cells, *(each.values() for each in labels))
    return "\n".join(word for word in words if word and not word.isascii()).encode("latin-1")


def _column(array: Any, style: str, labels: dict[Any, str]) -> RawColumn:
    """Only its display format tells a date or a duration from a number."""
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        timed = _stata_time if style.startswith("%") else _spss_time
        if cells := timed(floats(array), style):
            return cells
    return RawColumn(labelled(array, labels))


def _spss_time(seconds: Floats, style: str) -> RawColumn | None:
    match style.rstrip("0123456789."):
        case "DATETIME" | "YMDHMS":
            return RawColumn(instants(seconds, SECOND, SPSS_START))
        case "DATE" | "ADATE" | "EDATE" | "JDATE" | "SDATE" | "MOYR" | "QYR" | "WKYR":
            return RawColumn(instants(np.floor(seconds / 86_400), DAY, SPSS_START))
        case "TIME" | "DTIME":
            return _clock_or_duration(seconds)
        case "MTIME":
            return RawColumn(pa.array(seconds, from_pandas=True), unit="seconds")
    return None


def _stata_time(counts: Floats, style: str) -> RawColumn | None:
    if not (found := re.fullmatch(r"%-?(?:t([cCdwmqh])|d)(.*)", style)):
        return None
    unit, shown = (found[1] or "d").lower(), found[2]
    if unit == "c":
        # A whole date may be shown as its time alone.
        if re.match("[Hh][Hh]|MM:", shown) and not (np.abs(counts) > 365 * 86_400_000).any():
            return _clock_or_duration(counts / 1_000)
        return RawColumn(instants(counts, 1_000, STATA_START))
    days = np.floor(counts)
    if unit == "w":  # every year has 52, and starts one
        days = _days_in(days // 52 * 12) + days % 52 * 7
    elif unit != "d":
        days = _days_in(days * STATA_MONTHS[unit])
    return RawColumn(instants(days, DAY, STATA_START))


def _days_in(months: Floats) -> Floats:
    """From Stata's start until so many months later."""
    known = np.abs(months) < 10**6
    later = np.datetime64(STATA_START, "M") + np.where(known, months, 0).astype(np.int64).astype(
        "timedelta64[M]"
    )
    return np.where(known, (later - np.datetime64(STATA_START)).astype(float), np.nan)


def _clock_or_duration(seconds: Floats) -> RawColumn:
    """One format serves for both. What does not fit into a day is no time of day."""
    if ((seconds < 0) | (seconds >= 86_400)).any():
        return RawColumn(pa.array(seconds, from_pandas=True), unit="seconds")
    return RawColumn(instants(seconds, SECOND).cast(pa.time64("us")))
