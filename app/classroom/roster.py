"""Who took part in a class, and who completed a homework."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from app.classroom import scores
from app.studies.endings import EndingKind
from app.studies.models import Study
from app.witnesses import oversight


@dataclass(frozen=True)
class Student:
    label: str
    name: str
    answered: int
    given: int
    points: float
    completed_at: datetime | None


def students_of(session: Session, study: Study) -> list[Student]:
    """By name, the nameless last."""
    points = scores.scores_of(session, study).points
    students = []
    for standing in oversight.standings(session, study):
        witness = standing.witness
        if witness.ending != EndingKind.WITHDRAWN:
            completed_at = witness.ended_at if witness.ending == EndingKind.COMPLETED else None
            progress = (standing.answered, standing.given, points.get(witness.id, 0))
            students.append(Student(witness.label, witness.nickname or "", *progress, completed_at))
    return sorted(students, key=lambda student: (not student.name, student.name.casefold()))
