"""A worker's steps, taken in the test's own process."""

from app import db
from app.jobs import attempts
from app.jobs import service as jobs

_enqueue = jobs.enqueue


def run_job(job_id):
    """This one, out of turn."""
    with db.transaction() as connection:
        attempt = attempts.start(connection, job_id)
    if attempt:
        attempts.run(attempt)


def run_queued_jobs():
    """Gives their ids, in the order in which they ran."""
    ids = []
    while attempt := attempts.start_next():
        attempts.run(attempt)
        ids.append(attempt.job_id)
    return ids


def run_jobs_on_commit(monkeypatch):
    def enqueue(session, entries):
        _enqueue(session, entries)
        if "after_commit" in session.info:
            db.after_commit(session, run_queued_jobs)

    monkeypatch.setattr(jobs, "enqueue", enqueue)


def hold_jobs(monkeypatch):
    """From now on jobs stay in the queue, and the list that this gives collects their ids."""
    held = []

    def enqueue(session, entries):
        _enqueue(session, entries)
        held.extend(entry.job_id for entry in entries)

    monkeypatch.setattr(jobs, "enqueue", enqueue)
    return held
