import io
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from app import db
from app.studies.models import Study
from app.studies.service import lineups_of
from lineuplab.sheet import Sheet
from tests.support.building import ask_for, sample_frame
from tests.support.classes import on_sqlite_only
from tests.support.lab import REAL_SHADE, Researcher, ok
from tests.support.witnesses import ask_to_join


def act(researcher, study, action="open"):
    return researcher.api("POST", f"/studies/{study['id']}/{action}")


def showing(researcher, how, lineup):
    if how == "practice":
        return researcher.study(open=False, title="Shows", practice_lineup_ids=[lineup])
    return researcher.study([lineup], open=False, title="Shows", **{how: True})


def lineups_in(study):
    with db.read() as session:
        lineups = [entry.lineup for entry in lineups_of(session, session.get_one(Study, study["id"]))]
        return [(lineup, lineup.image, lineup.panel_data) for lineup in lineups]


@on_sqlite_only
@pytest.mark.parametrize("how", ["feedback", "practice", "live"])
def test_whichever_opens_second_is_refused(researcher, how):
    for shared in ("data_key", "pool_key"):
        for step in (1, -1):
            counted, shown = researcher.lineups(2, **{shared: f"{shared}{step}"})
            pair = researcher.study([counted], open=False, title="Counts"), showing(researcher, how, shown)
            first, second = pair[::step]
            ok(act(researcher, first))
            ok(act(researcher, first, "pause"))
            refusal = act(researcher, second)
            assert refusal.status_code == 409
            assert f"“{first['title']}” ({first['code']})" in refusal.json()["detail"]
            assert first["code"] in researcher.get(f"/studies/{second['id']}").text
            ok(act(researcher, first, "close"))
            ok(act(researcher, second))


def test_of_two_that_open_at_once_one_is_refused(researcher):
    for lineup in researcher.lineups(4):
        pair = [researcher.study([lineup], open=False), showing(researcher, "feedback", lineup)]
        with ThreadPoolExecutor() as pool:
            assert sorted(pool.map(lambda each: act(researcher, each).status_code, pair)) == [200, 409]


def test_an_amendment_cannot_make_such_a_pair(researcher):
    counted, shown = researcher.lineups(2)
    study, homework = researcher.study([counted]), researcher.study([shown], feedback=True)
    for amended, lineup, named in ((study, shown, homework), (homework, counted, study)):
        refusal = researcher.api("PATCH", f"/studies/{amended['id']}", json={"add_lineup_ids": [lineup]})
        assert named["code"] in refusal.json()["detail"]
        assert len(lineups_in(amended)) == 1


@on_sqlite_only
def test_a_colleagues_import_is_refused_without_the_title(client, researcher):
    study = researcher.study(title="Confidential")
    file = ok(researcher.api("GET", f"/studies/{study['id']}/export")).content
    colleague = Researcher(client)
    copy = ok(colleague.api("POST", "/studies/import", files={"file": file}))
    ok(colleague.api("PATCH", f"/studies/{copy['id']}", json={"live": True}))
    detail = act(colleague, copy).json()["detail"]
    assert researcher.email in detail
    assert "Confidential" not in detail
    arrival = ask_to_join(client, copy)
    assert arrival.status_code == 409
    assert researcher.email not in arrival.text


@on_sqlite_only
def test_what_gives_nothing_away_may_run_together(client, researcher):
    [lineup], [noise] = researcher.lineups(), researcher.lineups(position=None)
    first, second = researcher.lineups(2, data_key="taught twice")
    colleague, example = Researcher(client), {"data_key": "example", "credit": "Published"}
    studies = [
        researcher.study([lineup, noise, *researcher.lineups(**example)]),
        researcher.study([lineup]),
        researcher.study([noise], feedback=True),
        researcher.study([first], live=True),
        researcher.study([second], live=True),
        colleague.study(colleague.lineups(**example), live=True),
    ]
    assert {study["status"] for study in studies} == {"open"}
    assert act(researcher, showing(researcher, "feedback", second)).status_code == 409


@on_sqlite_only
def test_repeats_do_not_let_a_study_practise_on_what_it_counts(researcher):
    counted, shown, added = researcher.lineups(3, data_key="same")
    design = {"practice_lineup_ids": [shown], "allow_repeats": True}
    draft = researcher.study([counted], open=False, **design)
    assert "The practice would give away" in act(researcher, draft).json()["detail"]
    study = researcher.study(**design)
    refusal = researcher.api("PATCH", f"/studies/{study['id']}", json={"add_lineup_ids": [added]})
    assert "The practice would give away" in refusal.json()["detail"]


@on_sqlite_only
def test_a_second_class_on_the_same_lineups_is_told_the_way_on(researcher):
    uncut = researcher.lineups(panels=2, position=1, regions=[[0, 0, 0.5, 1], [0.5, 0, 0.5, 1]])
    for lineup_ids, remedy in ((uncut, "use other data"), (researcher.lineups(), "Run again")):
        researcher.study(lineup_ids, live=True)
        second = researcher.study(lineup_ids, open=False, live=True)
        assert remedy in act(researcher, second).json()["detail"]
    ok(researcher.submit(f"/studies/{second['id']}/again", {"title": "B", "lineup_ids": lineup_ids}))


@on_sqlite_only
def test_a_class_from_the_gallery_waits_for_ones_own_study_of_it(researcher):
    path = ok(researcher.submit("/gallery/tips/study")).headers["location"]
    ok(researcher.submit(f"{path}/open"))
    assert "is still counting" in researcher.submit("/gallery/tips/class").json()["detail"]
    assert len(ok(researcher.api("GET", "/studies"))) == 1


def test_a_duplicate_of_a_class_has_new_positions(researcher):
    table = sample_frame().to_csv(index=False)
    drawn = ask_for(
        researcher, ok(researcher.api("POST", "/datasets", files={"file": ("t.csv", table)}))["id"]
    )
    values = pd.DataFrame({".sample": range(1, 21), "was": range(1, 21)}).to_parquet()
    uncut = researcher.lineups(panels=2, position=1, regions=[[0, 0, 0.5, 1], [0.5, 0, 0.5, 1]])
    study = researcher.study([drawn["id"], *uncut, *researcher.lineups(8, panel_data=values)], live=True)

    (redrawn, *_), (same, *_), *moved = lineups_in(ok(act(researcher, study, "duplicate")))

    assert (redrawn.id != drawn["id"], redrawn.pool_key) == (True, drawn["pool_key"])
    assert [same.id] == uncut
    assert len({lineup.position for lineup, *_ in moved}) > 1
    for lineup, image, parquet in moved:
        sheet = Sheet.from_png(image, panels=20, columns=lineup.columns)
        assert sheet.tile(lineup.position).getpixel((0, 0)) == REAL_SHADE
        assert pd.read_parquet(io.BytesIO(parquet)).set_index(".sample")["was"][lineup.position] == 7


@on_sqlite_only
def test_homework_waits_until_a_class_has_revealed_the_same_data(researcher):
    voted, set_as_homework, next_door = researcher.lineups(3, data_key="same")
    lesson, homework = researcher.study([voted], live=True), showing(researcher, "feedback", set_as_homework)
    assert lesson["code"] in act(researcher, homework).json()["detail"]
    ok(act(researcher, researcher.study([next_door], live=True), "close"))
    ok(researcher.api("POST", f"/studies/{lesson['id']}/stage", json={"stage": "revealed"}))
    ok(act(researcher, homework))
