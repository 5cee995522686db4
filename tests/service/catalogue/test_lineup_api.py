import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sqlalchemy import func, select

from app import db
from app.accounts.models import AuditEvent
from app.jobs.models import Job
from app.lineups.building import tile_px
from app.lineups.keys import pool_key
from app.lineups.models import Lineup
from lineuplab.sheet import grid_for
from lineuplab.spec import parse_spec
from tests.support.building import SCATTER, add_dataset, ask_for, one_database, sample_frame
from tests.support.lab import Researcher, ok


def count(model, *conditions):
    with db.read() as session:
        return session.scalar(select(func.count()).select_from(model).where(*conditions))


def reveals():
    return count(AuditEvent, AuditEvent.action == "reveal")


def test_the_revealed_panel_holds_the_data_and_nothing_before_says_so(researcher):
    lineup = ask_for(researcher, add_dataset(researcher), factors={"wave": 2}, explanation="It slopes.")
    here = f"/lineups/{lineup['id']}"
    assert (lineup["status"], lineup["factors"]) == ("ready", {"wave": "2"})
    with db.read() as session:
        seed = session.get(Lineup, lineup["id"]).seed
    for response in researcher.api("GET", here), researcher.api("GET", "/lineups"), researcher.get(here):
        ok(response)
        assert all(secret not in response.text for secret in (seed, '"position"', "It slopes.", 'real="'))
    for name in "image", "lineup.png", "lineup.pdf", "spec.json":
        ok(researcher.api("GET", f"{here}/{name}"))
    assert reveals() == 0

    position = ok(researcher.api("POST", f"{here}/reveal"))["position"]
    panels = pd.read_csv(io.BytesIO(researcher.api("GET", f"{here}/panels.csv").content))
    is_real = panels.groupby(".sample")["y"].apply(lambda y: np.allclose(y, sample_frame()["y"]))
    assert is_real[is_real].index.tolist() == [position]
    assert f"panel {position} of 4" in researcher.api("GET", f"{here}/key.txt").text
    assert f'real="{position}"' in researcher.get(here).text
    assert reveals() == 1


@one_database
def test_every_download_that_unblinds_is_logged(researcher):
    own_decoys = {"null": {"kind": "samples", "position": 2}}
    for number, name in enumerate(["key.txt", "panels.csv", "real-panel.png", "spec.json"], 1):
        table = io.BytesIO()
        pd.DataFrame({"x": [1]}).to_parquet(table)
        [lineup_id] = researcher.lineups(spec=own_decoys, panel_data=table.getvalue(), explained_image=b"png")
        ok(researcher.api("GET", f"/lineups/{lineup_id}/{name}"))
        assert reveals() == number


@one_database
def test_panel_data_keep_text_from_running_in_a_spreadsheet(researcher):
    frame = sample_frame().assign(**{"=g": pd.Categorical(np.resize(["=1+1", 'a,"b"', None], 48))})
    spec = SCATTER | {"plot": SCATTER["plot"] | {"colour": "=g"}}
    lineup = ask_for(researcher, add_dataset(researcher, frame), spec)
    content = researcher.api("GET", f"/lineups/{lineup['id']}/panels.csv").content
    assert content.decode().startswith("\ufeff.sample,")
    panels = pd.read_csv(io.BytesIO(content))
    assert set(panels["'=g"].dropna()) == {"'=1+1", 'a,"b"'}


@one_database
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"plot": {"kind": "pie"}}, "pie"),
        ({"plot": {"kind": "scatter", "x": "x", "y": "why"}}, "why"),
        ({"plot": {"kind": "scatter", "x": "arm", "y": "y"}}, "“arm” holds categories"),
        ({"plot": {"kind": "histogram", "x": "y"}}, "would look the same"),
        ({"null": {"kind": "rotate", "formula": "y ~ open('f')"}}, "open"),
        ({"panels": 101}, "panels"),
    ],
)
def test_a_bad_spec_is_refused_and_nothing_is_stored(researcher, change, cause):
    body = {"dataset_id": add_dataset(researcher), "spec": SCATTER | change}
    response = researcher.api("POST", "/lineups", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert count(Lineup) == count(Job) == 0


def test_a_researcher_reaches_only_their_own(researcher, client):
    dataset_id, [lineup_id] = add_dataset(researcher), researcher.lineups(spec=SCATTER)
    other, here = Researcher(client), f"/lineups/{lineup_id}"
    files = [
        "",
        "/image",
        "/lineup.png",
        "/lineup.pdf",
        "/spec.json",
        "/key.txt",
        "/panels.csv",
        "/real-panel.png",
    ]
    attempts = [
        *(other.api("GET", here + name) for name in files),
        *(other.api("POST", here + name) for name in ("/reveal", "/copy")),
        *(other.submit(here + name) for name in ("/reveal", "/copy", "/details")),
        other.api("PATCH", here, json={"title": "Mine"}),
        other.api("DELETE", here),
        other.api("POST", "/lineups", json={"dataset_id": dataset_id, "spec": SCATTER}),
        other.api("POST", "/lineups/bulk", json={"dataset_ids": [dataset_id], "spec": SCATTER}),
        other.get(here),
        other.get(f"/lineups/new?dataset={dataset_id}"),
        other.submit("/lineups/chosen", {"action": "delete", "lineup_ids": lineup_id}),
    ]
    assert {response.status_code for response in attempts} == {404}
    assert ok(other.api("GET", "/lineups"))["total"] == 0
    assert client.get(f"/api/v1{here}/image").status_code == 401


@one_database
def test_a_fresh_copy_has_the_same_real_panel_among_new_decoys(researcher):
    first = ask_for(researcher, add_dataset(researcher))
    second = ok(researcher.api("POST", f"/lineups/{first['id']}/copy"))
    assert (second["data_key"], second["pool_key"]) == (first["data_key"], first["pool_key"])
    tables = [
        pd.read_csv(io.BytesIO(researcher.api("GET", f"/lineups/{each['id']}/panels.csv").content))
        for each in (first, second)
    ]
    panels = [set(table.groupby(".sample")["y"].apply(tuple)) for table in tables]
    assert len(panels[0] & panels[1]) == 1


def test_the_data_key_follows_the_data_and_columns_only(researcher, held_jobs):
    once, again, other = (
        add_dataset(researcher),
        add_dataset(researcher),
        add_dataset(researcher, sample_frame(1)),
    )
    residuals = {"null": {"kind": "rotate", "formula": "y ~ x"}, "plot": {"kind": "qq"}}
    key = ask_for(researcher, once)["data_key"]
    assert ask_for(researcher, again, residuals)["data_key"] == key
    assert ask_for(researcher, other)["data_key"] != key
    assert ask_for(researcher, once, SCATTER | {"plot": SCATTER["plot"] | {"x": "day"}})["data_key"] != key


def test_the_pool_key_follows_the_real_panel_and_the_model():
    def key(null, plot=SCATTER["plot"], **more):
        return pool_key("data", parse_spec({"null": null, "plot": plot, **more}))

    shuffle, residuals = SCATTER["null"], {"kind": "residuals"}
    rotate = {"kind": "rotate", "formula": "y ~ x + `a b`"}
    assert (
        key(shuffle) == key(shuffle | {"columns": ["x"]}) == key(shuffle | {"columns": ["x", "y"]}, panels=9)
    )
    assert key(rotate, residuals) == key({"kind": "bootstrap", "formula": "y~x+`a b`"}, residuals)
    assert key(shuffle, rorschach=True) is None
    different = [
        key(shuffle),
        key(shuffle, context=True),
        key(shuffle | {"within": ["arm"]}),
        key(shuffle, SCATTER["plot"] | {"trend": "line"}),
        key(rotate, residuals),
        key(rotate | {"formula": "y ~ x + `ab`"}, residuals),
        key(rotate | {"kind": "bootstrap", "family": "poisson"}, residuals),
    ]
    assert len(set(different)) == len(different)


def test_every_sheet_is_crisp_yet_within_what_phones_decode():
    for panels in range(2, 101):
        assert tile_px(panels) >= 400
        assert tile_px(panels) * grid_for(panels)[0] <= 4096


def test_details_change_and_a_study_keeps_its_lineups(researcher):
    used, spare = researcher.lineups(2)
    here = f"/lineups/{used}"
    study = researcher.submit("/lineups/chosen", {"action": "study", "lineup_ids": used}).headers["location"]
    ok(
        researcher.submit(
            f"{here}/details", {"title": "New", "factors": "design = box plot\n\nn: 5", "notes": "Hm"}
        )
    )
    state = ok(researcher.api("GET", here))
    assert (state["title"], state["factors"], state["notes"]) == (
        "New",
        {"design": "box plot", "n": "5"},
        ["Hm"],
    )
    assert researcher.submit(f"{here}/details", {"factors": "design"}).json()["field"] == "factors"

    ok(researcher.api("POST", f"{study}/open"))
    assert ok(researcher.api("PATCH", here, json={"title": "Newer"}))["title"] == "Newer"
    assert researcher.api("DELETE", here).status_code == 409
    ok(researcher.submit("/lineups/chosen", {"action": "delete", "lineup_ids": [used, spare]}))
    assert [each["id"] for each in ok(researcher.api("GET", "/lineups"))["lineups"]] == [used]


@one_database
def test_an_uncut_image_is_numbered_by_its_regions(researcher):
    image, png = Image.new("RGB", (200, 100), "red"), io.BytesIO()
    image.paste("blue", (100, 0, 200, 100))
    image.save(png, "PNG")
    regions = [[0.5, 0, 0.5, 1], [0, 0, 0.5, 1]]
    [lineup_id] = researcher.lineups(panels=2, position=1, regions=regions, image=png.getvalue())
    assert "regions=" in ok(researcher.get(f"/lineups/{lineup_id}")).text
    numbered = Image.open(io.BytesIO(researcher.api("GET", f"/lineups/{lineup_id}/lineup.png").content))
    assert [numbered.getpixel((x, 60)) for x in (50, 160)] == [(0, 0, 255), (255, 0, 0)]
    refusals = [("GET", "spec.json"), ("GET", "panels.csv"), ("POST", "copy")]
    statuses = [
        researcher.api(method, f"/lineups/{lineup_id}/{name}").status_code for method, name in refusals
    ]
    assert statuses == [404, 404, 409]
    assert reveals() == 0
