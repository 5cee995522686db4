"""What the API sends of a study's results, each as work that another process can do."""

from sqlalchemy.orm import Session

from app.accounts.models import User
from app.results import exports
from app.results.service import study_results
from app.studies.access import can_edit
from app.studies.models import Study
from lineuplab.inference.summary import Summary


def summary(session: Session, user: User, study: Study) -> Summary:
    return study_results(session, study).summary()


def answers(session: Session, user: User, study: Study, *, everything: bool) -> list[bytes]:
    return list(exports.as_csv(exports.answer_rows(session, study, everything=everything)))


def witnesses(session: Session, user: User, study: Study) -> list[bytes]:
    results, identified = study_results(session, study, detailed=True), can_edit(session, user, study)
    return list(exports.as_csv(exports.witness_rows(session, results, identified=identified)))


def lineups(session: Session, user: User, study: Study) -> list[bytes]:
    return list(exports.as_csv(exports.lineup_rows(study_results(session, study))))


def codebook(session: Session, user: User, study: Study) -> list[bytes]:
    return list(exports.as_csv(exports.codebook_rows(study_results(session, study))))
