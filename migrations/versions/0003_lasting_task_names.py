"""Tasks have names that outlast a rename, and a job that waits for a worker stays queued"""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TASK_NAMES = {
    "app.builder.previews:preview": "preview_lineup",
    "app.forward.parts:find_groups": "find_groups",
    "app.forward.parts:simulate": "simulate_envelopes",
    "app.forward.parts:try_powers": "try_powers",
    "app.forward.service:run": "search_forward",
    "app.gallery.rounds:draw_round": "draw_gallery_round",
    "app.imports.images:check": "check_images",
    "app.lineups.building:build": "build_lineup",
    "app.results.analyses:fit_model": "compare_designs",
    "app.results.analyses:predict": "predict_difficulty",
}
_NO_WORKER = "No worker is running. This job will start once an admin has started `lineuplab worker`."

jobs = sa.table("jobs", *map(sa.column, ("task", "status", "error", "created_at", "queued_at")))


def upgrade() -> None:
    op.add_column("jobs", sa.Column("queued_at", sa.DateTime()))
    renamed = sa.case(_TASK_NAMES, value=jobs.c.task, else_=jobs.c.task)
    op.execute(jobs.update().values(task=renamed, queued_at=jobs.c.created_at))
    lacked_a_worker = (jobs.c.status == "failed") & (jobs.c.error == _NO_WORKER)
    op.execute(jobs.update().where(lacked_a_worker).values(status="queued", error=None))
    with op.batch_alter_table("jobs") as batch:
        batch.alter_column("queued_at", existing_type=sa.DateTime(), nullable=False)
        batch.create_index(batch.f("ix_jobs_heartbeat_at"), ["heartbeat_at"])

    # SQLite's queue had a file of its own, which held only ids that are also in `jobs`.
    url = op.get_bind().engine.url
    if url.get_backend_name() == "sqlite" and url.database:
        for ending in ("-queue", "-queue-wal", "-queue-shm"):
            with suppress(OSError):
                Path(url.database + ending).unlink()
