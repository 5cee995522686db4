"""Which lineups show the same data, and which the same real panel."""

import json
import re
from collections.abc import Iterable

from app.orm import digest
from lineuplab.nulls import Permute
from lineuplab.nulls.base import plotted_columns
from lineuplab.spec import Spec

_SPACE_OUTSIDE_QUOTES = re.compile(r"""(`(?:\\.|[^`\\])*`|"[^"]*"|'[^']*')|\s+""")
_REGRESSIONS = ("rotate", "bootstrap", "posterior")


def data_key(origin: str, columns: Iterable[str]) -> str:
    return "d" + digest(json.dumps([origin, sorted(set(columns))]))[:15]


def pool_key(fingerprint: str, spec: Spec) -> str | None:
    """Equal for the same data, plot and model, by whichever method the decoys are drawn from that model."""
    if spec.rorschach:
        return None
    parts = [fingerprint, spec.plot.model_dump(mode="json"), spec.context, _model(spec)]
    return "p" + digest(json.dumps(parts, sort_keys=True))[:15]


def _model(spec: Spec) -> object:
    null = spec.null
    if isinstance(null, Permute):
        # Shuffling x against y is shuffling y against x: what counts is which columns stay together.
        shown = set(plotted_columns(spec.plot))
        blocks = [{name} for name in null.columns] + [set(block) for block in null.blocks]
        parts = [block & shown for block in blocks] + [shown.difference(*blocks)]
        moved = sorted(map(sorted, blocks)) if null.subject or spec.plot.uses_row_order() else None
        return [sorted(sorted(part) for part in parts if part), moved, sorted(null.within), null.subject]
    model = null.model_dump(mode="json", exclude={"rounding"}, exclude_defaults=True)
    if "formula" in model:
        model["formula"] = _SPACE_OUTSIDE_QUOTES.sub(lambda match: match[1] or "", model["formula"])
    if null.kind in _REGRESSIONS:
        return {name: model.get(name) for name in ("formula", "family", "link", "residuals")}
    return model | {"kind": null.kind}
