"""Streams from real web processes that share one database."""

import signal
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import httpx2 as httpx
import psutil
import psycopg
import pytest
from sqlalchemy import update

from app import db
from app.classroom import announcements
from app.orm import now
from app.studies.models import Study
from tests.support.classes import Teacher, listening
from tests.support.installation import Server
from tests.support.lab import SimulatedWitness, ok


@pytest.fixture
def other_process(installation):
    """A web process beside the tests' own, and a client of it."""
    folder = Path(installation["LINEUPLAB_DATA_DIR"])
    with (
        Server(folder, database_url=installation["LINEUPLAB_DATABASE_URL"]) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as far_client,
    ):
        yield server, far_client


def test_another_process_follows_every_stage_through_a_restart(client, researcher, other_process):
    server, far = other_process
    teacher = Teacher(researcher, researcher.lineups(3), timer_seconds=600)
    student = SimulatedWitness(client, teacher.study)

    with listening(far, student) as events:
        assert next(events) == {"version": 0, "stage": "lobby", "number": 1}
        ok(researcher.api("POST", f"{teacher.path}/open"))
        voting = next(events)
        image = ok(client.get(student.step()["image_url"])).content
        # From memory where the stream is open, and from the database anywhere else.
        for process in (far, client):
            assert process.get(voting["image_url"]).content == image
            assert process.get(f"{student.url}/class/{voting['trial_id'] + 1}/image").status_code == 404
        ok(far.post(f"{student.url}/answers", json={"trial_id": voting["trial_id"], "picks": [7]}))
        # Faster than another process can read them, yet each is an event.
        teacher.go("revealed", "next")
        assert [(event["stage"], event["number"]) for event in (next(events) for _ in range(3))] == [
            ("votes", 1),
            ("revealed", 1),
            ("voting", 2),
        ]
        student.answer()

        with ExitStack() as streams:
            process = psutil.Process(server.process.pid)
            threads = process.num_threads()
            for _ in range(30):
                assert next(streams.enter_context(listening(far, student)))["picks"] == [7]
            assert process.num_threads() < threads + 10
            assert sum(link.raddr[1:] == (db.database_url().port,) for link in process.net_connections()) < 10

        server.process.send_signal(signal.SIGTERM)
        assert list(events) == []
    server.process.wait(30)
    assert "graceful shutdown exceeded" not in server.log.read_text()

    # The timer runs out just after the restart, with no teacher at the controls.
    server.start()
    with db.write() as session:
        session.execute(update(Study).values(voting_ends_at=now() + timedelta(seconds=1)))
    with listening(far, student) as events:
        votes = next(event for event in events if event["stage"] != "voting")
        assert (votes["stage"], votes["number"], votes["picks"], votes["tallies"][6]) == ("votes", 2, [7], 1)
        assert teacher.screen()["version"] == votes["version"]
        teacher.go("revealed")
        assert next(events).items() >= {"real_panel": 7, "points": 2}.items()
        ok(researcher.api("POST", f"{teacher.path}/close"))
        assert [event["stage"] for event in events] == ["finished"]
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("installation", ["postgresql"], indirect=True)
def test_postgresql_notifies_of_each_change_even_after_losing_its_listener(researcher, client, monkeypatch):
    # With polling out of the way, and this process deaf to itself, only a notification can end the wait.
    monkeypatch.setattr("app.classroom.hub._POSTGRESQL_POLL_SECONDS", 3600)
    announcements.in_this_process.clear()
    teacher = Teacher(researcher)
    hub, address = client.app_state["hub"], db.database_url().set(drivername="postgresql")

    def hears(version, change):
        waiting = client.portal.start_task_soon(hub.wait_for_change, teacher.study["id"], version, 3600)
        time.sleep(0.3)
        assert not waiting.done()
        ok(change())
        try:
            waiting.result(30)
        finally:
            waiting.cancel()

    hears(0, lambda: researcher.api("POST", f"{teacher.path}/open"))
    hears(1, lambda: teacher.press("votes"))
    with psycopg.connect(address.render_as_string(False), autocommit=True) as connection:
        listeners = "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"
        assert connection.execute(f"SELECT pg_terminate_backend(pid) {listeners}").fetchall() == [(True,)]
    hears(2, lambda: teacher.press("revealed"))
    hears(3, lambda: researcher.api("POST", f"{teacher.path}/close"))
