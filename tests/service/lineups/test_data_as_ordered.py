"""A lineup is drawn from the data as they were when it was ordered."""

import io

import pandas as pd
import pytest
from sqlalchemy import func, select

from app import db
from app.datasets.models import Dataset, KeptTable, TableClaim
from app.errors import Conflict
from app.lineups.models import Lineup
from app.lineups.service import create_lineup
from lineuplab.spec import parse_spec
from tests.support.building import SCATTER, add_dataset, ask_for, one_database, sample_frame
from tests.support.jobs import run_job, run_queued_jobs
from tests.support.lab import ok

ARM_A = {"filters": [{"column": "arm", "op": "=", "value": "a"}], "missing_in": {"day": ["0"]}}


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr("app.lineups.building.tile_px", lambda _: 40)


def count(model):
    with db.read() as session:
        return session.scalar(select(func.count()).select_from(model))


def real_rows(lineup_id):
    with db.read() as session:
        lineup = session.get(Lineup, lineup_id)
        panels = pd.read_parquet(io.BytesIO(lineup.panel_data))
    return sorted(panels.loc[panels[".sample"] == lineup.position, "y"])


def test_corrections_and_deletion_change_no_order_and_the_data_go_with_the_last(researcher, held_jobs):
    dataset_id, frame = add_dataset(researcher), sample_frame()
    order = {"dataset_ids": [dataset_id], "spec": SCATTER, "decoy_sets": 3}
    whole = ok(researcher.api("POST", "/lineups/bulk", json=order))["lineup_ids"]
    assert count(KeptTable) == 0
    assert researcher.api("POST", f"/lineups/{whole[0]}/reveal").status_code == 409
    ok(researcher.api("PUT", f"/datasets/{dataset_id}/options", json=ARM_A))
    filtered = ask_for(researcher, dataset_id)["id"]
    run_job(held_jobs[0])
    assert "since been corrected" in researcher.get(f"/lineups/{whole[0]}").text
    assert researcher.api("POST", f"/lineups/{whole[0]}/copy").status_code == 409
    ok(researcher.api("DELETE", f"/datasets/{dataset_id}"))
    assert (count(Dataset), count(KeptTable)) == (0, 2)

    run_job(held_jobs[3])
    assert count(KeptTable) == 1
    run_queued_jobs()
    assert count(KeptTable) == count(TableClaim) == 0
    assert [real_rows(each) for each in whole] == [sorted(frame["y"])] * 3
    assert real_rows(filtered) == sorted(frame["y"][::2])
    page = researcher.get(f"/lineups/{filtered}").text
    for words in "24 of 48 rows, where arm is a", "0 in day", "since been deleted":
        assert words in page


def test_data_stay_for_another_try_only_if_the_server_was_at_fault(researcher, held_jobs, monkeypatch):
    dataset_id = add_dataset(researcher, sample_frame().assign(flat=1.0))
    hopeless = SCATTER | {"null": {"kind": "rotate", "formula": "flat ~ x"}, "plot": {"kind": "residuals"}}
    refused, unlucky = ask_for(researcher, dataset_id, hopeless), ask_for(researcher, dataset_id)
    ok(researcher.api("DELETE", f"/datasets/{dataset_id}"))
    run_job(held_jobs[0])
    with monkeypatch.context() as patch:
        patch.setattr("app.lineups.building.draw", None)
        run_job(held_jobs[1])
    assert count(KeptTable) == 1
    ok(researcher.submit("/lineups/chosen", {"action": "retry", "lineup_ids": unlucky["id"]}))
    run_queued_jobs()
    statuses = [ok(researcher.api("GET", f"/lineups/{each['id']}"))["status"] for each in (refused, unlucky)]
    assert (statuses, count(KeptTable)) == (["failed", "ready"], 0)


def test_deleting_the_lineups_that_wait_takes_the_data_too(researcher, held_jobs):
    dataset_id = add_dataset(researcher)
    lineups = [ask_for(researcher, dataset_id)["id"] for _ in "12"]
    ok(researcher.submit(f"/datasets/{dataset_id}/delete"))
    for lineup_id, left in zip(lineups, (1, 0), strict=True):
        ok(researcher.api("DELETE", f"/lineups/{lineup_id}"))
        assert count(KeptTable) == left


def test_an_order_that_a_correction_overtakes_is_refused_whole(researcher):
    dataset_id = add_dataset(researcher)
    with db.read() as session:
        as_seen = session.get(Dataset, dataset_id)
    ok(researcher.api("PUT", f"/datasets/{dataset_id}/options", json=ARM_A))
    with pytest.raises(Conflict, match="a moment ago"), db.write() as session:
        create_lineup(session, as_seen, parse_spec(SCATTER))
    assert count(Lineup) == 0


@one_database
def test_default_titles_tell_lineups_apart(researcher, held_jobs):
    dataset_id = add_dataset(researcher)

    def title(formula="y~x+arm+site", kind="rotate", **plot):
        spec = {"null": {"kind": kind, "formula": formula}, "plot": {"kind": "residuals", **plot}}
        return ask_for(researcher, dataset_id, spec)["title"].removeprefix("Sample")

    first = " · Residual plot of y ~ x + arm + site"
    assert [title(), title(), title(trend="smooth")] == [first, f"{first} (2)", f"{first} · trend smooth"]
    assert title(kind="bootstrap").startswith(f"{first} · ")
    assert title("y ~ x", x="day") == " · Residual plot of y ~ x, by day"
    ok(researcher.api("PUT", f"/datasets/{dataset_id}/options", json=ARM_A))
    assert title("y ~ x") == ", where arm is a · Residual plot of y ~ x"
