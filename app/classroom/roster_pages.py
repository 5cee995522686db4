"""The list of students, as a page and as a file."""

from fastapi import APIRouter, Request, Response

from app import db
from app.accounts import audit
from app.accounts.auth import Researcher
from app.classroom import bursts, roster
from app.classroom.network import network_context
from app.results.exports import as_csv
from app.studies import service as studies
from app.studies.access import get_study, lock_as_editor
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
            students=roster.students_of(session, study),
            bursts=bursts.bursts_of(session, study),
            unbuilt=[entry.lineup for entry in entries if not entry.lineup.ready],
            total=len(entries),
            link=join_url(request, study),
            count_text=count_text,
            **network_context(request),
        )


@router.get("/roster.csv")
def roster_file(user: Researcher, study_id: str) -> Response:
    with db.read() as session:
        study = get_study(session, user, study_id)
        students = roster.students_of(session, study)
    with db.write() as session:
        audit.record(session, user, "export", "The students' names", study_id=study.id)
    header = ("name", "witness", "answered", "given", "points", "completed_at", "excluded")
    rows = [
        (
            *(student.name, student.label, student.answered, student.given),
            None if student.points is None else f"{student.points:g}",
            student.completed_at and student.completed_at.isoformat(timespec="seconds"),
            int(student.is_excluded),
        )
        for student in students
    ]
    return download(b"".join(as_csv([header, *rows])), f"{study.title}-students.csv", "text/csv")


@router.post("/roster/{label}/remove-name")
def remove_name(user: Researcher, study_id: str, label: str) -> Response:
    with oversight.managing(user, study_id, label) as (session, _, witness):
        roster.remove_name(session, user, witness)
    return redirect(f"/studies/{study_id}/roster")


@router.post("/roster/{label}/restore-name")
def restore_name(user: Researcher, study_id: str, label: str) -> Response:
    with oversight.managing(user, study_id, label) as (session, _, witness):
        roster.restore_name(session, user, witness)
    return redirect(f"/studies/{study_id}/roster")


@router.post("/roster/{label}/discard-burst")
def discard_burst(user: Researcher, study_id: str, label: str) -> Response:
    with db.write() as session:
        bursts.set_discarded(session, user, lock_as_editor(session, user, study_id), label, discarded=True)
    return redirect(f"/studies/{study_id}/roster")


@router.post("/roster/{label}/restore-burst")
def restore_burst(user: Researcher, study_id: str, label: str) -> Response:
    with db.write() as session:
        bursts.set_discarded(session, user, lock_as_editor(session, user, study_id), label, discarded=False)
    return redirect(f"/studies/{study_id}/roster")
