"""Parquet."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.tables.cells import RawColumn, RawTable
from lineuplab.tables.formats.typed import floats, typed_table, zoned
from lineuplab.tables.limits import check_bytes, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Reading

PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read(data: bytes, options: ReadOptions) -> RawTable:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    metadata, schema = file.metadata, file.schema_arrow
    fields = [field for field in schema if not _is_nested(field.type)]
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    rows = max(metadata.num_rows, sum(group.num_rows for group in groups))
    check_shape(rows, len(fields))
    check_bytes(sum(group.total_byte_size for group in groups), expanded=True)
    check_bytes(rows * sum(_bytes_per_value(field.type) for field in fields), expanded=True)
    # One long text can stand for a million cells, so text stays in dictionaries until it has been measured.
    # Columns go by their places, as names may repeat.
    places = [place for place, leaf in enumerate(file.schema) if _is_flat(leaf)]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=places)
    table = file.reader.read_all(places, use_threads=False)
    check_bytes(sum(_text_bytes(part) for column in table.columns for part in column.chunks), expanded=True)
    arrays = [
        (column if pa.types.is_dictionary(field.type) else column.cast(field.type)).combine_chunks()
        for field, column in zip(fields, table.columns, strict=True)
    ]
    names = ["" if field.name == "__index_level_0__" else field.name for field in fields]
    raw = typed_table(names, list(map(_column, fields, arrays)), Reading("Parquet"))
    if left_out := [field.name for field in schema if _is_nested(field.type)]:
        return raw.noting(f"Columns that hold lists or records are left out: {', '.join(left_out)}.")
    return raw


def _is_nested(kind: Any) -> bool:
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def _is_flat(leaf: Any) -> bool:
    return bool(leaf.path == leaf.name and not leaf.max_repetition_level)


def _bytes_per_value(kind: Any) -> int:
    try:
        return max(1, int(kind.bit_width) // 8)
    except ValueError:  # text, whose length varies
        return 1


def _text_bytes(array: Any) -> int:
    if not pa.types.is_dictionary(array.type) or pa.types.is_primitive(array.type.value_type):
        return 0
    return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0


def _column(field: Any, array: Any) -> RawColumn:
    kind = array.type
    if pa.types.is_timestamp(kind) and kind.tz:
        return zoned(array, kind.tz)
    if pa.types.is_duration(kind):
        return RawColumn(pa.array(floats(array.cast(pa.int64())) / PER_SECOND[kind.unit]), unit="seconds")
    # Arrow knows pandas's periods only once pandas has told it of them.
    about = field.metadata or {}
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        kind = pd.PeriodDtype(json.loads(about[b"ARROW:extension:metadata"])["freq"])
    elif getattr(kind, "extension_name", None) == "pandas.period":
        kind = kind.to_pandas_dtype()
    else:
        return RawColumn(_readable(array))
    return RawColumn(pa.array(kind.__from_arrow__(array).to_timestamp()))


def _readable(array: Any) -> Any:
    """Numbers, dates and categories as they are, and everything else as text."""
    kind = array.type
    if pa.types.is_decimal(kind) and not kind.scale:  # how databases export long ids
        try:
            return array.cast(pa.int64())
        except pa.ArrowInvalid:
            return array.cast(pa.string())
    if pa.types.is_decimal(kind) or pa.types.is_float32(kind):
        return array.cast(pa.string()).cast(pa.float64())  # 0.1 stays 0.1
    if pa.types.is_primitive(kind) or pa.types.is_dictionary(kind):
        return array
    try:
        return array.cast(pa.string())
    except pa.ArrowException:
        return pa.array([None if value is None else str(value) for value in array.to_pylist()], pa.string())
