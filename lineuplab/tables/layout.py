"""Finds the table among titles, units, comments, totals and empty rows and columns."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.errors import InputError
from lineuplab.tables.footer import without_footer
from lineuplab.tables.grid import Cells, Grid, Mask, as_mask, matches, trimmed
from lineuplab.tables.header import VALUE, description_rows, filled_cells, header_index, rows_of
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.questions import counted, quoted

HEAD_ROWS = 120


def find_table(grid: Grid, options: ReadOptions) -> Grid:
    """The rows of data, with the names above them."""
    grid = replace(grid, columns=[Cells(trimmed(cells.values), cells.exact) for cells in grid.columns])
    filled = sum((_filled(cells) for cells in grid.columns), np.zeros(len(grid.row_numbers), np.int64))
    if not filled.any() or not (keep := (filled > 0) & ~_comments(grid, filled)).any():
        raise InputError("The file is empty.")
    keep |= grid.row_numbers == options.header_row
    grid = grid.take(np.flatnonzero(keep))
    head = rows_of(grid, slice(HEAD_ROWS))
    header = header_index(grid, head, options)
    names = [""] * len(grid.columns) if header is None else rows_of(grid, slice(header, header + 1))[0]
    first = 0 if header is None else header + 1
    if header is not None:
        grid = replace(grid, reading=replace(grid.reading, header_row=int(grid.row_numbers[header])))
        if header:
            grid = grid.noting(f"Left out above the column names: {counted(header, 'row')}.")
        names = _aligned(grid, header, names)
    if options.first_row:
        first = max(first, int(np.searchsorted(grid.row_numbers, options.first_row)))
    elif header is not None and (described := description_rows(head[first:])):
        grid = grid.noting(f"Row {grid.row_numbers[first]} describes the columns, and is left out.")
        first += described
    header_width = None if header is None or grid.widths is None else int(grid.widths[header])
    grid = grid.take(np.arange(first, len(grid.row_numbers)))
    if options.last_row:
        grid = grid.take(np.flatnonzero(grid.row_numbers <= options.last_row))
    else:
        grid = without_footer(grid)
    grid = _without_repeated_headers(grid, names)
    if header_width:
        grid = _checked_widths(grid, max(header_width, len(names) if names[-1] else 0))
    used = [index for index, cells in enumerate(grid.columns) if names[index] or _filled(cells).any()]
    names = [f"V{n}" for n in range(1, len(used) + 1)] if header is None else [names[i] for i in used]
    return replace(grid, columns=[grid.columns[index] for index in used], names=names, widths=None)


def _filled(cells: Cells) -> Mask:
    return as_mask(pc.not_equal(cells.values, ""))


def _comments(grid: Grid, filled: np.ndarray) -> Mask:
    """Short lines that start with "# ", and the fences of pasted text."""
    first = grid.columns[0].values
    marked = matches(first, r"^#( |$)")
    others = filled[~marked & (filled > 0)]
    short = filled < max(2, np.median(others)) if others.size else False
    return np.asarray((marked & short) | (matches(first, r"^```\w*$") & (filled == 1)))


def _aligned(grid: Grid, header: int, names: list[str]) -> list[str]:
    """R's write.table gives its row names no heading, which leaves the header one cell short."""
    names = [names[0].removeprefix("# "), *names[1:]]
    if grid.widths is None or header + 1 == len(grid.widths):
        return names
    first = grid.columns[0].values[header + 1 :]
    short = grid.widths[header] + 1 == len(names) and (grid.widths[header + 1 :] == len(names)).all()
    return ["", *names[:-1]] if short and len(pc.unique(first)) == len(first) else names


def _without_repeated_headers(grid: Grid, names: list[str]) -> Grid:
    """Files that were joined end to end keep a header each."""
    if filled_cells(names) < 2 or all(VALUE.fullmatch(name) for name in names if name):
        return grid
    repeated = np.ones(len(grid.row_numbers), bool)
    for cells, name in zip(grid.columns, names, strict=True):
        repeated &= as_mask(pc.equal(cells.values, pa.scalar(name)))
        if not repeated.any():
            return grid
    note = f"Left out because they repeat the column names: {counted(int(repeated.sum()), 'row')}."
    return grid.take(np.flatnonzero(~repeated)).noting(note)


def _checked_widths(grid: Grid, width: int) -> Grid:
    """A row longer than the header has had its cells pushed into the wrong columns."""
    for cells in grid.columns[width:]:
        if (over := np.flatnonzero(_filled(cells))).size:
            row = rows_of(grid, slice(int(over[0]), int(over[0]) + 1))[0]
            text = (grid.reading.separator or "").join(row)
            raise InputError(
                f"Row {grid.row_numbers[over[0]]:,} has more cells than the {counted(width, 'column name')}: "
                f"{quoted(text)}. Put a cell that holds the separator in quotes."
            )
    if (
        grid.widths is not None
        and (short := np.flatnonzero(grid.widths < min(width, len(grid.columns)))).size
    ):
        return grid.noting(
            f"Cells are missing at the end of {counted(short.size, 'row')}, first in row "
            f"{grid.row_numbers[short[0]]:,}."
        )
    return grid
