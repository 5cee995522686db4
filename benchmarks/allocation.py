"""Time to admit a witness and reserve 20 lineups, in a study of 120 lineups and in one of 1,200."""

import os
import statistics
import tempfile
import time

from app import db, schema
from app.accounts.service import add_user
from app.lineups.models import Lineup
from app.studies.access import lock_study
from app.studies.design import Design
from app.studies.service import create_study
from app.studies.transitions import open_study
from app.witnesses.joining import join
from app.witnesses.schemas import Arrival

SIZES = (120, 1200)
WITNESSES = 300


def make_study(lineups: int) -> str:
    with db.write() as session:
        user = add_user(session, f"{lineups}@example.org", "")
        made = [
            Lineup(
                owner_id=user.id,
                title="Simulated",
                data_key=f"data{number // 2}",
                ready=True,
                panels=20,
                position=1,
                columns=5,
                factors={"plot": f"design {number % 2}", "effect": str(number % 5)},
            )
            for number in range(lineups)
        ]
        session.add_all(made)
        session.flush()
        design = Design(lineups_per_witness=20, target_evaluations=1000)
        study = create_study(session, user, "Benchmark", [lineup.id for lineup in made], design=design)
        open_study(session, study)
    return study.id


def time_to_join(study_id: str) -> float:
    started = time.perf_counter()
    with db.write() as session:
        join(session, lock_study(session, study_id), Arrival(consent=True))
    return time.perf_counter() - started


def main() -> None:
    schema.migrate()
    studies = [make_study(size) for size in SIZES]
    # Taking turns spreads any noise over both sizes.
    rounds = [[time_to_join(study_id) for study_id in studies] for _ in range(WITNESSES)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for size, median in zip(SIZES, medians, strict=True):
        print(
            f"{size:>5} lineups: {median * 1000:.1f} ms a witness, {median / medians[0]:.2f} times the first"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(LINEUPLAB_DATA_DIR=folder, LINEUPLAB_DATABASE_URL="")
        main()
