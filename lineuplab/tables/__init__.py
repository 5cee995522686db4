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
    """Read a file of data as people really save it.

    Parameters
    ----------
    source, name
        A path, or bytes and the name of their file.
    options
        A `ReadOptions` for what the file does not settle, such as its sheet or its codes for missing.
    columns
        Keeps just these, under the names given, whatever their case in the file.
    verbatim
        Columns (True for all) that stay text as typed, less padding, with "" for an empty cell. Those that
        the file lacks are passed over.
    strict
        A column that is ambiguous, is numeric but for a few cells, or has categories such as North and north
        raises `AmbiguityError`. With False it is kept as typed, and raises only once `Table.select` is asked
        for it.

    Returns
    -------
    Table
        Its `frame` is a DataFrame, and its `columns` say how each was read.

    Examples
    --------
    >>> from lineuplab.tables import read_table
    >>> read_table(b"dose;change\\n1;0,5\\n2;1,25", name="trial.csv").frame["change"].tolist()
    [0.5, 1.25]
    """
    # Importing this package must stay light: the command line needs the options to print its help.
    from lineuplab.tables.reader import read

    table = read(source, name, options or ReadOptions(), columns, verbatim)
    if strict and table.questions:
        raise AmbiguityError(table.questions[0])
    return table
