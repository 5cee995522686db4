from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Session

from app import db
from app.accounts.auth import Researcher
from app.accounts.models import User
from app.errors import NotFound
from app.jobs import service
from app.jobs.models import Job
from app.jobs.statuses import JobStatus

router = APIRouter(tags=["jobs"])


class JobState(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    status: JobStatus
    progress: float
    error: str | None


def _own_job(session: Session, user: User, job_id: str) -> Job:
    job = session.get(Job, job_id)
    if job is None or job.owner_id != user.id:
        raise NotFound("There is no such job.")
    return job


@router.get("/jobs/{job_id}")
def job_state(user: Researcher, job_id: str) -> JobState:
    with db.read() as session:
        return JobState.model_validate(_own_job(session, user, job_id))


@router.post("/jobs/{job_id}/retry")
def retry_job(user: Researcher, job_id: str) -> JobState:
    with db.write() as session:
        job = _own_job(session, user, job_id)
        service.retry(session, job)
        return JobState.model_validate(job)
