import asyncio

import psycopg
import pytest
from sqlalchemy import func, select, text

from app import db, schema
from app.classroom import announcements
from app.jobs.queue import Entry, Queue
from lineuplab.errors import InputError
from tests.support.installation import (
    installation_variables,
    release_installation,
    run_async,
    use_installation,
)


@pytest.fixture
def use(tmp_path, monkeypatch):
    yield lambda url: use_installation(monkeypatch, installation_variables(tmp_path, url))
    release_installation()


def test_the_queue_and_the_listener_take_any_address_that_migrates(postgres, use):
    url = postgres.new_database().replace("postgres@", "postgres:two words%40@")
    use(url + "?options=-c%20statement_timeout%3D9s")
    schema.migrate()
    with db.transaction() as connection:
        assert connection.scalar(text("SHOW statement_timeout")) == "9s"
        Queue(connection).put(Entry("job", 0))
        assert Queue(connection).take() == "job"

    async def heard():
        calls = asyncio.Queue()
        listener = asyncio.create_task(announcements.listen(lambda: calls.put_nowait(True)))
        await asyncio.wait_for(calls.get(), 30)
        db.write_one(select(func.pg_notify(announcements.CHANNEL, "")))
        try:
            return await asyncio.wait_for(calls.get(), 30)
        finally:
            listener.cancel()

    assert run_async(heard())


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_utf8_is_refused_with_the_remedy(postgres, use, encoding):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {encoding} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    use(postgres.url(encoding.lower()))
    with pytest.raises(InputError, match=f"is {encoding}, and must be UTF8.*createdb"):
        schema.migrate()
