import os
import signal
from pathlib import Path

import psutil
import pytest

from app import db
from app.jobs import service as jobs
from app.jobs.attempts import WORKER_DIED
from app.jobs.models import NO_WORKER, Job
from tests.operations.waiting_job import COMMAND, wait_for_release
from tests.support.installation import Server, Worker, wait_until
from tests.support.lab import Researcher, SimulatedWitness, ok


class HeldJob:
    def __init__(self, researcher, folder):
        self.researcher, self.folder = researcher, Path(folder)
        (self.folder / "runs").touch()
        with db.write() as session:
            self.id = jobs.submit(
                session, wait_for_release, owner_id=researcher.user.id, folder=str(folder)
            ).id

    def state(self):
        return ok(self.researcher.api("GET", f"/jobs/{self.id}"))

    def reaches(self, status):
        return wait_until(lambda: (state := self.state())["status"] == status and state, f"a {status} job")

    def process_of_run(self, number):
        runs = wait_until(lambda: (self.folder / "runs").read_text().split()[number - 1 :], f"run {number}")
        return int(runs[0])

    def release(self):
        (self.folder / "release").touch()


def test_a_job_that_kills_its_worker_runs_once_more_and_then_offers_a_retry(tmp_path, connect):
    with Server(tmp_path, command=COMMAND, job_lease_seconds=2) as server:
        job = HeldJob(Researcher(connect(server)), tmp_path)
        for run in (1, 2):
            os.kill(job.process_of_run(run), signal.SIGKILL)
        wait_until(lambda: job.state()["error"] == WORKER_DIED, "the job to fail")

        job.release()
        ok(job.researcher.api("POST", f"/jobs/{job.id}/retry"))
        assert job.reaches("done")["error"] is None


def test_an_idle_worker_gives_its_memory_back_only_during_a_class(tmp_path, connect):
    with Server(tmp_path, command=COMMAND, job_lease_seconds=2) as server:
        researcher = Researcher(connect(server))
        job = HeldJob(researcher, tmp_path)
        job.release()
        worker = psutil.Process(job.process_of_run(1))
        job.reaches("done")
        with pytest.raises(psutil.TimeoutExpired):
            worker.wait(1.5)

        SimulatedWitness(researcher.client, researcher.study(live=True))
        worker.wait(60)
        HeldJob(researcher, tmp_path).reaches("done")
        assert stop(server, os.kill, signal.SIGTERM)


def test_a_job_says_so_when_no_worker_comes_back_and_runs_when_one_does(tmp_path, postgres, connect):
    with Server(tmp_path, database_url=postgres.new_database(), job_lease_seconds=1) as server:
        with Worker(server.variables, COMMAND):
            job = HeldJob(Researcher(connect(server)), tmp_path)
            wait_until(lambda: job.state()["progress"] == 0.5, "the job to be under way")
        assert job.reaches("failed")["error"] == NO_WORKER

        job.release()
        with Worker(server.variables, COMMAND):
            assert job.reaches("done")["error"] is None


def test_ctrl_c_stops_everything_quietly_and_hands_the_job_back(tmp_path, connect):
    with Server(tmp_path, command=COMMAND) as server:
        job = HeldJob(Researcher(connect(server)), tmp_path)
        job.process_of_run(1)
        stop(server, os.killpg, signal.SIGINT)

    with db.read() as session:
        stored = session.get(Job, job.id)
    assert (stored.status, stored.attempts) == ("queued", 0)


def test_no_process_outlives_a_killed_server(tmp_path):
    with Server(tmp_path, "--workers", "2") as server:
        assert len(stop(server, os.kill, signal.SIGKILL)) > 2


def stop(server, send, number):
    """Signal the server, wait until it and its children have left quietly, and give those."""
    children = psutil.Process(server.process.pid).children(recursive=True)
    send(server.process.pid, number)
    assert server.process.wait(30) == (-number if number == signal.SIGKILL else 0)
    wait_until(lambda: not any(map(is_alive, children)), "the children to leave")
    assert "Traceback" not in server.log.read_text()
    return children


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
