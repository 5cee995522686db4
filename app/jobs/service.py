"""Naming tasks, and putting jobs into the queue. A job is queued exactly when its transaction commits."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update
from sqlalchemy.orm import Session

from app import db
from app.errors import Conflict, TooMany
from app.jobs.models import Job
from app.jobs.queue import Entry, Queue
from app.jobs.statuses import UNFINISHED, JobStatus
from app.jobs.turns import in_turn
from app.orm import new_id, now

MAX_WAITING_JOBS = 5000

Task = Callable[..., dict[str, Any] | None]
SomeTask = TypeVar("SomeTask", bound=Task)

TASKS: dict[str, Task] = {}


def task(name: str) -> Callable[[SomeTask], SomeTask]:
    """Allow `function(progress, **arguments)` as a job. It must be safe to run twice.

    Jobs store the name and the arguments, so changing either takes a migration.
    """

    def register(function: SomeTask) -> SomeTask:
        if TASKS.setdefault(name, function) is not function:
            raise ValueError(f"Two tasks are named {name}.")
        return function

    return register


def task_name(function: Task) -> str:
    return {each: name for name, each in TASKS.items()}[function]


def _count_waiting(owner_id: str | None) -> Select[int]:
    return select(func.count()).where(Job.stored_status == JobStatus.QUEUED, Job.owner_id == owner_id)


def require_room(session: Session, owner_id: str | None, count: int) -> None:
    waiting = session.scalar(_count_waiting(owner_id)) or 0
    if waiting + count > MAX_WAITING_JOBS:
        raise TooMany(
            f"You have {waiting:,} jobs waiting, and the limit is {MAX_WAITING_JOBS:,}. Let some finish."
        )


def submit(
    session: Session, function: Task, *, owner_id: str | None, priority: int = 0, **arguments: object
) -> Job:
    """Higher priorities go first, as far as people's turns allow. Give a slow job `turns.LONG`."""
    [job_id] = submit_each(session, function, [arguments], owner_id=owner_id, priority=priority)
    return session.get_one(Job, job_id)


def submit_each(
    session: Session, function: Task, calls: Sequence[dict[str, Any]], *, owner_id: str | None, priority: int
) -> list[str]:
    """The ids of new jobs, one for each set of arguments in `calls`."""
    require_room(session, owner_id, len(calls))
    ahead = session.scalar(_count_waiting(owner_id).where(Job.priority >= priority)) or 0
    job_ids = [new_id() for _ in calls]
    shared = insert(Job).values(owner_id=owner_id, task=task_name(function), priority=priority)
    rows = [{"id": job_id, "arguments": call} for job_id, call in zip(job_ids, calls, strict=True)]
    session.execute(shared, rows)
    enqueue(session, in_turn(session, [(job_id, owner_id, priority) for job_id in job_ids], behind=ahead))
    return job_ids


def enqueue(session: Session, entries: Sequence[Entry]) -> None:
    queue = Queue(session.connection())
    for entry in entries:
        queue.put(entry)


def cancel(session: Session, argument: str, value: str) -> None:
    """Delete the unfinished jobs with this argument. One that is running stops at its next report."""
    named = Job.arguments[argument].as_string() == value
    session.execute(delete(Job).where(Job.stored_status.in_(UNFINISHED), named))


def queue_again(session: Session, which: ColumnElement[bool], **values: object) -> int:
    """Gives their number."""
    change = update(Job).where(which).values(stored_status=JobStatus.QUEUED, progress=0, **values)
    changed = session.execute(change.returning(Job.created_at, Job.id, Job.owner_id, Job.priority)).all()
    ordered = sorted(changed, key=lambda job: (-job.priority, job.created_at, job.id))
    enqueue(session, in_turn(session, [(job.id, job.owner_id, job.priority) for job in ordered]))
    return len(changed)


def retry_failed(session: Session, which: ColumnElement[bool]) -> int:
    failed = which & (Job.status == JobStatus.FAILED)
    return queue_again(session, failed, stored_error=None, attempts=0, queued_at=now())


def retry(session: Session, job: Job) -> None:
    if not retry_failed(session, Job.id == job.id):
        raise Conflict("Only a job that failed can be tried again.")
    session.refresh(job)


def is_idle() -> bool:
    with db.read() as session:
        return session.scalar(select(Job.id).where(Job.stored_status.in_(UNFINISHED)).limit(1)) is None


def start_queue(connection: Connection) -> None:
    """After a migration or a restore. Huey's tables are in neither, and no worker is at work."""
    Queue(connection).start_empty()
    with Session(connection) as session:
        queue_again(session, Job.stored_status.in_(UNFINISHED), attempts=0, queued_at=now())
