"""The processes that `serve` starts. None outlives it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOP_SECONDS = 3


def leave_with_parent() -> None:
    """Even a parent that is killed outright leaves no child on its port or its database."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(0)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait, args=[parent], daemon=True).start()


def _worker_process(memory_is_wanted: Callable[[], bool] | None) -> None:
    # Ctrl-C reaches the whole group, and would end the slow imports with a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    leave_with_parent()

    from app.jobs.worker import work

    work(memory_is_wanted=memory_is_wanted)


@contextmanager
def supervised(memory_is_wanted: Callable[[], bool] | None = None) -> Iterator[None]:
    """Keep one worker process alive for as long as the block runs."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            worker = multiprocessing.get_context("spawn").Process(
                target=_worker_process, args=[memory_is_wanted]
            )
            worker.start()
            while not stopping.wait(1) and worker.is_alive():
                pass
            worker.terminate()
            worker.join(_STOP_SECONDS)
            worker.kill()
            worker.join()

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
