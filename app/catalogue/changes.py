"""Deleting lineups and drawing them again, as far as the studies that use them allow."""

from collections.abc import Sequence

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from app.accounts import audit
from app.accounts.models import User
from app.datasets import claims
from app.errors import Conflict
from app.jobs import service as jobs
from app.jobs.models import Job
from app.lineups.models import Batch, Lineup
from app.studies.models import Study, StudyLineup
from lineuplab.wording import plural


def studies_using(session: Session, lineup: Lineup, *, lock: bool = False) -> Sequence[Study]:
    query = select(Study).join(StudyLineup).where(StudyLineup.lineup_id == lineup.id).order_by(Study.id)
    return session.scalars(query.with_for_update(key_share=True, of=Study) if lock else query).all()


def is_frozen(studies: Sequence[Study]) -> bool:
    return any(not study.is_draft for study in studies)


def delete_lineups(session: Session, user: User, lineup_ids: Sequence[str]) -> int:
    """Those that are in no study go, with their jobs. Gives their number."""
    free = ~exists().where(StudyLineup.lineup_id == Lineup.id)
    gone = delete(Lineup).where(Lineup.owner_id == user.id, Lineup.id.in_(lineup_ids), free)
    job_ids = session.scalars(gone.returning(Lineup.job_id)).all()
    if not job_ids:
        raise Conflict(
            "A lineup that is in a study cannot be deleted. Take it out, or delete the study first."
        )
    session.execute(delete(Job).where(Job.id.in_(job_ids)))
    claims.drop_unclaimed(session)
    session.execute(
        delete(Batch).where(Batch.owner_id == user.id, ~exists().where(Lineup.batch_id == Batch.id))
    )
    audit.record(session, user, "delete", plural(len(job_ids), "lineup"))
    return len(job_ids)


def retry_failed(session: Session, user: User, lineup_ids: Sequence[str]) -> None:
    own = select(Lineup.job_id).where(Lineup.owner_id == user.id, Lineup.id.in_(lineup_ids), ~Lineup.ready)
    jobs.retry_failed(session, Job.id.in_(own))
