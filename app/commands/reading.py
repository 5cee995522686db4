"""The options that settle how a file is read, shared by every command that takes a table.

@with_read_options
def command(file: Path, *, options: ReadOptions) -> None:
    table = read_table(file, options=options)
"""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

import typer

from lineuplab.errors import InputError
from lineuplab.tables.options import MARK_NAMES, DateOrder, ReadOptions, Spellings
from lineuplab.tables.questions import quoted
from lineuplab.tables.table import Reading

MARKS = {name: mark for mark, name in MARK_NAMES.items()}
FILTER = re.compile(
    r"(?P<column>.+?)(?:(?P<sign><=|>=|!=|==?|<|>)|\s(?:is )?(?P<list>not in|in)\s(?=[^=<>]*$)"
    r"|\sis (?P<state>present|missing)$)(?P<value>.*)"
)


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading the file")


def read_options(
    sheet: Annotated[str | None, _option(help="The sheet, or the data frame in an R file.")] = None,
    encoding: Annotated[str | None, _option(help="The text encoding, such as cp1252.")] = None,
    separator: Annotated[
        Literal["comma", "semicolon", "tab", "bar", "space"] | None, _option(help="What separates the cells.")
    ] = None,
    header_row: Annotated[int | None, _option(help="The row of column names; 0 if there is none.")] = None,
    first_row: Annotated[int | None, _option(help="The first row of data.")] = None,
    last_row: Annotated[int | None, _option(help="The last row of data.")] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, _option(help="The decimal mark, for numbers such as 1,234.")
    ] = None,
    date_order: Annotated[DateOrder | None, _option(help="For dates such as 03/04/2026.")] = None,
    column_types: Annotated[
        list[str] | None,
        _option("--type", metavar="COLUMN=TYPE", help="number, category, date or text. May be repeated."),
    ] = None,
    missing_codes: Annotated[
        list[str] | None,
        _option("--missing", metavar="[COLUMN=]CODE", help="A code for a missing value. May be repeated."),
    ] = None,
    spellings: Annotated[
        list[str] | None,
        _option(
            metavar="[COLUMN=]merge|keep", help="For categories such as North and north. May be repeated."
        ),
    ] = None,
    where: Annotated[
        list[str] | None, _option(metavar="TEST", help="Keep rows such as 'age >= 18'. May be repeated.")
    ] = None,
) -> ReadOptions:
    types = {}
    for entry in column_types or []:
        column, _, kind = entry.rpartition("=")
        if not column:
            raise InputError(f"--type takes COLUMN=TYPE, such as dose=category, not {quoted(entry)}.")
        types[column.strip()] = kind.strip().lower()
    codes: dict[str, list[str]] = {}
    for entry in missing_codes or []:
        column, _, code = entry.rpartition("=")
        codes.setdefault(column.strip(), []).append(code)
    answers = {}
    for entry in spellings or []:
        column, _, answer = entry.rpartition("=")
        if answer not in get_args(Spellings):
            raise InputError(f"--spellings takes merge or keep, such as site=merge, not {quoted(entry)}.")
        answers[column.strip()] = answer
    return ReadOptions.model_validate(
        {
            "sheet": sheet,
            "encoding": encoding,
            "separator": separator and MARKS[separator],
            "header_row": header_row,
            "first_row": first_row,
            "last_row": last_row,
            "decimal": decimal and MARKS[decimal],
            "date_order": date_order,
            "types": types,
            "missing": codes.pop("", []),
            "missing_in": codes,
            "spellings": answers.pop("", None),
            "spellings_in": answers,
            "filters": [_row_filter(test) for test in where or []],
        }
    )


def _row_filter(test: str) -> dict[str, str]:
    if not (parts := FILTER.fullmatch(test.strip())):
        raise InputError(
            f"--where takes tests such as 'age >= 18', 'site in A;B' or 'age is present', not {quoted(test)}."
        )
    op = (parts["sign"] or parts["list"] or parts["state"]).replace("==", "=")
    return {"column": parts["column"].strip(), "op": op, "value": parts["value"].strip()}


def warn(reading: Reading) -> None:
    """Say where a missing code or a filter may not have done what was meant."""
    for line in (*(f"Warning: {warning}" for warning in reading.warnings), *reading.filter_notes):
        typer.echo(line, err=True)


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, gathered into its `options` parameter."""
    shared = inspect.signature(read_options).parameters
    own = inspect.signature(command, eval_str=True).parameters

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        options = read_options(**{name: values.pop(name) for name in shared})
        command(**values, options=options)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*own.values(), *shared.values())
        if parameter.name != "options"
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
