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


def work(health_file: Path | None = None, memory_is_wanted: Callable[[], bool] | None = None) -> NoReturn:
    """While memory is wanted, an idle worker that jobs have made large exits, for a fresh one to follow."""
    has_worked = threading.Event()
    queue()[0].post_execute()(lambda *_: has_worked.set())

    def sweep() -> None:
        recovery.sweep()
        if health_file:
            health_file.touch()
        if memory_is_wanted and has_worked.is_set() and recovery.is_idle() and memory_is_wanted():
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
    checked_at = time.monotonic()
    with suppress(ConsumerStopped):
        while True:
            checked_at = consumer.loop(checked_at)
    hand_back()
    # A job's thread may be inside native code, which an orderly exit would pull away from under it.
    sys.stderr.flush()
    os._exit(0)
