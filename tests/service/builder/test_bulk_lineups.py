import io
from collections import Counter

import pandas as pd
import pytest
from scipy import stats
from sqlalchemy import select

from app import db
from app.builder.bulk import Order
from app.builder.bulk_form import design_names
from app.jobs.models import Job
from app.lineups.models import Lineup
from app.studies.models import StudyLineup
from lineuplab.spec import parse_spec
from tests.support.building import SCATTER, FormIn, add_dataset, ask_for, one_database, sample_frame
from tests.support.installation import ROOT
from tests.support.jobs import run_job
from tests.support.lab import counted_queries, ok

DESIGNS = {"points": SCATTER["plot"], "with a line": SCATTER["plot"] | {"trend": "line"}}
GRID = {"effects": ["slope"], "sizes": [0.5], "n": [30]}


def order(researcher, **body):
    batch = ok(researcher.api("POST", "/lineups/bulk", json=body))
    with db.read() as session:
        found = {
            each.id: each for each in session.scalars(select(Lineup).where(Lineup.batch_id == batch["id"]))
        }
    return batch, [found[lineup_id] for lineup_id in batch["lineup_ids"]]


def test_data_sets_designs_and_decoys_are_crossed(researcher, held_jobs):
    ids = [add_dataset(researcher, sample_frame(seed), "Same name") for seed in (0, 1)]
    asked = {"designs": DESIGNS, "decoy_sets": 3, "rorschach": 2, "factors": {"wave": "pilot"}}
    _, lineups = order(researcher, dataset_ids=ids, spec=SCATTER, **asked)
    real = [each for each in lineups if not each.rorschach]
    assert (len(real), len(lineups)) == (12, 14)
    assert real[-1].factors == {
        "data_set": "Same name (2)",
        "design": "with a line",
        "decoy_set": "3",
        "wave": "pilot",
    }
    assert list(Counter(each.pool_key for each in real).values()) == [3] * 4
    assert list(Counter(each.data_key for each in real).values()) == [6] * 2
    assert len({each.seed for each in lineups}) == len({each.title for each in lineups}) == 14
    alone = ask_for(researcher, ids[0])
    assert (alone["data_key"], alone["pool_key"]) == (real[0].data_key, real[0].pool_key)


@one_database
def test_sets_of_decoys_share_their_simulated_data(researcher):
    batch, (first, second) = order(researcher, simulation=GRID, decoy_sets=2, panels=2)
    assert (batch["ready"], batch["building"]) == (2, 0)
    assert first.factors == {
        "effect": "slope",
        "effect_size": "0.5",
        "n": "30",
        "replicate": "1",
        "decoy_set": "1",
    }
    real = []
    for lineup in first, second:
        panels = pd.read_csv(io.BytesIO(researcher.api("GET", f"/lineups/{lineup.id}/panels.csv").content))
        real.append(panels[panels[".sample"] == lineup.position][["x", "y"]].reset_index(drop=True))
    pd.testing.assert_frame_equal(*real)
    stated = float(first.explanation.rpartition(" ")[2].rstrip("."))
    exact = stats.linregress(real[0]["x"], real[0]["y"]).pvalue
    assert ("p < " in first.explanation) == (exact < 0.0001)
    assert stated == pytest.approx(max(exact, 0.0001), rel=0.01)
    assert first.simulated
    assert ok(researcher.api("GET", "/datasets")) == []


def test_1176_lineups_are_ordered_listed_and_put_in_a_study(researcher, held_jobs, monkeypatch):
    # In one step, so that any query for each lineup shows in the count.
    monkeypatch.setattr("app.builder.bulk._STORED_AT_A_TIME", 1176)
    grid = {
        "effects": ["curvature", "unequal_variance"],
        "sizes": [0.1 * k for k in range(7)],
        "n": [50, 100, 300],
    }
    with counted_queries() as statements:
        batch, lineups = order(researcher, name="Power", simulation=grid | {"replicates": 27}, rorschach=42)
    assert len(statements) < 30
    assert len({each.data_key for each in lineups}) == batch["building"] == len(held_jobs) == 1176
    with db.read() as session:
        assert max(session.scalars(select(Job.priority))) < 0
    assert "0 of 1,176 lineups drawn" in researcher.get(f"/lineups/bulk/{batch['id']}").text
    assert researcher.get("/lineups?page=12").text.count('name="lineup_ids"') == 76

    wanted = {"factor": ["effect_size=0.3", "n=50"], "q": "CURV"}
    assert ok(researcher.api("GET", "/lineups", params=wanted))["total"] == 27
    form = FormIn(researcher.get("/lineups", params=wanted).text.partition('action="/lineups/chosen"')[2])
    chosen = form.fields | {"action": "study", "everything": "true"}
    study_id = researcher.submit("/lineups/chosen", chosen).headers["location"].rpartition("/")[2]
    with db.read() as session:
        assert len(session.scalars(select(StudyLineup).where(StudyLineup.study_id == study_id)).all()) == 27

    ok(researcher.submit("/lineups/chosen", {"action": "delete", "everything": "true", "batch": batch["id"]}))
    with db.read() as session:
        assert len(session.scalars(select(Job.id)).all()) == 27


@one_database
def test_one_refusal_stores_none(researcher, held_jobs):
    good, bad = add_dataset(researcher), add_dataset(researcher, sample_frame()[["x", "arm"]], "Narrow")
    for body, cause in [
        ({"dataset_ids": [good, bad], "spec": SCATTER}, "Narrow: "),
        ({"dataset_ids": [good]}, "need a spec"),
        ({}, "either"),
        ({"simulation": GRID | {"replicates": 10**12}}, "the limit is 5,000"),
        ({"simulation": GRID | {"n": [100_000], "replicates": 300}}, "rows in all"),
        ({"simulation": GRID | {"effects": ["wobble"]}}, "wobble"),
        ({"simulation": GRID | {"n": [2]}}, "simulation.n"),
        ({"simulation": GRID, "designs": {"boxes": {"kind": "box", "x": "group", "y": "y"}}}, "boxes"),
        ({"simulation": GRID, "designs": dict.fromkeys("ab", SCATTER["plot"])}, "the same plot"),
        ({"simulation": GRID, "factors": {"n": "7"}}, "“n” is set for you"),
    ]:
        response = researcher.api("POST", "/lineups/bulk", json=body)
        assert response.status_code == 422
        assert cause in response.json()["detail"]
    assert ok(researcher.api("GET", "/lineups"))["total"] == 0
    assert not held_jobs


@one_database
def test_failures_are_counted_by_cause_and_can_be_retried(researcher, held_jobs):
    batch, _ = order(
        researcher,
        dataset_ids=[add_dataset(researcher, sample_frame().assign(y=1.0))],
        spec=SCATTER,
        decoy_sets=2,
    )
    for job_id in held_jobs:
        run_job(job_id)
    [(cause, count)] = ok(researcher.api("GET", f"/lineups/bulk/{batch['id']}"))["errors"].items()
    assert "constant" in cause
    assert count == 2
    assert "constant" in researcher.get(f"/lineups/bulk/{batch['id']}").text
    ok(researcher.submit("/lineups/chosen", {"action": "retry", "everything": "true", "batch": batch["id"]}))
    assert ok(researcher.api("GET", f"/lineups/bulk/{batch['id']}"))["building"] == 2


@one_database
def test_lists_of_numbers_are_read_as_typed_or_refused(researcher):
    fields = FormIn(researcher.get("/lineups/bulk").text).fields | {"simulation.replicates": "1"}

    def answer(sizes, n):
        return ok(
            researcher.submit("/lineups/bulk/check", fields | {"simulation.sizes": sizes, "simulation.n": n})
        )

    assert answer("0,0.5;−1  2", "50,100,300")["count"] == "12 lineups"
    assert answer("0, 1", "20, 1000")["count"] == "4 lineups"
    for sizes in "0,5; 0,8", "1,5 2,5", "big", "", "nan":
        assert answer(sizes, "50")["error"]["field"] == "simulation.sizes"
    for n in "1,000", "1,500", "20.5":
        assert answer("1", n)["error"]["field"] == "simulation.n"


@one_database
def test_designs_outlast_a_change_of_effects(researcher):
    fields = FormIn(researcher.get("/lineups/bulk").text).fields

    def count_with(effects, **more):
        nonlocal fields
        answer = ok(researcher.submit("/lineups/bulk/check", fields | {"simulation.effects": effects} | more))
        fields = FormIn(answer["form"]).fields | {"before": answer["before"]}
        return answer.get("count")

    count_with(["curvature"])
    assert count_with(["curvature"], design_action="add") == "48 lineups"
    fields["design2"] = ["Mine"]
    chosen = fields["plot2.kind"]
    assert count_with(["curvature", "unequal_variance"]) == "96 lineups"
    assert count_with([]) is None
    assert count_with(["curvature", "group_shift"]) == "48 lineups"
    assert count_with(["unequal_variance"]) == "48 lineups"
    assert (fields["design2"], fields["plot2.kind"]) == (["Mine"], chosen)


def test_the_order_in_the_docs_makes_what_they_say():
    text = (ROOT / "docs" / "lineups.md").read_text("utf-8")
    assert Order.model_validate_json(text.partition("```json")[2].partition("```")[0]).count == 1176


@one_database
def test_a_design_that_adds_a_colour_is_still_the_same_data(researcher, held_jobs):
    dataset_id, plain = add_dataset(researcher), SCATTER["plot"]

    def keys(*changes):
        designs = {str(number): plain | change for number, change in enumerate(changes)}
        _, lineups = order(researcher, dataset_ids=[dataset_id], spec=SCATTER, designs=designs)
        return {each.data_key for each in lineups}

    alone = {ask_for(researcher, dataset_id)["data_key"]}
    assert keys({}, {"colour": "arm"}) == keys({"colour": "site"}, {"colour": "arm"}) == alone
    with_another = keys({}, {"colour": "arm"}, {"x": "day"})
    assert len(with_another) == 2
    assert alone < with_another

    fields = FormIn(researcher.get("/lineups/bulk", params={"dataset": dataset_id}).text).fields
    added = FormIn(ok(researcher.submit("/lineups/bulk/check", fields | {"design_action": "add"}))["form"])
    assert [added.fields[f"plot2.{axis}"] for axis in "xy"] == [fields[f"plot.{axis}"] for axis in "xy"]


def test_unnamed_designs_are_called_after_what_sets_them_apart():
    changes = [{}, {"trend": "line"}, {"colour": "arm", "log_x": True}, {"kind": "box", "x": "arm"}]
    plots = [parse_spec(SCATTER | {"plot": SCATTER["plot"] | change}).plot for change in changes]
    assert design_names(plots) == ["scatter", "scatter (trend line)", "scatter (colour arm, log x)", "box"]
