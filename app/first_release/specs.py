"""A spec of the first release: what it meant, and which columns it used."""

from collections.abc import Iterable, Mapping
from typing import Any

from app.first_release import formulas

Spec = dict[str, Any]

MODEL_COLUMNS = {".fitted", ".resid", ".std_resid", ".leverage"}
# What reading a spec raises if it was edited by hand in a study file, where nothing checked it.
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

_OLD_DEFAULTS = {
    "permute": {"missing": "move"},
    "replicates": {"residuals": "response"},
    "bootstrap": {"residuals": "deviance"},
    "posterior": {"residuals": "deviance"},
}
# The field that stands for the residuals when it is empty.
_RESIDUALS_IN = dict.fromkeys(("series", "autocorrelation", "box", "violin", "jitter"), "y")
_RESIDUALS_IN |= dict.fromkeys(("density", "histogram", "qq"), "x") | {"spatial": "value"}
_R_NAMES = {".std_resid": (".std.resid", ".stdresid"), ".leverage": (".hat",)}


def with_its_meaning(spec: Spec, is_factor: Mapping[str, bool]) -> Spec:
    null = spec["null"] | {
        name: value
        for name, value in _OLD_DEFAULTS.get(spec["null"]["kind"], {}).items()
        if name not in spec["null"]
    }
    if "formula" in null:
        own = {name: is_factor[name] for name in is_factor if name not in {*MODEL_COLUMNS, *_groups(null)}}
        null["formula"] = formulas.with_its_meaning(null["formula"], own)
    return spec | {"null": null}


def _named(part: Spec, *fields: str) -> set[str]:
    values = [part.get(field) for field in fields]
    return {name for value in values for name in ([value] if isinstance(value, str) else value or [])}


def _groups(null: Spec) -> set[str]:
    in_formula = formulas.columns_of(null["formula"], ())[1] if "formula" in null else set()
    return in_formula | _named(null, "group", "within", "subject")


def _model_columns(plot: Spec) -> set[str]:
    kind, residual = plot["kind"], ".std_resid" if plot.get("standardised") else ".resid"
    if kind == "residuals":
        is_fitted = plot.get("x") is None and plot.get("against", "fitted") == "fitted"
        return {".fitted", residual} if is_fitted else {residual}
    if kind in _RESIDUALS_IN and plot.get(_RESIDUALS_IN[kind]) is None:
        return {residual}
    return {"leverage": {".leverage", ".std_resid"}, "scale_location": {".fitted", ".std_resid"}}.get(
        kind, set()
    )


def _placed(plot: Spec) -> set[str]:
    return _named(plot, "x", "y", "value", "variables") | _model_columns(plot)


def shown(plot: Spec) -> set[str]:
    return _placed(plot) | _named(plot, "colour", "group", "subject")


def uses_row_order(plot: Spec) -> bool:
    is_in_time = plot["kind"] in ("series", "autocorrelation")
    return plot.get("x") is None if is_in_time else plot.get("against") == "order"


def _modelled(null: Spec, available: Iterable[str]) -> set[str]:
    if "formula" in null:
        return formulas.columns_of(null["formula"], set(available) - MODEL_COLUMNS)[0] - _groups(null)
    return _named(null, "column", "columns", "time", "response").union(*null.get("blocks", []))


def used_columns(spec: Spec, available: Iterable[str]) -> set[str]:
    """Without the draws of replicates, and the panel column of a long table."""
    null, plot = spec["null"], spec["plot"]
    given = MODEL_COLUMNS if "formula" in null or null["kind"] in ("replicates", "arima") else set()
    return _modelled(null, available) | _groups(null) | (shown(plot) - given)


def keyed_columns(spec: Spec, available: Iterable[str]) -> list[set[str]]:
    """The sets of columns from which the first release may have made this spec's `data_key`."""
    null, available = spec["null"], set(available)
    used = used_columns(spec, available)
    if null["kind"] == "replicates":
        return [used, used | {name for name in available if name.startswith(null["prefix"])}]
    if null["kind"] == "samples":
        for ours, names in _R_NAMES.items():
            if ours not in available and (theirs := [name for name in names if name in available]):
                used = used - {ours} | {theirs[-1]}
        return [used | {null["sample"]}]
    return [used, core_columns(spec, available)]


def core_columns(spec: Spec, available: Iterable[str]) -> set[str]:
    """As `app.lineups.same_data` had it in the second release."""
    null, plot = spec["null"], spec["plot"]
    placed = _placed(plot)
    if null["kind"] == "samples":
        return {".resid"} if placed & MODEL_COLUMNS else placed
    if null["kind"] == "permute":
        return placed if len(placed) > 1 or uses_row_order(plot) else shown(plot)
    if len(placed) > 1 and not placed & MODEL_COLUMNS:
        return placed
    return placed - MODEL_COLUMNS | _modelled(null, available)
