"""What the formats share that know their columns' names and types."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.aliases import Floats
from lineuplab.tables.cells import RawColumn, RawTable, tidied, trimmed
from lineuplab.tables.dates import on_local_days
from lineuplab.tables.questions import quoted
from lineuplab.tables.table import Reading


def typed_table(names: Sequence[str], columns: Sequence[RawColumn], reading: Reading) -> RawTable:
    rows = len(columns[0].values) if columns else 0
    raw = RawTable(list(columns), np.arange(1, rows + 1), reading, list(names))
    for name, cells in zip(names, columns, strict=True):
        if cells.note:
            raw = raw.noting(f"In {quoted(name)}, {cells.note}")
    return raw


def labelled(array: Any, labels: Mapping[Any, str]) -> Any:
    """A category if every value has a label. A scale with labelled ends stays a number."""
    present = sorted(pc.unique(array.drop_null()).to_pylist())
    if not present or not all(value in labels for value in present):
        return array
    words = tidied(trimmed(pa.array([labels[value] for value in present], pa.string()))).to_pylist()
    shared = {word for word, count in Counter(words).items() if count > 1 or not word}
    # Dots or blanks fill the steps of such a scale.
    if any(not any(map(str.isalnum, word)) for word in shared):
        return array
    while shared:
        words = [
            f"{word} ({str(value).removesuffix('.0')})" if word in shared else word
            for word, value in zip(words, present, strict=True)
        ]
        shared = {word for word, count in Counter(words).items() if count > 1}
    return pa.DictionaryArray.from_arrays(pc.index_in(array, pa.array(present, array.type)), words)


def floats(array: Any) -> Floats:
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def instants(counts: Floats, microseconds: int, since: str = "1970-01-01") -> Any:
    """Timestamps from counts of a unit that has so many microseconds."""
    known = np.abs(counts) < 2**62 / microseconds
    whole, part = np.divmod(np.where(known, counts, 0), 1)
    steps = whole.astype(np.int64) * microseconds + (part * microseconds).round().astype(np.int64)
    return pa.array(np.datetime64(since, "us") + steps.astype("timedelta64[us]"), mask=~known)


def zoned(array: Any, zone: str | None) -> RawColumn:
    """Timestamps that count from UTC, and were meant in that zone."""
    utc = array.cast(pa.timestamp("us"), safe=False)
    try:
        local = utc.cast(pa.timestamp("us", zone)).to_pandas().dt.tz_localize(None) if zone else None
    except (KeyError, ValueError, OSError):
        local = None
    if local is None:
        return RawColumn(utc, note="the times are in UTC, as the file names no known zone. Check their days.")
    values, note = on_local_days(utc.to_numpy(zero_copy_only=False), local.to_numpy())
    return RawColumn(pa.array(values), note=note)
