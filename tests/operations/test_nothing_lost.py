"""Real servers meet real failures while simulated witnesses answer."""

import os
import random
import resource
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx2 as httpx
import psutil
import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select

from app import db
from app.studies.models import StudyLineup
from app.witnesses.models import Answer, Witness
from tests.operations.test_job_recovery import HeldJob
from tests.operations.waiting_job import COMMAND
from tests.support.browsing import Pages, chromium, pick
from tests.support.installation import ROOT, Server, Worker, wait_until
from tests.support.lab import Researcher, SimulatedWitness
from tests.support.postgres import Cluster

WITNESSES, TRIALS = 8, 12


class Crowd:
    """Witnesses who, like the page, send each answer again until the server has replied."""

    def __init__(self, client, researcher):
        study = researcher.study(researcher.lineups(TRIALS))
        self.witnesses = [SimulatedWitness(client, study) for _ in range(WITNESSES)]
        self.acknowledged, self.failures = {}, []
        self._allowance, self._leaving = threading.Semaphore(0), threading.Event()

    def _persist(self, request):
        for _ in range(600):
            try:
                response = request()
                if response.status_code == 200:
                    return response.json()
                assert response.status_code == 503, response.text
                self.failures.append(response.json()["detail"])
            except httpx.TransportError as error:
                self.failures.append(error)
            assert not self._leaving.wait(0.2)
        raise TimeoutError

    def _answer_all(self, witness):
        for _ in range(TRIALS):
            step = self._persist(lambda: witness.client.get(f"{witness.url}/trial"))
            picks = [random.Random(step["trial_id"]).randint(1, 20)]
            assert self._allowance.acquire(timeout=120) and not self._leaving.is_set()
            self._persist(lambda step=step, picks=picks: witness.send(step, picks))
            self.acknowledged[step["trial_id"]] = picks

    def let_answer(self, count):
        """Returns while half are still on their way. Others wait, so a quick machine has some left."""
        target = len(self.acknowledged) + count // 2
        self._allowance.release(count)
        wait_until(lambda: len(self.acknowledged) >= target, "answers")

    def meet_failure(self):
        self.failures.clear()
        self._allowance.release(WITNESSES)
        wait_until(lambda: self.failures, "a witness to meet the failure")

    @contextmanager
    def answering(self):
        with ThreadPoolExecutor(WITNESSES) as pool:
            threads = [pool.submit(self._answer_all, witness) for witness in self.witnesses]
            try:
                yield
            except BaseException:
                self._leaving.set()
                raise
            finally:
                self._allowance.release(WITNESSES * TRIALS)
            for thread in threads:
                thread.result()
        assert len(self.acknowledged) == WITNESSES * TRIALS
        assert stored_answers() == self.acknowledged
        with db.read() as session:
            assert session.scalar(select(func.count()).where(Witness.ending == "completed")) == WITNESSES
            assert set(session.scalars(select(StudyLineup.coverage))) == {WITNESSES}


def stored_answers():
    with db.read() as session:
        return dict(session.execute(select(Answer.trial_id, Answer.screen_picks)).all())


def lineuplab(variables, *arguments):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | variables, cwd=ROOT, capture_output=True, text=True, timeout=120
    )


@contextmanager
def full_disk(server):
    """No file of the server's may grow, and SQLite writes by adding to its log."""
    process = psutil.Process(server.process.pid)
    limits = process.rlimit(resource.RLIMIT_FSIZE)
    log = server.log.with_name("lineuplab.sqlite3-wal")
    process.rlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 6000, limits[1]))
    yield
    process.rlimit(resource.RLIMIT_FSIZE, limits)


def test_each_acknowledged_answer_outlives_sigkill(tmp_path, database_url, connect):
    with Server(tmp_path, "--workers", "2", database_url=database_url) as server, ExitStack() as later:
        client = connect(server)
        crowd = Crowd(client, Researcher(client))
        # With no connection left open, what SQLite reads next has come through its recovery.
        db.engine().dispose()
        with crowd.answering():
            crowd.let_answer(60)
            server.kill()
            crowd.meet_failure()
            assert crowd.acknowledged.items() <= stored_answers().items()
            later.enter_context(Server(tmp_path, port=server.port, database_url=database_url))


def test_a_backup_of_a_busy_server_restores_into_postgresql(tmp_path, connect, move_to):
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        client = connect(server)
        crowd = Crowd(client, Researcher(client))
        with crowd.answering():
            crowd.let_answer(20)
            before = dict(crowd.acknowledged)
            backup = pool.submit(lineuplab, server.variables, "backup", tmp_path / "lab.backup")
            for _ in range(WITNESSES * TRIALS - 20):
                if not backup.done():
                    crowd.let_answer(1)
                    threading.Event().wait(0.04)
    assert "accounts: 1" in backup.result().stdout, backup.result().stderr

    variables = move_to("postgresql")
    assert lineuplab(variables, "restore", tmp_path / "lab.backup").returncode == 0
    assert before.items() <= stored_answers().items() <= crowd.acknowledged.items()
    with db.read() as session:
        assert session.scalar(select(func.sum(Witness.cursor - 1))) == len(stored_answers())


@pytest.mark.usefixtures("postgres")
def test_witnesses_and_jobs_outlast_a_crash_of_postgresql(tmp_path, connect):
    with (
        Cluster() as cluster,
        Server(tmp_path, database_url=cluster.url("postgres"), job_lease_seconds=2) as server,
        Worker(server.variables, COMMAND) as worker,
    ):
        client = connect(server)
        researcher = Researcher(client)
        crowd, job = Crowd(client, researcher), HeldJob(researcher, tmp_path)
        job.process_of_run(1)
        with crowd.answering():
            crowd.let_answer(60)
            cluster.stop()
            job.release()
            crowd.meet_failure()
            assert client.get("/healthz").status_code == 503
            cluster.start()
        assert set(crowd.failures) == {"The database is unavailable. Try again in a moment."}
        job.reaches("done")
        HeldJob(researcher, tmp_path).reaches("done")
        assert worker.process.poll() is None
    logs = server.log.read_text()
    assert "POST /api/v1/witness/-/answers 503" in logs
    assert not [witness for witness in crowd.witnesses if witness.token in logs]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="only Linux can limit another process")
def test_on_a_full_disk_nothing_unsaved_is_acknowledged_and_the_page_keeps_the_pick(tmp_path, connect):
    with Server(tmp_path) as server, chromium() as browser, Pages(browser, server.url) as pages:
        client = connect(server)
        researcher = Researcher(client)
        study = researcher.study(researcher.lineups(2))
        page = pages.open(f"/join/{study['code']}", phone=True)
        page.locator("main button.primary").click()
        expect(page.get_by_role("button", name="Plot 4", exact=True)).to_be_visible()

        with full_disk(server):
            with page.expect_response("**/answers") as refused:
                pick(page, 4)
            assert refused.value.status == 503
            expect(page.locator("#connection")).not_to_be_empty()
            with page.expect_response("**/answers") as after_reload:
                page.reload()
            assert after_reload.value.status == 503
            assert stored_answers() == {}

        assert list(wait_until(stored_answers, "the page to send the pick again").values()) == [[4]]
        expect(page.locator("#connection")).to_be_empty()
        expect(page.get_by_role("button", name="Plot 4", exact=True)).to_be_visible()
