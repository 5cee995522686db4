from enum import StrEnum
from typing import Self


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = (JobStatus.QUEUED, JobStatus.RUNNING)


class ProductStatus(StrEnum):
    """Of something that a job makes. Each subject has its own words for UNDER_WAY, READY and FAILED."""

    @classmethod
    def of(cls, ready: bool, job_status: JobStatus | None) -> Self:
        if ready:
            return cls["READY"]
        return cls["FAILED" if job_status in (None, JobStatus.FAILED) else "UNDER_WAY"]
