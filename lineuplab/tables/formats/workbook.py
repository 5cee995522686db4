"""Excel and OpenDocument spreadsheets."""

import datetime
import io
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lineuplab.aliases import Mask
from lineuplab.errors import InputError
from lineuplab.tables.cells import RawColumn, RawTable, holds, matches
from lineuplab.tables.dates import CLOCK
from lineuplab.tables.formats.sheet_choice import named_sheet, which_sheet
from lineuplab.tables.limits import SPARE_ROWS, check_bytes, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Reading

XLS = b"\xd0\xcf\x11\xe0"
MARKERS = {"xl/workbook.xml": "Excel (xlsx)", "xl/workbook.bin": "Excel (xlsb)", "content.xml": "ODS"}
CELLS_PER_BATCH = 200_000
# What does not fit into a day arrives as a timedelta from Excel, and in ISO's form from ODS.
LONG_SPAN = r"^-?\d+ days?, \d+:\d\d:[\d.]+$|^-?PT\d+H\d+M[\d.]+S$"
# In a cell that is formatted as a time of day, it spills into Excel's first dates.
SPILT = r"^1900-01-(\d\d)(?:T([\d:.]+))?$"


def format_of(archive: zipfile.ZipFile) -> str | None:
    names = {name.replace("\\", "/").lower() for name in archive.namelist()}
    return next((label for marker, label in MARKERS.items() if marker in names), None)


def expanded_size(data: bytes) -> int:
    if data.startswith(XLS):
        return len(data)
    size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
    check_bytes(size, expanded=True)
    return size


def read(data: bytes, options: ReadOptions) -> RawTable:
    label = "Excel (xls)" if data.startswith(XLS) else format_of(zipfile.ZipFile(io.BytesIO(data)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=label != "ODS")
    if options.sheet:
        sheet = load(named_sheet(options.sheet, names, "sheet"))
    else:
        sheet = _only_table(load, [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible])
    if sheet.start is None:
        raise InputError("The sheet is empty.", field="sheet")
    check_shape(sheet.height, sheet.width - 1, spare_rows=SPARE_ROWS)
    columns = _columns(sheet)
    if label != "ODS":
        columns = _merged_cells_filled(columns, sheet)
    reading = Reading(label or "spreadsheet", sheet=sheet.name, sheets=tuple(names))
    return RawTable(columns, np.arange(1, len(columns[0].values) + 1), reading)


def _only_table(load: Callable[[str], CalamineSheet], names: list[str]) -> CalamineSheet:
    """Empty sheets are passed over, and so is a few lines of notes beside a table."""
    tables: list[CalamineSheet] = []
    notes: list[CalamineSheet] = []
    for sheet in map(load, names):
        if sheet.start is not None:
            small = sheet.width == 1 and sheet.height < 50
            only_words = small and all(isinstance(row[0], str) for row in sheet.to_python())
            (notes if only_words else tables).append(sheet)
        if len(tables) > 1:
            break
    found = tables or notes
    if not found:
        raise InputError("The workbook is empty.")
    if len(found) > 1:
        raise which_sheet(names, "sheet")
    return found[0]


def _columns(sheet: CalamineSheet) -> list[RawColumn]:
    """From the first row of the sheet, and its first column in use."""
    texts: list[list[Any]] = [[] for _ in range(sheet.width)]
    exact: list[list[Any]] = [[] for _ in range(sheet.width)]
    rows = sheet.iter_rows()
    while batch := list(islice(rows, CELLS_PER_BATCH // sheet.width + 1)):
        for index, cells in enumerate(zip(*(row[-sheet.width :] for row in batch), strict=True)):
            texts[index].append(pa.array([_as_text(cell) for cell in cells], pa.string()))
            exact[index].append(np.array([isinstance(cell, float) for cell in cells]))
    check_bytes(sum(part.nbytes for parts in texts for part in parts), expanded=True)
    return [
        _with_durations(pa.concat_arrays(a), np.concatenate(b)) for a, b in zip(texts, exact, strict=True)
    ]


def _with_durations(text: Any, exact: Mask) -> RawColumn:
    """Times become seconds where some do not fit into a day, so that they cannot be times of day."""
    if not holds(text, rb" days?, |PT\d|1900-01-"):
        return RawColumn(text, exact)
    clock = matches(text, CLOCK)
    long = matches(text, LONG_SPAN) | (matches(text, SPILT) & clock.any())
    if not long.any():
        return RawColumn(text, exact)
    spans = pc.replace_substring_regex(text.filter(clock | long), SPILT, r"\1 days \2")
    seconds = pd.to_timedelta(spans.to_pylist(), errors="coerce").total_seconds()
    text = pc.replace_with_mask(text, clock | long, pa.array(map(_as_text, seconds.tolist()), pa.string()))
    return RawColumn(text, exact | clock | long, unit="seconds")


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _merged_cells_filled(columns: Sequence[RawColumn], sheet: CalamineSheet) -> list[RawColumn]:
    """A cell merged down a column belongs to each of its rows."""
    sources: dict[int, Any] = {}
    offset = sheet.start[1] if sheet.start else 0
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if bottom > top and 0 <= (index := left - offset) < len(columns):
            if index not in sources:
                sources[index] = np.arange(len(columns[index].values))
            sources[index][top : bottom + 1] = top
    return [cells.take(sources[index]) if index in sources else cells for index, cells in enumerate(columns)]
