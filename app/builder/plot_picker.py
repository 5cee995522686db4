"""A plot form for any page. templates/builder/form.html shows it, and `forms.read_plot` reads it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request, Response

from app.accounts.auth import Researcher
from app.builder.forms import PLOTS, Column, columns_of, read_part
from app.builder.suggestions import Cast, columns_in, plot_form, suggest_plot
from app.web.forms import Posted, read_json
from app.web.responses import page

router = APIRouter()


def plot_picker(columns: Iterable[Mapping[str, Any]], plot: dict[str, Any] | None = None) -> dict[str, Any]:
    """`columns` have a `name` and a `type`, as a data set's do. With `.resid`, residual plots are offered."""
    return _picker(columns_of(columns), plot)


def _picker(columns: list[Column], plot: dict[str, Any] | None) -> dict[str, Any]:
    return {
        "part": plot_form(columns, plot, has_model=_has_model(columns)),
        "columns": [asdict(column) for column in columns],
    }


def _has_model(columns: list[Column]) -> bool:
    return any(column.name == ".resid" for column in columns)


@router.post("/lineups/plot-picker")
def redraw(request: Request, user: Researcher, form: Posted) -> Response:
    columns = read_json(form, "plot_columns", list[Column])
    typed = read_part(form, "plot", PLOTS)
    plot = suggest_plot(typed["kind"], Cast(columns, columns_in(typed)), has_model=_has_model(columns))
    return page(request, "builder/plot_picker.html", picker=_picker(columns, plot or typed))
