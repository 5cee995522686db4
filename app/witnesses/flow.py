"""What a witness sees next. The server decides every step, so a reload changes nothing."""

from typing import Any, Protocol

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from app import db
from app.errors import Conflict
from app.lineups.models import Lineup
from app.orm import now
from app.studies.endings import EndingKind
from app.studies.models import Study
from app.studies.stages import Stage
from app.web.urls import url
from app.witnesses import allocation, endings, joining, plan
from app.witnesses.images import is_strip
from app.witnesses.models import Answer, Trial, TrialKind, Witness
from app.witnesses.schemas import Step
from lineuplab.errors import InputError

# Built once, since building a statement costs more than running it.
_IN_PART = (Trial.witness_id == bindparam("witness_id")) & (Trial.practice_try == bindparam("practice_try"))
_COMING = (
    select(Trial.id, Trial.instructed_panel, Trial.panel_order)
    .add_columns(Lineup.panels, Lineup.columns, Lineup.regions, Lineup.question)
    .add_columns(select(func.count()).where(_IN_PART).correlate(None).scalar_subquery().label("total"))
    .join_from(Trial, Lineup)
    .where(_IN_PART, Trial.sequence >= bindparam("cursor"))
    .order_by(Trial.sequence)
    .limit(2)
)
_OPEN_VOTE = (
    select(Trial.id, Trial.panel_order, Lineup.panels, Lineup.columns, Lineup.regions)
    .join(Lineup)
    .outerjoin(Answer)
    .where(Trial.witness_id == bindparam("witness_id"), Trial.sequence == bindparam("sequence"))
    .where(Lineup.ready, Answer.trial_id.is_(None))
)


class _Shown(Protocol):
    """A trial's row, with the layout of its lineup."""

    id: int
    panel_order: list[int] | None
    panels: int
    columns: int
    regions: list[list[float]] | None


def image_url(token: str, trial_id: int) -> str:
    return url(f"/api/v1/witness/{token}/trials/{trial_id}/image")


def is_lapsed(study: Study, witness: Witness) -> bool:
    """Released by a later arrival, and not yet planned afresh."""
    return study.kind.allocates and not (
        study.is_closed or witness.holding or witness.preview or witness.ending
    )


def renew_reservation(session: Session, study: Study, witness: Witness) -> None:
    """Under the study's lock: note that the witness is here, and reserve again if need be."""
    if is_lapsed(study, witness):
        allocation.release_lapsed(session, study)
        if not plan.plan_trials(session, study, witness):
            endings.end(session, study, witness, EndingKind.FULL)
    witness.last_seen_at = now()


def next_step(token: str) -> Step:
    with db.read() as session:
        study, witness = joining.find(session, token)
        is_behind = study.kind.allocates and not witness.ending and witness.study_version < study.version
        if not (is_behind or is_lapsed(study, witness)) and (step := _step(session, study, witness, token)):
            return step
    with db.write() as session:
        study, witness = joining.find_locked(session, token)
        renew_reservation(session, study, witness)
        witness.study_version = study.version
        if step := _step(session, study, witness, token):
            return step
        # Nothing is left for them. Only an evaluation earns the code for Completed.
        evaluated = (
            select(Trial.id).join(Answer).filter(Trial.witness_id == witness.id, Trial.kind == TrialKind.MAIN)
        )
        kind = EndingKind.COMPLETED if session.scalar(evaluated.limit(1)) else EndingKind.FULL
        endings.end(session, study, witness, kind)
        return _done(session, study, witness, kind)


def _done(session: Session, study: Study, witness: Witness, kind: EndingKind) -> Step:
    is_scored = study.is_homework and kind in (EndingKind.COMPLETED, EndingKind.CLOSED)
    return Step(
        state="done",
        ending=endings.describe(study, kind, witness.external_id),
        score=endings.score_of(session, witness) if is_scored else None,
        preview=witness.preview or None,
    )


def _trial_step(study: Study, token: str, trial: _Shown, **more: Any) -> Step:
    return Step(
        state="trial",
        version=study.version,
        trial_id=trial.id,
        image_url=image_url(token, trial.id),
        panels=trial.panels,
        columns=1 if is_strip(trial.panel_order) else trial.columns,
        across=trial.columns,
        regions=trial.regions,
        max_picks=study.design.max_picks_among(trial.panels),
        **more,
    )


def _step(session: Session, study: Study, witness: Witness, token: str) -> Step | None:
    if witness.ending:
        return _done(session, study, witness, witness.ending)
    if study.kind.has_stages:
        return _class_step(session, study, witness, token)
    if not study.status.admits_answers(preview=witness.preview):
        return _done(session, study, witness, EndingKind.CLOSED)
    if study.design.questions and witness.background is None:
        questions = [question.model_dump(exclude={"screen_out"}) for question in study.design.questions]
        return Step(state="questions", questions=questions, preview=witness.preview or None)

    here = {"witness_id": witness.id, "practice_try": witness.practice_try, "cursor": witness.cursor}
    coming = session.connection().execute(_COMING, here).all()
    if not coming:
        return None
    trial = coming[0]
    notice = _notice(session, study, witness) if witness.cursor == 1 else None
    # Context guides the eye, which homework wants and research does not.
    question = trial.question if study.design.feedback and not trial.instructed_panel else None
    return _trial_step(
        study,
        token,
        trial,
        preview=witness.preview or None,
        practice=witness.practice_try > 0 or None,
        instructed_panel=trial.instructed_panel,
        number=witness.cursor,
        total=trial.total,
        notice=notice or question or None,
        next_image_url=image_url(token, coming[1].id) if len(coming) > 1 else None,
    )


def _notice(session: Session, study: Study, witness: Witness) -> str | None:
    """What stands above the first trial of a try at the practice, or of the study itself."""
    if witness.practice_try:
        return study.design.all_texts["practice_again"] if witness.practice_try > 1 else None
    practised = select(Trial.id).where(Trial.witness_id == witness.id, Trial.kind == TrialKind.PRACTICE)
    return study.design.all_texts["practice_passed"] if session.scalar(practised.limit(1)) else None


def _class_step(session: Session, study: Study, witness: Witness, token: str) -> Step:
    if study.stage == Stage.FINISHED:
        return _done(session, study, witness, EndingKind.COMPLETED)
    if not study.moment.is_voting:
        return Step(state="waiting")
    here = {"witness_id": witness.id, "sequence": study.stage_sequence}
    trial = session.connection().execute(_OPEN_VOTE, here).first()
    if trial is None:
        return Step(state="waiting")
    return _trial_step(study, token, trial, number=study.stage_sequence)


def store_background(token: str, answers: list[str]) -> None:
    """The first answers stand, so that a reload cannot undo a screening."""
    with db.write() as session:
        study, witness = joining.find_locked(session, token)
        questions = study.design.questions
        if witness.background is not None:
            return
        is_asking = study.kind.allocates and study.status.admits_answers(preview=witness.preview)
        if witness.ending or not is_asking:
            raise Conflict("This study is not asking you any questions.")
        if len(answers) != len(questions):
            raise InputError(
                f"There are {len(questions)} questions, but {len(answers)} answers.", field="answers"
            )
        given = list(zip(questions, answers, strict=True))
        for question, answer in given:
            if question.required and not answer:
                raise InputError(f"“{question.label}” needs an answer.", field="answers")
            if answer and question.options and answer not in question.options:
                raise InputError(f"“{answer}” is not an option of “{question.label}”.", field="answers")
        witness.background = {question.label: answer for question, answer in given}
        if any(answer in question.screen_out for question, answer in given):
            endings.end(session, study, witness, EndingKind.SCREENED_OUT)
        renew_reservation(session, study, witness)
