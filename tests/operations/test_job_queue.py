"""What is in the queue, and what users are told, with the test in the worker's place."""

import gzip
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import column, delete, select, table, text, update
from sqlalchemy.exc import DBAPIError

from app import db, schema
from app.backup.service import back_up, restore
from app.errors import TooMany
from app.jobs import attempts, models
from app.jobs import service as jobs
from app.jobs.models import NO_WORKER, Job
from app.jobs.queue import Entry, Queue
from app.orm import now
from lineuplab.errors import InputError
from tests.support.installation import ROOT
from tests.support.jobs import hold_jobs, run_queued_jobs
from tests.support.lab import ok

LONG_AGO = now() - timedelta(hours=1)


@jobs.task("echo")
def echo(progress, **arguments):
    return arguments


@pytest.fixture
def submit(researcher, monkeypatch):
    hold_jobs(monkeypatch)

    def submit(function=echo, **options):
        with db.write() as session:
            return jobs.submit(session, function, owner_id=researcher.user.id, **options).id

    return submit


def stored(job_id):
    with db.read() as session:
        return session.execute(select(Job.status, Job.error, Job.result).where(Job.id == job_id)).one()


def is_queue_empty():
    with db.snapshot() as connection:
        return Queue(connection).is_empty()


def test_a_job_is_queued_only_once_its_transaction_commits(submit):
    with pytest.raises(InputError), db.write() as session:
        jobs.submit(session, echo, owner_id=None)
        assert is_queue_empty()
        raise InputError("Changed my mind.")
    assert is_queue_empty()


KILLED = """
import os, signal, sys
from sqlalchemy import event
from app import db, schema
from app.jobs import attempts, service as jobs

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

if sys.argv[1] == "as it takes a job":
    event.listen(db.engine(), "commit", die)
    attempts.start_next()
with db.write() as session:
    db.after_commit(session, die)
    jobs.submit(session, jobs.task("echo")(print), owner_id=None)
    if sys.argv[1] == "before the commit":
        die()
"""


def test_a_kill_neither_loses_a_job_nor_invents_one(installation):
    for moment in ("before the commit", "after the commit", "as it takes a job"):
        killed = subprocess.run([sys.executable, "-c", KILLED, moment], cwd=ROOT, env=os.environ)
        assert killed.returncode == -signal.SIGKILL
        assert is_queue_empty() == (moment == "before the commit")
    assert [stored(job_id).status for job_id in run_queued_jobs()] == ["done"]


def test_jobs_run_by_priority_and_then_in_order(submit):
    bulk, first, second, preview = (submit(priority=priority) for priority in (-5, 0, 0, 10))
    assert run_queued_jobs() == [preview, first, second, bulk]


def test_workers_never_take_the_same_job(submit):
    ids = [submit() for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        shares = [pool.submit(run_queued_jobs) for _ in range(4)]
    assert sorted(job_id for share in shares for job_id in share.result()) == sorted(ids)


def test_deleted_jobs_are_skipped_in_turns(submit):
    with db.write() as session:
        jobs.submit_each(session, echo, [{}] * 70, owner_id=None, priority=0)
        session.execute(delete(Job))
    kept = submit(priority=-70)
    assert [run_queued_jobs(), run_queued_jobs()] == [[], [kept]]


def test_waiting_jobs_have_a_limit(submit, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_WAITING_JOBS", 2)
    submit(), submit()
    with pytest.raises(TooMany, match="2 jobs waiting"):
        submit()


@pytest.mark.parametrize("installation", ["sqlite"], indirect=True)
def test_a_queue_that_cannot_be_written_fails_like_any_table(installation):
    with pytest.raises(DBAPIError, match="readonly"), db.snapshot() as connection:
        connection.detach()
        connection.execute(text("PRAGMA query_only=ON"))
        Queue(connection).put(Entry("job", 0))


@jobs.task("overtaken")
def overtaken(progress):
    """Falls silent, is given up for dead, and fails after its second run has succeeded."""
    with db.read() as session:
        job = session.query(Job).one()
    if job.attempts == 1:
        db.write_one(update(Job).values(heartbeat_at=LONG_AGO))
        attempts.end_lapsed_leases()
        run_queued_jobs()
        raise InputError("Too late.")
    return {"attempt": job.attempts}


def test_an_attempt_that_was_given_up_cannot_undo_the_next(submit):
    job_id = submit(overtaken)
    run_queued_jobs()
    assert stored(job_id) == ("done", None, {"attempt": 2})


def test_the_want_of_a_worker_is_derived_and_ends_with_any_sign_of_one(submit, researcher, monkeypatch):
    waiting, urgent = submit(), submit(priority=1)
    db.write_one(update(Job).values(queued_at=LONG_AGO))
    monkeypatch.setattr(models, "_PROCESS_STARTED_AT", now())
    assert stored(waiting) == ("queued", None, None)
    monkeypatch.setattr(models, "_PROCESS_STARTED_AT", LONG_AGO)
    assert stored(waiting) == stored(urgent) == ("failed", NO_WORKER, None)

    assert ok(researcher.api("POST", f"/jobs/{urgent}/retry"))["status"] == "queued"
    assert stored(waiting).status == "failed"
    assert attempts.start_next().job_id == urgent
    assert stored(waiting) == ("queued", None, None)
    assert run_queued_jobs() == [waiting]


@jobs.task("refuse")
def refuse(progress, reason):
    raise InputError(reason)


def test_the_wording_of_an_error_does_not_bring_a_job_back(submit):
    job_id = submit(refuse, reason=NO_WORKER)
    assert run_queued_jobs() == [job_id]
    attempts.end_lapsed_leases()
    assert (run_queued_jobs(), stored(job_id).status) == ([], "failed")


def test_a_restored_backup_runs_its_unfinished_jobs(submit, move_to, tmp_path):
    done = submit(word="done")
    run_queued_jobs()
    running, second, last = submit(word="running"), submit(), submit(priority=-1)
    attempts.start_next()
    back_up(tmp_path / "lab.backup")
    move_to("postgresql" if db.is_sqlite() else "sqlite")

    restore(tmp_path / "lab.backup")

    assert run_queued_jobs() == [running, second, last]
    assert [stored(job_id).result for job_id in (done, running)] == [{"word": "done"}, {"word": "running"}]


# As the first release named them, and where each is now.
FIRST_RELEASE_TASKS = {
    "app.builder.previews:preview": "preview",
    "app.forward.parts:find_groups": "find_groups",
    "app.forward.parts:simulate": "simulate_envelopes",
    "app.forward.parts:try_powers": "try_powers",
    "app.forward.service:run": "run_search",
    "app.gallery.rounds:draw_round": "draw_round",
    "app.imports.images:check": "check",
    "app.lineups.building:build": "build",
    "app.results.analyses:fit_model": "fit_model",
    "app.results.analyses:predict": "predict",
}
FIRST_RELEASE_STATES = {
    "queued": ("queued", None),
    "running": ("running", None),
    "no worker": (
        "failed",
        "No worker is running. This job will start once an admin has started `lineuplab worker`.",
    ),
    "failed": ("failed", "The data set has been deleted."),
}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_what_the_first_release_left_unfinished_runs_after_the_upgrade(move_to, database):
    from huey import PostgresHuey, SqliteHuey

    folder = Path(move_to(database)["LINEUPLAB_DATA_DIR"])
    same = {"priority": 0, "progress": 0, "attempts": 1, "created_at": "2026-01-01 00:00:00.000000"}
    preview = '{"fingerprint": "", "spec": {"null": {"kind": "permute"}, "plot": {"kind": "scatter"}}}'
    rows = [
        {"id": f"{path} {state}", "task": path, "status": status, "error": error, "arguments": preview} | same
        for path in FIRST_RELEASE_TASKS
        for state, (status, error) in FIRST_RELEASE_STATES.items()
    ]
    with db.schema_change() as connection:
        schema.upgrade(connection, "0001")
        connection.execute(table("jobs", *map(column, rows[0])).insert(), rows)
    if db.is_sqlite():
        huey = SqliteHuey("jobs", filename=f"{db.location()}-queue")
    else:
        huey = PostgresHuey("jobs", dsn=os.environ["LINEUPLAB_DATABASE_URL"])
    huey.task()(echo)(rows[0]["id"])
    huey.storage.close()

    schema.migrate()

    started = {each.job_id: jobs.TASKS[each.task].__name__ for each in iter(attempts.start_next, None)}
    assert started == {
        f"{path} {state}": function
        for path, function in FIRST_RELEASE_TASKS.items()
        for state in ("queued", "running", "no worker")
    }
    assert is_queue_empty() and not list(folder.glob("*-queue*"))


def test_a_lineup_that_the_first_release_left_queued_is_built(move_to):
    folder = Path(move_to("sqlite")["LINEUPLAB_DATA_DIR"])
    packed = Path(__file__).with_name("first_release") / "lineuplab.sqlite3.gz"
    (folder / "lineuplab.sqlite3").write_bytes(gzip.decompress(packed.read_bytes()))
    db.write_one(text("UPDATE lineups SET ready = false, image = NULL WHERE job_id IS NOT NULL"))
    left = db.write_one(text("UPDATE jobs SET status = 'queued'"))

    schema.migrate()

    assert [stored(job_id).status for job_id in run_queued_jobs()] == ["done"] * left
    with db.snapshot() as connection:
        assert set(connection.scalars(text("SELECT ready AND image IS NOT NULL FROM lineups"))) == {True}


def test_a_worker_knows_every_task():
    source = "".join(file.read_text() for file in (ROOT / "app").rglob("*.py"))
    listing = "import app.jobs.worker, app.jobs.service as jobs; print(*jobs.TASKS)"
    known = subprocess.run([sys.executable, "-c", listing], cwd=ROOT, capture_output=True, text=True)
    assert sorted(known.stdout.split()) == sorted(re.findall(r'@jobs\.task\("(\w+)"\)', source))
