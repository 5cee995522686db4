"""The response of a generalised linear model: counts, positive amounts, or successes in trials."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineuplab.aliases import Floats
from lineuplab.errors import InputError
from lineuplab.nulls.cleaning import first_row, is_number, refuse_values, require_counts, with_columns
from lineuplab.nulls.formula.expressions import evaluate, solver
from lineuplab.nulls.formula.syntax import Call, ColumnName, Node, column_names, refuse, written
from lineuplab.wording import listed

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.nulls.regression import RegressionSetup
    from lineuplab.nulls.response import Response


@dataclass(frozen=True)
class Outcome:
    """`record` turns simulated values into a table, and into those values as the table holds them."""

    table: pd.DataFrame
    values: Floats
    trials: Floats
    record: Callable[[Floats], tuple[pd.DataFrame, Floats]]
    notes: list[str]
    response: Response | None = None
    """None for labels, and for successes in trials."""


def read_outcome(setup: RegressionSetup, family: str, *, rounding: bool) -> Outcome:
    table, node = setup.table, setup.formula.response
    if family == "binomial":
        match node:
            case Call("cbind", (successes, failures)):
                return _successes(table, successes, failures)
            case Call("factor", (ColumnName(name),)):
                return _labels(table, name)
            case ColumnName(name) if not is_number(table[name]):
                return _labels(table, name)
    response = setup.response(rounding=rounding and family == "gamma")
    values, name = response.values, written(node).strip("`")
    if family == "binomial":
        rule = "A logistic regression needs 0 and 1 or two labels"
        advice = (
            f" For two other codes write factor({written(node)}), and for counts "
            "write cbind(successes, failures)."
        )
        refuse_values(table, values, name, ~np.isin(values, (0, 1)), rule, advice)
    elif family == "gamma":
        refuse_values(table, values, name, values <= 0, "A gamma regression needs values above 0")
    else:
        require_counts(table, values, name, f"A {family.replace('_', ' ').replace('poi', 'Poi')} regression")
    return Outcome(
        response.real(),
        values,
        np.ones(len(table)),
        lambda simulated: response.record(simulated, positive=family == "gamma"),
        response.notes(),
        response,
    )


def _labels(table: pd.DataFrame, name: str) -> Outcome:
    codes, labels = table[name].factorize(sort=True)
    if len(labels) != 2:
        raise InputError(f"A logistic regression needs two outcomes, but “{name}” has {listed(labels)}.")
    examples = table[name].array.take(np.unique(codes, return_index=True)[1])

    def record(values: Floats) -> tuple[pd.DataFrame, Floats]:
        return with_columns(table, {name: examples.take(values.astype(np.intp))}), values

    note = f"The model gives the chance that “{name}” is “{labels[1]}”."
    return Outcome(table, codes.astype(float), np.ones(len(table)), record, [note])


def _successes(table: pd.DataFrame, successes: Node, failures: Node) -> Outcome:
    counts = [evaluate(node, table) for node in (successes, failures)]
    for node, values in zip((successes, failures), counts, strict=True):
        require_counts(table, values, written(node), "A binomial regression")
    trials = counts[0] + counts[1]
    if (empty := trials == 0).any():
        raise InputError(
            f"There are no successes and no failures in {first_row(table, empty)}. Leave them out."
        )
    # In cbind(s, n - s) and cbind(n - f, f), the side with one column is solved first and `n` stays as it is.
    sides = sorted(enumerate((successes, failures)), key=lambda side: len(set(column_names(side[1]))))

    def record(shares: Floats) -> tuple[pd.DataFrame, Floats]:
        drawn = np.round(shares * trials)
        recorded, solved = table, set()
        for index, node in sides:
            for name in [name for name in column_names(node) if name not in solved][:1]:
                solve = solver(node, name, recorded) or refuse(
                    f"{written(node)} cannot be solved for “{name}”."
                )
                recorded = with_columns(recorded, {name: solve(trials - drawn if index else drawn)})
                solved.add(name)
        return recorded, shares

    shares = counts[0] / trials
    return Outcome(record(shares)[0], shares, trials, record, [])
