"""Whether a study has room. Only answers fill it: a reservation may belong to someone who has left."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto

from sqlalchemy import ColumnElement, Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from app.orm import now
from app.studies.models import Role, Study, StudyLineup
from app.witnesses.models import Answer, Trial, Witness

_IDLE_AFTER = timedelta(minutes=3)
_HELD_UNTIL_FIRST_ANSWER = timedelta(minutes=5)
_LEAST_SPARE = 5
_own, _given = aliased(Trial), aliased(Answer)
_HAS_ANSWERED = exists().where(_own.witness_id == Witness.id, _given.trial_id == _own.id).correlate(Witness)


class Room(StrEnum):
    FREE = auto()
    # Every place that is left is held by someone under way.
    BUSY = auto()
    FULL = auto()


@dataclass(frozen=True)
class _Held:
    """A lineup's coverage, and how much of it could still fall away. `idle` includes `lapsed`."""

    lineup_id: str
    coverage: int
    reserved: int
    idle: int
    lapsed: int

    def has_spare(self, target: int) -> bool:
        ceiling = target + max(target, _LEAST_SPARE)
        return self.coverage - self.idle < target and self.coverage - self.lapsed < ceiling


def lapse_time(study: Study) -> datetime:
    """Reservations of witnesses last seen before this have lapsed."""
    return now() - timedelta(minutes=study.design.reservation_minutes)


def has_lapsed(study: Study) -> ColumnElement[bool]:
    """Joining costs nothing, so until a first answer it holds a place only briefly."""
    lapsed_at = lapse_time(study)
    # The first test is the one that the index serves.
    is_absent = Witness.last_seen_at < max(lapsed_at, now() - _HELD_UNTIL_FIRST_ANSWER)
    return is_absent & ((Witness.last_seen_at < lapsed_at) | ~_HAS_ANSWERED)


def is_idle() -> ColumnElement[bool]:
    """Whose places an editor can release."""
    return (Witness.last_seen_at < now() - _IDLE_AFTER) | ~_HAS_ANSWERED


def idle_holders(session: Session, study: Study) -> int:
    holders = select(func.count()).select_from(Witness).filter_by(study_id=study.id, holding=True)
    return session.scalar(holders.where(is_idle())) or 0


def _counted(study: Study) -> Select[str]:
    return select(StudyLineup.lineup_id).where(
        StudyLineup.study_id == study.id, StudyLineup.role == Role.MAIN
    )


def _held(session: Session, study: Study) -> list[_Held]:
    # A recruiter refills a returned place at once, and sends no more people than it has places.
    idle_time = now() if study.design.recruiter.parameter else max(now() - _IDLE_AFTER, lapse_time(study))
    query = (
        select(Trial.lineup_id, StudyLineup.coverage, func.count())
        .add_columns(func.count().filter(Witness.last_seen_at <= idle_time))
        .add_columns(func.count().filter(has_lapsed(study)))
        .join_from(Witness, Trial)
        .join(StudyLineup, (StudyLineup.study_id == study.id) & (StudyLineup.lineup_id == Trial.lineup_id))
        .where(Witness.study_id == study.id, Witness.holding == True, Trial.covers)  # noqa: E712
        .group_by(Trial.lineup_id, StudyLineup.coverage)
    )
    if not study.design.exclusion.unfinished:
        query = query.outerjoin(Answer, Answer.trial_id == Trial.id).where(Answer.trial_id.is_(None))
    return [_Held(*row) for row in session.execute(query)]


def spare_lineups(session: Session, study: Study) -> list[str]:
    """Those that only idle reservations bring to the target, and that may be given out once more."""
    target = study.design.target_evaluations
    if not target or not session.scalar(_counted(study).where(StudyLineup.coverage >= target).limit(1)):
        return []
    return [held.lineup_id for held in _held(session, study) if held.has_spare(target)]


def room_in(session: Session, study: Study) -> Room:
    """Changes nothing, so it can be asked before consent."""
    target = study.design.target_evaluations
    if not (target and study.kind.allocates) or study.is_draft:
        return Room.FREE
    if session.scalar(_counted(study).where(StudyLineup.coverage < target).limit(1)):
        return Room.FREE
    lineups = _held(session, study)
    if any(held.has_spare(target) for held in lineups):
        return Room.FREE
    return Room.BUSY if any(held.coverage - held.reserved < target for held in lineups) else Room.FULL
