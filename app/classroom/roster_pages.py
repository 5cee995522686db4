"""The list of students, as a page and as a file."""

from fastapi import APIRouter, Request, Response

from app import db
from app.accounts import audit
from app.accounts.auth import Researcher
from app.classroom.network import network_context
from app.classroom.roster import students_of
from app.results.exports import as_csv
from app.studies import service as studies
from app.studies.access import get_study
from app.studies.links import join_url
from app.studies.rendering import study_page
from app.web.responses import download, redirect
from app.witnesses import oversight
from lineuplab.inference.formats import count_text

router = APIRouter(prefix="/studies/{study_id}")


@router.get("/roster")
def roster_page(request: Request, user: Researcher, study_id: str) -> Response:
    with db.read() as session:
        study = get_study(session, user, study_id)
        entries = studies.lineups_of(session, study) if study.is_draft else []
        return study_page(
            request,
            session,
            study,
            "classroom/roster.html",
            students=students_of(session, study),
            unbuilt=[entry.lineup for entry in entries if not entry.lineup.ready],
            link=join_url(request, study),
            count_text=count_text,
            **network_context(request),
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
    return download(b"".join(table), f"{study.title}-students.csv", "text/csv")


@router.post("/roster/{label}/remove-name")
def remove_name(user: Researcher, study_id: str, label: str) -> Response:
    """The student stays, and so do their answers."""
    with oversight.managing(user, study_id, label) as (session, study, witness):
        witness.nickname = None
        audit.record(session, user, "remove name", f"Witness {witness.label}", study_id=study.id)
    return redirect(f"/studies/{study_id}/roster")
