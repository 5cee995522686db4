from __future__ import annotations

import json
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.commands.reading import warn, with_read_options
from lineuplab.errors import InputError
from lineuplab.tables import Column, ReadOptions, Table, find_column, match_column, read_table
from lineuplab.tables.questions import all_quoted, quoted
from lineuplab.wording import plural

if TYPE_CHECKING:
    import pandas as pd


@with_read_options
def forward(
    file: Annotated[Path, typer.Argument(help="A table with a row for each unit.")],
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="The columns to search. Default: every numeric one.")
    ] = None,
    rows: Annotated[str, typer.Option(metavar="1-50,75", help="Search only these rows.")] = "",
    m0: Annotated[int | None, typer.Option(help="Start from this many units. Default: columns + 2.")] = None,
    theta: Annotated[float | None, typer.Option(help="Start from the units inside ellipses of θ.")] = None,
    simulate: Annotated[
        int, typer.Option(metavar="N", help="Envelopes from N simulations, such as 10000.")
    ] = 0,
    starts: Annotated[int, typer.Option(metavar="N", help="Look for groups from N random starts.")] = 0,
    box_cox: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=λ", help="Transform a column first. May be repeated.")
    ] = None,
    fan: Annotated[str | None, typer.Option(metavar="COLUMN", help="Test five values of λ for it.")] = None,
    figures: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save the plots as SVG.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeats simulations and random starts.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    *,
    options: ReadOptions,
) -> None:
    """Find masked outliers and hidden groups with the forward search."""
    from rich.console import Console
    from rich.progress import Progress

    from lineuplab import forward as engine
    from lineuplab.forward.analysis import envelopes_json, fan_json, groups_json

    frame, numbers, notes = _read(file, options, columns, rows)
    lambdas = dict(_lambda(entry, list(frame)) for entry in box_cox or [])
    found = engine.forward_search(frame, list(frame), rows=numbers, m0=m0, theta=theta, lambdas=lambdas)
    n, v = found.sample.n, found.sample.v
    report = found.to_json()
    if simulate:
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
            task = bar.add_task("Simulating", total=1)
            envelopes = engine.simulate_envelopes(
                n,
                v,
                simulations=simulate,
                m0=m0,
                theta=theta,
                rng=seed,
                progress=lambda done: bar.update(task, completed=done),
            )
    else:
        envelopes = engine.approximate_envelopes(n, v)
    report["envelopes"] = envelopes_json(envelopes)
    if starts:
        curves = engine.random_starts(found.search.sample, starts=starts, rng=seed)
        report["groups"] = groups_json(found.sample, curves)
    if fan:
        tests = engine.fan(found.sample, find_column(fan, list(frame)), lambdas=lambdas, m0=m0, theta=theta)
        report["fan"] = fan_json(tests)
    if figures:
        from lineuplab.forward import figures as draw

        figures.mkdir(parents=True, exist_ok=True)
        draw.dmin_figure(found, envelopes).savefig(figures / "dmin.svg")
        draw.distances_figure(found).savefig(figures / "distances.svg")
        if starts:
            draw.starts_figure(curves).savefig(figures / "starts.svg")
        if fan:
            draw.fan_figure(tests, fan).savefig(figures / "fan.svg")
    for note in notes:
        typer.echo(note, err=True)
    print(json.dumps(report) if as_json else _describe(report))


def _read(
    file: Path, options: ReadOptions, columns: str | None, ranges: str
) -> tuple[pd.DataFrame, list[int], tuple[str, ...]]:
    """The chosen columns of the whole table, the chosen rows, which so keep their numbers, and notes."""
    from lineuplab.forward.sample import choose_rows

    table = read_table(file, options=options.model_copy(update={"filters": []}), strict=False)
    numbers = choose_rows(table.frame, ranges=ranges)
    filtered = read_table(file, options=options, strict=False) if options.filters else table
    warn(filtered.reading)
    if options.filters:
        kept = set(filtered.row_numbers)
        numbers = [number for number in numbers if table.row_numbers[number - 1] in kept]
    return table.select(_column_names(table, columns)), numbers, table.reading.notes


def _may_be_numbers(column: Column) -> bool:
    answers = [choice.options for choice in column.question.choices] if column.question else []
    return column.type == "number" or any(
        "decimal" in answer or "number" in answer.get("types", {}).values() for answer in answers
    )


def _column_names(table: Table, typed: str | None) -> list[str]:
    names = [column.name for column in table.columns]
    if typed is None:
        # A column of numbers with a typing error must ask its question, not drop out of the search.
        wanted = [column.name for column in table.columns if _may_be_numbers(column)]
        if not wanted:
            raise InputError(f"The search needs numbers, and no column has them: {all_quoted(names[:30])}.")
        return wanted
    # A name may itself hold commas, so the longest run of parts that is a column wins.
    parts, chosen = typed.split(","), []
    while parts:
        runs = range(len(parts), 1, -1)
        length = next((k for k in runs if match_column(",".join(parts[:k]).strip(), names)), 1)
        name, parts = ",".join(parts[:length]).strip(), parts[length:]
        chosen += [name] if name else []
    return chosen


def _lambda(entry: str, names: list[str]) -> tuple[str, float]:
    name, _, power = entry.rpartition("=")
    try:
        value = float(power if name else "")
    except ValueError:
        raise InputError(f"--box-cox takes COLUMN=λ, such as weight=0.5, not {quoted(entry)}.") from None
    return find_column(name.strip(), names), value


def _describe(report: dict[str, Any]) -> str:
    n = report["n"]
    lines = [f"{report['finding']}.", f"Searched {plural(n, 'row')} of {all_quoted(report['columns'])}."]
    if report["dropped"]:
        lines.append(f"Left out {plural(report['dropped'], 'row')} with missing values.")
    if report["unrounded"]:
        lines.append(f"Allowed for the rounding of {all_quoted(report['unrounded'])}.")
    if report["signal_step"]:
        lines.append(f"The signal is at m = {report['signal_step']}.")
    if report["outliers"]:
        lines.append(f"Outlying rows: {', '.join(map(str, report['outliers']))}")
    if simulations := report["envelopes"]["simulations"]:
        upper = report["envelopes"]["unscaled"]["0.99"]
        above = sum(value > upper.get(m, value) for m, value in report["dmin"].items())
        lines.append(
            f"The curve is above the 99% band of {simulations:,} simulations at {plural(above, 'step')}."
        )
    if report.get("groups") == []:
        lines.append("The random starts found no separate groups.")
    for group in report.get("groups", []):
        lines.append(f"A group of {group['size']}: rows {', '.join(map(str, group['rows']))}")
    if "fan" in report:
        ends = ", ".join(f"{curve[str(n)]:.2f} at λ = {power}" for power, curve in report["fan"].items())
        lines.append(f"Fan plot at m = {n} (beyond ±2.58 rejects λ): {ends}")
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
