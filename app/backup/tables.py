"""Rows and ids, out of a database and into one, at any revision of the schema."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import JSON, Connection, MetaData, Table, Text, cast, create_engine, func, select, text
from sqlalchemy import inspect as inspect_database
from sqlalchemy.schema import AddConstraint, DropConstraint

from app import db, schema
from lineuplab.errors import InputError

_BATCH_ROWS = 5000


def reflect(connection: Connection, revision: str) -> MetaData:
    """Our tables as the database has them: the models may be newer, and some tables may be others'."""
    scratch = create_engine("sqlite://")
    with scratch.connect() as rehearsal:
        schema.upgrade(rehearsal, revision)
        ours = set(inspect_database(rehearsal).get_table_names()) - {"alembic_version"}
    scratch.dispose()
    if missing := ours - set(inspect_database(connection).get_table_names()):
        raise InputError(f"The table {min(missing)} is missing from {db.location()}.")
    metadata = MetaData()
    metadata.reflect(connection, only=sorted(ours))
    for table in metadata.tables.values():
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type.none_as_null = True
    return metadata


def types_of(table: Table) -> dict[str, type]:
    return {
        column.name: str if isinstance(column.type, JSON) else column.type.python_type
        for column in table.columns
    }


def read_rows(connection: Connection, table: Table) -> Iterator[Sequence[Any]]:
    query = select(
        *(cast(column, Text) if isinstance(column.type, JSON) else column for column in table.columns)
    )
    size = _batch_rows(connection, table)
    with connection.execute(query.execution_options(yield_per=size)) as result:
        yield from result.partitions(size)


def _batch_rows(connection: Connection, table: Table) -> int:
    """As many as fit in a few megabytes, even if all are as wide as the widest."""
    types = types_of(table)
    lengths = [
        func.coalesce(func.length(cast(column, Text) if isinstance(column.type, JSON) else column), 0)
        for column in table.columns
        if types[column.name] in (str, bytes)
    ]
    widest = connection.scalar(select(func.max(sum(lengths[1:], lengths[0])))) if lengths else 0
    return max(1, min(_BATCH_ROWS, 2**23 // (widest or 1)))


def write_rows(connection: Connection, table: Table, batches: Iterable[list[dict[str, Any]]]) -> None:
    documents = [column.name for column in table.columns if isinstance(column.type, JSON)]
    texts = [name for name, kind in types_of(table).items() if kind is str and not db.is_sqlite()]
    for rows in batches:
        for row in rows:
            for name in texts:
                # SQLite can hold NUL and PostgreSQL cannot.
                row[name] = row[name] and row[name].replace("\0", "\ufffd")
            for name in documents:
                row[name] = JSON.NULL if row[name] == "null" else row[name] and json.loads(row[name])
        connection.execute(table.insert(), rows)


@contextmanager
def references_checked_afterwards(connection: Connection, metadata: MetaData) -> Iterator[None]:
    """So that rows may come in any order. On SQLite, `db.schema_change()` already works this way."""
    tables = [] if db.is_sqlite() else metadata.tables.values()
    references = [reference for table in tables for reference in table.foreign_key_constraints]
    for reference in references:
        connection.execute(DropConstraint(reference))
    yield
    for reference in references:
        connection.execute(AddConstraint(reference))


def _sequence_of(connection: Connection, table: Table) -> str | None:
    if (column := table.autoincrement_column) is None:
        return None
    name: str | None = connection.scalar(select(func.pg_get_serial_sequence(table.name, column.name)))
    return name


def last_id(connection: Connection, table: Table) -> int:
    if (column := table.autoincrement_column) is None:
        return 0
    if db.is_sqlite():
        given = connection.scalar(
            text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}
        )
    else:
        sequence = _sequence_of(connection, table)
        given = sequence and connection.scalar(text(f"SELECT last_value FROM {sequence} WHERE is_called"))
    return max(given or 0, connection.scalar(select(func.max(column))) or 0)


def set_last_id(connection: Connection, table: Table, last: int) -> None:
    if db.is_sqlite():
        values = {"name": table.name, "last": last}
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
    elif sequence := _sequence_of(connection, table):
        connection.execute(
            text("SELECT setval(CAST(:name AS regclass), :last)"), {"name": sequence, "last": last}
        )
