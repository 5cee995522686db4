"""Which lineups show the same data, so that nobody meets them twice.

Two lineups do if they have the same core, or use the very same columns. That is not transitive, and a stored
`data_key` must stay as it is, so a new lineup takes the key of an earlier one that it is linked to.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app import first_release
from app.datasets.models import Dataset
from app.lineups.models import Lineup
from app.orm import digest
from lineuplab.spec import Spec


def data_key(origin: str, columns: Iterable[str]) -> str:
    return "d" + digest(json.dumps([origin, sorted(set(columns))]))[:15]


def keys_of(origin: str, spec: Spec, available: Sequence[str]) -> dict[str, str | None]:
    """For a `Lineup`, before `link`."""
    core, used = spec.null.core_columns(spec.plot, available), spec.null.real_columns(spec.plot, available)
    return {
        **dict.fromkeys(("data_key", "core_key"), data_key(origin, core)),
        "columns_key": data_key(origin, used),
    }


def table_key(origin: str, sample: str) -> str:
    """The `columns_key` of own decoys in a data group, which stays with their table whatever the plot."""
    return data_key(origin, [sample])


def link(session: Session, lineups: Sequence[Lineup], datasets: Sequence[Dataset] = ()) -> None:
    """Give one researcher's unsaved lineups the `data_key` that their data already have.

    `datasets` are those that the lineups are made from. Lineups that share a key still do afterwards.
    """
    origins = {dataset.id: dataset.origin for dataset in datasets}
    _recognise_imported(session, lineups[0].owner_id, datasets)

    def links(lineup: Lineup) -> list[str]:
        keys = [lineup.core_key, lineup.columns_key]
        if lineup.dataset_id and lineup.spec and (sample := lineup.spec["null"].get("sample")):
            keys.append(table_key(origins[lineup.dataset_id], sample))
        return [key for key in keys if key]

    wanted = {key for lineup in lineups for key in links(lineup)}
    earlier = session.execute(
        select(Lineup.core_key, Lineup.columns_key, Lineup.data_key)
        .where(Lineup.owner_id == lineups[0].owner_id)
        .where(Lineup.core_key.in_(wanted) | Lineup.columns_key.in_(wanted))
        .order_by(Lineup.created_at)
    ).all()
    known = {columns: key for _, columns, key in earlier} | {core: key for core, _, key in earlier}
    alike = defaultdict(list)
    for lineup in lineups:
        alike[lineup.data_key].append(lineup)
    stored = {key for *_, key in earlier}
    for own, group in alike.items():
        keys = [key for lineup in group for key in links(lineup)]
        # Lineups from a study file that is already here keep the key that they have here.
        is_back = group[0].ready and own in stored
        key = own if is_back else next((known[each] for each in keys if each in known), own)
        for lineup in group:
            lineup.data_key = key
            if not lineup.ready:
                for each in filter(None, (lineup.core_key, lineup.columns_key)):
                    known.setdefault(each, key)


def _recognise_imported(session: Session, owner_id: str, datasets: Sequence[Dataset]) -> None:
    """A study file of format 1 does not say what its data were, which shows only once they are here too."""
    if not datasets:
        return
    unknown = select(Lineup.id, Lineup.spec, Lineup.columns_key).where(
        Lineup.owner_id == owner_id,
        Lineup.spec.is_not(None),
        *(column.is_(None) for column in (Lineup.core_key, Lineup.fingerprint, Lineup.simulation)),
    )
    by_spec = defaultdict(list)
    for lineup_id, spec, key in session.execute(unknown):
        by_spec[json.dumps(spec)].append((lineup_id, key))
    tables = [table_of(dataset) for dataset in datasets]
    for text, waiting in by_spec.items():
        spec = json.loads(text)
        found = {key: table for table in tables for key in first_release.released_keys(spec, table)}
        for lineup_id, key in waiting:
            if key in found:
                core, columns = first_release.linking_keys(spec, found[key])
                known = update(Lineup).values(core_key=core, columns_key=columns)
                session.execute(known.where(Lineup.id == lineup_id))


def table_of(dataset: Dataset) -> first_release.Table:
    names = tuple(column["name"] for column in dataset.columns)
    return first_release.Table(dataset.fingerprint, dataset.origin, names)
