"""Row filters."""

import difflib
import operator
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineuplab.aliases import Mask
from lineuplab.errors import InputError
from lineuplab.tables.dates import parse_dates
from lineuplab.tables.numbers import parse_numbers
from lineuplab.tables.options import RowFilter
from lineuplab.tables.questions import AmbiguityError, quoted
from lineuplab.tables.table import Column
from lineuplab.wording import plural

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def passing(test: RowFilter, values: Any, column: Column) -> tuple[Mask, list[str]]:
    """The rows that pass, and a warning for each value of the filter that no cell has."""
    series = pd.Series(values, copy=False)
    present = series.notna().to_numpy()
    if test.op in ("present", "missing"):
        return np.asarray(present == (test.op == "present")), []
    if column.question:
        raise AmbiguityError(column.question)
    words = [
        word.strip() for word in (test.value.split(";") if test.op in ("in", "not in") else [test.value])
    ]
    targets = [_target(word, series, column) for word in words]
    if column.type == "date" and all(target == target.astype("datetime64[D]") for target in targets):
        series = series.dt.normalize()  # "up to 31 January" takes in all of that day
    if test.op not in ORDERINGS:
        passes = series.isin(targets).to_numpy() == (test.op in ("=", "in"))
        return np.where(present, passes, test.keeps_missing), [
            f"The filter on {quoted(column.name)} has {quoted(word)}, which matches no cell."
            for word, target in zip(words, targets, strict=True)
            if not (series == target).any()
        ]
    if column.type not in ("number", "date"):
        raise InputError(
            f"{test.op} needs numbers or dates, but {quoted(column.name)} holds words.", field="filters"
        )
    return np.asarray(ORDERINGS[test.op](series, targets[0])), []


def notes_on_gaps(test: RowFilter, values: Any, passed: Mask, keep: Mask) -> list[str]:
    """What the filter did with missing values. `passed` rows came to it, and `keep` passed every filter."""
    count = np.count_nonzero(pd.isna(values) & (keep if test.keeps_missing else passed))
    if not count or test.op in ("present", "missing"):
        return []
    verb = "keeps" if test.keeps_missing else "leaves out"
    rows = f"{plural(int(count), 'row')} in which {quoted(test.column)} is missing"
    return [f"The filter {quoted(test.in_words(), 100)} {verb} {rows}."]


def _target(word: str, series: Any, column: Column) -> Any:
    text = pa.array([word], pa.string())
    about = f"The filter on {quoted(column.name)} has {quoted(word)}"
    if column.type == "number":
        numbers = parse_numbers(text)
        if np.isnan(numbers.values[0]):
            raise InputError(f"{about}, which is not a number.", field="filters")
        if numbers.two_way[0] and "," in word:
            plain = f"{word.replace(',', '')} or {word.replace(',', '.')}"
            raise InputError(f"{about}, which is ambiguous. Write {plain}.", field="filters")
        return numbers.values[0]
    if column.type == "date":
        first, *others = (reading[0] for reading in parse_dates(text).readings.values())
        if np.isnat(first) or any(other != first for other in others):
            raise InputError(
                f"{about}, which is not one clear date. Write it as 2026-01-31.", field="filters"
            )
        return first
    word = unicodedata.normalize("NFC", word)
    # A misspelt label would quietly filter out nothing.
    for spelling in (word, word.strip("\"'"), word.upper()):
        if (series == spelling).any():
            return spelling
    close = difflib.get_close_matches(word, list(series.dropna().unique()[:1000]), n=1)
    hint = f" Did you mean {quoted(close[0])}?" if close else ""
    raise InputError(f"{about}, which is in none of its rows.{hint}", field="filters")
