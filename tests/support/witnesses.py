"""Looking behind the witness's routes."""

from datetime import timedelta

from sqlalchemy import func, select, update

from app import db
from app.orm import digest, now
from app.studies.models import StudyLineup
from app.witnesses.models import Witness
from tests.support.lab import ok


def fall_silent(*witnesses):
    """Let a day pass for these witnesses."""
    silent = Witness.token_hash.in_([digest(witness.token) for witness in witnesses])
    with db.write() as session:
        session.execute(update(Witness).where(silent).values(last_seen_at=now() - timedelta(days=1)))


def coverage():
    with db.read() as session:
        return sorted(session.scalars(select(StudyLineup.coverage).where(StudyLineup.role == "main")))


def count(model):
    with db.read() as session:
        return session.scalar(select(func.count()).select_from(model))


def listed(researcher, study):
    """The study's witnesses, oldest first."""
    return ok(researcher.api("GET", f"/studies/{study['id']}/witnesses"))[::-1]


def ask_to_join(client, study, **arrival):
    return client.post(f"/api/v1/join/{study['code']}", json={"consent": True, **arrival})
