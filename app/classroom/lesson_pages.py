"""Starting a class or a homework: from the gallery, from a ready lesson, or from an earlier one."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel
from sqlalchemy import select

from app import db
from app.accounts.auth import Researcher, Visitor
from app.accounts.models import User
from app.classroom import lessons
from app.errors import Conflict
from app.gallery.entries import get_entry, menu, recipe_to_copy
from app.lineups.recipes import lineup_from_recipe
from app.lineups.service import get_lineup, why_no_fresh_copy
from app.studies import service as studies
from app.studies import transitions
from app.studies.access import get_study, lock_as_editor, visible_to
from app.studies.design import Design
from app.studies.models import Access, Study
from app.studies.rendering import study_page
from app.web.responses import page, redirect
from app.web.text import Prose, Title

router = APIRouter()
_RECENT = 12
_LOOKED_THROUGH = 200


class LessonForm(BaseModel):
    """What the teacher may change on the way. A lesson is made of `recipes`, a repeat of `lineup_ids`."""

    title: Title
    use: lessons.Use = "class"
    recipes: list[str] = []
    lineup_ids: list[str] = []
    timer_seconds: str = ""
    leaderboard: bool = False
    keep_names: bool = False
    ask_comment: bool = False
    teacher_notes: Prose = ""

    def applied_to(self, design: Design) -> Design:
        changes = self.model_dump(include={"leaderboard", "ask_comment", "teacher_notes"})
        changes["timer_seconds"] = self.timer_seconds.strip() or None
        changes["names"] = design.names if self.leaderboard or self.keep_names else "off"
        return Design.model_validate(design.model_dump() | changes)


def _go_to(study: Study) -> Response:
    if study.kind.has_stages and study.is_draft:
        return redirect(f"/studies/{study.id}", notice="Saved as a draft. Open it when the class begins.")
    return redirect(f"/studies/{study.id}/{'projector' if study.kind.has_stages else 'roster'}")


def _from_recipes(user: User, title: str, slugs: Sequence[str], design: Design, use: lessons.Use) -> Response:
    lessons.check_size(len(slugs), "recipes")
    recipes = [recipe_to_copy(slug) for slug in slugs]
    with db.write() as session:
        chosen = [lineup_from_recipe(session, user, recipe) for recipe in recipes]
        return _go_to(lessons.set_lesson(session, user, title, chosen, design, use))


@router.post("/gallery/{slug}/class")
def class_from_gallery(user: Researcher, slug: str) -> Response:
    recipe = get_entry(slug)
    return _from_recipes(user, recipe.title, [slug], lessons.one_round(recipe.spec.rorschach), "class")


@router.post("/lineups/{lineup_id}/class")
def class_from_lineup(user: Researcher, lineup_id: str) -> Response:
    with db.write() as session:
        lineup = lessons.to_teach(session, user, get_lineup(session, user, lineup_id))
        design = lessons.one_round(lineup.rorschach)
        return _go_to(lessons.set_lesson(session, user, lineup.title, [lineup], design, "class"))


@router.get("/lessons")
def lessons_page(request: Request, user: Visitor) -> Response:
    own: list[Study] = []
    if user:
        with db.read() as session:
            recent = select(Study).where(visible_to(user)).order_by(Study.created_at.desc())
            own = list(session.scalars(recent.limit(_LOOKED_THROUGH)))
    taught = [study for study in own if study.is_lesson][:_RECENT]
    return page(request, "classroom/lessons.html", lessons=lessons.ready_lessons(), taught=taught)


@router.get("/lessons/{slug}")
def lesson_page(request: Request, user: Visitor, slug: str) -> Response:
    return page(
        request, "classroom/lesson.html", lesson=lessons.get_lesson(slug), titles={"": "None"} | menu()
    )


@router.post("/lessons/{slug}/class")
def start_lesson(user: Researcher, slug: str) -> Response:
    lesson = lessons.get_lesson(slug)
    return _from_recipes(user, lesson.title, lesson.recipes, lesson.design, "class")


@router.post("/lessons/{slug}")
def start_edited_lesson(user: Researcher, slug: str, form: Annotated[LessonForm, Form()]) -> Response:
    design = form.applied_to(lessons.get_lesson(slug).design)
    return _from_recipes(user, form.title, [recipe for recipe in form.recipes if recipe], design, form.use)


def _require_lesson(study: Study) -> None:
    if not study.is_lesson:
        raise Conflict("Only a class or a homework can be run again. Duplicate this study instead.")


@router.get("/studies/{study_id}/again")
def again_page(request: Request, user: Researcher, study_id: str) -> Response:
    with db.read() as session:
        study = get_study(session, user, study_id, Access.EDITOR)
        _require_lesson(study)
        entries = studies.lineups_of(session, study)
        rounds = [(entry.lineup, why_no_fresh_copy(session, entry.lineup)) for entry in entries]
        return study_page(request, session, study, "classroom/again.html", rounds=rounds)


@router.post("/studies/{study_id}/again")
def run_again(user: Researcher, study_id: str, form: Annotated[LessonForm, Form()]) -> Response:
    with db.write() as session:
        study = get_study(session, user, study_id, Access.EDITOR)
        _require_lesson(study)
        design, ticked = form.applied_to(study.design), set(form.lineup_ids)
        if form.use != "homework" and not study.kind.has_stages:
            design = design.model_copy(update={"names": "off"})
        kept = [entry.lineup for entry in studies.lineups_of(session, study) if entry.lineup_id in ticked]
        lessons.check_size(len(kept), "lineup_ids")
        chosen = [lessons.drawn_again(session, user, lineup) for lineup in kept]
        copy = lessons.set_lesson(session, user, form.title, chosen, design, form.use)
        copy.alpha = study.alpha
    return _go_to(copy)


@router.post("/studies/{study_id}/start")
def open_lesson(user: Researcher, study_id: str) -> Response:
    with db.write() as session:
        study = lock_as_editor(session, user, study_id)
        transitions.open_study(session, study, user)
    return _go_to(study)
