"""Backing up and restoring."""

from importlib.metadata import version
from pathlib import Path

from sqlalchemy import Connection, literal_column, select, table

from app import db, schema
from app.backup import archive, tables
from app.backup.archive import Manifest
from app.orm import now
from lineuplab.errors import InputError


def _holds_data(connection: Connection) -> bool:
    """Everything that people make belongs to an account."""
    return connection.scalar(select(literal_column("1")).select_from(table("users")).limit(1)) is not None


def back_up(path: Path) -> Manifest:
    """Migrates nothing, so that a new release can still save the database as it was."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    if target.exists() and not (
        target.is_file() and (not target.stat().st_size or archive.is_backup(target))
    ):
        raise InputError(f"{path} exists and is not a backup, so it was left alone. Give another file name.")
    with db.snapshot() as connection:
        revision = schema.revision_of(connection)
        if revision:
            schema.require_known(revision, "The database")
        # A nightly job that lacks the settings must not replace a good backup with an empty one.
        if not revision or not _holds_data(connection):
            raise InputError(
                f"There is nothing to back up: {db.location()} has no account. "
                "Are LINEUPLAB_DATA_DIR and LINEUPLAB_DATABASE_URL set as for the server?"
            )
        manifest = Manifest(
            release=version("lineuplab"), revision=revision, created_at=now(), rows={}, last_ids={}
        )
        with archive.creating(target) as file:
            for name, stored in tables.reflect(connection, revision).tables.items():
                rows = tables.read_rows(connection, stored)
                manifest.rows[name] = archive.write_table(file, name, tables.types_of(stored), rows)
                if last := tables.last_id(connection, stored):
                    manifest.last_ids[name] = last
            archive.write_manifest(file, manifest)
    return manifest


def restore(path: Path) -> Manifest:
    """One transaction: make the backup's own schema, fill it, and migrate it."""
    with archive.opening(path) as (file, manifest):
        schema.require_known(manifest.revision, str(path))
        with db.schema_change() as connection:
            _clear(connection)
            schema.upgrade(connection, manifest.revision)
            metadata = tables.reflect(connection, manifest.revision)
            if differing := set(metadata.tables) ^ set(manifest.rows):
                raise InputError(
                    f"{path} does not fit its schema: the table {min(differing)} is in only one."
                )
            with tables.references_checked_afterwards(connection, metadata):
                for name, stored in metadata.tables.items():
                    tables.write_rows(connection, stored, archive.read_table(file, name))
            for name, last in manifest.last_ids.items():
                tables.set_last_id(connection, metadata.tables[name], last)
            schema.upgrade(connection)
            if not db.is_sqlite():
                connection.exec_driver_sql(f"ANALYZE {', '.join(schema.metadata.tables)}")
    return manifest


def _clear(connection: Connection) -> None:
    """Drop the tables of an installation that was only started."""
    if (revision := schema.revision_of(connection)) is None:
        return
    schema.require_known(revision, "The database")
    # Asked before the lock too, so that a refusal holds up no witness.
    _require_empty(connection)
    if not db.is_sqlite():
        connection.exec_driver_sql("LOCK TABLE users IN EXCLUSIVE MODE")
        _require_empty(connection)
    tables.reflect(connection, revision).drop_all(connection)
    connection.exec_driver_sql("DROP TABLE alembic_version")


def _require_empty(connection: Connection) -> None:
    if _holds_data(connection):
        raise InputError(
            f"There is already data in {db.location()}, and a restore never overwrites data. "
            "Point LINEUPLAB_DATA_DIR at a new folder, or LINEUPLAB_DATABASE_URL at a new database."
        )
