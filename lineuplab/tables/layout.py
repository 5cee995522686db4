"""Finds the table among titles, units, comments, totals and empty rows and columns."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.aliases import Mask
from lineuplab.errors import InputError
from lineuplab.tables.cells import RawColumn, RawTable, as_mask, matches, trimmed
from lineuplab.tables.footer import without_footer
from lineuplab.tables.header import VALUE, description_rows, filled_cells, header_index, rows_of
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.questions import quoted
from lineuplab.wording import plural

HEAD_ROWS = 120


def find_table(raw: RawTable, options: ReadOptions) -> RawTable:
    """The rows of data, with the names above them."""
    raw = replace(raw, columns=[replace(cells, values=trimmed(cells.values)) for cells in raw.columns])
    filled = sum((_filled(cells) for cells in raw.columns), np.zeros(len(raw.row_numbers), np.int64))
    if not filled.any() or not (keep := (filled > 0) & ~_comments(raw, filled)).any():
        raise InputError("The file is empty.")
    keep |= raw.row_numbers == options.header_row
    raw = raw.take(np.flatnonzero(keep))
    head = rows_of(raw, slice(HEAD_ROWS))
    header = header_index(raw, head, options)
    names = [""] * len(raw.columns) if header is None else rows_of(raw, slice(header, header + 1))[0]
    first = 0 if header is None else header + 1
    if header is not None:
        raw = replace(raw, reading=replace(raw.reading, header_row=int(raw.row_numbers[header])))
        if header:
            raw = raw.noting(f"Left out above the column names: {plural(header, 'row')}.")
        names = _aligned(raw, header, names)
    if options.first_row:
        first = max(first, int(np.searchsorted(raw.row_numbers, options.first_row)))
    elif header is not None and (described := description_rows(head[first:])):
        raw = raw.noting(f"Row {raw.row_numbers[first]} describes the columns, and is left out.")
        first += described
    header_width = None if header is None or raw.widths is None else int(raw.widths[header])
    raw = raw.take(np.arange(first, len(raw.row_numbers)))
    if options.last_row:
        raw = raw.take(np.flatnonzero(raw.row_numbers <= options.last_row))
    else:
        raw = without_footer(raw)
    raw = _without_repeated_headers(raw, names)
    if header_width:
        raw = _checked_widths(raw, max(header_width, len(names) if names[-1] else 0))
    used = [index for index, cells in enumerate(raw.columns) if names[index] or _filled(cells).any()]
    names = [f"V{n}" for n in range(1, len(used) + 1)] if header is None else [names[i] for i in used]
    return replace(raw, columns=[raw.columns[index] for index in used], names=names, widths=None)


def _filled(cells: RawColumn) -> Mask:
    return as_mask(pc.not_equal(cells.values, ""))


def _comments(raw: RawTable, filled: np.ndarray) -> Mask:
    """Short lines that start with "# ", and the fences of pasted text."""
    first = raw.columns[0].values
    marked = matches(first, r"^#( |$)")
    others = filled[~marked & (filled > 0)]
    short = filled < max(2, np.median(others)) if others.size else False
    return np.asarray((marked & short) | (matches(first, r"^```\w*$") & (filled == 1)))


def _aligned(raw: RawTable, header: int, names: list[str]) -> list[str]:
    """R's write.table gives its row names no heading, which leaves the header one cell short."""
    names = [names[0].removeprefix("# "), *names[1:]]
    if raw.widths is None or header + 1 == len(raw.widths):
        return names
    first = raw.columns[0].values[header + 1 :]
    short = raw.widths[header] + 1 == len(names) and (raw.widths[header + 1 :] == len(names)).all()
    return ["", *names[:-1]] if short and len(pc.unique(first)) == len(first) else names


def _without_repeated_headers(raw: RawTable, names: list[str]) -> RawTable:
    """Files that were joined end to end keep a header each."""
    if filled_cells(names) < 2 or all(VALUE.fullmatch(name) for name in names if name):
        return raw
    repeated = np.ones(len(raw.row_numbers), bool)
    for cells, name in zip(raw.columns, names, strict=True):
        repeated &= as_mask(pc.equal(cells.values, pa.scalar(name)))
        if not repeated.any():
            return raw
    note = f"Left out because they repeat the column names: {plural(int(repeated.sum()), 'row')}."
    return raw.take(np.flatnonzero(~repeated)).noting(note)


def _checked_widths(raw: RawTable, width: int) -> RawTable:
    """A row longer than the header has had its cells pushed into the wrong columns."""
    for cells in raw.columns[width:]:
        if (over := np.flatnonzero(_filled(cells))).size:
            row = rows_of(raw, slice(int(over[0]), int(over[0]) + 1))[0]
            text = (raw.reading.separator or "").join(row)
            raise InputError(
                f"Row {raw.row_numbers[over[0]]:,} has more cells than the {plural(width, 'column name')}: "
                f"{quoted(text)}. Put a cell that holds the separator in quotes."
            )
    if raw.widths is not None and (short := np.flatnonzero(raw.widths < min(width, len(raw.columns)))).size:
        return raw.noting(
            f"Cells are missing at the end of {plural(short.size, 'row')}, first in row "
            f"{raw.row_numbers[short[0]]:,}."
        )
    return raw
