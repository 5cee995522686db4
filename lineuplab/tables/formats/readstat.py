"""SPSS and Stata."""

import io
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.tables.cells import RawTable, typed_table
from lineuplab.tables.limits import MAX_BYTES, MAX_ROWS, check_bytes, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Reading

SPSS = (b"$FL2", b"$FL3")
STATA = b"<stata_dta>"
CELLS_PER_BATCH = 4_000_000


def read(label: str, data: bytes, options: ReadOptions) -> RawTable:
    import pyreadstat

    parse = {"SPSS": pyreadstat.read_sav, "Stata": pyreadstat.read_dta}[label]

    def part(**which: Any) -> Any:
        return parse(io.BytesIO(data), output_format="dict", encoding=options.encoding, **which)

    _, about = part(metadataonly=True)
    names = about.column_names
    row_bytes = max(1, sum(about.variable_storage_width.values()))
    # A file need not say how many rows it has, so they are counted again as they come.
    check_shape(about.number_rows or 0, len(names))
    check_bytes((about.number_rows or 0) * row_bytes, expanded=True)
    step = min(MAX_ROWS, MAX_BYTES // row_bytes, CELLS_PER_BATCH // max(1, len(names))) + 1
    batches: list[Any] = []
    rows = 0
    while not batches or (len(batches[-1]) == step and rows != about.number_rows):
        columns, _ = part(row_offset=rows, row_limit=step)
        batches.append(pa.table({name: pa.array(columns[name], from_pandas=True) for name in names}))
        rows += len(batches[-1])
        check_shape(rows, len(names))
        check_bytes(rows * row_bytes, expanded=True)
    table = pa.concat_tables(batches, promote_options="permissive")
    labels = about.variable_value_labels
    arrays = [_labelled(table[name].combine_chunks(), labels.get(name, {})) for name in names]
    return typed_table(names, arrays, Reading(label))


def _labelled(array: Any, labels: dict[Any, str]) -> Any:
    """A category if every value has a label; a scale with labelled ends stays a number."""
    present = pc.unique(array.drop_null()).to_pylist()
    if not present or not all(value in labels for value in present):
        return array
    present.sort()
    positions = pc.index_in(array, pa.array(present, array.type))
    return pa.DictionaryArray.from_arrays(positions, [labels[value] for value in present])
