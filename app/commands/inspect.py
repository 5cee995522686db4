import io
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from app.commands.reading import warn, with_read_options
from lineuplab.tables import AmbiguityError, Column, ReadOptions, Table, read_table
from lineuplab.wording import plural


@with_read_options
def inspect(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Excel, ODS, Parquet, R, SPSS or Stata.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    *,
    options: ReadOptions,
) -> None:
    """Show how a file is read: its rows, columns, types and missing values."""
    table = read_table(file, options=options, strict=False)
    warn(table.reading)
    table.refuse_ambiguity()
    if as_json:
        columns = [_as_json(column) for column in table.columns]
        print(json.dumps({"rows": table.rows, "columns": columns, "reading": asdict(table.reading)}))
    else:
        _show(table)
    for question in table.questions:
        typer.echo(AmbiguityError(question).in_commands, err=True)


def _as_json(column: Column) -> dict[str, object]:
    facts = asdict(column) | {"question": column.question and column.question.text}
    return {key: value for key, value in facts.items() if value not in (None, ())}


def _show(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Listing

    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack some of the file's letters
        sys.stdout.reconfigure(errors="replace")
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"{plural(table.rows, 'row')}, {plural(len(table.columns), 'column')}")
    for label, value in table.reading.facts():
        console.print(f"{label}: {value}")
    for note in table.reading.notes:
        console.print(note)
    listing = Listing("Column", "Type", "Missing", "Mean", "Values", box=box.SIMPLE_HEAD)
    listing.columns[2].justify = listing.columns[3].justify = "right"
    for column in table.columns:
        mean = "" if column.mean is None else f"{column.mean:.6g}"
        listing.add_row(column.name, column.type, f"{column.missing:,}", mean, column.summary())
    console.print(listing)
