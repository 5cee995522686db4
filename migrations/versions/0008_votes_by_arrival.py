"""A class records when its votes closed, and when its timer last ran"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("studies", sa.Column("stage_revision", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("studies", sa.Column("clock_ran_at", sa.DateTime()))
    op.add_column("studies", sa.Column("votes_closed_at", sa.JSON(none_as_null=True)))
