"""From a file to a table: cells, then names, then types, then filters."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.errors import InputError
from lineuplab.tables import formats
from lineuplab.tables.cells import RawTable, matches, tidied, trimmed
from lineuplab.tables.columns import ColumnReader
from lineuplab.tables.filters import notes_on_gaps, passing
from lineuplab.tables.labels import Typed, as_text
from lineuplab.tables.layout import find_table
from lineuplab.tables.limits import MAX_BYTES, check_bytes, check_shape
from lineuplab.tables.missing import unmatched_codes
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.questions import quoted
from lineuplab.tables.spellings import with_spellings
from lineuplab.tables.summary import described
from lineuplab.tables.table import Table, find_column, match_column

ROW_NAMES = "row name"
LONGEST_NAME = 500


def read(
    source: Path | str | bytes,
    name: str | None,
    options: ReadOptions,
    wanted: Collection[str] | None,
    verbatim: Collection[str] | bool,
) -> Table:
    raw = formats.load(_content(source), name or ("" if isinstance(source, bytes) else str(source)), options)
    if raw.names is None:
        raw = find_table(raw, options)
    raw, names = _named(raw)
    check_shape(len(raw.row_numbers), len(names))
    if not len(raw.row_numbers) or not names:
        raise InputError("The table has no rows of data below its column names.")

    # What the caller calls each column that it gets.
    called = {name: name for name in names} if wanted is None else {find_column(n, names): n for n in wanted}
    as_typed = set(names) if verbatim is True else set()
    for each in () if isinstance(verbatim, bool) else verbatim:
        if (found := match_column(each, names)) in called:
            as_typed.add(found)
            called[found] = each
    types = {find_column(name, names): kind for name, kind in options.types.items()}
    if ROW_NAMES in names:
        types.setdefault(ROW_NAMES, "text")
    codes = {find_column(name, names): listed for name, listed in options.missing_in.items()}
    spellings = {find_column(name, names): answer for name, answer in options.spellings_in.items()}
    filters = [(find_column(test.column, names), test) for test in options.filters]

    reader = ColumnReader(raw, options)
    cells = dict(zip(names, raw.columns, strict=True))
    typed: dict[str, Typed] = {}
    for name in dict.fromkeys([*(name for name in called if name not in as_typed), *dict(filters)]):
        typed[name] = reader.read(
            name, cells[name], types.get(name), [*options.missing, *codes.get(name, [])]
        )
        if typed[name][1].type == "category":
            typed[name], notes = with_spellings(*typed[name], spellings.get(name, options.spellings))
            reader.notes += notes
    keep = np.ones(len(raw.row_numbers), bool)
    warnings = unmatched_codes(options.missing, codes, reader.codes_seen, list(typed))
    before = []
    for name, test in filters:
        passes, unmatched = passing(test, *typed[name])
        before.append(keep)
        keep, warnings = keep & passes, warnings + unmatched
        if not keep.any():
            raise InputError(f"No rows are left after the filter {quoted(test, 100)}.", field="filters")
    filter_notes = tuple(
        note
        for (name, test), passed in zip(filters, before, strict=True)
        for note in notes_on_gaps(test, typed[name][0], passed, keep)
    )
    for name in as_typed & called.keys():
        typed[name] = as_text(name, _verbatim(cells[name].values))

    arrays = {called[name]: _kept(typed[name][0], keep) for name in called}
    frame = pd.DataFrame(arrays, copy=False)
    columns = tuple(described(replace(typed[name][1], name=to), frame[to]) for name, to in called.items())
    reading = replace(
        raw.reading,
        decimal=reader.marks_seen.pop() if len(reader.marks_seen) == 1 else None,
        date_order=reader.orders_seen.pop() if len(reader.orders_seen) == 1 else None,
        rows_filtered_out=int(np.count_nonzero(~keep)),
        notes=(*raw.reading.notes, *reader.notes),
        warnings=tuple(warnings),
        filter_notes=filter_notes,
    )
    return Table(frame, columns, reading, raw.row_numbers[keep].tolist())


def _content(source: Path | str | bytes) -> bytes:
    if not isinstance(source, bytes):
        try:
            with Path(source).open("rb") as file:
                check_bytes(Path(source).stat().st_size)
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"Cannot read {source!s}: {error.strerror}.") from None
    check_bytes(len(source))
    return source


def _named(raw: RawTable) -> tuple[RawTable, list[str]]:
    """Every column gets a name of its own, on one line."""
    given = [" ".join(name.split())[:LONGEST_NAME] for name in _clean(raw.names or [])]
    if len(given) > 1 and "" in (given[0], given[-1]):
        index = 0 if not given[0] else -1  # pandas puts its index last in Parquet
        if index == 0 or raw.reading.format == "Parquet":
            labels = trimmed(raw.columns[index].values)
            if _row_numbers(labels):
                del given[index]
                columns = raw.columns[1:] if index == 0 else raw.columns[:-1]
                raw = replace(raw, columns=columns).noting("The column of row numbers is left out.")
            elif len(pc.unique(labels)) == len(labels) and matches(labels, r"^\pL").all():
                given[index] = ROW_NAMES
    names: dict[str, None] = {}
    taken = set(given)
    for position, original in enumerate(given, 1):
        name, copy = original or f"column {position}", 1
        stem = name
        while name in names or (name != original and name in taken):
            copy += 1
            name = f"{stem} ({copy})"
        if original and name != original:
            raw = raw.noting(f"The name {quoted(original)} is repeated; one column is now {quoted(name)}.")
        names[name] = None
    return raw, list(names)


def _clean(names: Sequence[str]) -> list[str]:
    return list(tidied(trimmed(pa.array(names, pa.string()))).to_pylist())


def _row_numbers(labels: Any) -> bool:
    """As R and pandas write them, also after rows were dropped or sorted. Years are data."""
    whole = matches(labels, r"^(0|[1-9]\d*)$").all() and len(pc.unique(labels)) == len(labels)
    return bool(whole and not matches(labels, r"^(18|19|20)\d\d$").all())


def _verbatim(values: Any) -> Any:
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    return tidied(trimmed(values))


def _kept(values: Any, keep: Any) -> Any:
    if keep.all():
        return values
    values = values[keep]
    return values.remove_unused_categories() if isinstance(values, pd.Categorical) else values
