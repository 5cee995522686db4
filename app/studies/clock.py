"""The timer of a vote. It runs only while votes can be stored, and waits for those that came in time.

While it runs, the web processes note so in the study's row. After an outage, it goes on from the last note.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import exc, select

from app import db
from app.errors import Unavailable
from app.orm import now
from app.studies import transitions
from app.studies.access import lock_study
from app.studies.models import Study
from app.studies.stages import Stage

# What a database that is down, full or too busy raises.
OUTAGES = (Unavailable, exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
# A phone gives up on a request after this long, so a longer wait is an outage too.
_PATIENCE = timedelta(seconds=15)


@dataclass(frozen=True, eq=False)
class Delivery:
    """An answer that has reached this process whole."""

    at: datetime = field(default_factory=now)


_unstored: set[Delivery] = set()
_unbroken_since = now()


def note_break() -> None:
    """Until now, this process may have missed votes."""
    global _unbroken_since
    _unbroken_since = now()


@contextmanager
def noting_outages() -> Iterator[None]:
    try:
        yield
    except OUTAGES:
        note_break()
        raise


@contextmanager
def delivering() -> Iterator[Delivery]:
    delivery = Delivery()
    _unstored.add(delivery)
    try:
        with noting_outages():
            yield delivery
    finally:
        stop_waiting_for(delivery)


def stop_waiting_for(delivery: Delivery) -> None:
    _unstored.discard(delivery)


def _has_unstored(before: datetime) -> bool:
    return any(delivery.at < before for delivery in _unstored.copy())


def wait_for_votes() -> None:
    """Before closing a vote, so that the first tallies are whole. The caller holds no lock."""
    asked_at = now()
    while _has_unstored(asked_at) and now() - asked_at < _PATIENCE:
        time.sleep(0.01)


def catch_up(study: Study) -> None:
    """Under the study's lock: give back the time that an outage took."""
    ran_at = study.clock_ran_at
    if ran_at and (ran_at < _unbroken_since or now() - ran_at > _PATIENCE):
        transitions.resume_clock(study)


def run(study_id: str) -> None:
    """Any web process may; the lock lets one of them close the vote."""
    asked_at = now()
    with noting_outages(), db.write() as session:
        study = lock_study(session, study_id)
        if study is None or study.stage != Stage.VOTING or study.voting_ends_at is None:
            return
        catch_up(study)
        if asked_at < study.voting_ends_at:
            transitions.note_clock(study, asked_at)
        elif not _has_unstored(study.voting_ends_at):
            transitions.close_overdue_vote(study)


def running() -> list[str]:
    """The classes that are in a timed vote."""
    timed = select(Study.id).where(Study.stage == Stage.VOTING, Study.voting_ends_at.is_not(None))
    with noting_outages(), db.read() as session:
        return list(session.scalars(timed))
