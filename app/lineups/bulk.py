"""Many lineups at once: every source of data, in every design, among several sets of decoys."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations, cycle, islice, product
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from sqlalchemy.orm import Session

from app import db
from app.accounts.models import User
from app.datasets.models import Dataset
from app.datasets.service import get_dataset
from app.lineups import service
from app.lineups.factors import Factors, Level
from app.lineups.keys import data_key
from app.lineups.models import Batch, Lineup
from app.orm import digest, new_id, now
from app.web.text import Line, Title
from lineuplab import simulate
from lineuplab.errors import InputError
from lineuplab.examples.datasets import SIMULATED
from lineuplab.nulls.wording import listed
from lineuplab.plots import AnyPlot
from lineuplab.spec import MAX_PANELS, MIN_PANELS, Spec, parse_spec

MAX_LINEUPS = 5000
MAX_DESIGNS = 12
# Rows × panels over the whole batch, since every panel's rows are kept.
MAX_ROWS = 500_000_000

AskedSpec = Annotated[Spec, BeforeValidator(parse_spec)]
Size = Annotated[float, Field(ge=-simulate.MAX_SIZE, le=simulate.MAX_SIZE)]
Rows = Annotated[int, Field(ge=simulate.MIN_ROWS, le=simulate.MAX_ROWS)]


class Grid(BaseModel):
    """A data set is simulated for every effect, size, n and replicate."""

    model_config = ConfigDict(extra="forbid")

    effects: list[str] = Field(min_length=1, description=f"Any of {', '.join(simulate.EFFECTS)}.")
    sizes: list[Size] = Field(min_length=1)
    n: list[Rows] = Field(min_length=1)
    replicates: int = Field(1, ge=1)

    @model_validator(mode="after")
    def _known_and_distinct(self) -> Self:
        for effect in set(self.effects) - set(simulate.EFFECTS):
            raise ValueError(
                f"The effect must be {listed(simulate.EFFECTS, joiner='or')}, not “{effect[:60]}”."
            )
        for name in ("effects", "sizes", "n"):
            setattr(self, name, list(dict.fromkeys(getattr(self, name))))
        return self


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Title = "Batch"
    dataset_ids: list[str] = Field([], max_length=MAX_LINEUPS)
    simulation: Grid | None = Field(None, description="In place of `dataset_ids`.")
    spec: AskedSpec | None = Field(None, description="For simulated data, each effect has a usual one.")
    designs: dict[Level, AnyPlot] = Field(
        {}, max_length=MAX_DESIGNS, description="Plots by name, in place of the spec's plot."
    )
    panels: int | None = Field(None, ge=MIN_PANELS, le=MAX_PANELS, description="In place of the spec's.")
    context: bool | None = Field(None, description="In place of the spec's.")
    decoy_sets: int = Field(1, ge=1, description="Lineups for each real panel.")
    rorschach: int = Field(0, ge=0, description="Lineups of decoys only, added to the rest.")
    factors: Factors = Field({}, description="Given to every lineup.")
    question: Line = ""

    @property
    def sources(self) -> int:
        if grid := self.simulation:
            return len(grid.effects) * len(grid.sizes) * len(grid.n) * grid.replicates
        return len(set(self.dataset_ids))

    @property
    def count(self) -> int:
        return self.sources * max(len(self.designs), 1) * self.decoy_sets + self.rorschach


@dataclass(frozen=True)
class _Source:
    label: str
    factors: dict[str, str]
    rows: int
    dataset: Dataset | None = None
    simulation: dict[str, Any] | None = None


def simulated_columns(effect: str) -> list[dict[str, Any]]:
    first = {"name": "group", "type": "category", "distinct": 2} if effect == "group_shift" else None
    return [
        first or {"name": "x", "type": "number", "distinct": 99},
        {"name": "y", "type": "number", "distinct": 99},
    ]


def _simulated(effect: str, size: float, n: int, replicate: int) -> _Source:
    shown = f"{size + 0:.12g}"
    return _Source(
        f"{simulate.EFFECTS[effect].title} {shown}, n = {n}, replicate {replicate}",
        {"effect": effect, "effect_size": shown, "n": str(n), "replicate": str(replicate)},
        n,
        simulation={"effect": effect, "size": size, "n": n, "seed": str(secrets.randbits(128))},
    )


def _brought(datasets: Sequence[Dataset]) -> Iterator[_Source]:
    seen: Counter[str] = Counter()
    for dataset in datasets:
        seen[dataset.name] += 1
        name = dataset.name[:120] + (f" ({seen[dataset.name]})" if seen[dataset.name] > 1 else "")
        yield _Source(name, {"data_set": name} if len(datasets) > 1 else {}, dataset.rows, dataset)


def check_order(order: Order) -> None:
    if bool(order.dataset_ids) == bool(order.simulation):
        raise InputError("Choose either data sets or data to simulate.", field="dataset_ids")
    if order.dataset_ids and order.spec is None:
        raise InputError("Data sets need a spec.", field="spec")
    for (name, plot), (other_name, other) in combinations(order.designs.items(), 2):
        if plot == other:
            raise InputError(f"The designs “{name}” and “{other_name}” are the same plot.", field="designs")
    if order.count > MAX_LINEUPS:
        raise InputError(f"That makes {order.count:,} lineups, and the limit is {MAX_LINEUPS:,} at a time.")


def plan(session: Session, user: User, order: Order) -> list[Lineup]:
    """Unsaved lineups, or a refusal if any one of them cannot be made."""
    check_order(order)
    designs: Sequence[str | None] = list(order.designs) or (None,)
    if grid := order.simulation:
        replicates = range(1, grid.replicates + 1)
        sources = [_simulated(*cell) for cell in product(grid.effects, grid.sizes, grid.n, replicates)]
        # Each Rorschach lineup has data of its own, so that any witness can be given it.
        cells = islice(cycle(product(designs, grid.n, grid.effects)), order.rorschach)
        blank = [
            (_simulated(effect, 0, n, turn), design) for turn, (design, n, effect) in enumerate(cells, 1)
        ]
    else:
        sources = list(
            _brought([get_dataset(session, user, each) for each in dict.fromkeys(order.dataset_ids)])
        )
        blank = list(islice(cycle(product(sources, designs)), order.rorschach))
    wanted = [
        *((*cell, False) for cell in product(sources, designs, range(1, order.decoy_sets + 1))),
        *((source, design, turn, True) for turn, (source, design) in enumerate(blank, 1)),
    ]
    lineups = [_lineup(user, order, *each) for each in wanted]
    rows = sum(source.rows * lineup.panels for (source, *_), lineup in zip(wanted, lineups, strict=True))
    if rows > MAX_ROWS:
        raise InputError(f"Their panels would hold {rows:,} rows in all, and the limit is {MAX_ROWS:,}.")
    return lineups


def _lineup(user: User, order: Order, source: _Source, design: str | None, turn: int, blank: bool) -> Lineup:
    made_up = source.simulation or {}
    changes = {
        "plot": order.designs.get(design or ""),
        "panels": order.panels,
        "context": order.context,
        "rorschach": blank or None,
    }
    spec = (order.spec or simulate.EFFECTS[made_up["effect"]].spec).model_copy(
        update={name: value for name, value in changes.items() if value is not None}
    )
    factors, parts = dict(source.factors), [source.label]
    if design:
        factors["design"] = design
    if design or not made_up:
        parts.append(design or service.plot_title(spec))
    if blank:
        parts.append(f"Rorschach {turn}")
    elif order.decoy_sets > 1:
        factors["decoy_set"] = str(turn)
        parts.append(f"decoys {turn}")
    for name in factors.keys() & order.factors.keys():
        raise InputError(f"The factor “{name}” is set for you. Choose another name.", field="factors")
    details: dict[str, Any] = {
        "title": " · ".join(parts)[:200],
        "factors": factors | order.factors,
        "question": order.question,
    }
    try:
        if source.dataset:
            lineup = service.planned_from(source.dataset, spec, **details)
            lineup.data_key = data_key(source.dataset.origin, _shared_columns(order, spec, source.dataset))
            return lineup
        service.checked_columns(spec, simulated_columns(made_up["effect"]))
    except InputError as error:
        where = source.label if source.dataset else simulate.EFFECTS[made_up["effect"]].title
        raise InputError(f"{where}{f', {design}' if design else ''}: {error}", field="spec") from None
    fingerprint = digest(made_up["seed"])
    return service.planned(
        fingerprint,
        spec,
        owner_id=user.id,
        data_key=data_key(fingerprint, ()),
        simulation=made_up,
        simulated=True,
        credit=SIMULATED,
        **details,
    )


def _shared_columns(order: Order, spec: Spec, dataset: Dataset) -> set[str]:
    """The columns that stand for this design's data. One that only adds a colour is still the same data."""
    names = [column["name"] for column in dataset.columns]
    used = []
    for plot in order.designs.values():
        # A design at fault is refused in its own turn, under its own name.
        with suppress(InputError):
            used.append(set(spec.model_copy(update={"plot": plot}).columns(names)))
    alike = [set(spec.columns(names))]
    for one in alike:
        # One response against different predictors is different data.
        for other in used:
            if other not in alike and len(one & other) >= min(2, len(one), len(other)):
                alike.append(other)
    shared = set.intersection(*alike)
    return shared if len(shared) > 1 else min(alike, key=lambda columns: (len(columns), sorted(columns)))


def place_order(user: User, order: Order) -> str:
    """The new batch's id."""
    with db.read() as session:
        lineups = plan(session, user, order)
    batch = Batch(id=new_id(), owner_id=user.id, name=order.name, created_at=now())
    for place, lineup in enumerate(lineups):
        # Lists show the newest first, and so show a batch in its own order.
        lineup.batch_id, lineup.created_at = batch.id, batch.created_at - timedelta(microseconds=place)
    with db.write() as session:
        session.add(batch)
        session.flush()
        service.start_building(session, lineups, priority=service.IN_BULK)
    return batch.id
