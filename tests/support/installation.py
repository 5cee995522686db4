"""Throwaway installations: in this process, or served by a real `lineuplab serve`."""

import asyncio
import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2 as httpx

from app import db
from app.settings import settings
from app.web import throttle

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "app"]
# Loading the usual ones for each poll would take the CPU from the server that is starting.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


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
    for cached in (settings, db.database_url, db.engine):
        cached.cache_clear()
    throttle.storage.reset()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
    return outcome


def run_async(coroutine):
    """On a thread of its own, since Playwright may have left a loop running on this one."""
    with ThreadPoolExecutor(1) as elsewhere:
        return elsewhere.submit(asyncio.run, coroutine).result()


class Program:
    """A process in a group of its own, with its output in a file."""

    def __init__(self, arguments, variables, log, cwd=ROOT):
        self._arguments, self.variables, self.log, self._cwd = arguments, variables, log, cwd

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
        return self

    def kill(self):
        if self.process.poll() is None:
            if os.name == "posix":
                os.killpg(self.process.pid, signal.SIGKILL)
            else:
                self.process.kill()  # Its children leave with it.
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Worker(Program):
    """`lineuplab worker`."""

    def __init__(self, variables, command=COMMAND):
        super().__init__(
            [*command, "worker"], variables, Path(variables["LINEUPLAB_DATA_DIR"]) / "worker.log"
        )


class Server(Program):
    """`lineuplab serve` on loopback."""

    def __init__(self, folder, *arguments, command=COMMAND, cwd=ROOT, port=None, **variables):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(
            [*command, "serve", "--port", str(self.port), *arguments],
            installation_variables(folder, **variables),
            Path(folder) / f"server-{self.port}.log",
            cwd,
        )

    def start(self):
        super().start()
        try:
            wait_until(self._is_ready, "the server to start")
        except BaseException:
            self.kill()
            raise
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text("utf-8")
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False, verify=_NO_CERTIFICATES).is_success
        except httpx.TransportError:
            return False
