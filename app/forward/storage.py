"""A search keeps its own copy of the values, so that later jobs see what it saw."""

import io
from collections.abc import Sequence

import numpy as np
from sqlalchemy import select

from app import db
from app.errors import NotFound
from app.forward.models import ForwardSearch
from app.forward.options import SearchOptions
from lineuplab.forward import Sample

LONGEST_LABEL = 100


def pack(sample: Sample, labels: Sequence[str]) -> bytes:
    buffer = io.BytesIO()
    np.savez(
        buffer,
        values=sample.values,
        rows=sample.rows,
        dropped=np.array(sample.dropped, dtype=int),
        labels=np.array([label[:LONGEST_LABEL] for label in labels], dtype=str),
    )
    return buffer.getvalue()


def load(search_id: str) -> tuple[Sample, list[str], SearchOptions]:
    """The sample, its units' labels if it has any, and what was asked."""
    with db.read() as session:
        query = select(ForwardSearch.sample, ForwardSearch.options).where(ForwardSearch.id == search_id)
        stored = session.execute(query).first()
    if stored is None:
        raise NotFound("The search has been deleted.")
    options = SearchOptions.model_validate(stored.options)
    with np.load(io.BytesIO(stored.sample)) as arrays:
        dropped = tuple(arrays["dropped"].tolist())
        sample = Sample(arrays["values"], arrays["rows"], tuple(options.columns or ()), dropped)
        return sample, arrays["labels"].tolist(), options
