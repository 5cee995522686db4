from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    CheckConstraint,
    ColumnElement,
    ForeignKey,
    Index,
    Text,
    bindparam,
    case,
    column,
    exists,
    literal,
    table,
)
from sqlalchemy.orm import Mapped, column_property, mapped_column

from app import db, disk
from app.jobs.statuses import UNFINISHED, JobStatus
from app.orm import Base, CreatedAt, EnumText, PublicId, UtcTime, now
from app.settings import settings

NO_WORKER = "No worker is running. This job will start once an admin has started `lineuplab worker`."
LEASES_WITHOUT_A_WORKER = 3

_PROCESS_STARTED_AT = now()


def leases_ago(leases: int) -> datetime:
    return now() - timedelta(seconds=leases * settings().job_lease_seconds)


def _worker_expected_since() -> datetime:
    """A server that has just started gives its worker time to start too."""
    moment = leases_ago(LEASES_WITHOUT_A_WORKER)
    return moment if moment > _PROCESS_STARTED_AT else datetime.fromtimestamp(0, UTC)


def _why_no_worker() -> str:
    """A worker that cannot write shows no sign of life either."""
    return f"{disk.FULL} This job will then start." if db.is_disk_full() else NO_WORKER


def _lacks_a_worker(status: Mapped[JobStatus], queued_at: Mapped[datetime]) -> ColumnElement[bool]:
    """The job has waited for some leases, in which no worker has attended to any job."""
    since = bindparam(None, callable_=_worker_expected_since, type_=UtcTime)
    any_job = table("jobs", column("heartbeat_at", UtcTime)).alias()
    return status.in_(UNFINISHED) & (queued_at < since) & ~exists().where(any_job.c.heartbeat_at >= since)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        CheckConstraint("status IN ('queued', 'running', 'done', 'failed')", name="status"),
        Index(None, "status", "owner_id"),
    )

    id: Mapped[PublicId]
    owner_id: Mapped[str | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    task: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    priority: Mapped[int] = mapped_column(default=0)
    stored_status: Mapped[JobStatus] = mapped_column("status", EnumText(JobStatus), default=JobStatus.QUEUED)
    progress: Mapped[float] = mapped_column(default=0)
    attempts: Mapped[int] = mapped_column(default=0)
    stored_error: Mapped[str | None] = mapped_column("error")
    result: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    created_at: Mapped[CreatedAt]
    heartbeat_at: Mapped[datetime | None] = mapped_column(index=True)
    queued_at: Mapped[datetime] = mapped_column(insert_default=now)

    # What users see. A job that lacks a worker shows as failed, but keeps its place in the queue.
    status: Mapped[JobStatus] = column_property(
        case(
            (_lacks_a_worker(stored_status, queued_at), literal(JobStatus.FAILED, EnumText(JobStatus))),
            else_=stored_status,
        )
    )
    error: Mapped[str | None] = column_property(
        case(
            (
                _lacks_a_worker(stored_status, queued_at),
                bindparam(None, callable_=_why_no_worker, type_=Text),
            ),
            else_=stored_error,
        )
    )
