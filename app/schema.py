"""Every table, and the migrations that make them."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, text

import app.accounts.models
import app.datasets.models
import app.jobs.models
import app.lineups.models
import app.studies.models
import app.witnesses.models  # noqa: F401
from app import db
from app.assets import asset_folder
from app.orm import Base
from lineuplab.errors import InputError

metadata = Base.metadata


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(asset_folder("migrations")).replace("%", "%%"))
    return config


def migrate() -> None:
    with db.transaction() as connection:
        if not db.is_sqlite():
            # Replicas that start together take turns.
            connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('lineuplab.migrate'))"))
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise InputError(f"The database is from a newer release of Lineup Lab ({error}).") from error
