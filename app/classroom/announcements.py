"""Tells the web processes that a stage has changed, whichever code changed it."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, cast

from sqlalchemy import Connection, Engine, event, func, inspect, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Mapper

from app import db
from app.studies.models import Study

CHANNEL = "lineuplab_stages"
_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)

# Called after the commit, on the thread that made it.
in_this_process: set[Callable[[Study], object]] = set()


@event.listens_for(Study, "after_update")
def _announce(_mapper: Mapper[Study], connection: Connection, study: Study) -> None:
    state = inspect(study)
    has_changed = any(state.attrs[name].history.has_changes() for name in ("stage_version", "stage_revision"))
    if not (study.kind.has_stages and state.session and has_changed):
        return
    if not db.is_sqlite():
        # PostgreSQL delivers it at the commit, and drops it at a rollback.
        connection.execute(select(func.pg_notify(CHANNEL, study.id)))
    for callback in tuple(in_this_process):
        db.after_commit(state.session, partial(callback, study))


async def listen(callback: Callable[[], object]) -> None:
    """Hear other processes' changes on PostgreSQL, until cancelled.

    On a thread, since psycopg's asynchronous connections refuse the event loop that Windows has.
    """
    loop, stop = asyncio.get_running_loop(), threading.Event()

    def tell() -> None:
        with suppress(RuntimeError):  # The loop has closed meanwhile.
            loop.call_soon_threadsafe(callback)

    threading.Thread(target=_listen, args=[db.engine(), tell, stop], daemon=True).start()
    try:
        await asyncio.Future()
    finally:
        stop.set()


def _listen(engine: Engine, tell: Callable[[], None], stop: threading.Event) -> None:
    import psycopg

    while not stop.is_set():
        try:
            with closing(engine.raw_connection()) as pooled:
                connection = cast(psycopg.Connection[Any], pooled.driver_connection)
                pooled.detach()
                connection.autocommit = True
                connection.execute(f"LISTEN {CHANNEL}")
                # Something may have changed while nobody listened.
                tell()
                while not stop.is_set():
                    for _ in connection.notifies(timeout=_RETRY_SECONDS):
                        tell()
        except (psycopg.Error, SQLAlchemyError) as error:
            _log.warning("Not hearing changes of stage, and trying again: %s", error)
        stop.wait(_RETRY_SECONDS)
