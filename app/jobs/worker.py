"""The process that runs jobs."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from huey.consumer import ConsumerStopped

import app.schema  # noqa: F401
from app import db
from app.jobs import recovery
from app.jobs.service import hand_back, queue
from app.settings import settings


def work(
    health_file: Path | None = None, may_rest: Callable[[], bool] | None = None, patience: int = 0
) -> NoReturn:
    """Runs until it is stopped, or until `may_rest` has said so for `patience` seconds."""

    def sweep() -> None:
        recovery.sweep()
        if health_file:
            health_file.touch()

    def rest_when_allowed(is_allowed: Callable[[], bool]) -> None:
        seconds = 0
        while not consumer.stop_flag.wait(1):
            seconds = seconds + 1 if is_allowed() else 0
            if seconds > patience:
                consumer.stop_flag.set()

    if hasattr(os, "nice"):
        os.nice(10)  # Witnesses come before builds.
    # The sweep reports an outage in one line; Huey would add several tracebacks a second.
    logging.getLogger("huey.consumer").setLevel(logging.CRITICAL)
    consumer = queue()[0].create_consumer(
        workers=settings().job_threads,
        periodic=False,
        scheduler_interval=60,
        initial_delay=0.02,
        # SQLite is polled. PostgreSQL notifies, so there this is only the pause after an error.
        max_delay=0.1 if db.is_sqlite() else 1,
        shutdown_timeout=1,
    )
    threading.Thread(target=recovery.repeat, args=[sweep], daemon=True).start()
    # Not `consumer.run()`, which on SIGHUP runs the command line again: under `serve`, a second server.
    consumer.start()
    if may_rest:
        threading.Thread(target=rest_when_allowed, args=[may_rest], daemon=True).start()
    checked_at = time.monotonic()
    with suppress(ConsumerStopped):
        while True:
            checked_at = consumer.loop(checked_at)
    hand_back()
    # A job's thread may be inside native code, which an orderly exit would pull away from under it.
    sys.stderr.flush()
    os._exit(0)
