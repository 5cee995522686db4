"""Gives each column its type and values, or the question that it leaves open."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.aliases import Floats, Mask
from lineuplab.tables.cells import RawColumn, RawTable, as_mask, holds, matches, tidied, trimmed
from lineuplab.tables.dates import (
    NOT_A_DATE,
    Instants,
    clock_seconds,
    from_day_counts,
    like_day_counts,
    on_local_days,
    parse_dates,
    without_offsets,
)
from lineuplab.tables.labels import Typed, as_labels, as_text
from lineuplab.tables.missing import missing_among_values, missing_among_words
from lineuplab.tables.numbers import parse_numbers
from lineuplab.tables.options import MARK_NAMES, ColumnType, DateOrder, DecimalMark, ReadOptions
from lineuplab.tables.questions import Choice, Question, quoted
from lineuplab.tables.table import DATE_ORDERS, Column, StrayCell
from lineuplab.wording import plural

SAMPLE = 2_000
STRAYS_SHOWN = 10
DATE_NAME = re.compile(r"(?:date|datum|fecha|\bdob|\bwhen|\bday)(?![a-z])", re.IGNORECASE)
# Zeros in front, or more digits than a float holds, mark a code.
CODE = r"^0\d+$|^[-+]?(\d{17,}|9\d{15})$"


@dataclass
class ColumnReader:
    """Reads the columns of one file, which settle each other's doubts: 12.5 in one tells what 1,234 is."""

    raw: RawTable
    options: ReadOptions
    marks_seen: set[DecimalMark] = field(default_factory=set)
    orders_seen: set[DateOrder] = field(default_factory=set)
    codes_seen: set[tuple[str, str]] = field(default_factory=set)  # each with its column, which comes first
    notes: list[str] = field(default_factory=list)

    def read(self, name: str, cells: RawColumn, wanted: ColumnType | None, codes: Sequence[str]) -> Typed:
        values, column = self._read(name, cells, wanted, codes)
        return values, replace(column, unit=cells.unit) if cells.unit and column.type == "number" else column

    def _read(self, name: str, cells: RawColumn, wanted: ColumnType | None, codes: Sequence[str]) -> Typed:
        kind = cells.values.type
        codes = [code.strip() for code in codes]
        if (pa.types.is_floating(kind) or pa.types.is_integer(kind)) and wanted in (None, "number"):
            values = np.asarray(cells.values.to_numpy(zero_copy_only=False), float)
            # Infinities and long codes take the road of text.
            if not (np.abs(values) >= 2**53).any():
                return self._number(name, values, codes)
        if pa.types.is_floating(kind):
            cells = RawColumn(cells.values, np.ones(len(cells.values), bool))
        if pa.types.is_timestamp(kind):
            cells = RawColumn(cells.values.cast(pa.timestamp("us"), safe=False))
            if wanted in (None, "date"):
                return self._date(name, cells.values.to_numpy(zero_copy_only=False), codes)
        text = tidied(cells.values if self.raw.reading.header_row else trimmed(cells.values))
        coded = as_mask(pc.is_in(text, pa.array(codes, pa.string()))) if codes else np.zeros(len(text), bool)
        if coded.any():
            self.codes_seen.update((name, code) for code in pc.unique(text.filter(coded)).to_pylist())
        if pa.types.is_dictionary(kind) and wanted in (None, "category"):
            levels = tidied(trimmed(cells.values.dictionary)).to_pylist()
            return as_labels(name, _blanked(text, coded | matches(text, "^$")), "category", levels)
        if wanted not in ("category", "text"):
            values = _blanked(text, coded | missing_among_values(text))
            typed = None
            if wanted != "date":
                typed = self._try_numbers(name, values, cells.exact, wanted, codes)
            if typed is None and wanted != "number":
                typed = self._try_dates(name, values, wanted, codes)
            if typed is not None:
                return typed
        return as_labels(name, _blanked(text, coded | missing_among_words(text, name)), wanted)

    def _try_numbers(
        self, name: str, text: Any, exact: Mask | None, wanted: ColumnType | None, codes: Sequence[str]
    ) -> Typed | None:
        if not wanted and not _promising(text, lambda sample: ~np.isnan(parse_numbers(sample).values)):
            return None
        numbers = parse_numbers(text, exact)
        strays = _present(text) & np.isnan(numbers.values)
        if not wanted and (not _few(text, strays) or (not numbers.marks and matches(text, CODE).any())):
            return None
        mark = "."
        self.marks_seen |= numbers.marks
        if numbers.two_way.any():
            if not (settled := self._decimal_mark(numbers.marks, text.filter(numbers.two_way))):
                row = int(np.argmax(numbers.two_way))
                readings = numbers.values[row], numbers.alternatives[0]
                used = "comma" if "," in text[row].as_py() else "point"
                choices = tuple(
                    Choice(_in_one_reading(value, used, decimal), {"decimal": decimal})
                    for decimal, value in zip(".,", readings, strict=True)
                )
                doubt = f"{self._cell(name, text, row)} is ambiguous. How large is it?"
                return as_text(name, text, Question(doubt, choices, name))
            self.marks_seen.add(mark := settled)
        values, unit = numbers.read(mark), numbers.unit
        if wanted and np.isnan(values).all() and not np.isnan(seconds := clock_seconds(text)).all():
            values, unit, strays = seconds, "seconds", strays & np.isnan(seconds)
        if not wanted and DATE_NAME.search(name) and (question := self._day_counts(name, text, values)):
            return as_text(name, text, question)
        if not wanted and not unit and like_day_counts(values):
            self.notes.append(f"If {quoted(name)} holds a spreadsheet's dates, give it the type date.")
        array, column = self._number(name, values, codes)
        return self._with_strays(array, replace(column, unit=unit), text, strays, wanted)

    def _decimal_mark(self, own: frozenset[DecimalMark], two_way: Any) -> DecimalMark | None:
        if len(own) == 1:
            return next(iter(own))
        if self.options.decimal or own:
            return self.options.decimal
        # Where commas separate the cells, or nothing does, a point is decimal unless the file says otherwise.
        reading = self.raw.reading
        usual = (
            reading.separator in (",", " ", None) and not reading.sheets and not matches(two_way, ",").any()
        )
        if len(self._file_marks) == 1:
            return next(iter(self._file_marks))
        return "." if usual and not self._file_marks else None

    def _try_dates(
        self, name: str, text: Any, wanted: ColumnType | None, codes: Sequence[str]
    ) -> Typed | None:
        if not wanted and not _promising(text, lambda sample: parse_dates(sample).found):
            return None
        dates = parse_dates(text, self.options.date_order)
        if not wanted and not _few(text, _present(text) & ~dates.found):
            return None
        if not wanted and matches(text, r"^\d{4}-\d\d$")[~dates.found].any():
            return None  # seasons, such as 2012-13
        (order, values), *others = dates.readings.items()
        differing = np.zeros(len(text), bool)
        for _, other in others:
            differing |= values.view(np.int64) != other.view(np.int64)
        if differing.any():
            if len(known := self._file_orders & dates.readings.keys()) != 1:
                row = int(np.argmax(differing))
                choices = tuple(
                    Choice(f"{_in_words(reading[row])}, {DATE_ORDERS[each]}", {"date_order": each})
                    for each, reading in dates.readings.items()
                    if each
                )
                doubt = f"{self._cell(name, text, row)} is an ambiguous date: is the day first?"
                return as_text(name, text, Question(doubt, choices, name))
            values = dates.readings[order := known.pop()]
        if order and (differing.any() or not others):
            self.orders_seen.add(order)
        if (clocks := without_offsets(text)) is not None:
            values, note = on_local_days(values, parse_dates(clocks, order).readings.get(order, values))
            self.notes += [f"In {quoted(name)}, {note}"] if note else []
        if dates.short_years:
            self.notes.append(f"The two-digit years in {quoted(name)} are taken to lie from 1969 to 2068.")
        if wanted and np.isnat(values[_present(text)]).any():
            values = np.where(np.isnat(values), from_day_counts(parse_numbers(text).values), values)
        return self._with_strays(
            *self._date(name, values, codes), text, _present(text) & np.isnat(values), wanted
        )

    def _day_counts(self, name: str, text: Any, values: Floats) -> Question | None:
        present = ~np.isnan(values)
        days = from_day_counts(values[present])
        if not days.size or np.isnat(days).any() or values[present].min() < 20_000:
            return None
        choices = (
            Choice(f"the date {_in_words(days[0])}", {"types": {name: "date"}}),
            Choice("a number", {"types": {name: "number"}}),
        )
        return Question(
            f"{self._cell(name, text, int(np.argmax(present)))} may stand for a date.", choices, name
        )

    def _number(self, name: str, values: Floats, codes: Sequence[str]) -> Typed:
        if codes:
            coded = parse_numbers(pa.array(codes, pa.string())).read(self.options.decimal or ".")
            values = np.where(self._coded(name, values, codes, coded), np.nan, values)
        whole = (values == np.trunc(values)).all() and (np.abs(values) <= 2**53).all()
        return values.astype(np.int64) if whole else values, Column(name, "number")

    def _date(self, name: str, values: Instants, codes: Sequence[str]) -> Typed:
        if codes:
            coded = next(iter(parse_dates(pa.array(codes, pa.string())).readings.values()))
            values = np.where(self._coded(name, values, codes, coded), NOT_A_DATE, values)
        return values, Column(name, "date")

    def _coded(self, name: str, values: Any, codes: Sequence[str], meanings: Any) -> Mask:
        coded = np.isin(values, meanings)
        self.codes_seen.update((name, code) for code in compress(codes, np.isin(meanings, values[coded])))
        return coded

    def _with_strays(
        self, values: Any, column: Column, text: Any, strays: Mask, wanted: ColumnType | None
    ) -> Typed:
        rows = np.flatnonzero(strays)
        if not rows.size:
            return values, column
        cells = tuple(
            StrayCell(int(self.raw.row_numbers[row]), text[row].as_py()[:200]) for row in rows[:STRAYS_SHOWN]
        )
        if not wanted:
            listed = ", ".join(f"row {cell.row:,} has {quoted(cell.value)}" for cell in cells)
            more = f", and {rows.size - len(cells):,} more" if rows.size > len(cells) else ""
            choices = (
                Choice(f"{column.type}s, with those cells missing", {"types": {column.name: column.type}}),
                Choice("labels, as typed", {"types": {column.name: "category"}}),
            )
            doubt = (
                f"Column {quoted(column.name)} holds {column.type}s but for {plural(rows.size, 'cell')}: "
                f"{listed}{more}."
            )
            values, column = as_text(
                column.name, text, Question(doubt, choices, column.name, about_strays=True)
            )
        return values, replace(column, stray_count=rows.size, stray_cells=cells)

    def _cell(self, name: str, text: Any, row: int) -> str:
        return f"In column {quoted(name)}, row {self.raw.row_numbers[row]:,}, {quoted(text[row].as_py())}"

    @cached_property
    def _samples(self) -> list[tuple[Any, Mask | None]]:
        samples = [
            cells.take(slice(SAMPLE)) for cells in self.raw.columns if cells.values.type == pa.string()
        ]
        texts = [(tidied(trimmed(cells.values)), cells.exact) for cells in samples]
        return [(_blanked(text, missing_among_values(text)), exact) for text, exact in texts]

    @cached_property
    def _file_marks(self) -> set[DecimalMark]:
        parsed = ((text, parse_numbers(text, exact)) for text, exact in self._samples)
        numeric = (
            numbers for text, numbers in parsed if _few(text, _present(text) & np.isnan(numbers.values))
        )
        return {mark for numbers in numeric for mark in numbers.marks}

    @cached_property
    def _file_orders(self) -> set[DateOrder | None]:
        parsed = (
            (text, parse_dates(text)) for text, _ in self._samples if matches(text, r"^\d\d?[-/]\d").any()
        )
        dated = (dates for text, dates in parsed if _few(text, _present(text) & ~dates.found))
        return {order for dates in dated if len(dates.readings) == 1 for order in dates.readings if order}


def _blanked(text: Any, missing: Mask) -> Any:
    return pc.if_else(missing, None, text) if missing.any() else text


def _present(text: Any) -> Mask:
    return as_mask(pc.is_valid(text))


def _promising(text: Any, fits: Callable[[Any], Mask]) -> bool:
    """A look at a sample saves parsing a million names."""
    if not holds(text, rb"\d|\xef\xbc"):  # the latter starts a full-width digit
        return False
    if len(text) <= SAMPLE:
        return True
    present = text.drop_null()
    return bool(fits(present.take(np.linspace(0, len(present) - 1, SAMPLE).astype(int))).mean() > 0.3)


def _few(text: Any, strays: Mask) -> bool:
    """Whether the cells that do not fit are exceptions, rather than what the column is made of."""
    present, count = len(text) - text.null_count, np.count_nonzero(strays)
    return bool(present and 2 * count <= present) and (
        5 * count <= present or len(pc.unique(text.filter(strays))) <= 3
    )


def _in_one_reading(value: float, used: str, decimal: str) -> str:
    """With no decimals, whose mark would raise the same doubt."""
    low = int(np.floor(value))
    size = f"{low}" if value == low else f"between {low} and {low + 1}"
    role = "is the decimal mark" if MARK_NAMES[decimal] == used else "separates thousands"
    return f"{size}, as the {used} {role}"


def _in_words(instant: np.datetime64) -> str:
    day = pd.Timestamp(instant)
    return "no date" if pd.isna(day) else f"{day.day} {day.month_name()} {day.year}"
