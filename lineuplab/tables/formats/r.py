"""R's rds and rda files."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.errors import InputError
from lineuplab.tables.cells import RawTable, typed_table
from lineuplab.tables.formats.sheet_choice import named_sheet, which_sheet
from lineuplab.tables.limits import check_bytes, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Reading

RDA = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n")
SIGNATURES = (*RDA, b"X\n\0\0\0", b"A\n3\n26", b"A\n2\n26", b"A\n2\n19")


@dataclass
class _Frame:
    columns: dict[str, Any]
    row_names: Any


def read(data: bytes, options: ReadOptions) -> RawTable:
    from rdata import conversion, parser

    # The library's own classes lose dates, and are slow on factors.
    classes: dict[Any, Any] = {
        "data.frame": lambda columns, attributes: _Frame(dict(columns), attributes.get("row.names")),
        "factor": _factor,
        "ordered": _factor,
        "Date": lambda days, _: _instants(days, 86_400e6),
        "POSIXct": lambda seconds, _: _instants(seconds, 1e6),
    }
    with warnings.catch_warnings(action="ignore"):
        parsed = parser.parse_data(data)
        content = conversion.convert(parsed, classes, default_encoding=parsed.extra.encoding or "utf-8")
    objects = content if isinstance(content, dict) else {"": content}
    frames = {str(name): frame for name, value in objects.items() if (frame := _as_frame(value))}
    if not frames:
        raise InputError("The R file holds no data frame or matrix. Save one with saveRDS(data, file).")
    names = list(frames)
    if len(names) > 1 and not options.sheet:
        raise which_sheet(names, "data frame")
    name = named_sheet(options.sheet, names, "data frame") if options.sheet and names != [""] else names[0]
    label = "R (rda)" if data.startswith(RDA) else "R (rds)"
    return _raw_table(frames[name], Reading(label, sheet=name or None, sheets=tuple(filter(None, names))))


def _as_frame(value: Any) -> _Frame | None:
    if isinstance(value, _Frame):
        return value
    if getattr(value, "ndim", None) != 2:
        return None
    check_shape(*value.shape)
    labels = getattr(value, "coords", {})
    rows, names = (labels.get(axis) for axis in getattr(value, "dims", (None, None)))
    names = [f"V{index + 1}" for index in range(value.shape[1])] if names is None else names.values
    cells = getattr(value, "values", value)
    return _Frame(dict(zip(names, cells.T, strict=True)), None if rows is None else rows.values)


def _raw_table(frame: _Frame, reading: Reading) -> RawTable:
    arrays = {str(name): _as_array(column) for name, column in frame.columns.items()}
    left_out = [name for name, array in arrays.items() if array is None]
    arrays = {name: array for name, array in arrays.items() if array is not None}
    check_shape(max(map(len, arrays.values()), default=0), len(arrays))
    check_bytes(sum(array.nbytes for array in arrays.values()), expanded=True)
    if frame.row_names is not None and frame.row_names.dtype.kind in "UO":
        arrays = {"": _as_array(frame.row_names), **arrays}
    if len(set(map(len, arrays.values()))) > 1:
        raise InputError("The columns of the data frame differ in length.")
    raw = typed_table(list(arrays), list(arrays.values()), reading)
    note = f"Columns that hold lists or matrices are left out: {', '.join(left_out)}."
    return raw.noting(note) if left_out else raw


def _as_array(column: Any) -> Any:
    if isinstance(column, pa.Array):
        return column
    if not hasattr(column, "ndim"):
        return None
    column = getattr(column, "values", column)
    if column.ndim == 2 and column.shape[1] == 1:  # as scale() returns
        column = column[:, 0]
    if column.ndim != 1 or column.dtype.kind == "c":
        return None
    check_shape(len(column), 1)
    if column.dtype.kind in "UO":
        return pa.array(column.tolist(), pa.string())
    values = np.ma.getdata(column)
    # R's NA is a NaN of a kind that makes numpy warn.
    missing = np.ma.getmaskarray(column) | np.isnan(values)
    return pa.array(values.astype(values.dtype.newbyteorder("=")), mask=missing)


def _factor(codes: Any, attributes: Any) -> Any:
    levels = pa.array(attributes["levels"].tolist(), pa.string())
    return pa.DictionaryArray.from_arrays(pc.subtract(_as_array(codes), 1), levels)


def _instants(values: Any, microseconds: float) -> Any:
    numbers = np.ma.filled(np.ma.asarray(values).astype(float), np.nan) * microseconds
    unknown = ~np.isfinite(numbers)
    return pa.array(np.where(unknown, 0, numbers).round().astype(np.int64), pa.timestamp("us"), mask=unknown)
