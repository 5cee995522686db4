"""Tells the row of column names from the titles above it and the units below."""

import re
from itertools import pairwise
from statistics import median_high

import numpy as np

from lineuplab.errors import InputError
from lineuplab.tables.cells import RawTable, tidied
from lineuplab.tables.missing import is_missing_spelling
from lineuplab.tables.numbers import UNIT
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.questions import AmbiguityError, Choice, Question, quoted

VALUE = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,:/'’ eETZ+-]*[%)€]?")
UNITS_CELL = re.compile(rf"[(\[].*[)\]]|(?:in )?(?:{UNIT})|units?:?|[-–]|[ymd]{{2,4}}[-/.][-/.ymd]+", re.I)


def rows_of(raw: RawTable, which: slice) -> list[list[str]]:
    columns = [tidied(cells.values[which]).to_pylist() for cells in raw.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def filled_cells(row: list[str]) -> int:
    return sum(map(bool, row))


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


def header_index(raw: RawTable, head: list[list[str]], options: ReadOptions) -> int | None:
    if options.header_row == 0:
        return None
    if options.header_row:
        if not (found := np.flatnonzero(raw.row_numbers == options.header_row)).size:
            raise InputError(f"Row {options.header_row} holds no column names.", field="header_row")
        return int(found[0])
    typical = median_high(map(filled_cells, head[len(head) // 2 :]))
    if raw.widths is not None:  # a sparse table still has rows of full length
        typical = max(typical, min(2, int(np.median(raw.widths[len(head) // 2 : len(head)]))))
    full = [index for index, row in enumerate(head) if 2 * filled_cells(row) > typical] or [0]
    if not (values := _value_columns(head)):
        wide = (i for i in full if len(set(head[i]) - {""}) >= typical and not head[i][0].endswith(":"))
        start = next(wide, full[0])
        return full[0] if _nameless_first(head[full[0]], typical) else start
    best: int | None = None
    for index in sorted({*full, *(i for i, row in enumerate(head[:20]) if _nameless_first(row, typical))}):
        row = head[index]
        if _names_values(row, values):
            after_gap = index > 0 and raw.row_numbers[index] > raw.row_numbers[index - 1] + 1
            # One word among numbers may be a stray cell in the data; several different ones are names.
            fresh_start = after_gap and (len(row) == 1 or len({row[column] for column in values}) > 1)
            if best is None or (_better(row, head[best], fresh_start) and not _is_units(row, values)):
                best = index
        elif (
            filled_cells(row) >= typical
            and any(VALUE.fullmatch(row[column]) for column in values)
            and not _new_block_follows(raw, head, index, values)
        ):
            return (
                best
                if best is not None
                else _numbers_as_names(raw, head, _first_with_values(head, index, values))
            )
    return full[0] if best is None else best


def _nameless_first(row: list[str], typical: int) -> bool:
    return not row[0] and filled_cells(row) >= max(1, typical - 1)


def _names_values(row: list[str], values: list[int]) -> bool:
    """Whether words stand above the numbers."""
    words = sum(bool(row[column]) and not VALUE.fullmatch(row[column]) for column in values)
    return 2 * words >= sum(bool(row[column]) for column in values) and words > 0


def _better(row: list[str], best: list[str], fresh_start: bool) -> bool:
    """Group names and titles fill fewer cells than the column names below them."""
    if any(cell and is_missing_spelling(cell) for cell in row):
        return False
    more = len(set(row) - {""}) - len(set(best) - {""})
    if not best[0] and row[0] and more == 1 and filled_cells(best) > 2:
        return False
    return more > 0 or (more == 0 and fresh_start)


def _new_block_follows(raw: RawTable, head: list[list[str]], index: int, values: list[int]) -> bool:
    """Whether this row is a detail of the export, such as its date, with the true header further down."""
    for later in range(index + 1, min(len(head) - 1, 20)):
        if raw.row_numbers[later] > raw.row_numbers[later - 1] + 1 or head[later - 1][0].endswith(":"):
            row = head[later]
            if (
                _names_values(row, values)
                and row not in head[:later]
                and filled_cells(row) >= filled_cells(head[index])
            ):
                return not any(cell and is_missing_spelling(cell) for cell in row) and (
                    len(set(row)) == len(values) == 2 or head[index][0].endswith(":")
                )
    return False


def _first_with_values(head: list[list[str]], index: int, values: list[int]) -> int:
    """Rows of numbers that have gaps belong with the full one below them."""
    while index and filled_cells(above := head[index - 1]) > 1 and not above[0].endswith(":"):
        if not any(VALUE.fullmatch(above[column]) for column in values):
            break
        index -= 1
    return index


def _numbers_as_names(raw: RawTable, head: list[list[str]], index: int) -> int:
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
    number = int(raw.row_numbers[index])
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


def description_rows(rows: list[list[str]]) -> int:
    """Units below the names, or the two further header rows of a Qualtrics export."""
    if len(rows) > 2 and rows[1][0].startswith('{"ImportId"'):
        return 2
    return int(len(rows) > 1 and _is_units(rows[0], _value_columns(rows)))
