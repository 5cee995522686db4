"""A file of numbers alone, such as draws from a model."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lineuplab.errors import InputError
from lineuplab.tables import AmbiguityError, ReadOptions, read_table

if TYPE_CHECKING:
    import pandas as pd


def read_matrix(
    source: Path | bytes, *, name: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Numbers in the first row are data, as numpy saves them. Labels for the rows are left out."""
    options = ReadOptions(encoding=encoding, spellings="keep")
    try:
        try:
            table = read_table(source, name=name, options=options)
        except AmbiguityError as error:
            no_names = error.question.choices[0].options
            if no_names.get("header_row") != 0:
                raise
            table = read_table(source, name=name, options=options.updated(no_names))
    except AmbiguityError as error:
        if error.question.is_settled_by("encoding"):
            text = "The file of replicates does not say how its letters are encoded. Which is right?"
            raise AmbiguityError(error.question.reworded(text, "replicates_encoding")) from None
        raise InputError(f"{error.question.text} Save the matrix alone, as plain CSV.") from None
    first = table.columns[0]
    return table.frame if first.type == "number" else table.frame.drop(columns=first.name)
