"""docker-compose.yml's services as plain processes on loopback, behind the real Caddyfile."""

import json
import os
import re
import shutil
import ssl
import subprocess
from contextlib import ExitStack

import httpx2 as httpx
import pytest

from tests.support.installation import COMMAND, ROOT, Program, free_port, wait_until

PREFIX = "/stats/lineups"
# Nothing but one port on loopback, and no change to the machine's certificates.
CONFINED = (
    "{\nadmin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\n"
)


def compose_config(**variables):
    """`docker compose config`, which needs no Docker engine."""
    program = os.environ.get("DOCKER_COMPOSE") or shutil.which("docker-compose")
    if not program:
        pytest.skip("docker-compose is not installed; set DOCKER_COMPOSE to its path")
    command = [program, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=60)


class Deployment(ExitStack):
    def __init__(self, folder, database_url):
        super().__init__()
        if not shutil.which("caddy"):
            pytest.skip("Caddy is not installed")
        self.folder, domain = folder, f"127.0.0.1:{free_port()}"
        self.origin = f"https://{domain}"
        self.url = self.origin + PREFIX
        config = compose_config(POSTGRES_PASSWORD="unused", LINEUPLAB_DOMAIN=domain, LINEUPLAB_PATH=PREFIX)
        self.services = json.loads(config.stdout)["services"]
        self._local = {
            "LINEUPLAB_DATABASE_URL": database_url,
            "LINEUPLAB_DATA_DIR": str(folder),
            "LINEUPLAB_TRUSTED_PROXIES": "127.0.0.1",
        }
        self.variables = self.services["web"]["environment"] | self._local
        self.ports = [free_port() for _ in range(self.services["web"]["deploy"]["replicas"])]

    def _localise(self, words, port):
        text = json.dumps(words).replace("0.0.0.0", "127.0.0.1").replace("8000", str(port))
        return json.loads(text.replace("/tmp/", f"{self.folder}/"))

    def _run(self, name, port=0):
        service = self.services[name]
        arguments = [*COMMAND, *self._localise(service["command"], port)]
        log = self.folder / f"{name}-{port}.log"
        return self.enter_context(Program(arguments, service["environment"] | self._local, log))

    def is_healthy(self, name, port=0):
        _, *command = self._localise(self.services[name]["healthcheck"]["test"], port)
        command = [COMMAND[0] if word == "python" else word for word in command]
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0

    def start(self):
        assert self._run("migrate").process.wait(120) == 0, self.logs()
        assert not self.is_healthy("worker") and not self.is_healthy("web", self.ports[0])
        self.replicas = [self._run("web", port) for port in self.ports]
        self._run("worker")
        for name, port in [("worker", 0), *(("web", port) for port in self.ports)]:
            wait_until(lambda name=name, port=port: self.is_healthy(name, port), name, seconds=120, pause=0.5)

        caddyfile = self.folder / "Caddyfile"
        impatient = (ROOT / "Caddyfile").read_text().replace("lb_try_duration 10s", "lb_try_duration 1s")
        replicas = "to " + " ".join(f"127.0.0.1:{port}" for port in self.ports)
        without_dns, replaced = re.subn(r"dynamic a web 8000 \{[^}]*\}", replicas, impatient)
        assert replaced == 1
        caddyfile.write_text(CONFINED + without_dns.removeprefix("{\n"))
        home = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(self.folder))
        variables = self.services["caddy"]["environment"] | home
        self.enter_context(
            Program(["caddy", "run", "--config", caddyfile], variables, self.folder / "caddy.log")
        )
        wait_until(self._is_served, "Caddy")

    def _is_served(self):
        try:
            return self.client().get("/healthz").is_success
        except (OSError, httpx.TransportError):
            return False

    def client(self, address="127.0.0.1", base_url=None):
        """A visitor from one of loopback's addresses."""
        trusted = ssl.create_default_context(cafile=self.folder / "caddy/pki/authorities/local/root.crt")
        transport = httpx.HTTPTransport(verify=trusted, local_address=address)
        return self.enter_context(
            httpx.Client(base_url=base_url or self.url, transport=transport, trust_env=False, timeout=60)
        )

    def logs(self):
        return "\n".join(log.read_text() for log in self.folder.glob("*.log"))
