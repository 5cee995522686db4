"""Finds the table among titles, units, comments, totals and empty rows and columns."""

import re
from dataclasses import replace
from itertools import pairwise
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.errors import InputError
from lineuplab.tables.grid import Cells, Grid, Mask, as_mask, matches, tidied, trimmed
from lineuplab.tables.missing import is_missing_spelling
from lineuplab.tables.numbers import UNIT, parse_numbers
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.questions import AmbiguityError, Choice, Question, counted, quoted

HEAD_ROWS = 120
VALUE = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,:/'’ eETZ+-]*[%)€]?")
UNITS_CELL = re.compile(rf"[(\[].*[)\]]|(?:in )?(?:{UNIT})|units?:?|[-–]|[ymd]{{2,4}}[-/.][-/.ymd]+", re.I)
TOTAL = re.compile(
    r"(?:grand |sub)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|insgesamt|合计|合計", re.I
)
AVERAGE = re.compile(r"mean|average|avg|mittelwert|moyenne|media", re.I)
FOOTNOTE = re.compile(r"[*†©#]|```|(?:sources?|notes?|quelle|n)\s*[:=]|\(\d+ rows?\b", re.I)


def find_table(grid: Grid, options: ReadOptions) -> Grid:
    """The rows of data, with the names above them."""
    grid = replace(grid, columns=[Cells(trimmed(cells.values), cells.exact) for cells in grid.columns])
    filled = sum((_filled(cells) for cells in grid.columns), np.zeros(len(grid.row_numbers), np.int64))
    if not filled.any() or not (keep := (filled > 0) & ~_comments(grid, filled)).any():
        raise InputError("The file is empty.")
    keep |= grid.row_numbers == options.header_row
    grid = grid.take(np.flatnonzero(keep))
    head = _rows(grid, slice(HEAD_ROWS))
    header = _header_index(grid, head, options)
    names = [""] * len(grid.columns) if header is None else _rows(grid, slice(header, header + 1))[0]
    first = 0 if header is None else header + 1
    if header is not None:
        grid = replace(grid, reading=replace(grid.reading, header_row=int(grid.row_numbers[header])))
        if header:
            grid = grid.noting(f"Left out above the column names: {counted(header, 'row')}.")
        names = _aligned(grid, header, names)
    if options.first_row:
        first = max(first, int(np.searchsorted(grid.row_numbers, options.first_row)))
    elif header is not None and (described := _description_rows(head[first:])):
        grid = grid.noting(f"Row {grid.row_numbers[first]} describes the columns, and is left out.")
        first += described
    header_width = None if header is None or grid.widths is None else int(grid.widths[header])
    grid = grid.take(np.arange(first, len(grid.row_numbers)))
    if options.last_row:
        grid = grid.take(np.flatnonzero(grid.row_numbers <= options.last_row))
    else:
        grid = _without_footer(grid)
    grid = _without_repeated_headers(grid, names)
    if header_width:
        grid = _checked_widths(grid, max(header_width, len(names) if names[-1] else 0))
    used = [index for index, cells in enumerate(grid.columns) if names[index] or _filled(cells).any()]
    names = [f"V{n}" for n in range(1, len(used) + 1)] if header is None else [names[i] for i in used]
    return replace(grid, columns=[grid.columns[index] for index in used], names=names, widths=None)


def _filled(cells: Cells) -> Mask:
    return as_mask(pc.not_equal(cells.values, ""))


def _rows(grid: Grid, which: slice) -> list[list[str]]:
    columns = [tidied(cells.values[which]).to_pylist() for cells in grid.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _count(row: list[str]) -> int:
    return sum(map(bool, row))


def _comments(grid: Grid, filled: np.ndarray) -> Mask:
    """Short lines that start with "# ", and the fences of pasted text."""
    first = grid.columns[0].values
    marked = matches(first, r"^#( |$)")
    others = filled[~marked & (filled > 0)]
    short = filled < max(2, np.median(others)) if others.size else False
    return np.asarray((marked & short) | (matches(first, r"^```\w*$") & (filled == 1)))


def _value_columns(rows: list[list[str]]) -> list[int]:
    """The columns that mostly hold numbers or dates in the lower half of these rows."""
    lower = rows[len(rows) // 2 :]
    present = [
        [cell for cell in column if not is_missing_spelling(cell)] for column in zip(*lower, strict=True)
    ]
    return [
        index
        for index, cells in enumerate(present)
        if cells and 2 * sum(bool(VALUE.fullmatch(cell)) for cell in cells[:20]) >= len(cells[:20])
    ]


def _header_index(grid: Grid, head: list[list[str]], options: ReadOptions) -> int | None:
    if options.header_row == 0:
        return None
    if options.header_row:
        if not (found := np.flatnonzero(grid.row_numbers == options.header_row)).size:
            raise InputError(f"Row {options.header_row} holds no column names.", field="header_row")
        return int(found[0])
    typical = median_high(map(_count, head[len(head) // 2 :]))
    if grid.widths is not None:  # a sparse table still has rows of full length
        typical = max(typical, min(2, int(np.median(grid.widths[len(head) // 2 : len(head)]))))
    full = [index for index, row in enumerate(head) if 2 * _count(row) > typical] or [0]
    if not (values := _value_columns(head)):
        wide = (i for i in full if len(set(head[i]) - {""}) >= typical and not head[i][0].endswith(":"))
        start = next(wide, full[0])
        return full[0] if _nameless_first(head[full[0]], typical) else start
    best: int | None = None
    for index in sorted({*full, *(i for i, row in enumerate(head[:20]) if _nameless_first(row, typical))}):
        row = head[index]
        if _names_values(row, values):
            after_gap = index > 0 and grid.row_numbers[index] > grid.row_numbers[index - 1] + 1
            if best is None or (_better(row, head[best], after_gap) and not _is_units(row, values)):
                best = index
        elif (
            _count(row) >= typical
            and any(VALUE.fullmatch(row[column]) for column in values)
            and not _new_block_follows(grid, head, index, values)
        ):
            return (
                best
                if best is not None
                else _numbers_as_names(grid, head, _first_with_values(head, index, values))
            )
    return full[0] if best is None else best


def _nameless_first(row: list[str], typical: int) -> bool:
    return not row[0] and _count(row) >= max(1, typical - 1)


def _names_values(row: list[str], values: list[int]) -> bool:
    """Whether words stand above the numbers."""
    words = sum(bool(row[column]) and not VALUE.fullmatch(row[column]) for column in values)
    return 2 * words >= sum(bool(row[column]) for column in values) and words > 0


def _better(row: list[str], best: list[str], after_gap: bool) -> bool:
    """Group names and titles fill fewer cells than the column names below them."""
    if any(cell and is_missing_spelling(cell) for cell in row):
        return False
    more = len(set(row) - {""}) - len(set(best) - {""})
    if not best[0] and row[0] and more == 1 and _count(best) > 2:
        return False
    return more > 0 or (more == 0 and after_gap)


def _new_block_follows(grid: Grid, head: list[list[str]], index: int, values: list[int]) -> bool:
    """Whether this row is a detail of the export, such as its date, with the true header further down."""
    for later in range(index + 1, min(len(head) - 1, 20)):
        if grid.row_numbers[later] > grid.row_numbers[later - 1] + 1 or head[later - 1][0].endswith(":"):
            row = head[later]
            if _names_values(row, values) and row not in head[:later] and _count(row) >= _count(head[index]):
                return not any(cell and is_missing_spelling(cell) for cell in row) and (
                    len(row) == 2 or head[index][0].endswith(":")
                )
    return False


def _first_with_values(head: list[list[str]], index: int, values: list[int]) -> int:
    """Rows of numbers that have gaps belong with the full one below them."""
    while index and _count(above := head[index - 1]) > 1 and not above[0].endswith(":"):
        if not any(VALUE.fullmatch(above[column]) for column in values):
            break
        index -= 1
    return index


def _numbers_as_names(grid: Grid, head: list[list[str]], index: int) -> int:
    """Years or 1, 2, 3 above the columns are names. Other numbers may be the first row of data."""
    row = head[index]
    numbers = [cell for cell in row if VALUE.fullmatch(cell)]
    if all(re.fullmatch(r"\d{1,4}", cell) for cell in numbers) and len(numbers) > 1:
        whole = [int(cell) for cell in numbers]
        years = all(1800 <= a < b <= 2200 for a, b in pairwise(whole))
        if years or (
            (len(whole) > 2 or not row[0]) and whole[0] < 2 and all(b == a + 1 for a, b in pairwise(whole))
        ):
            return index
    for column, cell in enumerate(row):  # a word above numbers is a name, whatever stands beside it
        if not is_missing_spelling(cell) and not VALUE.fullmatch(cell) and column in _value_columns(head):
            return index
    number = int(grid.row_numbers[index])
    raise AmbiguityError(
        Question(
            f"Row {number} ({quoted(', '.join(row))}) looks like data. Does the table have column names?",
            (
                Choice("no, name them V1, V2 and so on", {"header_row": 0, "first_row": number}),
                Choice(f"yes, they are in row {number}", {"header_row": number}),
            ),
        )
    )


def _is_units(row: list[str], values: list[int]) -> bool:
    above_values = [row[column] for column in values]
    if any(VALUE.fullmatch(cell) for cell in row) or not any(above_values):
        return False
    others = [cell for column, cell in enumerate(row) if column not in values]
    if not all(not cell or UNITS_CELL.fullmatch(cell) for cell in others):
        return False
    words = [cell for cell in above_values if cell and (cell in "-–" or not is_missing_spelling(cell))]
    return bool(words) and 2 * sum(bool(UNITS_CELL.fullmatch(cell)) for cell in words) >= len(words)


def _description_rows(rows: list[list[str]]) -> int:
    """Units below the names, or the two further header rows of a Qualtrics export."""
    if len(rows) > 2 and rows[1][0].startswith('{"ImportId"'):
        return 2
    return int(len(rows) > 1 and _is_units(rows[0], _value_columns(rows)))


def _aligned(grid: Grid, header: int, names: list[str]) -> list[str]:
    """R's write.table gives its row names no heading, which leaves the header one cell short."""
    names = [names[0].removeprefix("# "), *names[1:]]
    if grid.widths is None or header + 1 == len(grid.widths):
        return names
    first = grid.columns[0].values[header + 1 :]
    short = grid.widths[header] + 1 == len(names) and (grid.widths[header + 1 :] == len(names)).all()
    return ["", *names[:-1]] if short and len(pc.unique(first)) == len(first) else names


def _without_footer(grid: Grid) -> Grid:
    tail = _rows(grid, slice(-20, None))
    numbers = grid.row_numbers[-20:]
    end = len(tail)
    typical = median_high(map(_count, _rows(grid, slice(20)))) if tail else 0
    while end > 1 and typical > 1 and _count(tail[end - 1]) == 1:
        end -= 1
    # Of the last rows with a single cell, the notes start at a gap or at a telling word.
    for start in range(end, len(tail)):
        text = "".join(tail[start])
        gap = numbers[start] > numbers[start - 1] + 1
        if FOOTNOTE.match(text) or (gap and " " in text and not VALUE.fullmatch(text)):
            grid = grid.take(np.flatnonzero(grid.row_numbers < numbers[start]))
            grid = grid.noting(f"The notes from row {numbers[start]:,} on are left out.")
            break
    return _without_totals(grid)


def _without_totals(grid: Grid) -> Grid:
    count = len(grid.row_numbers)
    tail = _rows(grid, slice(-4, None))
    labels: list[str] = []
    for row in reversed(tail[1:]):
        column, label = next(
            (column, cell.rstrip(": ")) for column, cell in enumerate(row) if cell or column == len(row) - 1
        )
        if not (TOTAL.fullmatch(label) or AVERAGE.fullmatch(label)):
            break
        if pc.sum(pc.equal(grid.columns[column].values, row[column])).as_py() != 1:
            break
        labels.insert(0, label)
    if not labels:
        return grid
    end = count - len(labels)
    number = int(grid.row_numbers[end])
    if any(_sums_up(cells, end, average=not TOTAL.fullmatch(labels[0])) for cells in grid.columns):
        return grid.take(np.arange(end)).noting(f"Row {number:,}, {quoted(labels[0])}, is left out.")
    if not TOTAL.fullmatch(labels[0]) or not any(VALUE.fullmatch(cell) for cell in tail[-len(labels)]):
        return grid
    raise AmbiguityError(
        Question(
            f"Row {number:,} is labelled {quoted(labels[0])}, but is no sum of those above. Is it data?",
            (
                Choice("no, leave it out", {"last_row": number - 1}),
                Choice("yes, keep it", {"last_row": int(grid.row_numbers[-1])}),
            ),
        )
    )


def _sums_up(cells: Cells, row: int, *, average: bool) -> bool:
    if not re.search(r"\d", cells.values[row].as_py()):
        return False
    numbers = parse_numbers(
        tidied(cells.values[: row + 1]), None if cells.exact is None else cells.exact[: row + 1]
    )
    for values in (numbers.read(mark) for mark in (".", ",")):
        above = values[:-1][np.isfinite(values[:-1])]
        if above.size and np.isclose(above.mean() if average else above.sum(), values[-1], rtol=0.005):
            return True
    return False


def _without_repeated_headers(grid: Grid, names: list[str]) -> Grid:
    """Files that were joined end to end keep a header each."""
    if _count(names) < 2 or all(VALUE.fullmatch(name) for name in names if name):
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
            row = _rows(grid, slice(int(over[0]), int(over[0]) + 1))[0]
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
