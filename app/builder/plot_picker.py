"""A plot form for any page. templates/builder/_form.html shows it, and `forms.read_plot` reads it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from app.builder.columns import Candidates, columns_of
from app.builder.forms import Values, columns_in, part_form
from app.builder.suggestions import suggest_plot
from lineuplab.plots import PLOTS


def plot_picker(described: Iterable[Mapping[str, Any]], typed: Values | None = None) -> dict[str, Any]:
    """For columns described as a data set's are. `typed` is a form whose kind has just been changed."""
    columns = columns_of(described)
    has_model = any(column.name == ".resid" for column in columns)
    candidates = Candidates(columns, columns_in(typed) if typed else ())
    suggested = {
        kind: plot for kind in PLOTS if (plot := suggest_plot(kind, candidates, has_model=has_model))
    }
    first = max(suggested, key=lambda kind: PLOTS[kind].needs_a_model, default="histogram")
    plot = suggested.get((typed or {}).get("kind", first)) or typed or {"kind": first}
    return {
        "part": part_form("plot", plot, columns, offered=suggested, has_model=has_model),
        "columns": [asdict(column) for column in columns],
    }
