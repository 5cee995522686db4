from typing import Annotated

from fastapi import APIRouter, Request, Response, UploadFile
from pydantic import BaseModel, Field
from sqlalchemy import select

from app import db
from app.accounts.auth import Researcher
from app.errors import Conflict
from app.studies import amendments, bundle, details, earlier, editing, service, transitions
from app.studies.access import get_study, lock_as_editor, visible_to
from app.studies.design import Design
from app.studies.links import entry_url
from app.studies.models import Access, Role, Study, StudyKind, StudyStatus
from app.web.text import Line, Title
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


class StudyChanges(Design):
    """What is left out stays. A list replaces the stored list, and an object changes only its own keys."""

    title: Title | None = None
    texts: dict[Annotated[str, Field(pattern=r"^\w+$")], Line] = Field({}, description="Empty: the default.")
    lineup_ids: LineupIds | None = Field(None, description="All the counted lineups, old and new.")
    practice_lineup_ids: LineupIds | None = None
    easy_lineup_ids: LineupIds | None = None
    add_lineup_ids: LineupIds = Field([], description="Further counted lineups.")
    lineups: dict[Title, details.Details] = Field(
        {}, max_length=service.MAX_LINEUPS, description="New titles, wording or factors, by lineup id."
    )
    live: bool | None = Field(None, description="Can change only in a draft.")
    alpha: float | None = Field(None, ge=LOWEST_ALPHA, le=HIGHEST_ALPHA)


class StudyState(BaseModel):
    id: str
    title: str
    code: str
    url: str
    status: StudyStatus
    live: bool
    version: int = Field(description="From 1. Each amendment raises it.")


def _state(request: Request, study: Study) -> StudyState:
    return StudyState(
        id=study.id,
        title=study.title,
        code=study.code,
        url=entry_url(request, study),
        status=study.status,
        live=study.kind.has_stages,
        version=study.version,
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
        earlier.require_access(session, user, None, design.earlier_studies)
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


@router.patch("/studies/{study_id}")
def change_study(request: Request, user: Researcher, study_id: str, body: StudyChanges) -> StudyState:
    """All or nothing. An open study takes what can be amended, as one new version; otherwise 409."""
    patch = body.model_dump(mode="json", exclude_unset=True, include=set(Design.model_fields))
    roles = {
        Role.MAIN: body.lineup_ids,
        Role.PRACTICE: body.practice_lineup_ids,
        Role.EASY: body.easy_lineup_ids,
    }
    with db.write() as session:
        study, lineups = details.lock_with_study(session, user, study_id, body.lineups)
        if body.live is not None:
            editing.set_live(study, body.live)
        editing.change_design(
            session, user, study, body.title or study.title, editing.patched(study.design, patch)
        )
        editing.set_lineups(
            session, user, study, {role: ids for role, ids in roles.items() if ids is not None}
        )
        service.add_lineups(session, user, study, body.add_lineup_ids)
        details.require_in_study(session, study, body.lineups)
        details.change(session, user, {lineups[key]: wanted for key, wanted in body.lineups.items()})
        if "alpha" in body.model_fields_set and not study.kind.is_collected_here:
            raise Conflict("Set the α of uploaded answers with PUT /studies/{id}/alpha.", field="alpha")
        if "alpha" in body.model_fields_set and body.alpha != study.alpha:
            editing.set_alpha(session, user, study, body.alpha)
    return _state(request, study)


@router.get("/studies/{study_id}/amendments")
def list_amendments(user: Researcher, study_id: str) -> list[amendments.Amended]:
    """Oldest first."""
    with db.read() as session:
        study = get_study(session, user, study_id)
        return amendments.history(
            session, study, for_team=True, revealed=service.revealed_ids(session, user, study)
        )


@router.post("/studies/{study_id}/open")
def open_study(request: Request, user: Researcher, study_id: str) -> StudyState:
    """Freezes what cannot be amended. A live study starts voting on its first lineup."""
    with db.write() as session:
        study = lock_as_editor(session, user, study_id)
        transitions.open_study(session, study, user)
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
