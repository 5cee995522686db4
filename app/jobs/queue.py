"""Huey's queue of job ids, in our database and inside our transactions.

On a connection of its own, Huey would commit apart from the job's row, and a kill between the two commits
would lose the job.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from operator import attrgetter
from typing import Any, NamedTuple

from huey.storage import BaseSqlStorage, PostgresStorage, SqliteStorage
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError


class Entry(NamedTuple):
    job_id: str
    # Huey's priority.
    rank: float
    is_long: bool = False


class Queue:
    """Long jobs wait under a name of their own, so that a worker can pass them over."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._is_sqlite = connection.dialect.name == "sqlite"
        self._storages = {False: self._storage("jobs"), True: self._storage("long_jobs")}

    def _storage(self, name: str) -> BaseSqlStorage:
        storage = (
            SqliteStorage(name, create_tables=False)
            if self._is_sqlite
            else PostgresStorage(name, create_tables=False, blocking=False)
        )
        # Huey runs every statement on the cursor that this gives.
        storage.db = self._cursor
        return storage

    @contextmanager
    def _cursor(self, **_: bool) -> Iterator[Any]:
        driver_error = self._connection.dialect.loaded_dbapi.Error
        try:
            with closing(self._connection.connection.cursor()) as cursor:
                yield cursor
        except driver_error as error:
            # As SQLAlchemy raises it, so that a full disk gets the usual refusal.
            raise DBAPIError.instance(None, None, error, driver_error) from error

    def put(self, entry: Entry) -> None:
        self._storages[entry.is_long].enqueue(entry.job_id.encode(), entry.rank)

    def first(self, *, is_long: bool) -> Entry | None:
        # Huey's own look at its queue leaves out the priority.
        tasks = "task" if self._is_sqlite else "huey_task"
        query = f"SELECT data, priority FROM {tasks} WHERE queue = :name ORDER BY priority DESC, id LIMIT 1"
        row = self._connection.execute(text(query), {"name": self._storages[is_long].name}).first()
        return Entry(bytes(row.data).decode(), row.priority, is_long) if row else None

    def next(self, *, only_small: bool = False) -> Entry | None:
        """The oldest of the highest rank; a small job before a long one."""
        firsts = [self.first(is_long=False), None if only_small else self.first(is_long=True)]
        return max(filter(None, firsts), key=attrgetter("rank"), default=None)

    def take(self, *, only_small: bool = False) -> str | None:
        entry = self.next(only_small=only_small)
        job_id: bytes | None = self._storages[entry.is_long].dequeue() if entry else None
        return job_id.decode() if job_id else None

    def is_empty(self) -> bool:
        return self.next() is None

    def start_empty(self) -> None:
        self._storages[False].initialize_schema()
        for storage in self._storages.values():
            storage.flush_queue()


def is_hueys_table(name: str) -> bool:
    """On PostgreSQL they have a prefix, and on SQLite none."""
    return name.removeprefix("huey_") in ("task", "schedule", "kv", "counter")
