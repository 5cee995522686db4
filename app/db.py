"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from app.errors import Unavailable
from app.settings import settings
from lineuplab.errors import InputError

_WAIT_SECONDS = 30
# SQLite has one writer, and its waiters sleep and poll. Queueing here hands over at once.
_sqlite_writer = threading.Lock()


@cache
def database_url() -> URL:
    configured = settings().database_url
    if configured is None:
        return URL.create("sqlite", database=str(settings().data_dir / "lineuplab.sqlite3"))
    expected = "LINEUPLAB_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///file."
    try:
        url = make_url(configured)
    except (ArgumentError, ValueError):
        raise InputError(expected) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError(expected)


def is_sqlite() -> bool:
    return database_url().drivername.startswith("sqlite")


@cache
def engine() -> Engine:
    if not is_sqlite():
        return create_engine(
            database_url(),
            pool_size=10,
            max_overflow=10,
            hide_parameters=True,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 5},
        )
    settings().data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    sqlite = create_engine(
        database_url(),
        pool_size=20,
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None},
    )
    event.listen(sqlite, "connect", _make_durable)
    return sqlite


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def transaction() -> Iterator[Connection]:
    """A write without the ORM. When the block has ended, it is on disk."""
    if not is_sqlite():
        with engine().begin() as connection:
            yield connection
        return
    if not _sqlite_writer.acquire(timeout=_WAIT_SECONDS):
        raise Unavailable("The database is busy. Try again in a moment.")
    try:
        with engine().begin() as connection:
            # Taking the lock first makes reading and then writing safe across processes.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
    finally:
        _sqlite_writer.release()


@contextmanager
def write() -> Iterator[Session]:
    """All or nothing. Keep it short, and never nest it: on SQLite every other writer waits."""
    callbacks: list[Callable[[], object]] = []
    with (
        transaction() as connection,
        Session(connection, expire_on_commit=False, info={"after_commit": callbacks}) as session,
    ):
        yield session
        session.flush()
    for callback in callbacks:
        callback()


def after_commit(session: Session, callback: Callable[[], object]) -> None:
    session.info["after_commit"].append(callback)


def read() -> Session:
    """For `with`. What it loaded stays readable after the block."""
    return Session(engine(), expire_on_commit=False, autoflush=False)
