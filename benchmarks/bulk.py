"""Processor time to order, list and draw each simulated lineup, in a batch of 48 and in one of 1,176."""

import os
import tempfile
import time

from app import db, schema
from app.accounts.service import add_user
from app.builder import bulk
from app.jobs import attempts
from app.lineups import listing
from app.lineups.models import Lineup

REPLICATES = (2, 49)
GRID = {"effects": ["curvature", "unequal_variance"], "sizes": [0, 0.1, 0.2, 0.4], "n": [50, 100, 300]}
DRAWN = 24


def measure(replicates: int) -> tuple[int, dict[str, float]]:
    with db.write() as session:
        user = add_user(session, f"{replicates}@example.org", "")
    order = bulk.Order.model_validate({"simulation": GRID | {"replicates": replicates}})
    started = time.process_time()
    batch_id = bulk.place_order(user, order)
    ordered = time.process_time()
    with db.read() as session:
        ids = listing.batch_state(session, user, batch_id)[0].lineup_ids
        listed = time.process_time()
        job_ids = [session.get_one(Lineup, each).job_id for each in ids[:: len(ids) // DRAWN]]
    for job_id in job_ids:
        with db.transaction() as connection:
            attempt = attempts.start(connection, job_id or "")
        assert attempt
        attempts.run(attempt)
    return len(ids), {
        "order": (ordered - started) / len(ids),
        "list": (listed - ordered) / len(ids),
        "draw": (time.process_time() - listed) / len(job_ids),
    }


def main() -> None:
    schema.migrate()
    measure(1)  # Imports and fonts load here.
    results = [measure(replicates) for replicates in REPLICATES]
    for count, times in results:
        parts = [
            f"{step} {seconds * 1000:.2f} ms ({seconds / results[0][1][step]:.2f} times the first)"
            for step, seconds in times.items()
        ]
        print(f"{count:>5} lineups: {', '.join(parts)}; {count * sum(times.values()):.0f} s in all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(LINEUPLAB_DATA_DIR=folder, LINEUPLAB_DATABASE_URL="")
        main()
