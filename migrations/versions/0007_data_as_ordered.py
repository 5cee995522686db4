"""Lineups and searches keep their data as ordered, and stored filters keep their meaning"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_JSON = sa.JSON(none_as_null=True)


def _table(name: str, *plain: str, json: tuple[str, ...] = ()) -> sa.TableClause:
    return sa.table(name, *map(sa.column, plain), *(sa.column(each, _JSON) for each in json))


def upgrade() -> None:
    _add_claims()
    for name in ("datasets", "pending_files"):
        _keep_dropping_blank_rows(_table(name, "id", json=("options",)))
    op.add_column("lineups", sa.Column("source", _JSON))
    with op.batch_alter_table("forward_searches") as batch:
        batch.add_column(sa.Column("fingerprint", sa.Text()))
        batch.add_column(sa.Column("source", _JSON))
        batch.alter_column("dataset_id", existing_type=sa.Text(), nullable=True)
        key = op.f("fk_forward_searches_dataset_id")
        batch.drop_constraint(key, type_="foreignkey")
        batch.create_foreign_key(key, "datasets", ["dataset_id"], ["id"], ondelete="SET NULL")
    _record_sources()


def _add_claims() -> None:
    op.create_table(
        "table_claims",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("fk_table_claims_job_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", name=op.f("pk_table_claims")),
    )
    op.create_index(
        op.f("ix_table_claims_dataset_id_fingerprint"), "table_claims", ["dataset_id", "fingerprint"]
    )
    op.create_table(
        "kept_tables",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("parquet", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "fingerprint", name=op.f("pk_kept_tables")),
    )
    op.execute(
        """INSERT INTO table_claims (job_id, dataset_id, fingerprint)
        SELECT DISTINCT jobs.id, datasets.id, datasets.fingerprint FROM lineups
        JOIN jobs ON jobs.id = lineups.job_id
        JOIN datasets ON datasets.id = lineups.dataset_id AND datasets.fingerprint = lineups.fingerprint
        WHERE NOT lineups.ready AND jobs.status IN ('queued', 'running')"""
    )


def _keep_dropping_blank_rows(table: sa.TableClause) -> None:
    """Before this revision, a missing value failed "is not" and "is none of"."""
    connection = op.get_bind()
    for row_id, options in connection.execute(sa.select(table)).all():
        negations = [test for test in options.get("filters", ()) if test["op"] in ("!=", "not in")]
        for test in negations:
            test["drop_missing"] = True
        if negations:
            connection.execute(table.update().where(table.c.id == row_id).values(options=options))


def _record_sources() -> None:
    """Only where the data set is still as it was, since nothing says how it was read before."""
    connection = op.get_bind()
    plain = ("id", "name", "rows", "credit", "simulated", "fingerprint", "revised_at")
    datasets = _table("datasets", *plain, json=("options", "reading"))
    lineups = _table("lineups", "dataset_id", "fingerprint", json=("source",))
    searches = _table("forward_searches", "dataset_id", "fingerprint", "created_at", json=("source",))
    for dataset in connection.execute(sa.select(datasets)).all():
        source = _source(dataset)
        drawn = (lineups.c.dataset_id == dataset.id) & (lineups.c.fingerprint == dataset.fingerprint)
        connection.execute(lineups.update().where(drawn).values(source=source))
        searched = searches.update().where(searches.c.dataset_id == dataset.id)
        if dataset.revised_at:
            searched = searched.where(searches.c.created_at > dataset.revised_at)
        connection.execute(searched.values(source=source, fingerprint=dataset.fingerprint))


def _source(dataset: Any) -> dict[str, Any]:
    options = dataset.options
    return {
        "name": dataset.name,
        "rows": dataset.rows,
        "rows_filtered_out": (dataset.reading or {}).get("rows_filtered_out", 0),
        "credit": dataset.credit,
        "simulated": bool(dataset.simulated),
        **{name: options[name] for name in ("filters", "missing", "missing_in") if name in options},
    }
