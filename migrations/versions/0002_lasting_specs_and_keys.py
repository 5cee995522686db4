"""Stored specs keep their meaning, and twins share a data key"""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

from app import first_release

revision = "0002"
down_revision = "0001"

_JSON = ("spec", "simulation", "columns", "arguments")
_READ = ("spec", "data_key", "pool_key", "owner_id", "fingerprint", "simulation", "position")
_KEYS = ("data_key", "core_key", "columns_key", "pool_key")


def _table(name: str, *columns: str) -> Any:
    types = dict.fromkeys(_JSON, sa.JSON(none_as_null=True))
    return sa.table(name, *(sa.column(column, types.get(column)) for column in columns))


lineups = _table("lineups", "id", "created_at", "panel_data", "core_key", "columns_key", *_READ)
datasets = _table("datasets", "fingerprint", "origin", "columns", "created_at")
jobs = _table("jobs", "id", "task", "arguments")
studies = _table("studies", "id", "status")
entries = _table("study_lineups", "study_id", "lineup_id", "coverage")
witnesses = _table("witnesses", "id", "ending")
trials = _table(
    "trials", "id", "study_id", "witness_id", "lineup_id", "kind", "sequence", "data_key", "covers"
)
answers = _table("answers", "trial_id")


def upgrade() -> None:
    connection = op.get_bind()
    # SQLite reads a row from its start, so the images must stay last, which takes a new table.
    is_sqlite = connection.dialect.name == "sqlite"
    with op.batch_alter_table("lineups", recreate="always" if is_sqlite else "never") as batch:
        for name, before in (
            ("decoy_seed", "fingerprint"),
            ("core_key", "pool_key"),
            ("columns_key", "pool_key"),
        ):
            batch.add_column(sa.Column(name, sa.Text()), **{"insert_before": before} if is_sqlite else {})

    tables, is_factor = [], {}
    for fingerprint, origin, columns, _ in connection.execute(datasets.select().order_by("created_at")):
        is_factor[fingerprint] = {each["name"]: each["type"] not in ("number", "date") for each in columns}
        tables.append(first_release.Table(fingerprint, origin, tuple(is_factor[fingerprint])))
    _upgrade_previews(connection, is_factor)
    _upgrade_trials(connection, _upgrade_lineups(connection, tables, is_factor))


def _upgrade_previews(connection: sa.Connection, is_factor: dict[str, dict[str, bool]]) -> None:
    for job_id, _, arguments in connection.execute(jobs.select().where(jobs.c.task.like("%preview"))).all():
        spec = first_release.with_its_meaning(arguments["spec"], is_factor.get(arguments["fingerprint"], {}))
        connection.execute(
            jobs.update().where(jobs.c.id == job_id).values(arguments=arguments | {"spec": spec})
        )


def _upgrade_lineups(
    connection: sa.Connection, tables: list[first_release.Table], is_factor: dict[str, dict[str, bool]]
) -> set[str]:
    """Gives the ids of those whose data key has changed."""
    query = sa.select(lineups.c.id, *lineups.c[_READ]).where(lineups.c.spec.is_not(None))
    stored = {}
    for row in connection.execute(query.order_by(lineups.c.created_at, lineups.c.id)).all():
        lineup = stored[row.id] = first_release.Stored(**{name: getattr(row, name) for name in _READ})
        lineup.is_factor = is_factor.get(row.fingerprint, {})
        lineup.panel_data = partial(connection.scalar, sa.select(lineups.c.panel_data).filter_by(id=row.id))
    # Data that were never corrected have their fingerprint for an origin.
    gone = {each.fingerprint: None for each in stored.values() if not each.simulation}
    tables = [*tables, *(first_release.Table(each, each) for each in gone if each and each not in is_factor)]
    analysed = defaultdict(set)
    opened = sa.select(studies.c.id).where(studies.c.status != "draft")
    for study_id, lineup_id, _ in connection.execute(entries.select().where(entries.c.study_id.in_(opened))):
        if lineup_id in stored and stored[lineup_id].pool_key:
            analysed[study_id].add(stored[lineup_id].pool_key)

    before = {lineup_id: lineup.data_key for lineup_id, lineup in stored.items()}
    first_release.upgrade(list(stored.values()), tables, analysed=analysed.values())
    for lineup_id, lineup in stored.items():
        values = {name: getattr(lineup, name) for name in ("spec", *_KEYS)}
        connection.execute(lineups.update().where(lineups.c.id == lineup_id).values(values))
    return {lineup_id for lineup_id, lineup in stored.items() if lineup.data_key != before[lineup_id]}


def _upgrade_trials(connection: sa.Connection, changed: Collection[str]) -> None:
    once_only = sa.select(trials.c.study_id).where(trials.c.data_key.is_not(None))
    with_keys = set(connection.scalars(once_only.distinct()))
    affected = {
        study_id for study_id, lineup_id, _ in connection.execute(entries.select()) if lineup_id in changed
    }
    for study_id in sorted(affected & with_keys):
        is_closed = connection.scalar(sa.select(studies.c.status).where(studies.c.id == study_id)) == "closed"
        rows = connection.execute(
            sa.select(trials, lineups.c.data_key.label("new_key"), witnesses.c.ending, answers.c.trial_id)
            .join_from(trials, lineups, lineups.c.id == trials.c.lineup_id)
            .join(witnesses, witnesses.c.id == trials.c.witness_id)
            .outerjoin(answers, answers.c.trial_id == trials.c.id)
            .where(trials.c.study_id == study_id)
            .order_by(trials.c.witness_id, trials.c.sequence)
        ).all()
        for _, own in groupby(rows, lambda row: row.witness_id):
            _upgrade_witness(connection, list(own), is_closed=is_closed)


def _upgrade_witness(connection: sa.Connection, own: list[Any], *, is_closed: bool) -> None:
    """A twin that was answered stays, without a key. One that is still to come is taken away."""
    met, keys, moved, taken = set(), {}, {}, 0
    for trial in own:
        is_twin = trial.data_key is not None and trial.new_key in met
        met.add(trial.new_key)
        if is_twin and trial.trial_id is None and not trial.ending and not is_closed:
            taken += 1
            connection.execute(trials.delete().where(trials.c.id == trial.id))
            if trial.covers:
                entry = (entries.c.study_id == trial.study_id) & (entries.c.lineup_id == trial.lineup_id)
                connection.execute(entries.update().where(entry).values(coverage=entries.c.coverage - 1))
            continue
        if taken:
            moved[trial.id] = trial.sequence - taken
        if trial.data_key is not None and (is_twin or trial.data_key != trial.new_key):
            keys[trial.id] = None if is_twin else trial.new_key
    # In steps that the unique constraints allow.
    for column, values in (("data_key", dict.fromkeys(keys)), ("data_key", keys), ("sequence", moved)):
        for trial_id, value in values.items():
            connection.execute(trials.update().where(trials.c.id == trial_id).values({column: value}))
