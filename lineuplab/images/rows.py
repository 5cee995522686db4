"""The key table's rows, with each cell under the role that its column plays."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from lineuplab.errors import InputError
from lineuplab.images.limits import MAX_FACTORS, MAX_LINEUPS
from lineuplab.spec import MAX_PANELS
from lineuplab.tables import AmbiguityError, ReadOptions, read_table
from lineuplab.tables.missing import is_missing_spelling
from lineuplab.tables.questions import quoted

T = TypeVar("T")

SPELLINGS = {
    "file": "file filename image imagefile path folder",
    "position": "position realposition pos truepanel realpanel truepos trueposition plotlocation real answer",
    "grid": "grid layout",
    "rows": "rows nrow nrows",
    "columns": "columns cols ncol ncols",
    "panels": "panels npanels",
    "data": "data datagroup dataset",
    "lineup": "lineup lineupid title",
    "question": "question",
    "margins": "margins",
}
# Roles whose cells are names, even if they look like numbers.
NAMES = ("file", "data", "lineup")
NO_REAL_PANEL = ("none", "rorschach")


@dataclass
class Row:
    number: int
    cells: dict[str, str]
    factors: dict[str, str]
    problems: list[str]

    def __getitem__(self, role: str) -> str:
        cell = self.cells.get(role, "")
        return "" if is_missing_spelling(cell) and cell.lower() not in NO_REAL_PANEL else cell

    def fault(self, problem: object) -> None:
        self.problems.append(f"Row {self.number:,} of the key: {problem}")

    def attempt(self, step: Callable[[], T]) -> T | None:
        try:
            return step()
        except InputError as error:
            self.fault(error)
            return None


def read_rows(data: bytes, name: str, encoding: str | None) -> list[Row]:
    options = ReadOptions(encoding=encoding)
    try:
        table = read_table(data, name=name, options=options, verbatim=True)
        typed = read_table(data, name=name, options=options, strict=False)
    except AmbiguityError as error:
        if error.question.is_settled_by("encoding"):
            text = "The key does not say how its letters are encoded. Which is right?"
            raise AmbiguityError(error.question.reworded(text, "encoding")) from None
        raise InputError(
            f"The key is unclear. {error.question.text} Save the key alone, under its names."
        ) from None
    except InputError as error:
        raise InputError(f"The key cannot be read. {error}") from None
    plain = {re.sub(r"[\W_]", "", name.casefold()): name for name in reversed(table.frame.columns)}
    roles = {
        role: found
        for role, spellings in SPELLINGS.items()
        if (found := next((plain[each] for each in spellings.split() if each in plain), None))
    }
    if lacking := [role for role in ("file", "position") if role not in roles]:
        raise InputError(
            f"The key needs a column {' and a column '.join(map(quoted, lacking))}. "
            f"Its columns are {', '.join(map(quoted, table.frame.columns[:30]))}."
        )
    factors = [name for name in table.frame.columns if name not in roles.values()]
    if len(factors) > MAX_FACTORS or table.rows > MAX_LINEUPS * MAX_PANELS:
        raise InputError(
            f"The key may have {MAX_LINEUPS:,} lineups and {MAX_FACTORS} design factors at most."
        )
    frame = table.frame.copy()
    for column in typed.columns:
        if column.type == "number" and not column.unit and column.name not in map(roles.get, NAMES):
            numbers = typed.frame[column.name]
            frame[column.name] = numbers.map("{:.12g}".format).where(numbers.notna(), frame[column.name])
        elif column.name in (*factors, roles.get("data"), roles.get("lineup")):
            frame[column.name] = _one_spelling(frame[column.name].tolist())
    problems: list[str] = []
    return [
        Row(
            number,
            {role: cells[name] for role, name in roles.items()},
            {name[:100]: cells[name][:200] for name in factors if cells[name] not in ("", "NA")},
            problems,
        )
        for number, cells in zip(table.row_numbers, frame.to_dict("records"), strict=True)
    ]


def _one_spelling(labels: list[str]) -> list[str]:
    """Dots, dots and "dots." are one level. Short codes such as A and a may be two."""

    def plainly(label: str) -> str:
        return unicodedata.normalize("NFKC", label).casefold().rstrip(".") if len(label) > 2 else label

    usual: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        usual.setdefault(plainly(label), label)
    return [usual[plainly(label)] for label in labels]
