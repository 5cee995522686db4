"""The log of amendments, reveals, exports, erasures and changes of access."""

import logging
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Row, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app import db, disk
from app.accounts.models import AuditEvent, User

_log = logging.getLogger(__name__)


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


def record_export(user: User, what: str, study_id: str) -> None:
    """A full disk must not keep researchers from their answers: the server's log then takes the entry."""
    try:
        db.write_urgently(lambda session: record(session, user, "export", what, study_id=study_id))
    except DBAPIError as error:
        if not disk.is_to_blame(error):
            raise
        _log.warning("No room to record an export from study %s by account %s: %s", study_id, user.id, what)


def erase_notes(session: Session, study_id: str, detail: str | None = None) -> None:
    """Those of a study's events with this `detail`, or of all its events."""
    noted = update(AuditEvent).where(AuditEvent.study_id == study_id, AuditEvent.private_note.is_not(None))
    session.execute((noted.where(AuditEvent.detail == detail) if detail else noted).values(private_note=None))


def latest(session: Session, *conditions: ColumnElement[bool], limit: int) -> Sequence[Row[AuditEvent, str]]:
    events = select(AuditEvent, User.email).outerjoin(User).where(*conditions)
    return session.execute(events.order_by(AuditEvent.id.desc()).limit(limit)).all()
