"""Whether a class needs the machine to itself."""

from datetime import timedelta

from sqlalchemy import select

from app import db
from app.orm import now
from app.studies.models import RUNNING, Study, StudyKind
from app.witnesses.models import Witness


def is_class_under_way() -> bool:
    """Whether any class has lately been opened, joined or voted in."""
    lately = now() - timedelta(minutes=15)
    has_students = (
        select(Witness.id).where(Witness.study_id == Study.id, Witness.last_seen_at > lately).exists()
    )
    classes = select(Study.id).where(
        Study.kind == StudyKind.CLASS,
        Study.status.in_(RUNNING),
        (Study.opened_at > lately) | has_students,
    )
    with db.read() as session:
        return session.scalar(classes.limit(1)) is not None
