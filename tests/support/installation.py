"""Throwaway installations: in this process, or served by a real `lineuplab serve`."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2 as httpx

from app import db
from app.jobs import service as jobs
from app.settings import settings
from app.web import throttle

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "app"]


def installation_variables(folder, database_url="", public_url="", **more):
    named = {"data_dir": folder, "database_url": database_url, "public_url": public_url, **more}
    return {f"LINEUPLAB_{name.upper()}": str(value) for name, value in named.items()}


def use_installation(monkeypatch, variables):
    """Point this process's database and settings at an installation."""
    release_installation()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def release_installation():
    if db.engine.cache_info().currsize:
        db.engine().dispose()
    if jobs.queue.cache_info().currsize:
        jobs.queue()[0].storage.close()
    for cached in (settings, db.database_url, db.engine, jobs.queue):
        cached.cache_clear()
    throttle.storage.reset()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return outcome


class Server:
    """`lineuplab serve` on loopback, in a process group of its own."""

    def __init__(self, folder, *arguments, command=COMMAND, cwd=ROOT, port=None, **variables):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = installation_variables(folder, **variables)
        self.log = Path(folder) / f"server-{self.port}.log"
        self._arguments = [*command, "serve", "--port", str(self.port), *arguments]
        self._cwd = cwd

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._arguments,
                cwd=self._cwd,
                env=os.environ | self.variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self._is_ready, "the server to start")
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
