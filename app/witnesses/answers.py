"""Storing answers. A receipt is given only after the commit.

Routine answers share a transaction, which locks only their witnesses and waits for no row. Any other
answer is stored alone, under its study's lock.
"""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, exists, insert, select, update
from sqlalchemy.exc import DataError, IntegrityError
from sqlalchemy.orm import Session, aliased
from starlette.concurrency import run_in_threadpool

from app import db
from app.batching import Batcher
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
_WITNESSES = (
    select(Witness.token_hash, Witness.id, Witness.cursor, Witness.holding, Witness.ending, Witness.preview)
    .add_columns(Witness.background.is_not(None).label("has_background"))
    .where(Witness.token_hash.in_(bindparam("keys")))
)
_LOCK_WITNESSES = _WITNESSES.with_for_update(key_share=True)
_LOCK_FREE_WITNESSES = _WITNESSES.with_for_update(key_share=True, skip_locked=True)
_TRIALS = (
    select(Trial.id, Trial.witness_id, Trial.study_id, Trial.kind, Trial.sequence, Trial.panel_order)
    .add_columns(Lineup.panels, Lineup.position, Lineup.explanation)
    .add_columns(Study.design, Study.status, Study.live, Answer.screen_picks)
    .add_columns(
        exists()
        .where(_later.witness_id == Trial.witness_id, _later.sequence == Trial.sequence + 1)
        .label("has_next")
    )
    .join_from(Trial, Lineup)
    .join(Study, Study.id == Trial.study_id)
    .outerjoin(Answer, Answer.trial_id == Trial.id)
    .where(Trial.id.in_(bindparam("keys")))
)
# The share lock makes the closing of the vote wait for this answer, or this answer for it.
_STAGES = select(Study.id, Study.stage, Study.stage_sequence, Study.voting_ends_at).where(
    Study.id.in_(bindparam("keys"))
)
_LOCK_STAGES = _STAGES.with_for_update(read=True)
_LOCK_FREE_STAGES = _STAGES.with_for_update(read=True, skip_locked=True)
_INSERT = insert(Answer)
_UPDATE_WITNESS = update(Witness).where(Witness.id == bindparam("witness_id"))


@dataclass
class _Writes:
    answers: list[dict[str, Any]] = field(default_factory=list)
    witnesses: list[dict[str, Any]] = field(default_factory=list)

    def add(self, witness: Any, trial: Any, answer: NewAnswer, *, completes: bool = False) -> None:
        moment = now()
        picks = sorted(answer.picks)
        self.answers.append(
            {
                "trial_id": trial.id,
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
            }
        )
        self.witnesses.append(
            {
                "witness_id": witness.id,
                "cursor": trial.sequence + 1,
                "last_seen_at": moment,
                "holding": witness.holding and not completes,
                "ending": "completed" if completes else None,
                "ended_at": moment if completes else None,
            }
        )

    def send(self, connection: Connection) -> None:
        if self.answers:
            connection.execute(_INSERT, self.answers)
            connection.execute(_UPDATE_WITNESS, self.witnesses)


def _by_key(connection: Connection, query: Any, keys: list[Any]) -> dict[Any, Any]:
    return {row[0]: row for row in connection.execute(query, {"keys": keys}).all()} if keys else {}


def store_together(sent: list[tuple[str, NewAnswer]]) -> list[Receipt | InputError | None]:
    """For each token and answer: a receipt, a refusal, or None if it must be stored alone."""
    hashes = [digest(token) for token, _ in sent]
    outcomes: list[Receipt | InputError | None] = []
    writes = _Writes()
    with db.transaction() as connection:
        witnesses = _by_key(connection, _LOCK_FREE_WITNESSES, hashes)
        trials = _by_key(connection, _TRIALS, [answer.trial_id for _, answer in sent])
        classes = {trial.study_id for trial in trials.values() if trial.live}
        stages = _by_key(connection, _LOCK_FREE_STAGES, list(classes))
        for token_hash, (_, answer) in zip(hashes, sent, strict=True):
            # Taken out, since a second answer from the same witness must see the first.
            witness, trial = witnesses.pop(token_hash, None), trials.get(answer.trial_id)
            if not (witness and trial and (trial.study_id in stages or _is_routine(witness, trial))):
                outcomes.append(None)
                continue
            try:
                if _is_new(witness, trial, stages.get(trial.study_id), answer):
                    writes.add(witness, trial, answer, completes=not (trial.live or trial.has_next))
                outcomes.append(_receipt(trial, answer))
            except InputError as refusal:
                outcomes.append(refusal)
        writes.send(connection)
    return outcomes


def _is_routine(witness: Any, trial: Any) -> bool:
    """Whether `endings.judge` would change no coverage: the trial is reserved, and no rule looks at it."""
    is_judged = trial.kind != "main" or (not trial.has_next and trial.design.exclusion.median_seconds)
    return bool(witness.holding and not trial.live and not is_judged)


def store_answer(token: str, answer: NewAnswer) -> Receipt:
    """Any answer, in a transaction of its own."""
    with db.write() as session:
        connection = session.connection()
        study, known = joining.find(session, token)
        stage = None
        if study.live:
            stage = _by_key(connection, _LOCK_STAGES, [study.id]).get(study.id)
        else:
            study, known = joining.find_locked(session, token)
            flow.renew_reservation(session, study, known)
            session.flush()
        witness = connection.execute(_LOCK_WITNESSES, {"keys": [digest(token)]}).first()
        if witness is None:
            raise NotFound(joining.UNKNOWN_TOKEN)
        trial = connection.execute(_TRIALS, {"keys": [answer.trial_id]}).first()
        if _is_new(witness, trial, stage, answer):
            writes = _Writes()
            writes.add(witness, trial, answer)
            writes.send(connection)
            if not study.live:
                _judge(session, study, known, trial)
    return _receipt(trial, answer)


_batcher = Batcher(store_together, most=200)


async def receive(token: str, answer: NewAnswer) -> Receipt:
    try:
        outcome = await _batcher.submit((token, answer))
    except (DataError, IntegrityError, UnicodeEncodeError):
        # One answer that cannot be stored must not cost the others theirs.
        outcome = None
    if isinstance(outcome, InputError):
        raise outcome
    return outcome or await run_in_threadpool(store_answer, token, answer)


def _judge(session: Session, study: Study, witness: Witness, trial: Any) -> None:
    session.refresh(witness)
    if trial.kind != "practice":
        endings.judge(session, study, witness, finished=not trial.has_next)
    elif not trial.has_next:
        _mark_practice(session, study, witness, plan.practice_try(trial.sequence))


def _is_new(witness: Any, trial: Any, stage: Any, answer: NewAnswer) -> bool:
    """False for an answer that is stored already. Raises for one that may not be."""
    if trial is None or trial.witness_id != witness.id:
        raise NotFound(f"You were not given a trial {answer.trial_id}.", field="trial_id")
    if trial.screen_picks is not None:
        if trial.screen_picks != sorted(answer.picks):
            raise Conflict(
                "You have answered this one already, and the first answer stands.", picks=trial.screen_picks
            )
        return False
    _check_turn(witness, trial, stage)
    _check_content(trial.design, trial.panels, answer)
    return True


def _check_turn(witness: Any, trial: Any, stage: Any) -> None:
    if witness.ending:
        raise Conflict("Your part in this study has ended, so this answer was not stored.")
    if trial.status == "closed" and not witness.preview:
        raise Conflict("The study has closed, so this answer was not stored.")
    if trial.live:
        if not flow.is_voting(stage) or stage.stage_sequence != trial.sequence:
            raise Conflict("Voting on this lineup is closed, so this answer was not stored.")
    elif trial.sequence != witness.cursor or (trial.design.questions and not witness.has_background):
        raise Conflict("This is not the trial that you are on.", field="trial_id")


def _check_content(design: Design, panels: int, answer: NewAnswer) -> None:
    picks = answer.picks
    most = design.most_picks(panels)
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


def _receipt(trial: Any, answer: NewAnswer) -> Receipt:
    picks = sorted(answer.picks)
    feedback = None
    if trial.kind == "practice" or (trial.design.feedback and not trial.live and trial.kind != "check"):
        real = trial.position
        if real and trial.panel_order:
            real = trial.panel_order.index(real) + 1
        feedback = Feedback(found=real in picks, real_panel=real, explanation=trial.explanation)
    return Receipt(trial_id=trial.id, picks=picks, feedback=feedback)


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
