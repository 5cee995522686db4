"""A class's stages. Each change raises `stage_version` by one, so a version names a stage."""

from datetime import timedelta
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import db
from app.accounts import audit
from app.accounts.models import User
from app.errors import Conflict
from app.lineups import service as lineups
from app.lineups.models import Lineup
from app.orm import now
from app.studies import service as studies
from app.studies.access import lock_study
from app.studies.models import Study, StudyLineup
from app.witnesses import flow
from app.witnesses.models import Witness

Move = Literal["votes", "revealed", "next"]
ROUND = ("voting", "votes", "revealed")
MOVE_FROM: dict[str, Move] = {"lobby": "next", "voting": "votes", "votes": "revealed", "revealed": "next"}


def stage_at(version: int) -> tuple[str, int]:
    """The stage and the lineup's number at a version that the class has left behind."""
    lineups_before, step = divmod(version - 1, len(ROUND))
    return (ROUND[step], lineups_before + 1) if version else ("lobby", 1)


def revealed_count(study: Study) -> int:
    """Ending a class early reveals nothing more."""
    return (study.stage_version - (study.stage == "finished")) // len(ROUND)


def require_class(study: Study) -> None:
    if not study.live:
        raise Conflict("This study is not a live class, so it has no stages.")


def lineup_at(session: Session, study: Study, number: int) -> Lineup | None:
    entry = select(Lineup).join(StudyLineup).where(StudyLineup.study_id == study.id)
    return session.scalar(entry.where(StudyLineup.sequence == number))


def current_lineup(session: Session, study: Study) -> Lineup | None:
    return lineup_at(session, study, study.stage_sequence) if study.stage in ROUND else None


def move(session: Session, user: User, study: Study, to: Move, seen_version: int | None = None) -> None:
    """The caller holds the study's lock. Asking again for the present stage changes nothing."""
    require_class(study)
    if study.status == "draft":
        raise Conflict("This class has not been opened.")
    if to == study.stage and seen_version in (None, study.stage_version - 1):
        return
    if seen_version not in (None, study.stage_version):
        raise Conflict(f"The class has moved on since version {seen_version}.", field="version")
    if study.stage == "finished":
        raise Conflict("This class has ended.")
    match study.stage, to:
        case "lobby", "next":
            studies.require_ready(session, study)
            studies.start_voting(study)
        case "voting", "votes":
            _enter(study, "votes")
        case "voting" | "votes", "revealed":
            _reveal(session, user, study)
        case "revealed", "next" if lineup_at(session, study, study.stage_sequence + 1):
            study.stage_sequence += 1
            studies.start_voting(study)
        case "revealed", "next":
            studies.close_study(study)
        case stage, _ if stage != to:
            raise Conflict(
                f"The class is at “{stage}”, so “{MOVE_FROM[stage]}” comes now, not “{to}”.", field="stage"
            )


def _enter(study: Study, stage: str) -> None:
    study.stage = stage
    study.stage_version += 1
    study.voting_ends_at = None


def _reveal(session: Session, user: User, study: Study) -> None:
    if study.stage == "voting":
        _enter(study, "votes")
    if lineup := current_lineup(session, study):
        lineups.reveal(session, user, lineup, study_id=study.id)
        audit.record(session, user, "reveal to the class", f"Lineup {lineup.id}", study_id=study.id)
    _enter(study, "revealed")


def is_overdue(study: Study) -> bool:
    return study.stage == "voting" and not flow.is_voting(study)


def close_overdue_vote(study_id: str) -> None:
    """Any web process may notice first; the lock lets one of them close the vote."""
    with db.write() as session:
        study = lock_study(session, study_id)
        if study and is_overdue(study):
            _enter(study, "votes")


def is_class_under_way() -> bool:
    """Whether any class has lately been opened, joined or voted in."""
    lately = now() - timedelta(minutes=15)
    has_students = (
        select(Witness.id).where(Witness.study_id == Study.id, Witness.last_seen_at > lately).exists()
    )
    classes = select(Study.id).where(
        Study.live, Study.status == "open", (Study.opened_at > lately) | has_students
    )
    with db.read() as session:
        return session.scalar(classes.limit(1)) is not None
