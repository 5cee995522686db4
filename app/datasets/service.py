from __future__ import annotations

import hashlib
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import db
from app.accounts.models import User
from app.datasets.models import Dataset
from app.errors import NotFound

if TYPE_CHECKING:
    import pandas as pd


def dataset_from_frame(
    owner_id: str, name: str, frame: pd.DataFrame, *, credit: str = "", simulated: bool = False
) -> Dataset:
    """An unsaved data set. Slow for a large frame: call it outside a transaction."""
    kinds = {"f": "number", "i": "number", "M": "date"}
    columns = [
        {"name": name, "type": kinds.get(column.dtype.kind, "category"), "missing": int(column.isna().sum())}
        for name, column in frame.items()
    ]
    parquet = frame.to_parquet(index=False)
    return Dataset(
        owner_id=owner_id,
        name=name,
        credit=credit,
        simulated=simulated,
        fingerprint=hashlib.sha256(parquet).hexdigest(),
        rows=len(frame),
        columns=columns,
        parquet=parquet,
    )


def get_dataset(session: Session, user: User, dataset_id: str) -> Dataset:
    dataset = session.get(Dataset, dataset_id)
    if dataset is None or dataset.owner_id != user.id:
        raise NotFound("You have no such data set.", field="dataset_id")
    return dataset


def load_frame(dataset_id: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
    import pandas as pd

    with db.read() as session:
        parquet = session.scalar(select(Dataset.parquet).where(Dataset.id == dataset_id))
    if parquet is None:
        raise NotFound("The data set has been deleted.")
    return pd.read_parquet(io.BytesIO(parquet), columns=None if columns is None else list(columns))
