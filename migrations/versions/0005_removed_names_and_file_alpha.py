"""A student's removed name can be put back, and an uploaded file's α can be set aside"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("witnesses", sa.Column("removed_nickname", sa.Text()))
    op.add_column(
        "uploaded_answers",
        sa.Column("uses_file_alpha", sa.Boolean(), nullable=False, server_default=sa.true()),
    )
