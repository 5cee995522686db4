"""What a researcher can say about how a file is to be read."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

ColumnType = Literal["number", "category", "date", "text"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Spellings = Literal["merge", "keep"]
FilterOperator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "not in", "present", "missing"]

MARK_NAMES = {".": "point", ",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
TEST_NAMES = {
    **{"=": "is", "!=": "is not", ">=": "is at least", ">": "is above", "<=": "is at most", "<": "is below"},
    **{"in": "is one of", "not in": "is none of", "present": "has a value", "missing": "is missing"},
}

Short = Annotated[str, Field(max_length=2000)]
Codes = Annotated[list[Short], Field(max_length=200)]
Row = Annotated[int, Field(ge=0, le=10_000_000)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class RowFilter(_Strict):
    """Keeps the rows that pass. A missing value passes `!=`, `not in` and `missing`."""

    column: Short
    op: FilterOperator
    value: Short = Field("", description="For `in` and `not in`, values separated by semicolons.")
    drop_missing: bool = Field(False, description="With `!=` and `not in`, a missing value fails too.")

    @property
    def keeps_missing(self) -> bool:
        return self.op == "missing" or (self.op in ("!=", "not in") and not self.drop_missing)

    def in_words(self) -> str:
        words = f"{self.column} {TEST_NAMES[self.op]} {self.value}".strip()
        return f"{words}, and has a value" if self.drop_missing and self.op in ("!=", "not in") else words

    def __str__(self) -> str:
        verb = f"is {self.op}" if self.op.isalpha() or self.op == "not in" else self.op
        return f"{self.column} {verb} {self.value}".strip()


class ReadOptions(_Strict):
    """Whatever is left unset is worked out from the file, or asked. Rows count as in a spreadsheet."""

    sheet: Short | None = Field(None, description="The workbook's sheet, or the data frame in an R file.")
    encoding: Short | None = Field(None, description="The text encoding, such as cp1252.")
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    header_row: Row | None = Field(None, description="The row of column names; 0 if there is none.")
    first_row: Row | None = Field(None, description="The first row of data.")
    last_row: Row | None = Field(None, description="The last row of data.")
    decimal: DecimalMark | None = Field(None, description="Settles numbers such as 1,234.")
    date_order: DateOrder | None = Field(None, description="Settles dates such as 03/04/2026.")
    types: dict[Short, ColumnType] = Field(
        {}, description="Types by column. Cells that do not fit the type become missing."
    )
    missing: Codes = Field([], description="More codes for a missing value, in every column.")
    missing_in: dict[Short, Codes] = Field({}, description="More codes for a missing value, by column.")
    spellings: Spellings | None = Field(None, description="Settles categories such as North and north.")
    spellings_in: dict[Short, Spellings] = Field({}, description="The same, by column.")
    filters: list[RowFilter] = Field([], max_length=50, description="A row must pass them all.")

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """These options with the changes laid over them, column by column."""
        values = self.model_dump()
        for key, value in changes.items():
            merge = isinstance(value, Mapping) and isinstance(values.get(key), dict)
            values[key] = {**values[key], **value} if merge else value
        return self.model_validate(values)
