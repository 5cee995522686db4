"""What phones are told. A scene is worked out once for each process and version, and shared by the hall."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Text, bindparam, cast, func, select
from sqlalchemy.orm import Session

from app import db
from app.classroom import stages
from app.classroom.scores import Scores, scores_of, stored_picks
from app.errors import Conflict, NotFound
from app.lineups.models import Lineup
from app.orm import digest, now
from app.results.answers import answers_of
from app.studies.models import Study, StudyLineup
from app.web.urls import url
from app.witnesses import endings, joining
from app.witnesses.models import COUNTS, Answer, Trial, Witness
from lineuplab.inference import Tally

Message = dict[str, Any]

_SEAT = (
    select(Witness.id, Witness.study_id, Witness.ending, Witness.external_id, Study.live, Study.stage_version)
    .add_columns(Trial.sequence, Trial.id.label("trial_id"), Answer.picks)
    .join_from(Witness, Study)
    .outerjoin(Trial, Trial.witness_id == Witness.id)
    .outerjoin(Answer, Answer.trial_id == Trial.id)
    .where(Witness.token_hash == bindparam("token_hash"))
)


@dataclass(frozen=True, slots=True)
class Seat:
    """One student, as read when their stream opened. Trials and picks go by the lineup's number."""

    token: str
    witness_id: int
    study_id: str
    version: int
    ending: str | None
    external_id: str | None
    trial_ids: dict[int, int]
    picks: dict[int, list[int]]


def find_seat(token: str) -> Seat:
    with db.engine().connect() as connection:
        rows = connection.execute(_SEAT, {"token_hash": digest(token)}).all()
    if not rows:
        raise NotFound(joining.UNKNOWN_TOKEN)
    witness = rows[0]
    if not witness.live:
        raise Conflict("This study is not a live class, so it has no events. Ask for your trial.")
    return Seat(
        token=token,
        witness_id=witness.id,
        study_id=witness.study_id,
        version=witness.stage_version,
        ending=witness.ending,
        external_id=witness.external_id,
        trial_ids={row.sequence: row.trial_id for row in rows},
        picks={row.sequence: row.picks for row in rows if row.picks is not None},
    )


@dataclass
class Scene:
    study: Study
    shared: Message
    picks: dict[int, tuple[int, ...]] = field(default_factory=dict)
    scores: Scores | None = None
    image: bytes | None = None

    @property
    def version(self) -> int:
        return self.study.stage_version

    def seen_from(self, seat: Seat) -> Message:
        study = self.study
        if seat.ending:
            return {"version": self.version, "stage": "finished", "ending": self._ending(seat, seat.ending)}
        message = dict(self.shared)
        if study.stage in stages.ROUND:
            trial_id = seat.trial_ids[study.stage_sequence]
            picks = self.picks.get(seat.witness_id, seat.picks.get(study.stage_sequence))
            message |= {
                "trial_id": trial_id,
                "image_url": url(f"/api/v1/witness/{seat.token}/class/{trial_id}/image"),
                "picks": picks,
            }
        if study.stage == "voting":
            message["seconds_left"] = seconds_left(study)
        if study.stage == "finished" and seat.external_id:
            message["ending"] = self._ending(seat, "completed")
        if self.scores:
            message["points"] = self.scores.points.get(seat.witness_id, 0)
            message["place"] = self.scores.places.get(seat.witness_id) if study.design.leaderboard else None
        return message

    def _ending(self, seat: Seat, kind: str) -> Message:
        return endings.describe(self.study, kind, seat.external_id).model_dump()


def seconds_left(study: Study) -> float | None:
    """A duration, since a phone's clock may be wrong."""
    if study.stage != "voting" or study.voting_ends_at is None:
        return None
    return round(max((study.voting_ends_at - now()).total_seconds(), 0), 2)


def lineup_count(session: Session, study: Study) -> int:
    return session.scalar(select(func.count()).where(StudyLineup.study_id == study.id)) or 0


def _scene(session: Session, study: Study) -> Scene:
    shared: Message = {"version": study.stage_version, "stage": study.stage, "number": study.stage_sequence}
    scene = Scene(study, shared)
    if lineup := stages.current_lineup(session, study):
        scene.image = lineup.image
        shared |= {
            "total": lineup_count(session, study),
            "question": lineup.question,
            "panels": lineup.panels,
            "columns": lineup.columns,
            "regions": lineup.regions,
            "max_picks": study.design.most_picks(lineup.panels),
        }
        if study.stage != "voting":
            scene.picks, shared["tallies"] = _votes(session, study, lineup)
        if study.stage == "revealed":
            shared |= {"real_panel": lineup.position, "explanation": lineup.explanation}
    if study.stage in ("revealed", "finished"):
        scene.scores = scores_of(session, study)
        shared["possible"] = scene.scores.possible
    if study.stage == "finished":
        shared["ending"] = endings.describe(study, "completed").model_dump()
    return scene


def _votes(
    session: Session, study: Study, lineup: Lineup
) -> tuple[dict[int, tuple[int, ...]], tuple[float, ...]]:
    answers = answers_of(study, Trial.witness_id, cast(Answer.picks, Text), COUNTS)
    rows = session.connection().execute(answers.where(Trial.lineup_id == lineup.id)).all()
    counted = (stored_picks(text) for _, text, counts in rows if counts)
    tally = Tally.of(counted, panels=lineup.panels, true_panel=None)
    return {witness_id: stored_picks(text) for witness_id, text, _ in rows}, tally.counts


def changed_scenes(known: dict[str, int]) -> dict[str, Scene | None]:
    """The classes that have left their known version; None for one that is deleted. Also runs the timers."""
    with db.read() as session:
        studies = session.scalars(select(Study).where(Study.id.in_(known))).all()
        overdue = [study.id for study in studies if stages.is_overdue(study)]
        if not overdue:
            changed = [study for study in studies if study.stage_version != known[study.id]]
            deleted = dict.fromkeys(known.keys() - {study.id for study in studies})
            return deleted | {study.id: _scene(session, study) for study in changed}
    for study_id in overdue:
        stages.close_overdue_vote(study_id)
    return changed_scenes(known)
