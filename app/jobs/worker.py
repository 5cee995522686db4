"""The process that runs jobs, and takes up those that a dead worker left."""

import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import select, update

from app import db
from app.jobs.models import Job
from app.jobs.service import enqueue, queue
from app.orm import now
from app.settings import settings

MAX_ATTEMPTS = 2
_log = logging.getLogger(__name__)


def sweep() -> None:
    silent_since = now() - timedelta(seconds=settings().job_lease_seconds)
    is_abandoned = (Job.status == "running") & (Job.heartbeat_at < silent_since)
    with db.read() as session:
        any_abandoned = session.scalar(select(Job.id).where(is_abandoned).limit(1))
    if any_abandoned:
        with db.transaction() as connection:
            error = "The worker stopped while running this job. It may have run out of memory."
            abandoned = update(Job).where(is_abandoned)
            connection.execute(abandoned.where(Job.attempts < MAX_ATTEMPTS).values(status="queued"))
            connection.execute(abandoned.values(status="failed", error=error))
    # Claiming is atomic, so a job that is queued twice still runs once.
    if queue()[0].pending_count() == 0:
        with db.read() as session:
            waiting = session.execute(select(Job.id, Job.priority).where(Job.status == "queued")).all()
        for job_id, priority in waiting:
            enqueue(job_id, priority)


def _sweep_forever() -> None:
    while True:
        try:
            sweep()
        except Exception:
            _log.exception("Could not look for abandoned jobs")
        time.sleep(min(5, settings().job_lease_seconds))


def work() -> None:
    import app.schema  # noqa: F401

    if hasattr(os, "nice"):
        os.nice(10)  # Witnesses come before builds.
    threading.Thread(target=_sweep_forever, daemon=True).start()
    consumer = queue()[0].create_consumer(
        workers=settings().job_threads, periodic=False, initial_delay=0.02, max_delay=0.1, shutdown_timeout=1
    )
    consumer.run()


def _work_while_parent_lives() -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    work()


@contextmanager
def supervised() -> Iterator[None]:
    """Keep one worker process alive for as long as the block runs."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            worker = multiprocessing.get_context("spawn").Process(target=_work_while_parent_lives)
            worker.start()
            while not stopping.wait(1) and worker.is_alive():
                pass
            worker.kill()
            worker.join()

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
