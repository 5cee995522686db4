"""Which lineups show the same real panel under the same model, so that their answers pool.

Keys are stored and travel in study files, so the text that is hashed must never change for a given meaning.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from app.lineups.key_options import ALWAYS_SAID, UNSAID
from app.orm import digest
from lineuplab.nulls import Permute, Replicates, Rotate
from lineuplab.nulls.base import plotted_columns, shows_residuals
from lineuplab.nulls.generalised import FAMILY_LINKS, Generalised
from lineuplab.spec import Spec

Columns = Sequence[Mapping[str, Any]]

_SPACE_OUTSIDE_QUOTES = re.compile(r"""(`(?:\\.|[^`\\])*`|"[^"]*"|'[^']*')|\s+""")
# How decoys are drawn from a model, which is no part of the model.
METHOD = {"rounding", "errors", "prior_mean", "prior_weight", "prior_sd", "prior_df"}


def pool_key(fingerprint: str, spec: Spec, columns: Columns = ()) -> str | None:
    """Equal for the same data, plot and model. An option counts only where it has an effect on these data."""
    if spec.rorschach:
        return None
    parts = [fingerprint, _said(spec.plot), spec.context, _model(spec, columns)]
    return "p" + digest(json.dumps(parts, sort_keys=True))[:15]


def _said(part: BaseModel) -> dict[str, Any]:
    """Without the options that are as they first were, so that no new option or default changes a key."""
    values = part.model_dump(mode="json", exclude=METHOD)
    always = ("kind", *ALWAYS_SAID.get(values["kind"], ()))
    unsaid = {name: field.default for name, field in type(part).model_fields.items()}
    unsaid |= UNSAID.get(values["kind"], {})
    return {name: value for name, value in values.items() if name in always or value != unsaid[name]}


def _model(spec: Spec, columns: Columns) -> object:
    null, model = spec.null, _said(spec.null)
    if isinstance(null, Permute):
        return _shuffle(spec, null, model, columns)
    if "formula" in model:
        model["formula"] = _SPACE_OUTSIDE_QUOTES.sub(lambda match: match[1] or "", model["formula"])
    # Their default rests on the values, so `build` settles it and asks again.
    if isinstance(null, Replicates) and not (shows_residuals(spec.plot) and null.residuals):
        model.pop("residuals", None)
    if isinstance(null, Rotate | Generalised):
        del model["kind"]
        model |= {"family": model.get("family"), "link": None, "residuals": None}
    if isinstance(null, Generalised):
        if null.link not in FAMILY_LINKS[null.family][:1]:
            model["link"] = null.link
        if shows_residuals(spec.plot) and (kind := null.residual_kind(spec.plot)) != "deviance":
            model["residuals"] = kind
    return model


def _shuffle(spec: Spec, null: Permute, said: dict[str, Any], columns: Columns) -> object:
    # Shuffling x against y is shuffling y against x: what counts is which columns stay together.
    shown = set(plotted_columns(spec.plot))
    blocks = [{name} for name in null.columns] + [set(block) for block in null.blocks]
    parts = [block & shown for block in blocks] + [shown.difference(*blocks)]
    moved = sorted(map(sorted, blocks)) if null.subject or spec.plot.uses_row_order() else None
    model = [sorted(sorted(part) for part in parts if part), moved, sorted(null.within), null.subject]
    spent = {"kind", "columns", "blocks", "within", "subject"}
    if not any(each.get("missing") and each["name"] in shown.union(*blocks) for each in columns):
        spent.add("missing")
    return [*model, *sorted((name, value) for name, value in said.items() if name not in spent)]
