"""From a file to a table."""

import io
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Column, Reading, Table, find_column


def read(
    source: Path | str | bytes,
    name: str | None,
    options: ReadOptions,
    wanted: Collection[str] | None,
    verbatim: Collection[str] | bool,
) -> Table:
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    frame = pd.read_csv(io.BytesIO(data))
    text = pd.read_csv(io.BytesIO(data), dtype=str, keep_default_na=False)
    if wanted is not None:
        frame = frame[[find_column(name, list(frame)) for name in wanted]]
    columns = []
    for name in frame:
        if verbatim is True or name in (verbatim or ()):
            frame[name] = text[name]
            columns.append(Column(name, "text", 0))
        elif frame[name].dtype.kind in "if":
            columns.append(Column(name, "number", int(frame[name].isna().sum()), mean=frame[name].mean()))
        else:
            frame[name] = frame[name].astype("category")
            columns.append(Column(name, "category", int(frame[name].isna().sum())))
    return Table(frame, tuple(columns), Reading("CSV"), range(2, len(frame) + 2))
