"""A file once it has been read."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lineuplab.errors import InputError
from lineuplab.tables.options import MARK_NAMES, ColumnType, DateOrder, DecimalMark
from lineuplab.tables.questions import AmbiguityError, Question, all_quoted, quoted
from lineuplab.wording import plural

if TYPE_CHECKING:
    import pandas as pd

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class StrayCell:
    row: int
    value: str


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    missing: int = 0
    distinct: int = 0
    mean: float | None = None
    minimum: float | str | None = None
    maximum: float | str | None = None
    levels: tuple[str, ...] = ()  # the first few, for a category
    unit: str | None = None  # typed beside every number and taken off, or that of a duration
    stray_count: int = 0
    stray_cells: tuple[StrayCell, ...] = ()  # the first few
    has_lookalikes: bool = False  # the file has categories such as North and north
    question: Question | None = None  # until it is answered, the column holds its cells as typed

    def summary(self) -> str:
        """The values in a few words."""
        if self.minimum is not None:
            low, high = (
                end if isinstance(end, str) else f"{end:.8g}" for end in (self.minimum, self.maximum)
            )
            return f"{low} to {high} {self.unit or ''}".strip()
        if self.levels:
            more = f" and {self.distinct - 6:,} more" if self.distinct > 6 else ""
            return ", ".join(quoted(level, 24)[1:-1] for level in self.levels[:6]) + more
        return plural(self.distinct, "different value") if self.distinct else "no values"


@dataclass(frozen=True)
class Reading:
    """How the file was read. Whatever does not apply to its format is None."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    header_row: int | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    rows_filtered_out: int = 0
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # missing codes and filters that match no cell
    filter_notes: tuple[str, ...] = ()  # what the filters did with missing values

    def facts(self) -> list[tuple[str, str]]:
        """Labels and values in plain words."""
        facts = {
            "Format": self.format,
            "Sheet": self.sheet,
            "Encoding": self.encoding,
            "Separator": MARK_NAMES.get(self.separator or ""),
            "Column names": self.header_row and f"row {self.header_row}",
            "Decimal mark": MARK_NAMES.get(self.decimal or ""),
            "Dates": DATE_ORDERS.get(self.date_order or ""),
            "Filtered out": self.rows_filtered_out and plural(self.rows_filtered_out, "row"),
        }
        return [(label, str(value)) for label, value in facts.items() if value]


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    columns: tuple[Column, ...]
    reading: Reading
    # For each row of the frame, its row in the file as a spreadsheet numbers it: for messages.
    row_numbers: Sequence[int]

    @property
    def rows(self) -> int:
        return len(self.frame)

    @property
    def questions(self) -> list[Question]:
        return [column.question for column in self.columns if column.question]

    def refuse_ambiguity(self) -> None:
        """Raise the first question that cannot wait until its column is used."""
        for question in self.questions:
            if not question.about_strays and not question.is_settled_by("spellings_in"):
                raise AmbiguityError(question)

    def select(self, names: Iterable[str]) -> pd.DataFrame:
        """Those columns; the first of them that has an open question raises it."""
        by_name = {column.name: column for column in self.columns}
        wanted = [find_column(name, list(by_name)) for name in dict.fromkeys(names)]
        for name in wanted:
            if question := by_name[name].question:
                raise AmbiguityError(question)
        return self.frame[wanted]


def match_column(name: str, names: Sequence[str]) -> str | None:
    """The column so named, or else the only one that differs just in case, padding or underscores."""
    if name in names:
        return name
    alike = [other for other in names if _loosely(other) == _loosely(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, names: Sequence[str]) -> str:
    if (found := match_column(name, names)) is not None:
        return found
    close = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {quoted(close[0])}?" if close else ""
    listed = all_quoted(names[:30]) + (", …" if len(names) > 30 else "")
    raise InputError(f"There is no column {quoted(name)}.{hint} The columns are {listed}.")


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())
