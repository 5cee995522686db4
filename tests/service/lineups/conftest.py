import pytest

from app.jobs import service as jobs


@pytest.fixture
def held_jobs(client, monkeypatch):
    """The ids of jobs that wait until the test runs them."""
    held = []
    monkeypatch.setattr(jobs, "enqueue", lambda job_id, priority: held.append(job_id))
    return held
