"""Previews show decoys only.

A preview with the real panel would give it away as the one that stays the same when the null changes.
It would also let the author tune the plot until the real data stand out, which spoils the p-value.
A preview lives in its job's row, and only until it is collected or superseded.
"""

import base64
from typing import Any

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from app import db
from app.accounts.models import User
from app.builder.forms import beside_its_field
from app.datasets.claims import parquet_as_asked
from app.datasets.models import Dataset
from app.jobs import service as jobs
from app.jobs.models import Job
from app.jobs.statuses import UNFINISHED, JobStatus
from app.lineups.building import draw, frame_for
from lineuplab.aliases import Progress
from lineuplab.errors import InputError
from lineuplab.spec import Spec, parse_spec

MAX_PANELS = 12
TILE_PX = 440
PRIORITY = 10
# So that a few tabs can work side by side.
KEPT_FOR_EACH_RESEARCHER = 3


def _own(user: User) -> ColumnElement[bool]:
    return (Job.owner_id == user.id) & (Job.task == jobs.task_name(preview))


def drop(session: Session, user: User, job_id: str) -> None:
    """This preview, and those that closed pages left behind."""
    newest = (
        select(Job.id).where(_own(user)).order_by(Job.created_at.desc()).limit(KEPT_FOR_EACH_RESEARCHER - 1)
    )
    session.execute(delete(Job).where(_own(user), Job.id == job_id))
    session.execute(delete(Job).where(_own(user), Job.id.not_in(session.scalars(newest).all())))


def start(session: Session, user: User, dataset: Dataset, spec: Spec) -> str:
    decoys = spec.model_copy(update={"rorschach": True, "panels": min(spec.panels, MAX_PANELS)})
    job = jobs.submit(
        session,
        preview,
        owner_id=user.id,
        priority=PRIORITY,
        dataset_id=dataset.id,
        fingerprint=dataset.fingerprint,
        spec=decoys.model_dump(mode="json"),
    )
    return job.id


def collect(user: User, job_id: str) -> dict[str, Any]:
    with db.read() as session:
        job = session.scalar(select(Job).where(_own(user), Job.id == job_id))
        if job is None:
            return {"status": "dropped"}
        if job.status in UNFINISHED:
            return {"status": job.status, "progress": job.progress}
        result = session.scalar(select(Job.result).where(Job.id == job_id))
    with db.write() as session:
        session.execute(delete(Job).where(Job.id == job_id))
    return {"status": JobStatus.DONE, **(result or {"error": {"detail": job.error}})}


@jobs.task("preview_lineup")
def preview(
    progress: Progress, dataset_id: str, fingerprint: str, spec: dict[str, Any], job_id: str = ""
) -> dict[str, Any]:
    """Only jobs that an earlier release stored have a `job_id`."""
    try:
        parsed = parse_spec(spec)
        frame = frame_for(parsed, parquet_as_asked(dataset_id, fingerprint))
        # One seed, so that a change of plot shows the same decoys. The lineup itself gets a secret one.
        result, sheet = draw(frame, parsed, progress, seed=0, px=TILE_PX)
    except InputError as error:
        placed = beside_its_field(error, {"null": spec["null"], "plot": spec["plot"]})
        return {"error": {"detail": str(placed), "field": placed.field}}
    image = base64.b64encode(sheet.png()).decode()
    drawn = {"image": image, "panels": sheet.panels, "columns": sheet.columns}
    return drawn | {"hypothesis": result.hypothesis, "notes": result.notes}
