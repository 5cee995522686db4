"""Totals and footnotes below the data."""

import re
from statistics import median_high

import numpy as np
import pyarrow.compute as pc

from lineuplab.tables.cells import RawColumn, RawTable, tidied
from lineuplab.tables.header import VALUE, filled_cells, rows_of
from lineuplab.tables.numbers import parse_numbers
from lineuplab.tables.questions import AmbiguityError, Choice, Question, quoted

TOTAL = re.compile(
    r"(?:grand |sub)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|insgesamt|合计|合計", re.I
)
AVERAGE = re.compile(r"mean|average|avg|mittelwert|moyenne|media", re.I)
FOOTNOTE = re.compile(r"[*†©#]|```|(?:sources?|notes?|quelle|n)\s*[:=]|\(\d+ rows?\b", re.I)


def without_footer(raw: RawTable) -> RawTable:
    tail = rows_of(raw, slice(-20, None))
    numbers = raw.row_numbers[-20:]
    end = len(tail)
    typical = median_high(map(filled_cells, rows_of(raw, slice(20)))) if tail else 0
    while end > 1 and typical > 1 and filled_cells(tail[end - 1]) == 1:
        end -= 1
    # Of the last rows with a single cell, the notes start at a gap or at a telling word.
    for start in range(end, len(tail)):
        text = "".join(tail[start])
        gap = numbers[start] > numbers[start - 1] + 1
        if FOOTNOTE.match(text) or (gap and " " in text and not VALUE.fullmatch(text)):
            raw = raw.take(np.flatnonzero(raw.row_numbers < numbers[start]))
            raw = raw.noting(f"The notes from row {numbers[start]:,} on are left out.")
            break
    return _without_totals(raw)


def _without_totals(raw: RawTable) -> RawTable:
    count = len(raw.row_numbers)
    tail = rows_of(raw, slice(-4, None))
    labels: list[str] = []
    for row in reversed(tail[1:]):
        column, label = next(
            (column, cell.rstrip(": ")) for column, cell in enumerate(row) if cell or column == len(row) - 1
        )
        if not (TOTAL.fullmatch(label) or AVERAGE.fullmatch(label)):
            break
        if pc.sum(pc.equal(raw.columns[column].values, row[column])).as_py() != 1:
            break
        labels.insert(0, label)
    if not labels:
        return raw
    end = count - len(labels)
    number = int(raw.row_numbers[end])
    if any(_sums_up(cells, end, average=not TOTAL.fullmatch(labels[0])) for cells in raw.columns):
        return raw.take(np.arange(end)).noting(f"Row {number:,}, {quoted(labels[0])}, is left out.")
    if not TOTAL.fullmatch(labels[0]) or not any(VALUE.fullmatch(cell) for cell in tail[-len(labels)]):
        return raw
    raise AmbiguityError(
        Question(
            f"Row {number:,} is labelled {quoted(labels[0])}, but is no sum of those above. Is it data?",
            (
                Choice("no, leave it out", {"last_row": number - 1}),
                Choice("yes, keep it", {"last_row": int(raw.row_numbers[-1])}),
            ),
        )
    )


def _sums_up(cells: RawColumn, row: int, *, average: bool) -> bool:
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
