"""Which lineups show the same real panel under the same model, so that their answers pool.

Keys are stored and travel in study files, so the text that is hashed must never change for a given meaning.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from app.orm import digest
from lineuplab.spec import Spec

Columns = Sequence[Mapping[str, Any]]


def pool_key(fingerprint: str, spec: Spec, columns: Columns = ()) -> str | None:
    """Equal for the same data, plot and model. An option counts only where it has an effect on these data."""
    if spec.rorschach:
        return None
    with_gaps = {column["name"] for column in columns if column.get("missing")}
    parts = [fingerprint, spec.plot.identity(), spec.context, spec.null.model_identity(spec.plot, with_gaps)]
    return "p" + digest(json.dumps(parts, sort_keys=True))[:15]
