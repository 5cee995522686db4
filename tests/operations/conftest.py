import httpx2 as httpx
import pytest

from tests.service.conftest import (  # noqa: F401
    client,
    held_jobs,
    installation,
    postgres_template,
    researcher,
    sqlite_template,
    web_app,
)
from tests.support.installation import installation_variables, release_installation, use_installation


@pytest.fixture
def move_to(request, tmp_path_factory, monkeypatch):
    """A function that points this process at a new, bare installation, and gives its variables."""

    def move(database):
        database_url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
        variables = installation_variables(tmp_path_factory.mktemp(database), database_url)
        use_installation(monkeypatch, variables)
        return variables

    yield move
    release_installation()


@pytest.fixture
def connect(monkeypatch):
    """A function that gives a client of a real server, and points this process at its database."""
    clients = []

    def connect(server):
        use_installation(monkeypatch, server.variables)
        clients.append(httpx.Client(base_url=server.url, trust_env=False, timeout=60))
        return clients[-1]

    yield connect
    for each in clients:
        each.close()
    release_installation()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
