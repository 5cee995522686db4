"""Whether a vote in a class came in time. That depends on when it arrived, and not on when it is stored."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from app import db
from app.studies import clock, transitions
from app.studies.access import lock_study
from app.studies.models import MOMENT, Study
from app.studies.stages import Moment, Stage

_POLLS = select(Study.id, Study.votes_closed_at, *MOMENT).where(Study.id.in_(bindparam("keys")))
# The share lock makes the closing of the vote wait for this answer, or this answer for it.
_LOCK = _POLLS.with_for_update(read=True)
_LOCK_FREE = _POLLS.with_for_update(read=True, skip_locked=True)


class Timing(Enum):
    IN_TIME = auto()
    # In time, but the vote was closed while it waited, so what the class was shown lacks it.
    OVERTAKEN = auto()
    # After the timer's end, which an outage may yet move.
    OVERDUE = auto()
    CLOSED = auto()

    @property
    def counts(self) -> bool:
        return self in (Timing.IN_TIME, Timing.OVERTAKEN)


class Poll(NamedTuple):
    moment: Moment
    closed_at: dict[str, str]

    def timing(self, number: int, arrived_at: datetime) -> Timing:
        if self.moment.stage == Stage.VOTING and self.moment.number == number:
            ends_at = self.moment.voting_ends_at
            return Timing.OVERDUE if ends_at and arrived_at >= ends_at else Timing.IN_TIME
        closed_at = self.closed_at.get(str(number))
        was_open = closed_at and arrived_at < datetime.fromisoformat(closed_at)
        return Timing.OVERTAKEN if was_open else Timing.CLOSED


def lock_polls(connection: Connection, study_ids: Collection[str], *, wait: bool) -> dict[str, Poll]:
    """Without `wait`, a class that is busy is left out."""
    if not study_ids:
        return {}
    rows = connection.execute(_LOCK if wait else _LOCK_FREE, {"keys": list(study_ids)})
    return {study_id: Poll(Moment._make(moment), closed_at or {}) for study_id, closed_at, *moment in rows}


def recount(study_ids: Collection[str]) -> None:
    """After the votes' commit, since two holders of a share lock cannot both raise it."""
    for study_id in study_ids:
        # The votes are stored whatever happens here, and the projector counts them by itself.
        with suppress(*clock.OUTAGES), db.write() as session:
            if study := lock_study(session, study_id):
                transitions.revise(study)
