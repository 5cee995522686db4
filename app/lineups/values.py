"""The values behind a lineup as they are stored: Parquet, in nullabor's layout."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lineuplab.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# SQLite holds a billion bytes in a row, and the images need room too.
MAX_BYTES = 930 * 2**20
ROWS_AT_ONCE = 1_000_000


def as_parquet(tables: Sequence[pd.DataFrame]) -> bytes:
    """What `Lineup.panel_data` gives, a few panels at a time, so that no copy of them all is made."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    def numbered(first: int, panels: Sequence[pd.DataFrame]) -> pd.DataFrame:
        # With a sample of every panel in front, each batch gets the types that the whole would have.
        rows = pd.concat([sample, *panels], ignore_index=True).iloc[len(sample) :]
        rows.insert(0, ".sample", np.repeat(np.arange(len(panels)) + first + 1, list(map(len, panels))))
        return rows

    sample = pd.concat(map(_first_values, tables), ignore_index=True)
    schema = pa.Schema.from_pandas(numbered(0, [sample]), preserve_index=False)
    step = max(1, ROWS_AT_ONCE // max(map(len, tables)))
    # A dictionary stores once what the panels share, and would only add to a column of fresh numbers.
    repeating = [".sample", *(name for name in sample if _repeats(name, tables[: min(step, 3)]))]
    file = io.BytesIO()
    with pq.ParquetWriter(file, schema, use_dictionary=repeating, dictionary_pagesize_limit=2**24) as writer:
        for first in range(0, len(tables), step):
            rows = numbered(first, tables[first : first + step])
            writer.write_table(pa.Table.from_pandas(rows, schema, preserve_index=False, nthreads=1))
            if file.tell() > MAX_BYTES:
                raise InputError(
                    f"The values of these panels take more than the limit of {MAX_BYTES >> 20} MB. "
                    "Use fewer panels or fewer rows.",
                    field="panels",
                )
    return file.getvalue()


def _first_values(table: pd.DataFrame) -> pd.DataFrame:
    """A row or a few, in which each column shows its type."""
    return table.iloc[np.unique(table.notna().to_numpy().argmax(axis=0))] if len(table) else table


def _repeats(name: str, tables: Sequence[pd.DataFrame]) -> bool:
    import pandas as pd

    values = pd.concat([table[name] for table in tables])
    return bool(values.dtype.kind != "f" or values.nunique() <= 0.7 * len(values))
