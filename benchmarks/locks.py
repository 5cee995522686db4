"""How long each heavy action holds SQLite's write lock, and how long a writer in another process waits."""

import gc
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from multiprocessing.sharedctypes import Synchronized

import pandas as pd
from sqlalchemy import Connection, insert, select, update

from app import chores, db, schema
from app.accounts.models import User
from app.accounts.service import add_user
from app.builder import bulk
from app.catalogue.changes import delete_lineups
from app.datasets.service import dataset_from_frame, delete_dataset
from app.lineups.models import Lineup
from app.orm import now
from app.studies import service as studies
from app.studies.access import lock_study
from app.studies.design import Design
from app.studies.models import Study, StudyLineup
from app.studies.transitions import open_study
from app.witnesses.joining import join
from app.witnesses.models import Trial, Witness
from app.witnesses.oversight import close_study
from app.witnesses.schemas import Arrival

COUNT = int(sys.argv[1]) if sys.argv[1:] else 5000
IMAGE_BYTES = 100_000
EACH = 20

holds: list[float] = []
_writer = db._writer


@contextmanager
def timed_writer() -> Iterator[Connection]:
    with _writer() as connection:
        started = time.perf_counter()
        yield connection
        holds.append(time.perf_counter() - started)


def keep_asking(longest: "Synchronized[float]") -> None:
    while True:
        started = time.perf_counter()
        with db.transaction():
            longest.value = max(longest.value, time.perf_counter() - started)
        time.sleep(0.02)


@contextmanager
def measured(action: str) -> Iterator[None]:
    # Copying the set-up out of SQLite's log is no part of the action.
    with db.engine().connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    context = multiprocessing.get_context("spawn")
    longest = context.Value("d", 0.0)
    other = context.Process(target=keep_asking, args=[longest], daemon=True)
    other.start()
    while not longest.value:
        time.sleep(0.05)
    longest.value = 0
    holds.clear()
    started = time.perf_counter()
    yield
    seconds = time.perf_counter() - started
    time.sleep(0.3)
    print(
        f"{action:<42} longest hold {max(holds) * 1000:4.0f} ms, "
        f"longest wait {longest.value * 1000:4.0f} ms, {seconds:4.1f} s in all",
        flush=True,
    )
    other.kill()


def abandoned_study(user: User, lineup_ids: list[str]) -> Study:
    """COUNT witnesses have reserved lineups and left."""
    with db.write() as session:
        study = studies.create_study(
            session, user, "Left", lineup_ids, design=Design(lineups_per_witness=EACH)
        )
        open_study(session, study)
        absent = {"study_id": study.id, "holding": True, "last_seen_at": now() - timedelta(days=1)}
        trials = [
            {"witness_id": witness_id, "lineup_id": lineup_id, "sequence": sequence}
            for witness_id in session.scalars(insert(Witness).returning(Witness.id), [absent] * COUNT).all()
            for sequence, lineup_id in enumerate(lineup_ids, 1)
        ]
        session.execute(insert(Trial).values(study_id=study.id, covers=True), trials)
        session.execute(update(StudyLineup).filter_by(study_id=study.id).values(coverage=COUNT))
    return study


def main() -> None:
    gc.set_threshold(10_000)  # As `lineuplab` does.
    schema.migrate()
    db._writer = timed_writer
    with db.write() as session:
        user = add_user(session, "researcher@example.org", "")
    dataset = dataset_from_frame(user.id, "Simulated", pd.DataFrame({"x": range(50), "y": range(50)}))
    grid = {"effects": ["curvature"], "sizes": [0.2], "n": [50], "replicates": COUNT}
    with measured(f"order {COUNT:,} lineups"):
        bulk.place_order(user, bulk.Order.model_validate({"simulation": grid}))
    with db.write() as session:
        session.add(dataset)
        session.flush()
        drawn = {"ready": True, "position": 1, "columns": 5, "image": os.urandom(IMAGE_BYTES)}
        session.execute(update(Lineup).values(dataset_id=dataset.id, **drawn))
        lineup_ids = list(session.scalars(select(Lineup.id)))
    with measured("delete their data set"):
        delete_dataset(user, dataset.id)

    study = abandoned_study(user, lineup_ids[:EACH])
    with measured(f"join after {COUNT:,} reservations lapsed"), db.write() as session:
        join(session, lock_study(session, study.id) or study, Arrival(consent=True))
    with measured("release the rest"):
        chores.tidy()
    study = abandoned_study(user, lineup_ids[:EACH])
    with measured(f"close a study with {COUNT:,} under way"), db.write() as session:
        close_study(session, session.get_one(Study, study.id))
    with measured("delete that study"), db.write() as session:
        studies.delete_study(session, user, session.get_one(Study, study.id))
    with measured("delete the lineups"):
        delete_lineups(user, lineup_ids)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(LINEUPLAB_DATA_DIR=folder, LINEUPLAB_DATABASE_URL="")
        main()
