"""Huey's queue of job ids, in our database and inside our transactions.

On a connection of its own, Huey would commit apart from the job's row, and a kill between the two commits
would lose the job.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from huey.storage import BaseSqlStorage, PostgresStorage, SqliteStorage
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError


class Queue:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._storage: BaseSqlStorage = (
            SqliteStorage("jobs", create_tables=False)
            if connection.dialect.name == "sqlite"
            else PostgresStorage("jobs", create_tables=False, blocking=False)
        )
        # Huey runs every statement on the cursor that this gives.
        self._storage.db = self._cursor

    @contextmanager
    def _cursor(self, **_: bool) -> Iterator[Any]:
        driver_error = self._connection.dialect.loaded_dbapi.Error
        try:
            with closing(self._connection.connection.cursor()) as cursor:
                yield cursor
        except driver_error as error:
            # As SQLAlchemy raises it, so that a full disk gets the usual refusal.
            raise DBAPIError.instance(None, None, error, driver_error) from error

    def put(self, job_id: str, priority: int) -> None:
        self._storage.enqueue(job_id.encode(), priority)

    def take(self) -> str | None:
        """The oldest of the highest priority."""
        job_id: bytes | None = self._storage.dequeue()
        return job_id.decode() if job_id else None

    def is_empty(self) -> bool:
        return not self._storage.enqueued_items(limit=1)

    def start_empty(self) -> None:
        self._storage.initialize_schema()
        self._storage.flush_queue()


def is_hueys_table(name: str) -> bool:
    """On PostgreSQL they have a prefix, and on SQLite none."""
    return name.removeprefix("huey_") in ("task", "schedule", "kv", "counter")
