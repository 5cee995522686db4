import pytest

from app import db
from app.orm import new_id
from app.witnesses.models import Answer, Trial, Witness


@pytest.fixture
def answered():
    """Store one simulated witness's answers, given as {lineup id: picks}, without the witness's flow."""

    def store(study, picks, *, kind="main", answer=None, **witness):
        with db.write() as session:
            person = Witness(study_id=study["id"], label=new_id(), **witness)
            session.add(person)
            session.flush()
            session.add_all(
                Trial(
                    study_id=study["id"],
                    witness_id=person.id,
                    lineup_id=lineup_id,
                    kind=kind,
                    practice_try=int(kind == "practice"),
                    sequence=sequence,
                    instructed_panel=1 if kind == "check" else None,
                    answer=Answer(picks=picked, screen_picks=picked, **answer or {}),
                )
                for sequence, (lineup_id, picked) in enumerate(picks.items(), 1)
            )
        return person

    return store
