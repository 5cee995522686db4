"""Who took part in a class, and who completed a homework."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from app.accounts import audit
from app.accounts.models import User
from app.classroom import scores
from app.studies.endings import EndingKind
from app.studies.models import Study
from app.witnesses import oversight
from app.witnesses.models import Witness


@dataclass(frozen=True)
class Student:
    """An excluded student has no `points`, which would pass for a result."""

    label: str
    name: str
    removed_name: str
    answered: int
    given: int
    points: float | None
    completed_at: datetime | None

    @property
    def is_excluded(self) -> bool:
        return self.points is None


def students_of(session: Session, study: Study) -> list[Student]:
    """By name, the nameless last. A removed name keeps its row, so no other moves under a finger."""
    points = scores.scores_of(session, study).points
    students = [
        Student(
            label=witness.label,
            name=witness.nickname or "",
            removed_name=witness.removed_nickname or "",
            answered=standing.answered,
            given=standing.given,
            points=None if witness.excluded_by else points.get(witness.id, 0),
            completed_at=witness.ended_at if witness.ending == EndingKind.COMPLETED else None,
        )
        for standing in oversight.standings(session, study)
        if (witness := standing.witness).ending != EndingKind.WITHDRAWN
    ]
    return sorted(students, key=_in_order)


def _in_order(student: Student) -> tuple[bool, str]:
    name = student.name or student.removed_name
    return not name, name.casefold()


def remove_name(session: Session, user: User, witness: Witness) -> None:
    """The student stays, and so do their answers."""
    if witness.nickname:
        witness.nickname, witness.removed_nickname = None, witness.nickname
        audit.record(session, user, "remove name", f"Witness {witness.label}", study_id=witness.study_id)


def restore_name(session: Session, user: User, witness: Witness) -> None:
    if witness.removed_nickname:
        witness.nickname, witness.removed_nickname = witness.removed_nickname, None
        audit.record(session, user, "restore name", f"Witness {witness.label}", study_id=witness.study_id)
