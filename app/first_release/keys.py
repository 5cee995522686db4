"""The keys of the first release's lineups, as the second release would have made them.

A lineup from a study file has no fingerprint, and one whose data were corrected or deleted has no origin.
Either is found again by trying which of the known ones gives the lineup's key.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from app.first_release import panels, specs
from app.first_release.specs import MALFORMED, Spec

_SPACE_OUTSIDE_QUOTES = re.compile(r"""(`(?:\\.|[^`\\])*`|"[^"]*"|'[^']*')|\s+""")
_USUAL_LINKS = {"binomial": "logit", "poisson": "log", "negative_binomial": "log", "gamma": "log"}


@dataclass(frozen=True)
class Table:
    """A data set that is here, or that a lineup was made from."""

    fingerprint: str
    origin: str
    columns: tuple[str, ...] = ()


@dataclass
class Stored:
    """A lineup that has a spec. `upgrade` changes it in place."""

    spec: Spec
    data_key: str
    pool_key: str | None
    owner_id: str = ""
    fingerprint: str | None = None
    simulation: Spec | None = None
    position: int | None = None
    panel_data: Callable[[], bytes | None] = bytes
    is_factor: dict[str, bool] = field(default_factory=dict)
    core_key: str | None = None
    columns_key: str | None = None


def upgrade(
    lineups: Sequence[Stored],
    tables: Sequence[Table],
    *,
    analysed: Iterable[Collection[str]] = (),
    pools_in_use: Collection[str] = (),
) -> None:
    """The oldest first. `analysed` has the pool keys of each study that may have results."""
    pools: dict[str, tuple[str, str]] = {}
    fingerprints = list(dict.fromkeys(table.fingerprint for table in tables))
    for lineup in lineups:
        with suppress(*MALFORMED):
            if "formula" in lineup.spec["null"] and not lineup.is_factor:
                lineup.is_factor = panels.factors_in(lineup.panel_data())
            old, lineup.spec = lineup.spec, specs.with_its_meaning(lineup.spec, lineup.is_factor)
            if lineup.pool_key and lineup.pool_key not in pools:
                known = [lineup.fingerprint] if lineup.fingerprint else fingerprints
                if lineup.simulation:
                    known = [hashlib.sha256(lineup.simulation["seed"].encode()).hexdigest()]
                pools[lineup.pool_key] = _pool_keys(lineup.pool_key, old, lineup.spec, known)
    moved = {key: apart if apart in pools_in_use else joined for key, (joined, apart) in pools.items()}
    for keys in analysed:
        # Two tests that a study has reported must not become one.
        together = defaultdict(list)
        for key in keys:
            together[pools[key][0] if key in pools else key].append(key)
        for group in together.values():
            moved |= {key: pools[key][1] for key in group if len(group) > 1 and key in pools}
    for lineup in lineups:
        lineup.pool_key = lineup.pool_key and moved.get(lineup.pool_key, lineup.pool_key)
    _join_twins([lineup for lineup in lineups if not lineup.simulation], tables)


def _digest(prefix: str, parts: object) -> str:
    return prefix + hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:15]


def _data_key(origin: str, columns: Iterable[str]) -> str:
    return _digest("d", [origin, sorted(columns)])


def _pool_keys(key: str, old: Spec, new: Spec, fingerprints: Iterable[str]) -> tuple[str, str]:
    """The key that new lineups of this model get, and one that keeps the pool to itself."""
    if "formula" not in old["null"]:
        return key, key
    before, after = _model(old["null"]), _model(new["null"])
    # The old key now belongs to R's reading of the formula.
    apart = key if before == after else _digest("p", key)
    if "family" in after:
        if after["link"] == _USUAL_LINKS.get(after["family"]):
            after["link"] = None
        if not after["family"] or not specs.shown(new["plot"]) & {".resid", ".std_resid"}:
            after["residuals"] = None
    if before != after:
        for fingerprint in fingerprints:
            panel = [fingerprint, old["plot"], old["context"]]
            if _digest("p", [*panel, before]) == key:
                return _digest("p", [*panel, after]), apart
    return apart, apart


def _model(null: Spec) -> Spec:
    model = {"formula": _SPACE_OUTSIDE_QUOTES.sub(lambda match: match[1] or "", null["formula"])}
    if null["kind"] == "random_intercept":
        return model | {"kind": null["kind"]} | ({"group": null["group"]} if null.get("group") else {})
    usual = {"family": "normal", "link": None, "residuals": "deviance"}
    return model | {
        name: None if null.get(name) == value else null.get(name) for name, value in usual.items()
    }


def released_keys(spec: Spec, table: Table) -> set[str]:
    """The data keys that the first release may have given this spec on this table."""
    with suppress(*MALFORMED):
        return {_data_key(table.origin, columns) for columns in specs.keyed_columns(spec, table.columns)}
    return set()


def linking_keys(spec: Spec, table: Table) -> tuple[str, str]:
    """A lineup's `core_key` and `columns_key`."""
    core, used = specs.core_columns(spec, table.columns), specs.used_columns(spec, table.columns)
    return _data_key(table.origin, core), _data_key(table.origin, used)


def _tables_of(lineups: Sequence[Stored], tables: Sequence[Table]) -> list[tuple[Table | None, bool]]:
    """For each lineup its table, and whether that explains its key."""
    by_fingerprint = defaultdict(list)
    for table in tables:
        by_fingerprint[table.fingerprint].append(table)
    # Filters add to an origin, and may have been changed since.
    every = [*tables, *(Table("", each.origin.partition(":")[0], each.columns) for each in tables)]
    by_key: dict[str, dict[str, Table]] = {}

    def explaining(lineup: Stored) -> Table | None:
        own = by_fingerprint[lineup.fingerprint or ""]
        for table in own:
            table = Table(table.fingerprint, table.origin, table.columns or tuple(lineup.is_factor))
            if lineup.data_key in released_keys(lineup.spec, table):
                return table
        if (text := json.dumps(lineup.spec)) not in by_key:
            by_key[text] = {key: table for table in every for key in released_keys(lineup.spec, table)}
        return by_key[text].get(lineup.data_key)

    found = [explaining(lineup) for lineup in lineups]
    usual = {fingerprint: each[0] for fingerprint, each in by_fingerprint.items() if each}
    usual |= {
        one.fingerprint: table for one, table in zip(lineups, found, strict=True) if table and one.fingerprint
    }
    return [
        (table or usual.get(lineup.fingerprint or ""), table is not None)
        for lineup, table in zip(lineups, found, strict=True)
    ]


def _join_twins(lineups: Sequence[Stored], tables: Sequence[Table]) -> None:
    """Lineups that had the same key keep one, and so do those that now have the same core."""
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while key in parent:
            key = parent[key]
        return key

    def join(key: str, other: str) -> None:
        if root(key) != root(other):
            parent[root(other)] = root(key)

    ungrouped = []
    by_values: dict[str, str] = {}
    groups: dict[tuple[str, str | None], str] = {}
    for lineup, (table, is_explained) in zip(lineups, _tables_of(lineups, tables), strict=True):
        lineup.columns_key = lineup.data_key
        with suppress(*MALFORMED):
            whole = None
            if table:
                table = Table(table.fingerprint, table.origin, table.columns or tuple(lineup.is_factor))
                lineup.core_key, lineup.columns_key = linking_keys(lineup.spec, table)
                if lineup.spec["null"]["kind"] == "samples":
                    whole = _data_key(table.origin, [lineup.spec["null"]["sample"]])
            if whole and not is_explained:
                # Its key is a data group's, which images may share.
                lineup.columns_key = whole
                groups |= {(lineup.owner_id, key): lineup.data_key for key in (lineup.core_key, whole)}
                continue
            ungrouped.append((lineup, whole))
            if lineup.core_key:
                join(lineup.core_key, lineup.data_key)
            elif lineup.spec["null"]["kind"] != "samples":
                # Its data are not here, but a twin's real panel has the same values.
                core = specs.core_columns(lineup.spec, set(lineup.is_factor))
                if values := panels.digest_of(lineup.panel_data(), lineup.position, core):
                    join(by_values.setdefault(values, lineup.data_key), lineup.data_key)
    for lineup, whole in ungrouped:
        group = groups.get((lineup.owner_id, lineup.core_key)) or groups.get((lineup.owner_id, whole))
        lineup.data_key = group or root(lineup.data_key)
