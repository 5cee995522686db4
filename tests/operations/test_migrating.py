import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command
from sqlalchemy import CheckConstraint, func, inspect, select, text
from sqlalchemy.exc import IntegrityError

from app import db, schema
from lineuplab.errors import InputError
from tests.operations.next_release import install_next_release
from tests.support.lab import SimulatedWitness


def row_counts():
    with db.snapshot() as connection:
        tables = schema.metadata.tables
        return {name: connection.scalar(select(func.count()).select_from(tables[name])) for name in tables}


def test_migrations_agree_with_the_models(installation):
    command.check(schema.alembic_config())

    # Alembic compares neither checks nor SQLite's promise never to give an id twice.
    with db.snapshot() as connection:
        for name, table in schema.metadata.tables.items():
            checks = [rule.name for rule in table.constraints if isinstance(rule, CheckConstraint)]
            stored = inspect(connection).get_check_constraints(name)
            assert sorted(rule["name"] for rule in stored) == sorted(checks)
            if db.is_sqlite():
                made = connection.scalar(text("SELECT sql FROM sqlite_master WHERE name = :n"), {"n": name})
                assert ("AUTOINCREMENT" in made) == table.dialect_options["sqlite"]["autoincrement"], name


def test_rebuilding_a_table_deletes_no_row_that_refers_to_it(client, researcher, monkeypatch, tmp_path):
    SimulatedWitness(client, researcher.study(researcher.lineups(3))).finish()
    before = row_counts()
    install_next_release(monkeypatch, tmp_path)

    schema.migrate()

    assert row_counts() == before
    assert before["answers"] == 3
    with pytest.raises(IntegrityError), db.transaction() as connection:
        assert connection.scalar(text("SELECT added FROM studies")) == "A study"
        connection.execute(text("UPDATE trials SET witness_id = 999"))


def test_a_migration_that_would_orphan_rows_changes_nothing(client, researcher, monkeypatch, tmp_path):
    SimulatedWitness(client, researcher.study()).finish()
    before, revision = row_counts(), schema.revisions()[0]
    install_next_release(monkeypatch, tmp_path, 'op.execute("DELETE FROM users")')

    with pytest.raises((InputError, IntegrityError), match="users"):
        schema.migrate()

    assert row_counts() == before
    with db.snapshot() as connection:
        assert schema.revision_of(connection) == revision


def test_a_database_from_a_newer_release_is_left_alone(installation):
    db.write_one(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match=re.escape("newer release of Lineup Lab (schema 9999)")):
        schema.migrate()


def test_sqlite_commits_are_durable_though_another_process_is_opening_the_file(move_to):
    move_to("sqlite")
    other = sqlite3.connect(db.database_url().database, isolation_level=None, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor() as pool:
        migration = pool.submit(schema.migrate)
        with pytest.raises(TimeoutError):
            migration.result(timeout=0.3)
        other.close()
        migration.result()

    with db.snapshot() as connection:
        assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(text("PRAGMA synchronous")) == 2


def test_only_its_owner_can_read_a_new_sqlite_database(move_to):
    move_to("sqlite")
    schema.migrate()
    row_counts()
    assert {Path(db.location() + end).stat().st_mode & 0o777 for end in ("", "-wal")} == {0o600}


def test_postgres_commits_are_durable_though_the_server_is_tuned_for_speed(move_to):
    move_to("postgresql")
    db.write_one(text(f"ALTER DATABASE {db.database_url().database} SET synchronous_commit = off"))
    db.engine().dispose()
    with db.transaction() as connection:
        assert connection.scalar(text("SHOW synchronous_commit")) == "on"
