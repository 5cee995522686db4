"""The earlier studies whose witnesses a study turns away.

Being turned away shows that an id took part, so only someone who may see a study's ids can choose it.
"""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.errors import NotFound
from app.studies.access import editable_by
from app.studies.design import Design
from app.studies.models import Study, StudyKind


def _editable(session: Session, user: User, study_ids: Sequence[str]) -> set[str]:
    return set(session.scalars(select(Study.id).where(editable_by(user), Study.id.in_(study_ids))))


def require_access(session: Session, user: User, study: Study | None, study_ids: Sequence[str]) -> None:
    """Those that a colleague has chosen for `study` may stay."""
    allowed = _editable(session, user, study_ids)
    if study:
        allowed = (allowed | set(study.design.earlier_studies)) - {study.id}
    if unknown := set(study_ids) - allowed:
        raise NotFound(f"You edit no other study {min(unknown)[:40]!r}.", field="earlier_studies")


def inherited(session: Session, user: User, design: Design) -> Design:
    """For a copy or an import: with only the earlier studies that `user` could have chosen."""
    if not design.earlier_studies:
        return design
    allowed = _editable(session, user, design.earlier_studies)
    kept = [study_id for study_id in design.earlier_studies if study_id in allowed]
    return design.model_copy(update={"earlier_studies": kept})


def choices(session: Session, user: User, study: Study) -> dict[str, str]:
    """Titles by id: the chosen ones, then the others that know their witnesses by a recruiter's id."""
    query = select(Study).where(editable_by(user), Study.id != study.id, Study.kind != StudyKind.UPLOADED)
    chosen = dict.fromkeys(study.design.earlier_studies, "A study that you do not edit, or that was deleted")
    return chosen | {
        other.id: f"{other.title} ({other.code})"
        for other in session.scalars(query.order_by(Study.created_at.desc()))
        if other.id in chosen or other.design.recruiter.parameter
    }
