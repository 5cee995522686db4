"""What is worth knowing about a column's values."""

from dataclasses import replace
from typing import Any

from lineuplab.tables.table import Column

LEVELS_SHOWN = 30


def described(column: Column, series: Any) -> Column:
    values = series.dropna()
    column = replace(column, missing=len(series) - len(values), distinct=int(values.nunique()))
    if values.empty:
        return column
    if column.type == "number":
        numbers = values.to_numpy(float)
        low, high = float(numbers.min()), float(numbers.max())
        # Dividing first keeps the sum of very large numbers finite.
        mean = (numbers / len(numbers)).sum() if max(-low, high) > 1e300 else numbers.mean()
        return replace(column, mean=float(mean), minimum=low, maximum=high)
    if column.type == "date":
        first, last = (str(end).removesuffix(" 00:00:00") for end in (values.min(), values.max()))
        return replace(column, minimum=first, maximum=last)
    if column.type == "category":
        return replace(
            column, levels=tuple(str(level)[:200] for level in series.cat.categories[:LEVELS_SHOWN])
        )
    return column
