from __future__ import annotations

import gzip
import json
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from app import db
from app.accounts.models import User
from app.datasets.models import Dataset
from app.datasets.service import dataset_from_frame, get_dataset, load_frame, require_settled
from app.datasets.sources import source_of
from app.errors import Conflict, NotFound
from app.forward import follow_ups, storage, view
from app.forward.models import ForwardSearch
from app.forward.options import SearchOptions
from app.jobs import service as jobs
from app.lineups.service import create_lineup
from lineuplab.aliases import Progress
from lineuplab.errors import InputError
from lineuplab.forward import Analysis, take_sample
from lineuplab.forward.analysis import analyse
from lineuplab.forward.boxcox import transform
from lineuplab.forward.envelopes import affordable_simulations, check_simulations
from lineuplab.forward.sample import as_text, choose_rows
from lineuplab.forward.search import start_size
from lineuplab.inference.spreadsheet import guard
from lineuplab.spec import parse_spec
from lineuplab.tables import find_column

if TYPE_CHECKING:
    import pandas as pd

PlotKind = Literal["forward_dmin", "forward_distances"]
# A tenth of what the command allows: a server's workers are shared.
MAX_SIMULATION_WORK = 1e12


def number_columns(dataset: Dataset) -> list[str]:
    return [column["name"] for column in dataset.columns if column["type"] == "number"]


def _read(dataset: Dataset, options: SearchOptions) -> tuple[pd.DataFrame, SearchOptions]:
    """The columns in use, and the options with every name as the data set spells it."""
    names = [column["name"] for column in dataset.columns]
    label, where = (name and find_column(name, names) for name in (options.label, options.where_column))
    columns = (
        [name for name in number_columns(dataset) if name not in (label, where)]
        if options.columns is None
        else [find_column(name, names) for name in options.columns]
    )
    # A column of numbers with a typing error must ask its question, not drop out of the search.
    categories = {column["name"] for column in dataset.columns if column["type"] == "category"}
    require_settled(dataset, set(names) - categories - {label, where} if options.columns is None else columns)
    require_settled(dataset, categories & {where})
    used = list(dict.fromkeys(filter(None, [*columns, label, where]))) or names[:12]
    spelt = {
        "columns": columns,
        "label": label or None,
        "where_column": where or None,
        "lambdas": {find_column(name, names): power for name, power in options.lambdas.items()},
    }
    return load_frame(dataset.id, used), options.model_copy(update=spelt)


def create_search(user: User, dataset_id: str, options: SearchOptions) -> str:
    """Refuse at once whatever can be refused without searching, and leave the search to a job."""
    with db.read() as session:
        dataset = get_dataset(session, user, dataset_id)
    frame, options = _read(dataset, options)
    rows = choose_rows(frame, ranges=options.rows, column=options.where_column, values=options.where_values)
    sample = take_sample(frame, options.columns, rows=rows)
    start_size(transform(sample, options.lambdas), m0=options.m0, theta=options.theta)
    if options.simulations is None:
        options.simulations = affordable_simulations(sample.n, sample.v)
    elif options.simulations:
        check_simulations(sample.n, sample.v, options.simulations, max_work=MAX_SIMULATION_WORK)
    labels = as_text(frame[options.label].iloc[sample.rows - 1]).tolist() if options.label else []
    subset = [", ".join(options.where_values), options.rows.strip() and f"rows {options.rows.strip()}"]
    search = ForwardSearch(
        owner_id=user.id,
        dataset_id=dataset.id,
        title=", ".join(filter(None, [dataset.name, *subset]))[:160],
        options=options.model_dump(),
        rows=sample.n,
        sample=storage.pack(sample, labels),
        fingerprint=dataset.fingerprint,
        source=source_of(dataset),
    )
    return _started(search)


def search_again(user: User, search_id: str, column: int, power: float) -> str:
    """The same values, whatever has become of their data set, with another power for one column."""
    with db.read() as session:
        earlier = get_search(session, user, search_id)
        same = ("owner_id", "dataset_id", "title", "rows", "sample", "fingerprint", "source")
        search = ForwardSearch(**{name: getattr(earlier, name) for name in same})
    sample, _, options = storage.load(search_id)
    if not 0 <= column < sample.v:
        raise InputError("That is not one of the searched columns.", field="column")
    powers = options.lambdas | {sample.columns[column]: power}
    options.lambdas = {name: each for name, each in powers.items() if each != 1}
    start_size(transform(sample, options.lambdas), m0=options.m0, theta=options.theta)
    search.options = options.model_dump()
    return _started(search)


def _started(search: ForwardSearch) -> str:
    with db.write() as session:
        session.add(search)
        session.flush()
        search.job = jobs.submit(
            session,
            run_search,
            owner_id=search.owner_id,
            priority=follow_ups.priority_of(search),
            search_id=search.id,
        )
    return search.id


def dataset_of(session: Session, search: ForwardSearch) -> Dataset | None:
    return session.get(Dataset, search.dataset_id) if search.dataset_id else None


@jobs.task("search_forward")
def run_search(progress: Progress, search_id: str) -> None:
    sample, labels, options = storage.load(search_id)
    found = analyse(sample, m0=options.m0, theta=options.theta, lambdas=options.lambdas, progress=progress)
    data = gzip.compress(json.dumps(view.page_data(found, labels, options), allow_nan=False).encode(), 3)
    units, report = _units_csv(found, labels), found.to_json()
    with db.write() as session:
        if search := session.get(ForwardSearch, search_id):
            search.ready, search.finding = True, found.finding
            search.result, search.view, search.units = report, data, units
            follow_ups.start(session, search, "starts")
            if options.simulations:
                follow_ups.start(session, search, "envelopes")


def _units_csv(found: Analysis, labels: list[str]) -> bytes:
    table, order = found.units().round(6), found.sample.rows.argsort()
    if labels:
        table.insert(1, "label", [guard(labels[unit]) for unit in order])
    for name, values in zip(found.sample.columns, found.sample.values[order].T, strict=True):
        table.insert(table.shape[1], guard(name), values, allow_duplicates=True)
    return bytes(table.to_csv(index=False).encode("utf-8-sig"))


def get_search(session: Session, user: User, search_id: str, *, ready: bool = False) -> ForwardSearch:
    search = session.get(ForwardSearch, search_id)
    if search is None or search.owner_id != user.id:
        raise NotFound("You have no such search.")
    if ready and not search.ready:
        raise Conflict((search.job and search.job.error) or "The search has not finished yet.")
    return search


def delete_search(user: User, search_id: str) -> None:
    with db.write() as session:
        search = get_search(session, user, search_id)
        session.delete(search)
        session.flush()
        jobs.cancel(session, "search_id", search.id)
        follow_ups.cancel_envelopes(session, search)


def searches_of(session: Session, user: User) -> list[ForwardSearch]:
    query = (
        select(ForwardSearch).where(ForwardSearch.owner_id == user.id).options(joinedload(ForwardSearch.job))
    )
    return list(session.scalars(query.order_by(ForwardSearch.created_at.desc()).limit(200)))


def make_lineup(user: User, search_id: str, kind: PlotKind) -> str:
    """A lineup of the searched values among multivariate normal decoys."""
    import pandas as pd

    with db.read() as session:
        search = get_search(session, user, search_id, ready=True)
        dataset, source = dataset_of(session, search), search.source or {}
        is_as_searched = dataset is not None and dataset.fingerprint == search.fingerprint
    sample, _, options = storage.load(search_id)
    columns = list(sample.columns)
    spec = parse_spec(
        {
            "null": {"kind": "multivariate_normal", "columns": columns},
            "plot": {"kind": kind, "variables": columns},
        }
    )
    details: dict[str, Any] = {"title": f"{search.title} · {spec.plot.title()}"}
    if dataset and is_as_searched and not options.lambdas and sample.n + len(sample.dropped) == dataset.rows:
        with db.write() as session:
            return create_lineup(session, dataset, spec, **details).id
    # A lineup shows a whole data set as it is now, so anything else that was searched becomes one.
    frame = pd.DataFrame(transform(sample, options.lambdas).values[sample.rows.argsort()], columns=columns)
    name = search.title + (", transformed" if options.lambdas else "")
    about = source or (source_of(dataset) if dataset else {})
    derived = dataset_from_frame(
        user.id, name, frame, credit=about.get("credit", ""), simulated=about.get("simulated", False)
    )
    if source:
        left_out = source.get("rows_filtered_out", 0) + source["rows"] - sample.n
        details["source"] = source | {"name": name, "rows": sample.n, "rows_filtered_out": left_out}
    with db.write() as session:
        return create_lineup(session, _saved_once(session, derived), spec, **details).id


def _saved_once(session: Session, dataset: Dataset) -> Dataset:
    same = select(Dataset).where(
        Dataset.owner_id == dataset.owner_id, Dataset.fingerprint == dataset.fingerprint
    )
    if existing := session.scalars(same).first():
        return existing
    session.add(dataset)
    session.flush()
    return dataset
