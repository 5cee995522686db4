"""Quick runs of arrivals, which may be one script. Only the teacher can tell, so none is slowed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, select, update
from sqlalchemy.orm import Session

from app.accounts import audit
from app.accounts.models import User
from app.errors import Conflict
from app.studies import transitions
from app.studies.models import Study
from app.witnesses.models import ExcludedBy, Witness
from app.witnesses.oversight import get_witness

_LONGEST_GAP = timedelta(seconds=1)
_LEAST_ARRIVALS = 10
_REASON = "Joined in a burst"
_IS_DISCARDED = Witness.excluded_reason == _REASON
_IS_COUNTED = Witness.excluded_by.is_(None) & Witness.ending.is_(None)


@dataclass(frozen=True)
class Burst:
    """It goes by `first`, the pseudonym of its first arrival."""

    first: str
    started_at: datetime
    seconds: float
    joined: int
    counted: int
    discarded: int


def _runs(session: Session, study: Study) -> list[list[Row[*tuple[Any, ...]]]]:
    arrivals = select(Witness.id, Witness.label, Witness.created_at)
    arrivals = arrivals.add_columns(_IS_COUNTED.label("is_counted"), _IS_DISCARDED.label("is_discarded"))
    runs: list[list[Row[*tuple[Any, ...]]]] = []
    for row in session.execute(arrivals.where(Witness.study_id == study.id).order_by(Witness.id)):
        if not runs or row.created_at - runs[-1][-1].created_at > _LONGEST_GAP:
            runs.append([])
        runs[-1].append(row)
    return [run for run in runs if len(run) >= _LEAST_ARRIVALS]


def bursts_of(session: Session, study: Study) -> list[Burst]:
    """The latest first. Only a class has any."""
    return [
        Burst(
            first=run[0].label,
            started_at=run[0].created_at,
            seconds=round((run[-1].created_at - run[0].created_at).total_seconds(), 1),
            joined=len(run),
            counted=sum(bool(row.is_counted) for row in run),
            discarded=sum(bool(row.is_discarded) for row in run),
        )
        for run in reversed(_runs(session, study) if study.kind.has_stages else [])
    ]


def set_discarded(session: Session, user: User, study: Study, first: str, *, discarded: bool) -> None:
    """An exclusion, so no answer is deleted. Whoever was excluded for another reason stays so."""
    transitions.require_class(study)
    first_id = get_witness(session, study, first).id
    run = next((run for run in _runs(session, study) if run[0].id == first_id), None)
    if run is None:
        raise Conflict("No burst of arrivals begins with this witness.")
    members = update(Witness).where(Witness.study_id == study.id, Witness.id.between(run[0].id, run[-1].id))
    if discarded:
        change = members.where(_IS_COUNTED).values(excluded_by=ExcludedBy.RESEARCHER, excluded_reason=_REASON)
    else:
        change = members.where(_IS_DISCARDED).values(excluded_by=None, excluded_reason=None)
    if changed := session.connection().execute(change).rowcount:
        action = "exclude" if discarded else "reinstate"
        audit.record(session, user, action, f"{changed} who joined in a burst", study_id=study.id)
        transitions.revise(study)
