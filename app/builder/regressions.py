"""The kind of regression, and the plot, that a formula's response leads to."""

from collections.abc import Sequence
from contextlib import suppress

from app.builder.columns import Column
from app.builder.forms import Values, kind_of
from lineuplab.nulls.formula import syntax
from lineuplab.nulls.formula.terms import parse_formula


def suiting_its_response(null: Values, before: Values, columns: Sequence[Column]) -> Values:
    """A new response brings its own kind of regression, unless the researcher has chosen another."""
    if not _has_a_family(null) and null["kind"] != "rotate":
        return null
    family, was = _family_of(null, columns), _family_of(before, columns)
    if null["kind"] != before["kind"]:
        is_unchosen = _has_a_family(null) and not _has_a_family(before)
        return null | {"family": family} if family and is_unchosen else null
    current = null.get("family", "normal")
    if family in (None, was, current) or current not in (was, "normal"):
        return null
    # Rotation is exact, but only for a linear model.
    if family == "normal" and null["kind"] in ("rotate", "bootstrap"):
        return {"kind": "rotate", "formula": null["formula"]}
    kind = null["kind"] if _has_a_family(null) else "bootstrap"
    return {"kind": kind, "formula": null["formula"], "family": family}


def with_its_curve(null: Values, plot: Values) -> Values:
    """The residuals of a yes or no, or of a rating, are mostly noise, in which a curve shows a bend."""
    is_noisy = plot["kind"] == "residuals" and null.get("family") in ("binomial", "ordinal")
    return plot | {"trend": "smooth"} if is_noisy and not plot.get("x") else plot


def _has_a_family(null: Values) -> bool:
    return {"formula", "family"} <= kind_of(null).model_fields.keys()


def _family_of(null: Values, columns: Sequence[Column]) -> str | None:
    """None unless the formula can be read, and its response is a column as it stands."""
    with suppress(ValueError):
        response = parse_formula(null.get("formula", ""), [column.name for column in columns]).response
        return next((each.family for each in columns if syntax.ColumnName(each.name) == response), None)
    return None
