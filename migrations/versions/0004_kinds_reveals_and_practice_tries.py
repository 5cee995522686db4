"""A study has a kind, a class counts its reveals, and each try at the practice has a number"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# Before this revision, try n at the practice had the hundred sequence numbers from -2000 + 100 (n - 1).
_TRY = "({column} + 2000) / 100 + 1"
_PLACE_IN_TRY = "({column} + 2000) % 100 + 1"


def upgrade() -> None:
    _upgrade_studies()
    _upgrade_practice()


def _upgrade_studies() -> None:
    op.add_column("studies", sa.Column("kind", sa.Text()))
    op.add_column("studies", sa.Column("revealed_count", sa.Integer()))
    # Each lineup took a class through three versions, the last being its reveal, and ending took one.
    op.execute(
        """UPDATE studies SET
        kind = CASE WHEN uploaded THEN 'uploaded' WHEN live THEN 'class' ELSE 'self_paced' END,
        revealed_count = CASE
            WHEN NOT live THEN 0
            WHEN stage = 'finished' THEN (stage_version - 1) / 3
            ELSE stage_version / 3
        END"""
    )
    with op.batch_alter_table("studies") as batch:
        batch.alter_column("kind", nullable=False)
        batch.alter_column("revealed_count", nullable=False)
        batch.create_check_constraint(op.f("ck_studies_kind"), "kind IN ('self_paced', 'class', 'uploaded')")
        batch.drop_column("live")
        batch.drop_column("uploaded")


def _upgrade_practice() -> None:
    places = {"witnesses": '"cursor"', "trials": '"sequence"'}
    for table, column in places.items():
        op.add_column(table, sa.Column("practice_try", sa.Integer(), nullable=False, server_default="0"))
        op.execute(f"UPDATE {table} SET practice_try = {_TRY.format(column=column)} WHERE {column} < 0")
    _constrain_trials()
    for table, column in places.items():
        op.execute(f"UPDATE {table} SET {column} = {_PLACE_IN_TRY.format(column=column)} WHERE {column} < 0")


def _constrain_trials() -> None:
    connection = op.get_bind()
    # SQLite's copy of a table forgets the ids of deleted rows, which must never be given again.
    is_sqlite = connection.dialect.name == "sqlite"
    last_id = is_sqlite and connection.scalar(
        sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'trials'")
    )
    with op.batch_alter_table("trials", table_kwargs={"sqlite_autoincrement": True}) as batch:
        batch.drop_constraint(op.f("uq_trials_witness_id_sequence"), type_="unique")
        batch.create_unique_constraint(
            op.f("uq_trials_witness_id_sequence_practice_try"), ["witness_id", "sequence", "practice_try"]
        )
        batch.create_check_constraint(
            op.f("ck_trials_practice_has_a_try"), "(kind = 'practice') = (practice_try > 0)"
        )
    if last_id:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'trials'")
        connection.execute(sa.text("INSERT INTO sqlite_sequence VALUES ('trials', :last)"), {"last": last_id})
