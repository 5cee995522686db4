"""Files as people really save them, read into clean tables."""

from collections.abc import Collection
from pathlib import Path

from lineuplab.tables.options import ReadOptions, RowFilter
from lineuplab.tables.questions import AmbiguityError, Choice, Question
from lineuplab.tables.table import Column, Reading, Table, find_column, match_column

__all__ = [
    "AmbiguityError",
    "Choice",
    "Column",
    "Question",
    "ReadOptions",
    "Reading",
    "RowFilter",
    "Table",
    "find_column",
    "match_column",
    "read_table",
]


def read_table(
    source: Path | str | bytes,
    *,
    name: str | None = None,
    options: ReadOptions | None = None,
    columns: Collection[str] | None = None,
    verbatim: Collection[str] | bool = (),
    strict: bool = True,
) -> Table:
    """Read a file, given by its path or as bytes with its `name`.

    `columns` keeps just those columns, under the names given, whatever their case in the file. The
    `verbatim` columns (True for all) stay text as typed, less padding, with "" for an empty cell; those
    that the file lacks are passed over.

    A column that is ambiguous, or numeric but for a few cells, raises `AmbiguityError`. With
    `strict=False` it is kept as typed instead, and raises only once `Table.select` is asked for it.
    """
    # Importing this package must stay light: the command line needs the options to print its help.
    from lineuplab.tables.reader import read

    table = read(source, name, options or ReadOptions(), columns, verbatim)
    if strict and table.questions:
        raise AmbiguityError(table.questions[0])
    return table
