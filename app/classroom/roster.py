"""Who took part in a class, and who completed a homework."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from app import db
from app.accounts import audit
from app.accounts.auth import Researcher
from app.classroom import scores
from app.classroom.projector_pages import network
from app.results.exports import as_csv
from app.studies import service as studies
from app.studies.access import get_study
from app.studies.api import join_url
from app.studies.models import Study
from app.studies.pages import study_page
from app.web.responses import download, redirect
from app.witnesses import oversight
from lineuplab.inference.formats import count_text

router = APIRouter(prefix="/studies/{study_id}")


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
        if witness.ending != "withdrawn":
            completed_at = witness.ended_at if witness.ending == "completed" else None
            progress = (standing.answered, standing.given, points.get(witness.id, 0))
            students.append(Student(witness.label, witness.nickname or "", *progress, completed_at))
    return sorted(students, key=lambda student: (not student.name, student.name.casefold()))


@router.get("/roster")
def roster_page(request: Request, user: Researcher, study_id: str) -> Response:
    with db.read() as session:
        study = get_study(session, user, study_id)
        entries = studies.lineups_of(session, study) if study.status == "draft" else []
        return study_page(
            request,
            session,
            study,
            "classroom/roster.html",
            students=students_of(session, study),
            unbuilt=[entry.lineup for entry in entries if not entry.lineup.ready],
            link=join_url(request, study),
            count_text=count_text,
            **network(request),
        )


@router.get("/roster.csv")
def roster_file(user: Researcher, study_id: str) -> Response:
    with db.read() as session:
        study = get_study(session, user, study_id)
        students = students_of(session, study)
    with db.write() as session:
        audit.record(session, user, "export", "The students' names", study_id=study.id)
    rows = [
        (
            *(student.name, student.label, student.answered, student.given, f"{student.points:g}"),
            student.completed_at and student.completed_at.isoformat(timespec="seconds"),
        )
        for student in students
    ]
    table = as_csv([("name", "witness", "answered", "given", "points", "completed_at"), *rows])
    # With the byte order mark, Excel reads accented names rightly.
    return download(b"\xef\xbb\xbf" + b"".join(table), f"{study.title}-students.csv", "text/csv")


@router.post("/roster/{label}/remove-name")
def remove_name(user: Researcher, study_id: str, label: str) -> Response:
    """The student stays, and so do their answers."""
    with oversight.managing(user, study_id, label) as (session, study, witness):
        witness.nickname = None
        audit.record(session, user, "remove name", f"Witness {witness.label}", study_id=study.id)
    return redirect(f"/studies/{study_id}/roster")
