"""Heavy work that a request waits for, kept from the web process's memory and interpreter lock."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from app import systems
from app.errors import Unavailable
from lineuplab.tables.isolation import Stopped, run_apart

T = TypeVar("T")

_turns = threading.Semaphore(2)


def apart(job: Callable[[], T]) -> T:
    """The result of a picklable job. A process takes a second or two to start, so keep light work here."""
    with _turns:
        try:
            return run_apart(partial(_after_witnesses, job))
        except Stopped:
            raise Unavailable("The server could not finish this. It may have run out of memory.") from None


def _after_witnesses(job: Callable[[], T]) -> T:
    systems.give_way_to_other_processes()
    return job()
