"""Runs a function in a process of its own, under a cap on memory and time.

A few bytes of a workbook or an R file can make a parser ask for gigabytes, or crash it, and no check made
beforehand covers every way.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar, cast

from lineuplab.errors import InputError

T = TypeVar("T")

SECONDS = 300
# Thread stacks and allocators' reserves count towards the cap although they are never used.
LEAN = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
RAISED = 3


def run_capped(job: Callable[[], T], *, memory: int, too_much: str) -> T:
    """The result of a picklable job. If it runs out of `memory` bytes, or dies, the error is `too_much`."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(memory)],
            input=pickle.dumps(job),
            capture_output=True,
            timeout=SECONDS,
            env=os.environ | LEAN | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"Reading the file took more than the limit of {SECONDS // 60} minutes.") from None
    if done.returncode == RAISED:
        raise pickle.loads(done.stdout)
    if done.returncode:
        raise InputError(too_much)
    return cast(T, pickle.loads(done.stdout))


def _serve(memory: int) -> int:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # a lower cap is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    channel, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        result, status = pickle.load(sys.stdin.buffer)(), 0
    except MemoryError:
        return 1
    except Exception as error:
        result, status = error, RAISED
    pickle.dump(result, channel, pickle.HIGHEST_PROTOCOL)
    channel.flush()
    return status


if __name__ == "__main__":
    sys.exit(_serve(int(sys.argv[1])))
