"""Tiles that are compressed apart, for shuffled trials"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "lineup_strips",
        sa.Column("lineup_id", sa.Text(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["lineup_id"], ["lineups.id"], name=op.f("fk_lineup_strips_lineup_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("lineup_id", name=op.f("pk_lineup_strips")),
    )
