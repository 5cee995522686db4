"""Submitting jobs, and running one."""

import importlib
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from huey import Huey, PostgresHuey, SqliteHuey
from sqlalchemy import Update, func, select, update
from sqlalchemy.exc import OperationalError, SQLAlchemyError
from sqlalchemy.orm import Session

from app import db
from app.errors import Conflict, TooMany, Unavailable
from app.jobs.models import Job
from app.orm import now
from lineuplab.aliases import Progress
from lineuplab.errors import InputError

MAX_WAITING_JOBS = 5000

Task = Callable[..., dict[str, Any] | None]
SomeTask = TypeVar("SomeTask", bound=Task)

_tasks: dict[str, Task] = {}
_attempts_under_way: dict[str, Update] = {}
_log = logging.getLogger(__name__)


def task(function: SomeTask) -> SomeTask:
    """Allow `function(progress, **arguments)` as a job. It must be safe to run twice."""
    _tasks[task_name(function)] = function
    return function


def task_name(function: Task) -> str:
    return f"{function.__module__}:{function.__name__}"


@cache
def queue() -> tuple[Huey, Callable[..., object]]:
    if db.is_sqlite():
        huey = SqliteHuey("jobs", filename=f"{db.location()}-queue", results=False)
    else:
        dsn = db.database_url().set(drivername="postgresql").render_as_string(hide_password=False)
        # Huey makes its tables here, which fails if two processes do so at once.
        with db.schema_change():
            huey = PostgresHuey("jobs", dsn=dsn, results=False, **db.POSTGRES_TIMEOUTS)
    return huey, huey.task()(run)


def enqueue(job_id: str, priority: int) -> None:
    try:
        queue()[1](job_id, priority=priority)
    except Exception:
        # The job is on disk, and the worker's sweep will find it.
        _log.exception("Could not queue job %s", job_id)


def submit(
    session: Session, function: Task, *, owner_id: str | None, priority: int = 0, **arguments: object
) -> Job:
    """Record a job, to start once the transaction commits. Higher priorities go first."""
    waiting = session.scalar(select(func.count()).where(Job.status == "queued", Job.owner_id == owner_id))
    if (waiting or 0) >= MAX_WAITING_JOBS:
        raise TooMany(f"You have {MAX_WAITING_JOBS:,} jobs waiting, which is the limit. Let some finish.")
    job = Job(owner_id=owner_id, task=task_name(function), arguments=arguments, priority=priority)
    session.add(job)
    session.flush()
    db.after_commit(session, lambda: enqueue(job.id, priority))
    return job


def retry(session: Session, job: Job) -> None:
    if job.status != "failed":
        raise Conflict("Only a job that failed can be tried again.")
    job.status, job.error, job.attempts, job.progress = "queued", None, 0, 0
    db.after_commit(session, lambda: enqueue(job.id, job.priority))


def run(job_id: str) -> None:
    with db.read() as session:
        job = session.get(Job, job_id)
    if job is None or job.status != "queued":
        return
    this_job = update(Job).where(Job.id == job_id)
    claim = this_job.where(Job.status == "queued", Job.attempts == job.attempts)
    if not db.write_one(claim.values(status="running", attempts=job.attempts + 1, heartbeat_at=now())):
        return
    # An attempt that was given up for dead may still be running, and must not disturb the next.
    this_attempt = this_job.where(Job.status == "running", Job.attempts == job.attempts + 1)
    _attempts_under_way[job_id] = this_attempt
    try:
        with _heartbeat(this_attempt) as progress:
            result = _find_task(job.task)(progress, **job.arguments)
        db.write_one(this_job.values(status="done", progress=1, result=result, error=None))
    except Exception as error:
        db.write_one(this_attempt.values(status="failed", error=_explain(job_id, error)))
    finally:
        _attempts_under_way.pop(job_id, None)


def hand_back() -> None:
    """For a worker that was told to stop: its jobs start again at once, and are not blamed."""
    for attempt in list(_attempts_under_way.values()):
        db.write_one(attempt.values(status="queued", attempts=Job.attempts - 1, progress=0))


def _explain(job_id: str, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error).replace("\0", "")
    _log.exception("Job %s failed", job_id)
    if isinstance(error, MemoryError):
        return "The server ran out of memory at this job."
    if isinstance(error, OperationalError):
        return "The database was unavailable, or its disk is full. Try again in a moment."
    return "The server failed at this job. Its log has the details."


def _find_task(name: str) -> Task:
    if name.startswith("app."):
        importlib.import_module(name.partition(":")[0])
    return _tasks[name]


@contextmanager
def _heartbeat(attempt: Update) -> Iterator[Progress]:
    """Write progress from a thread, so that a task can report it as often as it likes."""
    share = 0.0
    finished = threading.Event()

    def progress(done: float) -> None:
        nonlocal share
        share = min(max(0.0, float(done)), 1.0)

    def beat() -> None:
        while not finished.wait(0.5):
            try:
                db.write_one(attempt.values(progress=share, heartbeat_at=now()))
            except (SQLAlchemyError, Unavailable):
                _log.warning("Could not record the progress of a job")

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield progress
    finally:
        finished.set()
        thread.join()
