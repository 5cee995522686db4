"""Old and new lineups pool, and count as the same data, as if one release had made them all.

The first release made the files in `first_release_keys/`, from simulated data and witnesses. Never make them
again. `expected.json` has each lineup's id, and the spec as it was asked for.
"""

import io
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from app import db, schema
from app.backup.service import restore
from app.datasets.service import dataset_from_file, load_frame
from app.jobs.models import Job
from app.lineups.models import Lineup
from app.lineups.service import planned_from
from app.studies.models import StudyLineup
from app.witnesses.models import Trial
from lineuplab.spec import parse_spec
from lineuplab.tables import ReadOptions
from tests.support.building import ask_for, one_database
from tests.support.lab import SimulatedWitness, ok

STORED = Path(__file__).with_name("first_release_keys")
EXPECTED = json.loads((STORED / "expected.json").read_text())
ASKED = EXPECTED["asked"]
REREAD = {"logical", "offsets", "no margin", "random intercept"}
# Asked for in the same words, these now have another real panel or other decoys.
CHANGED = REREAD | {"gaps", "poisson residuals"}
# A study has reported it apart from "usual link", which is the same model.
KEPT_APART = {"named link"}


class Owner:
    def __init__(self, client):
        self.client = client

    def api(self, method, path, **options):
        headers = {"Authorization": f"Bearer {EXPECTED['token']}"}
        return self.client.request(method, f"/api/v1{path}", headers=headers, **options)


@pytest.fixture
def owner(request, move_to, web_app):
    move_to(getattr(request, "param", "sqlite"))
    restore(STORED / "backup.zip")
    with TestClient(web_app) as client:
        yield Owner(client)


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    monkeypatch.setattr("app.jobs.service.enqueue", lambda *_: None)


both_databases = pytest.mark.parametrize("owner", ["sqlite", "postgresql"], indirect=True)


def by_title(*, imported):
    query = select(Lineup).where(Lineup.ready, Lineup.fingerprint.is_(None) == imported)
    with db.read() as session:
        return {lineup.title: lineup for lineup in session.scalars(query)}


def import_study(researcher):
    ok(researcher.api("POST", "/studies/import", files={"file": (STORED / "study.zip").read_bytes()}))
    return by_title(imported=True)


def upload(researcher):
    return ok(researcher.api("POST", "/datasets", files={"file": (STORED / "table.csv").read_bytes()}))["id"]


def unpooled(researcher, dataset_id, old, specs):
    return {
        name
        for name in ASKED
        if ask_for(researcher, dataset_id, specs[name])["pool_key"] != old[name].pool_key
    }


@both_databases
def test_a_spec_asked_anew_pools_unless_its_meaning_has_changed(owner):
    old = by_title(imported=False)
    assert unpooled(owner, EXPECTED["dataset"], old, ASKED) == CHANGED | KEPT_APART
    results = ok(owner.api("GET", f"/studies/{EXPECTED['closed']}/results"))["lineups"]
    for row in results:
        assert [row["p_value"], row["p_holm"]] == pytest.approx(EXPECTED["p_values"][row["lineup"]])
    with db.read() as session:
        assert session.get(Job, EXPECTED["preview"]).arguments["spec"]["null"]["missing"] == "move"


def test_a_stored_spec_still_gives_its_real_panel_and_its_keys(owner):
    old, frame = by_title(imported=False), load_frame(EXPECTED["dataset"])
    for name, asked in ASKED.items():
        again = ask_for(owner, EXPECTED["dataset"], old[name].spec)
        assert (again["pool_key"] == old[name].pool_key) != (name in KEPT_APART), name
        assert again["data_key"] == old[name].data_key, name
        with db.read() as session:
            new = session.get(Lineup, again["id"])
            panels = pd.read_parquet(io.BytesIO(session.get(Lineup, old[name].id).panel_data))
        assert (new.core_key, new.columns_key) == (old[name].core_key, old[name].columns_key), name
        if "formula" in asked["null"]:
            spec = parse_spec(old[name].spec)
            assert (spec.null.formula != asked["null"]["formula"]) == (name in REREAD)
            if "histogram" not in name:
                real = panels[panels[".sample"] == old[name].position]
                np.testing.assert_allclose(
                    spec.null.fit(frame, spec.plot).real[".resid"], real[".resid"], atol=1e-6
                )
    assert old["logical"].spec["null"]["formula"] == "y ~ as.numeric(x > 2):z"
    assert old["deleted"].spec["null"]["formula"] == "y ~ x:z + x:arm + x"
    assert old["gaps"].spec["null"]["missing"] == "move"
    assert old["replicates"].spec["null"]["residuals"] == "response"


def test_released_twins_become_the_same_data(owner):
    old = by_title(imported=False)
    key = {name: lineup.data_key for name, lineup in old.items()}
    assert key["plain"] == key["coloured"] == key["within"]
    assert key["box"] == key["two histograms"]
    assert key["deleted"] == key["deleted coloured"]
    assert len({key[name] for name in ("plain", "other predictor", "box", "deleted", "no margin")}) == 5
    for name in "samples", "replicates":
        coloured = old[name].spec | {"plot": old[name].spec["plot"] | {"colour": "x"}}
        assert (
            ask_for(owner, old[name].dataset_id, coloured)["data_key"] == key[name] == key[f"{name} remade"]
        )


@both_databases
def test_nobody_in_an_open_study_goes_on_to_meet_a_twin(owner):
    twins = {EXPECTED["lineups"][name] for name in ("plain", "coloured", "within")}
    witnesses = [SimulatedWitness(owner.client, token=token) for token in EXPECTED["witnesses"]]
    witnesses.append(SimulatedWitness(owner.client, {"code": EXPECTED["easy"]}))
    for witness in witnesses:
        while (step := witness.step())["state"] == "trial":
            assert step["total"] == 2 or witness is witnesses[2]
            ok(witness.send(step, [1]))
    with db.read() as session:
        trials = session.scalars(select(Trial).where(Trial.study_id != EXPECTED["closed"])).all()
        entries = session.scalars(select(StudyLineup).filter_by(study_id=EXPECTED["running"])).all()
        assert all(trial.answer for trial in trials)
    met = Counter(trial.witness_id for trial in trials if trial.lineup_id in twins)
    # The first two had answered at most one lineup, and the fourth all three.
    assert [met[witness] for witness in sorted(met)] in ([1, 1, 1, 2, 1], [1, 1, 2, 2, 1])
    assert len({trial.witness_id for trial in trials if trial.lineup_id not in twins}) == 5
    given = Counter(trial.lineup_id for trial in trials if trial.study_id == EXPECTED["running"])
    assert {entry.lineup_id: entry.coverage for entry in entries} == given


def test_an_old_study_file_joins_the_lineups_that_it_was_made_from(owner):
    imported, old = import_study(owner), by_title(imported=False)
    for name in "spec", "pool_key", "data_key":
        assert {title: getattr(each, name) for title, each in imported.items()} == {
            title: getattr(each, name) for title, each in old.items()
        }


@one_database
@pytest.mark.parametrize("data_first", [True, False])
def test_an_old_study_file_joins_new_lineups_in_another_installation(researcher, data_first):
    dataset_id = upload(researcher) if data_first else None
    old = import_study(researcher)
    dataset_id = dataset_id or upload(researcher)
    dot = ASKED["dot"] | {"plot": {"kind": "qq"}}
    pca = ASKED["pca"] | {"plot": ASKED["pca"]["plot"] | {"colour": "arm"}}
    assert ask_for(researcher, dataset_id, dot)["data_key"] == old["dot"].data_key
    assert ask_for(researcher, dataset_id, pca)["data_key"] == old["pca"].data_key
    # A key that must change can be made again only from the data.
    unmoved = set() if data_first else {"linear", "poisson histogram", "named link"}
    assert unpooled(researcher, dataset_id, old, ASKED) == CHANGED | unmoved
    assert old["plain"].data_key == old["coloured"].data_key != old["other predictor"].data_key
    assert old["deleted"].data_key == old["deleted coloured"].data_key != old["no margin"].data_key


def test_lineups_that_the_first_release_had_imported_are_upgraded_alike(move_to):
    """They have no fingerprint and no data set."""
    move_to("sqlite")
    upgrade = schema.upgrade

    def as_if_imported(connection, revision="head"):
        if revision == "head":
            connection.exec_driver_sql("UPDATE lineups SET fingerprint = NULL, dataset_id = NULL")
        upgrade(connection, revision)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(schema, "upgrade", as_if_imported)
        restore(STORED / "backup.zip")
    old = by_title(imported=True)
    dataset = dataset_from_file("", "table.csv", (STORED / "table.csv").read_bytes(), ReadOptions())
    for name in ASKED.keys() - KEPT_APART:
        assert planned_from(dataset, parse_spec(old[name].spec)).pool_key == old[name].pool_key, name
    assert old["deleted"].data_key == old["deleted coloured"].data_key
    assert old["samples"].data_key != old["replicates"].data_key == old["replicates remade"].data_key
