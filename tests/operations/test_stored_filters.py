"""What the first release filtered and queued means the same after an upgrade. The data are simulated."""

import pytest
from sqlalchemy import MetaData, select

from app import db, schema
from app.accounts.models import User
from app.datasets import service
from app.datasets.models import Dataset, KeptTable
from app.datasets.sources import read_source
from app.lineups.models import Lineup
from app.orm import now
from lineuplab.spec import parse_spec
from lineuplab.tables import ReadOptions
from tests.support.building import SCATTER, sample_frame
from tests.support.jobs import run_queued_jobs

NOT_A = {"column": "arm", "op": "!=", "value": "a"}


def insert(connection, name, /, **values):
    """With something of the right type in every other column that must be filled."""
    tables = MetaData()
    tables.reflect(connection, only=[name])
    table = tables.tables[name]
    fillers = {"TEXT": "", "INTEGER": 0, "BOOLEAN": False, "JSON": {}, "DATETIME": now(), "TIMESTAMP": now()}
    needed = {each.name: fillers.get(str(each.type), 0) for each in table.columns if not each.nullable}
    connection.execute(table.insert().values(needed | values))


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_is_not_still_drops_blank_rows_and_a_queued_lineup_outlives_its_data_set(move_to, database):
    move_to(database)
    frame = sample_frame()
    content = frame.assign(arm=frame["arm"].mask(frame["day"] < 8)).to_csv(index=False).encode()
    present = {"column": "arm", "op": "present"}
    read = service.dataset_from_file("u", "a.csv", content, ReadOptions(filters=[NOT_A, present]))
    kept = ("name", "filename", "original", "parquet", "fingerprint", "origin", "rows", "columns", "reading")
    with db.schema_change() as connection:
        schema.upgrade(connection, "0004")
        insert(connection, "users", id="u")
        stored = {name: getattr(read, name) for name in kept}
        insert(connection, "datasets", id="d", owner_id="u", options={"filters": [NOT_A]}, **stored)
        insert(connection, "jobs", id="j", task="build_lineup", arguments={"lineup_id": "l"}, status="queued")
        ordered = {"spec": parse_spec(SCATTER).model_dump(mode="json"), "fingerprint": read.fingerprint}
        insert(connection, "lineups", id="l", owner_id="u", dataset_id="d", job_id="j", panels=4, **ordered)
    schema.migrate()

    with db.read() as session:
        dataset, user = session.get(Dataset, "d"), session.get(User, "u")
    service.correct(dataset, ReadOptions.model_validate(dataset.options))
    with db.read() as session:
        assert session.get(Dataset, "d").fingerprint == read.fingerprint
    assert service.delete_dataset(user, "d")
    run_queued_jobs()
    with db.read() as session:
        lineup = session.get(Lineup, "l")
        assert (lineup.ready, session.scalar(select(KeptTable))) == (True, None)
        assert (
            read_source(lineup.source).rows_in_words == "20 of 48 rows, where arm is not a, and has a value"
        )
