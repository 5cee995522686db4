"""Parquet."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.tables.cells import RawTable, typed_table
from lineuplab.tables.limits import check_bytes, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Reading


def read(data: bytes, options: ReadOptions) -> RawTable:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    metadata, schema = file.metadata, file.schema_arrow
    fields = [field for field in schema if not pa.types.is_nested(field.type)]
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    rows = max(metadata.num_rows, sum(group.num_rows for group in groups))
    check_shape(rows, len(fields))
    check_bytes(sum(group.total_byte_size for group in groups), expanded=True)
    check_bytes(rows * sum(_bytes_per_value(field.type) for field in fields), expanded=True)
    # One long text can stand for a million cells, so text stays in dictionaries until it has been measured.
    names = [field.name for field in fields]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=names)
    table = file.read(names, use_threads=False, use_pandas_metadata=False)
    check_bytes(sum(_text_bytes(part) for column in table.columns for part in column.chunks), expanded=True)
    arrays = [
        (column if pa.types.is_dictionary(field.type) else column.cast(field.type)).combine_chunks()
        for field, column in zip(fields, table.columns, strict=True)
    ]
    names = ["" if name == "__index_level_0__" else name for name in names]
    raw = typed_table(names, [_readable(array) for array in arrays], Reading("Parquet"))
    if left_out := [field.name for field in schema if pa.types.is_nested(field.type)]:
        return raw.noting(f"Columns that hold lists or records are left out: {', '.join(left_out)}.")
    return raw


def _bytes_per_value(kind: Any) -> int:
    try:
        return max(1, int(kind.bit_width) // 8)
    except ValueError:  # text, whose length varies
        return 1


def _text_bytes(array: Any) -> int:
    if not pa.types.is_dictionary(array.type) or pa.types.is_primitive(array.type.value_type):
        return 0
    return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0


def _readable(array: Any) -> Any:
    """Numbers, dates and categories as they are, and everything else as text."""
    kind = array.type
    if pa.types.is_duration(kind):
        microseconds = array.cast(pa.duration("us"), safe=False).cast(pa.int64())
        return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
    if pa.types.is_decimal(kind) or pa.types.is_float32(kind):
        return array.cast(pa.string()).cast(pa.float64())  # 0.1 stays 0.1
    if pa.types.is_primitive(kind) or pa.types.is_dictionary(kind):
        return array
    try:
        return array.cast(pa.string())
    except pa.ArrowException:
        return pa.array([None if value is None else str(value) for value in array.to_pylist()], pa.string())
