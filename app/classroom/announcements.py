"""Tells the web processes that a stage has changed, whichever code changed it."""

import asyncio
import logging
from collections.abc import Callable

from sqlalchemy import Connection, event, func, inspect, select
from sqlalchemy.orm import Mapper

from app import db
from app.studies.models import Study

CHANNEL = "lineuplab_stages"
_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)

# Called after the commit, on the thread that made it.
in_this_process: set[Callable[[], object]] = set()


@event.listens_for(Study, "after_update")
def _announce(_mapper: Mapper[Study], connection: Connection, study: Study) -> None:
    state = inspect(study)
    if not (study.kind.has_stages and state.session and state.attrs.stage_version.history.has_changes()):
        return
    if not db.is_sqlite():
        # PostgreSQL delivers it at the commit, and drops it at a rollback.
        connection.execute(select(func.pg_notify(CHANNEL, study.id)))
    for callback in tuple(in_this_process):
        db.after_commit(state.session, callback)


async def listen(callback: Callable[[], object]) -> None:
    """Hear other processes' changes on PostgreSQL, on one connection outside the pool."""
    import psycopg

    address = db.database_url().set(drivername="postgresql").render_as_string(hide_password=False)
    while True:
        try:
            async with await psycopg.AsyncConnection.connect(
                address, autocommit=True, connect_timeout=5
            ) as connection:
                await connection.execute(f"LISTEN {CHANNEL}")
                # Something may have changed while nobody listened.
                callback()
                async for _ in connection.notifies():
                    callback()
        except psycopg.Error as error:
            _log.warning("Not hearing changes of stage, and trying again: %s", error)
        await asyncio.sleep(_RETRY_SECONDS)
