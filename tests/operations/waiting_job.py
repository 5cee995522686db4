"""`lineuplab` with one more task, which a test can hold in mid-job."""

import os
import sys
import time
from pathlib import Path

from app.cli import main
from app.jobs import service as jobs

COMMAND = [sys.executable, "-m", "tests.operations.waiting_job"]


@jobs.task("wait_for_release")
def wait_for_release(progress, folder):
    with Path(folder, "runs").open("a") as runs:
        print(os.getpid(), file=runs)
    progress(0.5)
    for _ in range(2400):
        if Path(folder, "release").exists():
            return {"released": True}
        time.sleep(0.05)
    raise TimeoutError


if __name__ == "__main__":
    main()
