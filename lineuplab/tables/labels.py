"""Columns of words: categories and text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.natural_order import natural_order
from lineuplab.tables.options import ColumnType
from lineuplab.tables.questions import Question
from lineuplab.tables.table import Column

FEW_LEVELS = 12
MAX_LEVELS = 1_000

Typed = tuple[Any, Column]


def as_text(name: str, text: Any, question: Question | None = None) -> Typed:
    return pd.array(text, dtype="str"), Column(name, "text", question=question)


def as_labels(name: str, text: Any, wanted: ColumnType | None, order: Sequence[str] | None = None) -> Typed:
    """A category if its values are few or repeat, unless the type is given."""
    distinct = pc.unique(text).drop_null()
    present = len(text) - text.null_count
    repeats = len(distinct) <= max(FEW_LEVELS, min(present // 2, MAX_LEVELS))
    if wanted == "text" or (not wanted and not (repeats and present)):
        return as_text(name, text)
    levels = distinct.to_pylist()
    if order is None and {level.lower() for level in levels} <= {"true", "false"}:
        text = pc.ascii_upper(text)
        levels = list({level.upper() for level in levels})
    levels = sorted(levels, key=natural_order) if order is None else list(dict.fromkeys(filter(None, order)))
    codes = pc.fill_null(pc.index_in(text, pa.array(levels, pa.string())), -1).to_numpy()
    values = pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"))
    return values.remove_unused_categories(), Column(name, "category")
