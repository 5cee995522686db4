"""The log of reveals, exports, erasures and changes of access."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Row, select
from sqlalchemy.orm import Session

from app.accounts.models import AuditEvent, User


def record(
    session: Session, user: User | None, action: str, detail: str, *, study_id: str | None = None
) -> None:
    session.add(AuditEvent(user_id=user and user.id, action=action, detail=detail, study_id=study_id))


def latest(session: Session, *conditions: ColumnElement[bool], limit: int) -> Sequence[Row[AuditEvent, str]]:
    events = select(AuditEvent, User.email).outerjoin(User).where(*conditions)
    return session.execute(events.order_by(AuditEvent.id.desc()).limit(limit)).all()
