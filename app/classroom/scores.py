"""Students' scores. In a class they count revealed lineups only, so they give no answer away."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.lineups.models import Lineup
from app.results.answers import PICKS, answers_of
from app.studies.models import Role, Study, StudyLineup
from app.witnesses.models import COUNTS, Answer, Trial, Witness


@dataclass(frozen=True)
class Scores:
    """By witness id, best first, and among equals the earliest. Whoever found nothing is left out."""

    points: dict[int, float]
    places: dict[int, int]
    possible: int


def scores_of(session: Session, study: Study) -> Scores:
    """A point for each real panel found; one of s picks earns 1/s, as in the results."""
    scored = select(Lineup.id, Lineup.position).join(StudyLineup).where(StudyLineup.study_id == study.id)
    scored = scored.where(StudyLineup.role == Role.MAIN, Lineup.position.is_not(None))
    if study.kind.has_stages:
        scored = scored.where(StudyLineup.sequence <= study.revealed_count)
    positions = dict(session.execute(scored).all())
    answers = answers_of(study, Trial.witness_id, Trial.lineup_id, PICKS)
    answers = answers.where(COUNTS, Trial.lineup_id.in_(positions)).order_by(Answer.created_at)
    earned: dict[int, float] = {}
    for witness_id, lineup_id, picks in session.connection().execute(answers):
        if positions[lineup_id] in picks:
            earned[witness_id] = earned.pop(witness_id, 0) + 1 / len(picks)
    points = dict(sorted(((who, round(sum_, 6)) for who, sum_ in earned.items()), key=lambda item: -item[1]))
    ahead, place_of = 0, {}
    for total, students in Counter(points.values()).items():
        place_of[total] = ahead + 1
        ahead += students
    return Scores(points, {who: place_of[total] for who, total in points.items()}, len(positions))


@dataclass(frozen=True)
class Leader:
    label: str
    name: str
    points: float


def leaders(session: Session, study: Study, limit: int) -> list[Leader]:
    named = select(Witness.id, Witness.label, Witness.nickname).where(
        Witness.study_id == study.id, Witness.nickname.is_not(None)
    )
    names = {who: (label, name or "") for who, label, name in session.execute(named)}
    points = scores_of(session, study).points
    return [Leader(*names[who], total) for who, total in points.items() if who in names][:limit]
