import json
import os
import re
import shutil
import subprocess
from collections import Counter, deque
from contextlib import ExitStack
from html.parser import HTMLParser
from itertools import islice
from urllib.parse import urldefrag, urljoin, urlsplit

import pytest
from playwright.sync_api import expect
from starlette.requests import Request

from app.web.responses import qr_code
from app.web.throttle import client_address
from tests.operations.deployment import PREFIX, Deployment, compose_config
from tests.operations.test_backups import SPEC
from tests.support.browsing import Pages, chromium, pick
from tests.support.installation import ROOT, release_installation, use_installation, wait_until
from tests.support.lab import PASSWORD, Researcher, SimulatedWitness, csrf_in, ok

REQUIRED = {"POSTGRES_PASSWORD": "p@ss:w/rd", "LINEUPLAB_DOMAIN": "lab.example.edu"}


@pytest.mark.parametrize("name", REQUIRED)
def test_compose_has_no_default_secret_or_domain(name):
    refused = compose_config(**REQUIRED | {name: ""})
    assert refused.returncode and name in refused.stderr


def test_only_the_proxy_is_exposed_and_trusted():
    services = json.loads(compose_config(**REQUIRED).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    settings = services["web"]["environment"]
    assert settings["LINEUPLAB_TRUSTED_PROXIES"] == services["caddy"]["networks"]["front"]["ipv4_address"]
    assert settings["LINEUPLAB_PUBLIC_URL"] == "https://lab.example.edu"
    assert settings["PGPASSWORD"] == services["db"]["environment"]["POSTGRES_PASSWORD"] == "p@ss:w/rd"
    for name in ("web", "worker"):
        assert services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"


@pytest.mark.skipif(not shutil.which("caddy"), reason="Caddy is not installed")
def test_without_a_prefix_caddy_sends_every_path_to_the_replicas():
    variables = os.environ | REQUIRED | {"LINEUPLAB_PATH": ""}
    adapted = subprocess.check_output(["caddy", "adapt"], cwd=ROOT, env=variables, text=True)
    assert '"dynamic_upstreams":{"name":"web","port":"8000","refresh":5000000000,"source":"a"}' in adapted
    assert '"path":["/","/*"]' in adapted


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    with Deployment(folder, postgres.new_database()) as site, pytest.MonkeyPatch.context() as monkeypatch:
        site.start()
        use_installation(monkeypatch, site.variables)
        yield site
        release_installation()


@pytest.fixture
def client(site):
    return site.client()


@pytest.fixture
def researcher(client):
    return Researcher(client)


class Addresses(HTMLParser):
    """Those that a browser would fetch or a person follow, and every other attribute that holds one."""

    def __init__(self, html):
        super().__init__()
        self.followed, self.others = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name in ("href", "src", "data-job"):
                self.followed.append(value)
            elif name != "value" and (value or "").startswith("/"):
                self.others.append(value)


def crawl(site, researcher, starts):
    """Fetch the first address of each shape, and give what came back."""
    waiting, shapes, fetched = deque(site.url + path for path in starts), Counter(), {}
    while waiting:
        address = waiting.popleft()
        assert (address + "/").startswith(site.url + "/"), f"{address} lacks the prefix"
        path = urlsplit(address).path.removeprefix(PREFIX)
        shape = re.sub(
            r"(?<=/gallery/)[^/]+|(?<=/lessons/)[^/]+|\b[b-z][b-df-hj-np-tv-z2-9]{11}\b|\d+", "*", path
        )
        shapes[shape] += 1
        if path in fetched or (shapes[shape] > 1 and path not in starts):
            continue
        assert len(fetched) < 400
        response = fetched[path] = researcher.get(address)
        assert response.status_code < 400, f"{address}: {response.status_code} {response.text[-600:]}"
        found = [response.headers["location"]] if response.is_redirect else []
        if response.headers.get("content-type", "").startswith("text/html"):
            page = Addresses(response.text)
            assert not [other for other in page.others if not other.startswith(PREFIX)], address
            found += page.followed
        elif path.endswith(".js"):
            found += re.findall(r'(?:from|import) "([^"]+)"', response.text)
        whole = [urldefrag(urljoin(address, each)).url for each in found]
        waiting += [each for each in whole if urlsplit(each).hostname == "127.0.0.1"]
    return fetched


def test_every_page_link_and_qr_code_works_under_the_prefix(site, client):
    researcher = Researcher(client, admin=True)
    rows = "x,y\n" + "".join(f"{number},{number * number % 11}\n" for number in range(20))
    dataset = ok(researcher.api("POST", "/datasets", files={"file": ("simulated.csv", rows)}))
    lineup = ok(researcher.api("POST", "/lineups", json={"dataset_id": dataset["id"], "spec": SPEC}))
    wait_until(
        lambda: ok(researcher.api("GET", f"/lineups/{lineup['id']}"))["status"] == "ready", "the worker"
    )
    study, lecture = researcher.study([lineup["id"]]), researcher.study(live=True)
    witness = SimulatedWitness(client, study)
    assert ok(client.get(site.origin + witness.step()["image_url"])).content.startswith(b"\x89PNG")
    ok(witness.send(witness.step(), [1]))
    here, hall = f"/studies/{study['id']}", f"/studies/{lecture['id']}"

    fetched = crawl(site, researcher, ["", f"/lineups/{lineup['id']}", here, hall, "/join", "/login"])

    assert {f"{here}/results", f"{hall}/projector", "/gallery", "/static/js/witness/trial.js"} <= set(fetched)
    link = re.search(rf"{site.url}/join/{study['code']}\?k=\w+", fetched[here].text)[0]
    assert fetched[f"{here}/qr.svg"].content == qr_code(link).body
    assert fetched[f"{hall}/remote/qr.svg"].content == qr_code(f"{site.url}{hall}/remote").body
    assert client.get(site.origin + "/elsewhere").headers["location"] == PREFIX + "/"


def test_signing_in_sets_a_secure_cookie_for_the_prefix_alone(client, researcher):
    form = client.get("/studies", follow_redirects=True)
    fields = {"csrf": csrf_in(form.text), "email": researcher.email, "password": PASSWORD, "next": "/studies"}
    signed_in = client.post("/login", data=fields)
    assert signed_in.headers["location"] == f"{PREFIX}/studies"
    assert {f"Path={PREFIX}/", "Secure", "HttpOnly"} <= set(signed_in.headers["set-cookie"].split("; "))
    assert client.get("/studies").status_code == 200


def test_a_change_of_stage_reaches_the_streams_of_every_replica(site, client, researcher):
    lecture = researcher.study(live=True)
    witness = SimulatedWitness(client, lecture)
    direct = [site.client(base_url=f"http://127.0.0.1:{port}{PREFIX}") for port in site.ports]
    with ExitStack() as stack:
        opened = [
            stack.enter_context(each.stream("GET", f"{witness.url}/events")) for each in [client, *direct]
        ]
        streams = [
            (line for line in islice(each.iter_lines(), 16) if line.startswith("data:")) for each in opened
        ]
        assert all('"voting"' in next(stream) for stream in streams)
        ok(researcher.api("POST", f"/studies/{lecture['id']}/stage", json={"stage": "votes"}))
        assert all('"votes"' in next(stream) for stream in streams)


def test_a_phone_votes_in_a_class_and_the_projector_follows(site, researcher):
    lecture = researcher.study(researcher.lineups(2), live=True)
    answered = []
    with chromium() as browser, Pages(browser, site.origin) as pages:
        projector = pages.open(researcher=researcher, ignore_https_errors=True)
        phone = pages.open(phone=True, ignore_https_errors=True)
        for page in (projector, phone):
            page.on("response", lambda response: answered.append((response.url, response.status)))
        projector.goto(f"{site.url}/studies/{lecture['id']}/projector")
        phone.goto(f"{site.url}/join/{lecture['code']}")
        phone.locator("main button.primary").click()
        with phone.expect_response("**/answers"):
            pick(phone, 7)
        for move, stage in (("revealed", "revealed"), ("next", "voting")):
            ok(researcher.api("POST", f"/studies/{lecture['id']}/stage", json={"stage": move}))
            expect(projector.locator(".slide")).to_have_attribute("data-stage", stage)
        expect(phone.get_by_role("button", name="Plot 3", exact=True)).to_be_enabled()
        pick(phone, 3)
    fetched = [(address, status) for address, status in answered if not address.startswith("blob:")]
    assert not [each for each in fetched if not each[0].startswith(site.url) or each[1] >= 400]


def test_a_forwarded_address_is_believed_only_from_the_proxy(site):
    def statuses(client, tries):
        claims = [{"X-Forwarded-For": f"127.0.1.{number}"} for number in range(tries)]
        return {client.post("/api/v1/join/CCCCCC", json={}, headers=claim).status_code for claim in claims}

    # Wrong codes are throttled by address, so a believed lie would never be throttled.
    assert 429 in statuses(site.client("127.0.0.71"), 70)
    assert statuses(site.client("127.0.0.72"), 4) == {404}
    assert 429 in statuses(site.client("127.0.0.73", f"http://127.0.0.1:{site.ports[0]}{PREFIX}"), 45)


def test_a_replica_may_die_and_no_log_holds_a_token_or_an_address(site, researcher):
    client = site.client("127.0.0.77")
    witness = SimulatedWitness(client, researcher.study(live=True))
    for path in (
        f"{witness.url}/typo",
        f"/witnes/{witness.token}",
        "/join/CCCCCC?pid=R-77",
        "/join/C&pid=R-77",
    ):
        assert client.get(path).status_code >= 400

    # The last test here, since the replicas stay dead. Caddy would log both the broken stream and the 502.
    step = witness.step()
    with client.stream("GET", f"{witness.url}/events"):
        site.replicas[0].kill()
        # Caddy may give up on a POST that met the dead replica. The witness's page sends it again.
        assert any(witness.send(step, [1]).is_success for _ in range(30))
        site.replicas[1].kill()
        assert witness.send(step, [1]).status_code == 502

    logs = site.logs()
    assert f"GET {PREFIX}/api/v1/witness/-/typo 404" in logs
    assert not [secret for secret in (witness.token, "127.0.0.7", "R-77", "Traceback") if secret in logs], (
        logs
    )


def test_the_proxy_meets_ipv6_visitors_under_their_own_addresses():
    config = json.loads(compose_config(**REQUIRED).stdout)
    networks = [config["networks"][name] for name in config["services"]["caddy"]["networks"]]
    assert [network.get("enable_ipv6") for network in networks if not network.get("internal")] == [True]


def test_one_ipv6_network_is_one_visitor():
    def address(host):
        return client_address(Request({"type": "http", "client": (host, 1)}))

    assert address("2001:db8:0:1::5") == address("2001:db8:0:1:ffff::6") != address("2001:db8:0:2::5")
    assert address("::ffff:192.0.2.1") == address("192.0.2.1") != address("::ffff:192.0.2.2")
