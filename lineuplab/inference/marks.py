"""Rows of a table of answers that are marked as not counting."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from lineuplab.wording import joined, plural

if TYPE_CHECKING:
    import pandas as pd

MARKS = ("practice", "check", "preview", "excluded")


@dataclass(frozen=True)
class SetAside:
    """`rows` are unchecked text. `counts` has each of them once, under the first of its marks."""

    rows: pd.DataFrame
    counts: dict[str, int]

    def __str__(self) -> str:
        return joined([f"{plural(count, 'row')} marked “{mark}”" for mark, count in self.counts.items()])
