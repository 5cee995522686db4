"""Each test gets an empty installation, once on each database. Jobs run as soon as they are committed."""

import shutil

import pytest
from fastapi.testclient import TestClient

from app import schema
from app.main import create_app
from tests.support.installation import installation_variables, release_installation, use_installation
from tests.support.jobs import hold_jobs, run_jobs_on_commit
from tests.support.lab import Researcher


def _migrate(folder, database_url=""):
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_installation(monkeypatch, installation_variables(folder, database_url))
        schema.migrate()
        release_installation()


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    _migrate(folder)
    return folder


@pytest.fixture(scope="session")
def postgres_template(postgres, tmp_path_factory):
    database_url = postgres.new_database()
    _migrate(tmp_path_factory.mktemp("template"), database_url)
    return database_url.rpartition("/")[2]


@pytest.fixture(params=["sqlite", "postgresql"])
def installation(request, tmp_path, monkeypatch):
    """The environment variables of a migrated installation, which this process now uses."""
    folder, database_url = tmp_path / "installation", ""
    if request.param == "sqlite":
        shutil.copytree(request.getfixturevalue("sqlite_template"), folder)
    else:
        folder.mkdir()
        database_url = request.getfixturevalue("postgres").new_database(
            request.getfixturevalue("postgres_template")
        )
    variables = installation_variables(folder, database_url)
    use_installation(monkeypatch, variables)
    yield variables
    release_installation()


@pytest.fixture(scope="session")
def web_app():
    return create_app()


@pytest.fixture
def client(installation, web_app, monkeypatch):
    run_jobs_on_commit(monkeypatch)
    with TestClient(web_app, follow_redirects=False) as client:
        yield client


@pytest.fixture
def researcher(client):
    return Researcher(client, "researcher@example.org")


@pytest.fixture
def held_jobs(client, monkeypatch):
    """The ids of jobs that wait until the test runs them."""
    return hold_jobs(monkeypatch)
