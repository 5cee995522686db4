"""One run of a job, under a lease.

The lease is ours because Huey's SQL queues forget an entry as they hand it out: its retries
cover a task that raises, but not a worker that is killed.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from app import db, disk
from app.errors import Unavailable
from app.jobs.models import Job, leases_ago
from app.jobs.queue import Queue
from app.jobs.service import TASKS, queue_again
from app.jobs.statuses import JobStatus
from app.orm import now
from lineuplab.aliases import Progress
from lineuplab.errors import InputError

MAX_ATTEMPTS = 2
WORKER_DIED = "The worker stopped while running this job. It may have run out of memory."
# A deleted job leaves its id in the queue. Thousands are skipped in turns, so that witnesses get the lock.
_MAX_SKIPPED = 50

_log = logging.getLogger(__name__)


class _Cancelled(BaseException):
    """Not an `Exception`, which a task might take for a failure of its own."""


@dataclass(frozen=True)
class Attempt:
    job_id: str
    number: int
    task: str
    arguments: dict[str, Any]
    started: float = field(default_factory=time.monotonic)

    @property
    def holds_the_lease(self) -> ColumnElement[bool]:
        """An attempt that was given up for dead may still be running, and must not disturb the next."""
        is_running = Job.stored_status == JobStatus.RUNNING
        return (Job.id == self.job_id) & is_running & (Job.attempts == self.number)


def start_next(*, only_small: bool = False) -> Attempt | None:
    """A job leaves the queue in the transaction that starts its lease."""
    with db.engine().connect() as connection:
        if Queue(connection).next(only_small=only_small) is None:
            return None
    with db.transaction() as connection:
        queue = Queue(connection)
        for _ in range(_MAX_SKIPPED):
            if (job_id := queue.take(only_small=only_small)) is None:
                break
            if attempt := start(connection, job_id):
                return attempt
    return None


def start(connection: Connection, job_id: str) -> Attempt | None:
    started = connection.execute(
        update(Job)
        .where(Job.id == job_id, Job.stored_status == JobStatus.QUEUED)
        .values(stored_status=JobStatus.RUNNING, attempts=Job.attempts + 1, heartbeat_at=now())
        .returning(Job.attempts, Job.task, Job.arguments)
    ).first()
    return Attempt(job_id, *started) if started else None


def run(attempt: Attempt) -> None:
    try:
        with _heartbeat(attempt) as progress:
            result = TASKS[attempt.task](progress, **attempt.arguments)
        done = update(Job).values(stored_status=JobStatus.DONE, progress=1, result=result, stored_error=None)
        db.write_one(done.where(Job.id == attempt.job_id))
    except _Cancelled:
        return
    except Exception as error:
        _fail(attempt.holds_the_lease, _explain(attempt.job_id, error))


def hand_back(attempt: Attempt) -> None:
    """For a worker that was told to stop: the job starts again at once, and is not blamed."""
    with db.write() as session:
        queue_again(session, attempt.holds_the_lease, attempts=attempt.number - 1)


def end_lapsed_leases() -> None:
    """What a dead worker left runs again, or fails with a retry."""
    lapsed = (Job.stored_status == JobStatus.RUNNING) & (Job.heartbeat_at < leases_ago(1))
    # Looking first spares an idle server a write every few seconds.
    with db.read() as session:
        if session.scalar(select(Job.id).where(lapsed).limit(1)) is None:
            return
    _fail(lapsed & (Job.attempts >= MAX_ATTEMPTS), WORKER_DIED)
    with db.write() as session:
        queue_again(session, lapsed & (Job.attempts < MAX_ATTEMPTS))


def _fail(which: ColumnElement[bool], reason: str) -> None:
    db.write_one(update(Job).where(which).values(stored_status=JobStatus.FAILED, stored_error=reason))


def _explain(job_id: str, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error).replace("\0", "")
    _log.exception("Job %s failed", job_id)
    if isinstance(error, MemoryError):
        return "The server ran out of memory at this job."
    if disk.is_to_blame(error):
        return disk.FULL
    if isinstance(error, OperationalError):
        return "The database was unavailable. Try again in a moment."
    return "The server failed at this job. Its log has the details."


@contextmanager
def _heartbeat(attempt: Attempt) -> Iterator[Progress]:
    """Renew the lease from a thread, so that a task can report progress as often or seldom as it likes.

    Once the job has been deleted or given to another attempt, its next report ends it.
    """
    share = 0.0
    finished, cancelled = threading.Event(), threading.Event()

    def progress(done: float) -> None:
        nonlocal share
        if cancelled.is_set():
            raise _Cancelled
        share = min(max(0.0, float(done)), 1.0)

    def beat() -> None:
        while not finished.wait(0.5):
            renewal = update(Job).where(attempt.holds_the_lease).values(progress=share, heartbeat_at=now())
            try:
                if not db.write_one(renewal):
                    cancelled.set()
            except (SQLAlchemyError, Unavailable):
                _log.warning("Could not record the progress of a job")

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield progress
    finally:
        finished.set()
        thread.join()
