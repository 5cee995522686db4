"""An open study has versions, and the reason for an exclusion is kept apart in the log"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table, column in (
        ("studies", "version"),
        ("witnesses", "study_version"),
        ("answers", "study_version"),
    ):
        op.add_column(table, sa.Column(column, sa.Integer(), nullable=False, server_default="1"))
    op.create_table(
        "amendments",
        sa.Column("study_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("changes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_amendments_study_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_amendments_user_id")),
        sa.PrimaryKeyConstraint("study_id", "version", name=op.f("pk_amendments")),
    )
    op.add_column("audit_events", sa.Column("private_note", sa.Text()))
    set_reasons_apart(op.get_bind())


def set_reasons_apart(connection: sa.Connection) -> None:
    """They were logged as "Witness LABEL: reason". Those of witnesses who are erased or deleted go."""
    remains = sa.text(
        "SELECT 1 FROM witnesses "
        "WHERE study_id = :study AND label = :label AND COALESCE(ending, '') != 'withdrawn'"
    )
    split = sa.text("UPDATE audit_events SET detail = :detail, private_note = :note WHERE id = :id")
    logged = sa.text("SELECT id, study_id, detail FROM audit_events WHERE action = 'exclude'")
    for event_id, study_id, detail in connection.execute(logged).all():
        witness, _, reason = detail.partition(": ")
        is_kept = connection.scalar(remains, {"study": study_id, "label": witness.removeprefix("Witness ")})
        connection.execute(split, {"id": event_id, "detail": witness, "note": reason if is_kept else None})
