"""Deleting the lineups that no study uses."""

from collections.abc import Sequence

from sqlalchemy import bindparam, delete, exists
from sqlalchemy.orm import Session

from app import db
from app.accounts.models import AuditEvent, User
from app.datasets import claims
from app.jobs.models import Job
from app.lineups.models import Batch, Lineup
from app.studies.models import StudyLineup
from lineuplab.wording import plural

_DELETE_JOB = delete(Job).where(Job.id == bindparam("job"))


def delete_unused(user: User, lineup_ids: Sequence[str]) -> int:
    """Each goes with its job, a few at a time. Gives their number."""
    is_free = ~exists().where(StudyLineup.lineup_id == Lineup.id)
    deletion = delete(Lineup).where(Lineup.owner_id == user.id, Lineup.id == bindparam("lineup"), is_free)
    deletion_with_job = deletion.returning(Lineup.job_id)
    event = AuditEvent(user_id=user.id, action="delete")
    count = 0

    def delete_one(session: Session, lineup_id: str) -> None:
        nonlocal count
        if gone := session.connection().execute(deletion_with_job, {"lineup": lineup_id}).first():
            session.connection().execute(_DELETE_JOB, {"job": gone.job_id})
            count += 1

    def settle(session: Session) -> None:
        """In every turn, so that the log is true even if the rest is broken off."""
        if not count:
            return
        claims.drop_unclaimed(session)
        is_empty = ~exists().where(Lineup.batch_id == Batch.id)
        session.execute(delete(Batch).where(Batch.owner_id == user.id, is_empty))
        event.detail = plural(count, "lineup")
        session.add(event)

    db.write_in_turns(lineup_ids, delete_one, settle)
    return count
