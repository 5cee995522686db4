"""The process that runs jobs: Huey's consumer, with its threads, polling and signals."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from huey import BlackHoleHuey
from huey.consumer import ConsumerStopped

import app.tasks  # noqa: F401
from app import chores, systems
from app.jobs import attempts
from app.settings import settings

# One thread is spare. It takes small jobs, once each of the others has been at its job for this long.
_SPARE_AFTER_SECONDS = 1
_CHORES_EVERY_SECONDS = 60

_log = logging.getLogger(__name__)
# It stores nothing itself: `_next_task` reads the queue, and results go into the jobs table.
_huey = BlackHoleHuey("jobs", results=False)
_under_way: list[attempts.Attempt] = []
# So that no thread starts a job while the others are being handed back.
_starting = threading.Lock()


@_huey.task()  # type: ignore[untyped-decorator]
def _run(attempt: attempts.Attempt) -> None:
    try:
        attempts.run(attempt)
    finally:
        _under_way.remove(attempt)
        systems.give_memory_back()


def _next_task() -> Any:
    with _starting:
        running = _under_way.copy()
        is_spare = len(running) >= settings().job_threads
        if is_spare and time.monotonic() - running[-1].started < _SPARE_AFTER_SECONDS:
            return None
        if (attempt := attempts.start_next(only_small=is_spare)) is None:
            return None
        _under_way.append(attempt)
    return _run.s(attempt)


def _watch_leases(health_file: Path | None) -> None:
    while True:
        try:
            attempts.end_lapsed_leases()
            if health_file:
                health_file.touch()
        except Exception as error:
            _log.warning("Could not look for abandoned jobs: %s", getattr(error, "orig", error))
        time.sleep(min(5, settings().job_lease_seconds / 2))


def _do_chores() -> None:
    while True:
        time.sleep(_CHORES_EVERY_SECONDS)
        try:
            chores.tidy()
        except Exception as error:
            _log.warning("Could not tidy up: %s", getattr(error, "orig", error))


def _rest_when_allowed(stop: threading.Event, may_rest: Callable[[], bool], patience: int) -> None:
    seconds = 0
    while not stop.wait(1):
        seconds = seconds + 1 if may_rest() else 0
        if seconds > patience:
            stop.set()


def work(
    health_file: Path | None = None, may_rest: Callable[[], bool] | None = None, patience: int = 0
) -> NoReturn:
    """Runs until it is stopped, or until `may_rest` has said so for `patience` seconds."""
    systems.give_way_to_other_processes()  # Witnesses come before builds.
    # `_watch_leases` reports an outage in one line; Huey would add several tracebacks a second.
    logging.getLogger("huey.consumer").setLevel(logging.CRITICAL)
    _huey.dequeue = _next_task
    consumer = _huey.create_consumer(
        workers=settings().job_threads + 1,
        periodic=False,
        scheduler_interval=60,
        initial_delay=0.02,
        max_delay=0.1,
        shutdown_timeout=1,
    )
    threading.Thread(target=_watch_leases, args=[health_file], daemon=True).start()
    threading.Thread(target=_do_chores, daemon=True).start()
    # Not `consumer.run()`, which on SIGHUP runs the command line again: under `serve`, a second server.
    consumer.start()
    if may_rest:
        resting = [consumer.stop_flag, may_rest, patience]
        threading.Thread(target=_rest_when_allowed, args=resting, daemon=True).start()
    checked_at = time.monotonic()
    with suppress(ConsumerStopped):
        while True:
            checked_at = consumer.loop(checked_at)
    with _starting:
        for attempt in _under_way.copy():
            attempts.hand_back(attempt)
        # A job's thread may be inside native code, which an orderly exit would pull away from under it.
        sys.stderr.flush()
        os._exit(0)
