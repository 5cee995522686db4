"""One real server and one Chromium for all the tests; each test has its own researcher."""

import httpx2 as httpx
import pytest

from tests.support.browsing import Pages, chromium
from tests.support.installation import Server, release_installation, use_installation
from tests.support.lab import Researcher


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def client(server, monkeypatch):
    use_installation(monkeypatch, server.variables)
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        yield client
    release_installation()


@pytest.fixture
def researcher(client):
    return Researcher(client)


@pytest.fixture
def pages(browser, server):
    with Pages(browser, server.url) as pages:
        yield pages
