"""A job gets a data set's table as it was when the job was ordered.

Ordering copies nothing. One copy is made if the data set changes while jobs wait, and goes with the last.
"""

from collections.abc import Mapping

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from app import db
from app.datasets.models import Dataset, KeptTable, TableClaim
from app.errors import Conflict, NotFound

DATA_DELETED = "The data set has been deleted, so no new panels can be drawn from it."
DATA_CHANGED = (
    "The data set has changed since this lineup was asked for. Make a new one from it as it is now."
)


def claim(session: Session, tables: Mapping[str, tuple[str, str]]) -> None:
    """For each job's id, the id and the fingerprint of the data set that it will read."""
    if not tables:
        return
    wanted = set(tables.values())
    present = select(Dataset.id, Dataset.fingerprint).where(Dataset.id.in_({each for each, _ in wanted}))
    # With the lock, a correction either comes before this or sees these claims.
    if not wanted <= {*map(tuple, session.execute(present.with_for_update(read=True)))}:
        raise Conflict("The data set was changed or deleted a moment ago, so nothing was made. Try again.")
    rows = [
        {"job_id": job_id, "dataset_id": dataset_id, "fingerprint": fingerprint}
        for job_id, (dataset_id, fingerprint) in tables.items()
    ]
    session.execute(insert(TableClaim), rows)


def keep_if_claimed(session: Session, dataset_id: str) -> bool:
    """Call it before the data set's table is replaced or deleted. Gives whether any job waits for it."""
    fingerprint = session.scalar(select(Dataset.fingerprint).filter_by(id=dataset_id).with_for_update())
    table = {"dataset_id": dataset_id, "fingerprint": fingerprint}
    # Whoever ends this claim waits for the lock, and so sees the copy.
    if not session.scalar(select(TableClaim.job_id).filter_by(**table).limit(1).with_for_update(read=True)):
        return False
    if session.get(KeptTable, table) is None:
        copy = select(Dataset.id, Dataset.fingerprint, Dataset.parquet).filter_by(id=dataset_id)
        session.execute(insert(KeptTable).from_select(["dataset_id", "fingerprint", "parquet"], copy))
    return True


def release(job_id: str | None) -> None:
    with db.write() as session:
        if session.scalar(delete(TableClaim).filter_by(job_id=job_id).returning(TableClaim.job_id)):
            drop_unclaimed(session)


def drop_unclaimed(session: Session) -> None:
    """Call it after deleting jobs, whose claims go with them."""
    kept = select(KeptTable.dataset_id).order_by(KeptTable.dataset_id, KeptTable.fingerprint)
    # Two jobs that end together take turns, or each would leave the copy for the other.
    if session.execute(kept.with_for_update()).all():
        claimed = exists().where(
            TableClaim.dataset_id == KeptTable.dataset_id, TableClaim.fingerprint == KeptTable.fingerprint
        )
        session.execute(delete(KeptTable).where(~claimed))


def parquet_as_asked(dataset_id: str | None, fingerprint: str | None, job_id: str | None = None) -> bytes:
    with db.read() as session:
        dataset_id = session.scalar(select(TableClaim.dataset_id).filter_by(job_id=job_id)) or dataset_id
        # In this order, since a table only ever moves from the first to the second.
        for query in (
            select(Dataset.parquet).filter_by(id=dataset_id),
            select(KeptTable.parquet).filter_by(dataset_id=dataset_id),
        ):
            if parquet := session.scalar(query.filter_by(fingerprint=fingerprint)):
                return parquet
        if session.scalar(select(Dataset.id).filter_by(id=dataset_id)):
            raise Conflict(DATA_CHANGED)
    raise NotFound(DATA_DELETED)
