"""How a witness's part ends, and the rules that exclude their answers."""

import statistics

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.lineups.models import Lineup
from app.orm import now
from app.studies.models import Study
from app.web.text import markdown
from app.witnesses import allocation
from app.witnesses.models import Answer, Trial, Witness
from app.witnesses.schemas import Ending
from lineuplab.wording import plural


def describe(study: Study, kind: str, external_id: str | None = None, *, preview: bool = False) -> Ending:
    design = study.design
    message = design.all_texts[kind]
    message = message.replace("{width}", str(design.min_width)).replace("{height}", str(design.min_height))
    exit = design.recruiter.exit_for(kind, external_id)
    return Ending(
        kind=kind,
        message=message,
        debrief_html=markdown(design.debrief) if kind == "completed" else "",
        code=exit.code,
        redirect_url="" if preview and study.design.recruiter.kind == "sona" else exit.url,
    )


def end(session: Session, study: Study, witness: Witness, kind: str) -> None:
    witness.ending, witness.ended_at, witness.holding = kind, now(), False
    if kind == "failed_attention":
        _exclude(witness, "Failed the attention checks")
    if not study.live:
        allocation.update_coverage(session, witness)


def _exclude(witness: Witness, reason: str) -> None:
    if witness.excluded_by in (None, "unfinished") and not witness.reinstated:
        witness.excluded_by, witness.excluded_reason = "rule", reason


def judge(session: Session, study: Study, witness: Witness, *, finished: bool) -> None:
    """Apply the design's rules to the answers so far."""
    rules = study.design.exclusion
    answers = session.execute(
        select(
            Trial.kind,
            Trial.instructed_panel,
            Lineup.position,
            Answer.picks,
            Answer.screen_picks,
            Answer.seconds,
        )
        .join_from(Trial, Answer)
        .join(Lineup)
        .where(Trial.witness_id == witness.id)
    ).all()
    failed = sum(row.kind == "check" and row.screen_picks != [row.instructed_panel] for row in answers)
    missed = sum(row.kind == "easy" and row.position not in row.picks for row in answers)
    seconds = [row.seconds for row in answers if row.kind == "main" and row.seconds is not None]
    if rules.failed_checks and failed >= rules.failed_checks:
        _exclude(witness, f"Failed {plural(failed, 'attention check')}")
    if rules.missed_easy and missed >= rules.missed_easy:
        _exclude(witness, f"Missed {plural(missed, 'easy lineup')}")
    if finished and rules.median_seconds and seconds and statistics.median(seconds) < rules.median_seconds:
        _exclude(witness, f"A median of {statistics.median(seconds):.1f} seconds a lineup")

    if failed >= study.design.failed_checks_to_end:
        end(session, study, witness, "failed_attention")
    elif finished:
        end(session, study, witness, "completed")
    else:
        allocation.update_coverage(session, witness)
