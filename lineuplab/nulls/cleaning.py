"""Checks that a table passes once, before anything is fitted, so that all panels share the outcome."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lineuplab.aliases import Floats, Mask
from lineuplab.errors import InputError
from lineuplab.wording import listed, plural

if TYPE_CHECKING:
    import pandas as pd


# Between these sizes, the fourth powers that some fits take stay finite and above zero.
SMALLEST, LARGEST = 1e-60, 1e60


def complete_rows(table: pd.DataFrame, columns: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The rows with a value in each of `columns`, and a note if any were left out."""
    missing = table[list(dict.fromkeys(columns))].isna()
    dropped = missing.any(axis=1)
    if not dropped.any():
        return table, []
    where = listed(missing.columns[missing.any()], joiner="or")
    if dropped.all():
        raise InputError(f"Every row has a missing value in {where}, so there is nothing to fit.")
    note = (
        f"{plural(int(dropped.sum()), 'row')} of {len(table):,} with a missing value in {where} "
        f"{'was' if dropped.sum() == 1 else 'were'} left out of every panel."
    )
    return table[~dropped], [note]


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def numbers(table: pd.DataFrame, name: str) -> Floats:
    column = table[name]
    if column.dtype.kind not in "iufb":
        examples = listed(column.dropna().unique()[:3])
        raise InputError(f"“{name}” must hold numbers, but it holds values such as {examples}.")
    values: Floats = column.to_numpy(dtype=float, na_value=np.nan)
    if (huge := np.abs(values) > LARGEST).any():
        raise InputError(f"“{name}” holds {values[huge][0]:g} in {first_row(table, huge)}, too large to fit.")
    return values


def first_row(table: pd.DataFrame, where: Mask) -> str:
    """Name the first marked row as the user counts it, even after rows were left out."""
    others = int(where.sum()) - 1
    return f"data row {table.index[where][0] + 1:,}" + (f" and {others:,} more" if others else "")


def require_variation(values: Floats, name: str) -> None:
    low, high = np.nanmin(values), np.nanmax(values)
    if low == high:
        raise InputError(f"“{name}” is constant: every value is {low:g}, so there is nothing to model.")
    if high - low < SMALLEST:
        raise InputError(f"“{name}” varies by only {high - low:g}, too little to fit. Rescale it.")


def refuse_values(
    table: pd.DataFrame, values: Floats, name: str, bad: Mask, rule: str, advice: str = ""
) -> None:
    """Name the first of the `bad` values, if any breaks the `rule`."""
    if bad.any():
        raise InputError(f"{rule}, but “{name}” is {values[bad][0]:g} in {first_row(table, bad)}.{advice}")


def require_counts(table: pd.DataFrame, values: Floats, name: str, model: str) -> None:
    bad = (values < 0) | (values != np.round(values)) | (values > 1e15)
    refuse_values(table, values, name, bad, f"{model} needs counts (whole numbers from 0 up)")


def require_rows(rows: int, least: int, purpose: str) -> None:
    if rows < least:
        raise InputError(
            f"Too few rows: {purpose} needs at least {least:,}, and the data set has "
            f"{plural(rows, 'complete row')}."
        )


def complete_numbers(
    table: pd.DataFrame, columns: Sequence[str], *, least: int, purpose: str
) -> tuple[pd.DataFrame, Floats, list[str]]:
    """The complete rows, their values as a matrix with no constant column, and notes."""
    table, notes = complete_rows(table, columns)
    values = np.column_stack([numbers(table, name) for name in columns])
    require_rows(len(table), least, purpose)
    for name, column in zip(columns, values.T, strict=True):
        require_variation(column, name)
    return table, values, notes


def with_columns(table: pd.DataFrame, columns: dict[str, object]) -> pd.DataFrame:
    """A table that shares the memory of the other columns. `assign` would fail on a header `self`."""
    changed = table.copy(deep=False)
    for name, values in columns.items():
        changed[name] = values
    return changed
