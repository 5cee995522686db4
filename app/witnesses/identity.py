"""Who a token belongs to, and moving a student to another device."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import db
from app.errors import NotFound, TooMany
from app.studies.access import lock_study
from app.studies.models import Study
from app.web.throttle import Throttle
from app.witnesses import codes, joining, students
from app.witnesses.models import Answer, Trial, Witness
from app.witnesses.schemas import Identity

_wrong_device_codes = Throttle("wrong-device-code", "20 per minute")


def identify(token: str) -> Identity:
    with db.read() as session:
        study, witness = joining.find(session, token)
        can_move = study.is_lesson and not witness.preview
        return Identity(
            pseudonym=witness.label,
            nickname=witness.nickname,
            device_code=students.device_code(token) if can_move else None,
            has_voted=_has_voted(session, study, witness),
            has_seen_answers=students.has_seen_answers(session, study, witness),
        )


def _has_voted(session: Session, study: Study, witness: Witness) -> bool:
    if not (study.kind.has_stages and study.moment.is_voting):
        return False
    vote = select(Trial.id).join(Answer).where(Trial.witness_id == witness.id)
    return session.scalar(vote.where(Trial.sequence == study.stage_sequence)) is not None


def move_here(code: str, link_key: str, address: str, device_code: str) -> str:
    """A new token for the student who has this device code. The old one stops working."""
    with db.read() as session:
        study = codes.study_by_code(session, code, address, link_key)
    if _wrong_device_codes.is_spent(address):
        raise TooMany("Too many wrong codes from your network. Wait a minute.", field="device_code")
    if study.is_lesson:
        with db.write() as session:
            lock_study(session, study.id)
            if student := students.with_device_code(session, study, device_code):
                return joining.new_token(student)
    _wrong_device_codes.spend(address)
    raise NotFound(study.design.all_texts["move_wrong"], field="device_code")
