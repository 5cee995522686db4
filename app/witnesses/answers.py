"""Storing an answer. A receipt is made only after the commit."""

from typing import Any

from sqlalchemy import Connection, bindparam, exists, insert, select, update
from sqlalchemy.orm import Session, aliased

from app import db
from app.errors import Conflict, NotFound
from app.lineups.models import Lineup
from app.orm import digest, now
from app.studies.design import Design
from app.studies.models import Study
from app.witnesses import endings, flow, joining, plan
from app.witnesses.models import Answer, Trial, Witness
from app.witnesses.schemas import Feedback, NewAnswer, Receipt
from lineuplab.errors import InputError

_later = aliased(Trial)
_LOCK_WITNESS = (
    select(Witness.id, Witness.cursor, Witness.holding, Witness.ending, Witness.preview, Witness.study_id)
    .add_columns(Witness.background.is_not(None).label("has_background"))
    .where(Witness.token_hash == bindparam("token_hash"))
    .with_for_update(key_share=True)
)
_TRIAL = (
    select(Trial.kind, Trial.sequence, Trial.panel_order, Lineup.panels, Lineup.position, Lineup.explanation)
    .add_columns(Study.design, Study.status, Study.live, Answer.screen_picks)
    .add_columns(
        exists()
        .where(_later.witness_id == Trial.witness_id, _later.sequence == Trial.sequence + 1)
        .label("has_next")
    )
    .join_from(Trial, Lineup)
    .join(Study, Study.id == Trial.study_id)
    .outerjoin(Answer, Answer.trial_id == Trial.id)
    .where(Trial.id == bindparam("trial_id"), Trial.witness_id == bindparam("witness_id"))
)
# The share lock makes the closing of the vote wait for this answer, or this answer for it.
_STAGE = (
    select(Study.stage, Study.stage_sequence, Study.voting_ends_at)
    .where(Study.id == bindparam("study_id"))
    .with_for_update(read=True)
)
_INSERT = insert(Answer)
_ADVANCE = (
    update(Witness)
    .where(Witness.id == bindparam("witness_id"))
    .values(cursor=bindparam("next"), last_seen_at=bindparam("seen"))
)


class _NeedsStudyLock(Exception):
    """This answer may change coverage, and the study's lock must be taken before the witness's."""


def store_answer(token: str, answer: NewAnswer) -> Receipt:
    try:
        with db.transaction() as connection:
            return _store(connection, token, answer, has_study_lock=False)[0]
    except _NeedsStudyLock:
        pass
    with db.write() as session:
        study, witness = joining.find_locked(session, token)
        flow.renew(session, study, witness)
        session.flush()
        receipt, trial = _store(session.connection(), token, answer, has_study_lock=True)
        session.refresh(witness)
        if trial.screen_picks is None:
            if trial.kind != "practice":
                endings.judge(session, study, witness, finished=not trial.has_next)
            elif not trial.has_next:
                _mark_practice(session, study, witness, plan.practice_try(trial.sequence))
    return receipt


def _store(
    connection: Connection, token: str, answer: NewAnswer, *, has_study_lock: bool
) -> tuple[Receipt, Any]:
    witness = connection.execute(_LOCK_WITNESS, {"token_hash": digest(token)}).first()
    if witness is None:
        raise NotFound(joining.UNKNOWN_TOKEN)
    trial = connection.execute(_TRIAL, {"trial_id": answer.trial_id, "witness_id": witness.id}).first()
    if trial is None:
        raise NotFound(f"You were not given a trial {answer.trial_id}.", field="trial_id")
    picks = sorted(answer.picks)
    if trial.screen_picks is not None:
        if trial.screen_picks != picks:
            raise Conflict(
                "You have answered this one already, and the first answer stands.", picks=trial.screen_picks
            )
        return _receipt(trial, answer.trial_id, picks), trial

    _check_turn(connection, witness, trial)
    _check_content(trial.design, trial.panels, answer)
    is_routine = trial.live or (trial.kind == "main" and trial.has_next and witness.holding)
    if not (is_routine or has_study_lock):
        raise _NeedsStudyLock
    moment = now()
    connection.execute(
        _INSERT,
        {
            "trial_id": answer.trial_id,
            "picks": [trial.panel_order[pick - 1] for pick in picks] if trial.panel_order else picks,
            "screen_picks": picks,
            "reasons": list(dict.fromkeys(answer.reasons)) or None,
            "comment": answer.comment if trial.design.ask_comment and answer.comment else None,
            "confidence": answer.confidence,
            "seconds": answer.seconds,
            "hidden_seconds": answer.hidden_seconds,
            "viewport_width": answer.viewport and answer.viewport.width,
            "viewport_height": answer.viewport and answer.viewport.height,
            "created_at": moment,
        },
    )
    connection.execute(_ADVANCE, {"witness_id": witness.id, "next": trial.sequence + 1, "seen": moment})
    return _receipt(trial, answer.trial_id, picks), trial


def _check_turn(connection: Connection, witness: Any, trial: Any) -> None:
    if witness.ending:
        raise Conflict("Your part in this study has ended, so this answer was not stored.")
    if trial.status == "closed" and not witness.preview:
        raise Conflict("The study has closed, so this answer was not stored.")
    if trial.live:
        stage: Any = connection.execute(_STAGE, {"study_id": witness.study_id}).one()
        if not flow.is_voting(stage) or stage.stage_sequence != trial.sequence:
            raise Conflict("Voting on this lineup is closed, so this answer was not stored.")
    elif trial.sequence != witness.cursor or (trial.design.questions and not witness.has_background):
        raise Conflict("This is not the trial that you are on.", field="trial_id")


def _check_content(design: Design, panels: int, answer: NewAnswer) -> None:
    picks = answer.picks
    most = min(design.max_picks, panels - 1)
    if outside := [pick for pick in picks if not 1 <= pick <= panels]:
        raise InputError(f"There is no panel {outside[0]}: they are numbered 1 to {panels}.", field="picks")
    if len(set(picks)) < len(picks):
        raise InputError("The same panel is picked twice.", field="picks")
    if len(picks) > most:
        raise InputError(f"There are {len(picks)} picks, but this study allows {most}.", field="picks")
    if not picks and not design.allow_cannot_tell:
        raise InputError("Pick a panel: this study does not offer “cannot tell”.", field="picks")
    if unknown := [reason for reason in answer.reasons if reason not in design.reasons]:
        raise InputError(f"“{unknown[0]}” is not one of this study's reasons.", field="reasons")
    if answer.confidence is not None and not 1 <= answer.confidence <= len(design.confidence):
        steps = len(design.confidence)
        raise InputError(
            f"The confidence is {answer.confidence}, but the scale has {steps} steps.", field="confidence"
        )


def _receipt(trial: Any, trial_id: int, picks: list[int]) -> Receipt:
    feedback = None
    if trial.kind == "practice" or (trial.design.feedback and not trial.live and trial.kind != "check"):
        real = trial.position
        if real and trial.panel_order:
            real = trial.panel_order.index(real) + 1
        feedback = Feedback(found=real in picks, real_panel=real, explanation=trial.explanation)
    return Receipt(trial_id=trial_id, picks=picks, feedback=feedback)


def _mark_practice(session: Session, study: Study, witness: Witness, attempt: int) -> None:
    answered = session.execute(
        select(Lineup.position, Answer.picks)
        .join_from(Trial, Answer)
        .join(Lineup)
        .where(Trial.witness_id == witness.id, Trial.sequence.in_(plan.practice_range(attempt)))
    )
    if sum(position in picks for position, picks in answered) >= study.design.practice_pass_mark:
        witness.cursor = 1
    elif attempt < study.design.practice_tries:
        plan.plan_practice(session, study, witness, attempt + 1)
    else:
        endings.end(session, study, witness, "failed_comprehension")
