"""A made-up later release, whose one migration rebuilds tables that others refer to."""

import shutil

from app import schema

MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", {head!r}


def upgrade():
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    for table in ("users", "studies", "witnesses", "trials"):
        with op.batch_alter_table(table, recreate=recreate) as batch:
            batch.add_column(sa.Column("added", sa.Text))
    op.execute("UPDATE studies SET added = title")
    {last_step}
"""


def install_next_release(monkeypatch, folder, last_step=""):
    migrations = shutil.copytree(schema.asset_folder("migrations"), folder / "migrations")
    script = MIGRATION.format(head=schema.revisions()[0], last_step=last_step)
    (migrations / "versions" / "next.py").write_text(script)
    monkeypatch.setattr(schema, "asset_folder", lambda _: migrations)
