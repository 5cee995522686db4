from typing import Annotated

from fastapi import APIRouter, Request, Response, UploadFile
from pydantic import BaseModel, Field
from sqlalchemy import select

from app import db
from app.accounts.auth import Researcher
from app.studies import bundle, service, transitions
from app.studies.access import get_study, lock_as_editor, visible_to
from app.studies.design import Design
from app.studies.links import entry_url
from app.studies.models import Access, Role, Study, StudyKind, StudyStatus
from app.web.text import Title
from lineuplab.inference.pvalues import HIGHEST_ALPHA, LOWEST_ALPHA

router = APIRouter(tags=["studies"])
LineupIds = Annotated[list[str], Field(max_length=service.MAX_LINEUPS)]


class NewStudy(Design):
    title: Title
    lineup_ids: LineupIds
    practice_lineup_ids: LineupIds = Field([])
    easy_lineup_ids: LineupIds = Field([])
    live: bool = False
    alpha: float | None = Field(
        None, ge=LOWEST_ALPHA, le=HIGHEST_ALPHA, description="Replaces the default rule for α."
    )


class StudyState(BaseModel):
    id: str
    title: str
    code: str
    url: str
    status: StudyStatus
    live: bool


def _state(request: Request, study: Study) -> StudyState:
    return StudyState(
        id=study.id,
        title=study.title,
        code=study.code,
        url=entry_url(request, study),
        status=study.status,
        live=study.kind.has_stages,
    )


@router.get("/studies")
def list_studies(request: Request, user: Researcher) -> list[StudyState]:
    with db.read() as session:
        studies = session.scalars(select(Study).where(visible_to(user)).order_by(Study.created_at))
        return [_state(request, study) for study in studies]


@router.post("/studies", status_code=201)
def create_study(request: Request, user: Researcher, body: NewStudy) -> StudyState:
    design = Design(**{name: getattr(body, name) for name in Design.model_fields})
    with db.write() as session:
        study = service.create_study(
            session, user, body.title, body.lineup_ids, design=design, kind=StudyKind.of(live=body.live)
        )
        study.alpha = body.alpha
        service.add_lineups(session, user, study, body.practice_lineup_ids, Role.PRACTICE)
        service.add_lineups(session, user, study, body.easy_lineup_ids, Role.EASY)
    return _state(request, study)


@router.post("/studies/import", status_code=201, max_body_size=bundle.MAX_BYTES)
def import_study(request: Request, user: Researcher, file: UploadFile) -> StudyState:
    return _state(request, bundle.import_study(user, file.file))


@router.get("/studies/{study_id}")
def study_state(request: Request, user: Researcher, study_id: str) -> StudyState:
    with db.read() as session:
        return _state(request, get_study(session, user, study_id))


@router.post("/studies/{study_id}/open")
def open_study(request: Request, user: Researcher, study_id: str) -> StudyState:
    """Freezes the design. A live study starts voting on its first lineup."""
    with db.write() as session:
        study = lock_as_editor(session, user, study_id)
        transitions.open_study(session, study)
        transitions.leave_lobby(session, study)
    return _state(request, study)


@router.post("/studies/{study_id}/pause")
def pause_study(request: Request, user: Researcher, study_id: str) -> StudyState:
    with db.write() as session:
        study = lock_as_editor(session, user, study_id)
        transitions.pause_study(study)
    return _state(request, study)


@router.post("/studies/{study_id}/duplicate", status_code=201)
def duplicate_study(request: Request, user: Researcher, study_id: str) -> StudyState:
    with db.write() as session:
        copy = service.duplicate_study(session, user, get_study(session, user, study_id, Access.EDITOR))
    return _state(request, copy)


@router.get("/studies/{study_id}/export", response_class=Response)
def export_study(user: Researcher, study_id: str) -> Response:
    """The design and the lineups, with their answer key, as one file for another installation."""
    return bundle.export_study(user, study_id)
