"""The log of amendments, reveals, exports, erasures and changes of access."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Row, select, update
from sqlalchemy.orm import Session

from app.accounts.models import AuditEvent, User


def record(
    session: Session,
    user: User | None,
    action: str,
    detail: str,
    *,
    study_id: str | None = None,
    private_note: str | None = None,
) -> None:
    event = AuditEvent(action=action, detail=detail, study_id=study_id, private_note=private_note)
    event.user_id = user.id if user else None
    session.add(event)


def erase_notes(session: Session, study_id: str, detail: str | None = None) -> None:
    """Those of a study's events with this `detail`, or of all its events."""
    noted = update(AuditEvent).where(AuditEvent.study_id == study_id, AuditEvent.private_note.is_not(None))
    session.execute((noted.where(AuditEvent.detail == detail) if detail else noted).values(private_note=None))


def latest(session: Session, *conditions: ColumnElement[bool], limit: int) -> Sequence[Row[AuditEvent, str]]:
    events = select(AuditEvent, User.email).outerjoin(User).where(*conditions)
    return session.execute(events.order_by(AuditEvent.id.desc()).limit(limit)).all()
