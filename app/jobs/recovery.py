"""No job hangs: whatever a dead worker leaves runs again, or fails with a retry."""

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select, update

from app import db
from app.jobs.models import Job
from app.jobs.service import enqueue, queue
from app.orm import now
from app.settings import settings

MAX_ATTEMPTS = 2
WORKER_DIED = "The worker stopped while running this job. It may have run out of memory."
NO_WORKER = "No worker is running. This job will start once an admin has started `lineuplab worker`."
_log = logging.getLogger(__name__)


def _lease_start() -> datetime:
    return now() - timedelta(seconds=settings().job_lease_seconds)


def _any(condition: ColumnElement[bool]) -> bool:
    with db.read() as session:
        return session.scalar(select(Job.id).where(condition).limit(1)) is not None


def is_idle() -> bool:
    return not _any(Job.status.in_(["queued", "running"]))


def _change(condition: ColumnElement[bool], **values: object) -> int:
    # Looking first spares an idle server a write every few seconds.
    return _any(condition) and db.write_one(update(Job).where(condition).values(**values))


def _release_abandoned() -> None:
    is_abandoned = (Job.status == "running") & (Job.heartbeat_at < _lease_start())
    _change(is_abandoned & (Job.attempts < MAX_ATTEMPTS), status="queued", progress=0)
    _change(is_abandoned & (Job.attempts >= MAX_ATTEMPTS), status="failed", error=WORKER_DIED)


def sweep() -> None:
    """By a worker: take up every job that should be in the queue and is not."""
    _release_abandoned()
    _change((Job.status == "failed") & (Job.error == NO_WORKER), status="queued", error=None)
    waiting = select(Job.id, Job.priority).where(Job.status == "queued").order_by(Job.created_at)
    with db.read() as session:
        rows = session.execute(waiting).all()
    in_queue = {task.args[0] for task in queue()[0].pending()} if rows else set()
    for job_id, priority in rows:
        # Claiming is atomic, so a job that is queued twice still runs once.
        if job_id not in in_queue:
            enqueue(job_id, priority)


def watch() -> None:
    """By the web server, for good: when no worker comes, say so on the jobs that wait."""
    # Counted in this process, so that a restart or a sleeping laptop gives the worker time to return.
    stalled_seconds = 0.0

    def look() -> None:
        nonlocal stalled_seconds
        stalled_before, stalled_seconds = stalled_seconds, 0
        _release_abandoned()
        if _any(Job.status == "queued") and not _any(Job.heartbeat_at >= _lease_start()):
            stalled_seconds = stalled_before + _pause_seconds()
        if stalled_seconds > 2 * settings().job_lease_seconds:
            _change(Job.status == "queued", status="failed", error=NO_WORKER)

    repeat(look)


def _pause_seconds() -> float:
    return min(5, settings().job_lease_seconds / 2)


def repeat(action: Callable[[], None]) -> None:
    while True:
        try:
            action()
        except Exception as error:
            _log.warning("Could not look for abandoned jobs: %s", getattr(error, "orig", error))
        time.sleep(_pause_seconds())
