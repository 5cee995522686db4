"""The page on which a study is designed, and later amended."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app import db
from app.accounts.auth import Researcher
from app.lineups.models import Lineup
from app.studies import amendments, earlier, editing, fields, service
from app.studies.access import get_study, lock_as_editor
from app.studies.design import Question
from app.studies.design_form import design_from_form, recruiters_showing
from app.studies.endings import ENDING_LABELS
from app.studies.models import Role, Study, StudyLineup
from app.studies.rendering import study_page
from app.studies.texts import DEFAULT_TEXTS
from app.web import edits
from app.web.forms import Posted
from app.web.responses import redirect
from app.web.text import Title
from lineuplab.inference.planner import threshold_rate
from lineuplab.inference.pvalues import DEFAULT_ALPHA

router = APIRouter(prefix="/studies/{study_id}")


def _usual_panels(session: Session, study: Study) -> int:
    sizes = select(Lineup.panels).join(StudyLineup).group_by(Lineup.panels)
    counted = sizes.where(StudyLineup.study_id == study.id, StudyLineup.role == Role.MAIN)
    return session.scalar(counted.order_by(func.count().desc(), Lineup.panels).limit(1)) or 20


@router.get("/design")
def design_page(request: Request, user: Researcher, study_id: str) -> Response:
    with db.read() as session:
        study = get_study(session, user, study_id)
        panels = _usual_panels(session, study)
        return study_page(
            request,
            session,
            study,
            "studies/design.html",
            design=study.design,
            loaded=fields.fields_of(study.title, study.design),
            why_frozen=partial(fields.why_frozen, study),
            recruiters_showing=partial(recruiters_showing, study.design),
            earlier_choices=earlier.choices(session, user, study),
            panels=panels,
            rate_to_beat=threshold_rate(panels=panels, alpha=study.alpha or DEFAULT_ALPHA),
            default_texts=DEFAULT_TEXTS,
            ending_labels=ENDING_LABELS,
            blank_question=Question.model_construct(label=""),
        )


@router.post("/design")
def save_design(
    user: Researcher, study_id: str, title: Annotated[Title, Form()], form: Posted, seen: edits.Seen = ""
) -> Response:
    with db.write() as session:
        study = lock_as_editor(session, user, study_id)
        stored, version = fields.fields_of(study.title, study.design), study.version
        typed = fields.fields_of(title, design_from_form(study.design, form.multi_items()))
        merged = edits.merge(seen, stored, typed, fields.label)
        editing.change_design(session, user, study, merged.values["title"], fields.design_of(merged.values))
    saved = "The design is saved." if study.is_draft else service.saved_note(study, version)
    return redirect(
        f"/studies/{study_id}", notice=saved + edits.kept_note(list(map(fields.label, merged.theirs)))
    )


@router.post("/target")
def set_target(
    user: Researcher, study_id: str, target: Annotated[int, Form()], seen: edits.Seen = ""
) -> Response:
    """From the planner."""
    with db.write() as session:
        study = lock_as_editor(session, user, study_id)
        wanted, version = {editing.TARGET: target}, study.version
        edits.merge(seen, {editing.TARGET: study.design.target_evaluations}, wanted, fields.label)
        editing.change_design(session, user, study, study.title, editing.patched(study.design, wanted))
    saved = "" if study.is_draft else service.saved_note(study, version)
    return redirect(f"/studies/{study_id}", notice=f"The target is {target:,} for each lineup. {saved}")


@router.get("/amendments")
def amendments_page(request: Request, user: Researcher, study_id: str) -> Response:
    with db.read() as session:
        study = get_study(session, user, study_id)
        revealed = service.revealed_ids(session, user, study)
        history = amendments.history(session, study, for_team=True, revealed=revealed)
        return study_page(request, session, study, "studies/amendments.html", history=history)
