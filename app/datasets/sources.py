"""What a lineup or a search remembers of its data set, which may later be corrected or deleted."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from app.datasets.models import Dataset
from lineuplab.tables import RowFilter
from lineuplab.wording import plural


class Source(BaseModel):
    """Stored as JSON."""

    name: str
    rows: int
    rows_filtered_out: int = 0
    filters: list[RowFilter] = []
    missing: list[str] = []
    missing_in: dict[str, list[str]] = {}
    credit: str = ""
    simulated: bool = False

    @property
    def rows_in_words(self) -> str:
        if not self.filters:
            return plural(self.rows, "row")
        tests = " and ".join(test.in_words() for test in self.filters)
        return f"{self.rows:,} of {plural(self.rows + self.rows_filtered_out, 'row')}, where {tests}"

    @property
    def codes_in_words(self) -> list[str]:
        places = [("every column", self.missing), *self.missing_in.items()]
        return [f"{'; '.join(codes)} in {place}" for place, codes in places if codes]


def source_of(dataset: Dataset) -> dict[str, Any]:
    options = dataset.options or {}
    return Source(
        name=dataset.name,
        rows=dataset.rows,
        rows_filtered_out=(dataset.reading or {}).get("rows_filtered_out", 0),
        credit=dataset.credit or "",
        simulated=bool(dataset.simulated),
        **{name: options[name] for name in ("filters", "missing", "missing_in") if name in options},
    ).model_dump(exclude_defaults=True)


def read_source(stored: Mapping[str, Any] | None) -> Source | None:
    return Source.model_validate(stored) if stored else None
