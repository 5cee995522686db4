import csv
import io

import pytest
from fastapi.datastructures import State
from fastapi.testclient import TestClient

from app import db
from app.classroom import activity, lessons
from app.classroom.notes import notes_for
from app.gallery.entries import RORSCHACH
from app.jobs import service as jobs
from app.studies.service import lineups_of
from app.web import urls
from lineuplab.examples import RECIPES
from tests.support.classes import Teacher, on_sqlite_only, study_of
from tests.support.jobs import run_job
from tests.support.lab import SimulatedWitness, ok


@pytest.fixture
def idle_worker(client, monkeypatch):
    monkeypatch.setattr(jobs, "enqueue", lambda *_: None)


def lineups_in(study):
    with db.read() as session:
        return [entry.lineup for entry in lineups_of(session, study)]


def test_each_ready_lesson_has_notes_for_each_of_its_lineups():
    ready = lessons.ready_lessons().values()
    assert [lesson.title for lesson in ready] == [
        "What a p-value is",
        "Reading residual plots",
        "Is it normal?",
    ]
    for lesson in ready:
        for slug in lesson.recipes:
            own, rest = notes_for(lesson.design.teacher_notes, RECIPES[slug].title)
            assert own.count("## ") == 1
            assert "After the reveal" in own
            assert "Before you start" in rest


def test_students_join_a_class_from_the_gallery_while_its_lineup_is_drawn(client, researcher, idle_worker):
    assert not activity.is_class_under_way()
    response = researcher.submit("/gallery/weak-slope/class")
    study = study_of(response)
    assert response.headers["location"] == f"/studies/{study.id}/projector"
    assert activity.is_class_under_way()
    student = SimulatedWitness(client, {"code": study.code})
    assert student.step() == {"state": "waiting"}
    lobby = ok(researcher.get(f"/studies/{study.id}/projector/state"))
    assert (lobby["joined"], lobby["move"]) == (1, None)
    assert study.code in lobby["html"]
    for path, body in ("stage", {"stage": "next"}), ("open", None):
        assert "still being built" in researcher.api("POST", f"/studies/{study.id}/{path}", json=body).text

    run_job(lineups_in(study)[0].job_id)
    assert ok(researcher.get(f"/studies/{study.id}/projector/state"))["move"] == "next"
    ok(researcher.api("POST", f"/studies/{study.id}/stage", json={"stage": "next"}))
    assert client.get(student.step()["image_url"]).content.startswith(b"\x89PNG")
    assert researcher.submit("/gallery/nothing/class").status_code == 404


@on_sqlite_only
def test_a_lesson_can_be_edited_and_run_again_with_fresh_lineups(researcher, idle_worker):
    assert study_of(researcher.submit("/lessons/normal/class")).design == lessons.get_lesson("normal").design
    plan = {"title": "Week 3", "recipes": ["tips", "", "rorschach"], "leaderboard": "true", "use": "draft"}
    assert (
        researcher.submit("/lessons/p-value", plan | {"timer_seconds": 2}).json()["field"] == "timer_seconds"
    )
    assert researcher.submit("/lessons/p-value", plan | {"recipes": [""]}).json()["field"] == "recipes"
    first = study_of(
        researcher.submit("/lessons/p-value", plan | {"timer_seconds": 45, "teacher_notes": "Mine"})
    )
    design = first.design
    assert (first.status, design.names, design.timer_seconds, design.teacher_notes) == (
        "draft",
        "optional",
        45,
        "Mine",
    )
    before = lineups_in(first)
    assert [lineup.title for lineup in before] == [RECIPES["tips"].title, RECIPES["rorschach"].title]

    assert "Mine" in ok(researcher.get(f"/studies/{first.id}/again")).text
    fields = {"title": "Week 4", "lineup_ids": [lineup.id for lineup in before]}
    second = study_of(researcher.submit(f"/studies/{first.id}/again", fields))
    assert (second.kind, second.status, second.stage) == ("class", "open", "lobby")
    for old, new in zip(before, lineups_in(second), strict=True):
        assert (new.spec, new.dataset_id, new.explanation) == (old.spec, old.dataset_id, old.explanation)
        assert new.seed != old.seed
    assert "Week 4" in researcher.get("/lessons").text


def test_homework_gives_feedback_needs_names_and_lists_who_completed_it(client, researcher):
    lineup_ids = researcher.lineups(2, data_key="the same", question="Straight?", explanation="It bends.")
    teacher = Teacher(researcher, lineup_ids, timer_seconds=30)
    assert "rearranged instead" in researcher.get(f"{teacher.path}/again").text
    fields = {"title": "Homework", "lineup_ids": lineup_ids, "use": "homework"}
    homework = study_of(researcher.submit(f"{teacher.path}/again", fields))
    path, code = f"/studies/{homework.id}", {"code": homework.code}
    assert "Open the homework" in researcher.get(f"{path}/roster").text
    assert researcher.submit(f"{path}/start").status_code == 409
    ok(researcher.api("POST", f"{teacher.path}/close"))
    ok(researcher.submit(f"{path}/start"))

    assert "Your full name" in client.get(f"/join/{homework.code}").text
    assert client.post(f"/api/v1/join/{homework.code}", json={}).json()["field"] == "nickname"
    diligent, idle = (SimulatedWitness(client, code, nickname=name) for name in ("Zoë", "=1+1"))
    told = {"found": True, "question": "Straight?", "explanation": "It bends."}
    assert diligent.answer()["feedback"].items() >= told.items()
    assert not diligent.answer(right=False)["feedback"]["found"]
    idle.answer()
    assert "1 of 2 students completed it" in researcher.get(f"{path}/roster").text
    rows = csv.DictReader(io.StringIO(researcher.get(f"{path}/roster.csv").content.decode("utf-8-sig")))
    assert [(row["name"], row["answered"], row["points"], bool(row["completed_at"])) for row in rows] == [
        ("'=1+1", "1", "1", False),
        ("Zoë", "2", "1", True),
    ]


@on_sqlite_only
def test_the_lobby_gives_an_address_that_phones_can_reach_or_says_why_not(researcher, web_app, monkeypatch):
    teacher = Teacher(researcher)

    def lobby():
        return ok(researcher.get(f"http://localhost:8123{teacher.path}/projector/state"))["html"]

    assert "/manual/classroom#let-phones-reach-the-server" in lobby()
    monkeypatch.setattr(web_app, "state", State({"listen_host": "0.0.0.0"}))
    monkeypatch.setattr(urls, "network_address", lambda: None)
    assert "to a hotspot" in lobby()
    monkeypatch.setattr(urls, "network_address", lambda: "192.0.2.7")
    assert "192.0.2.7:8123/join" in lobby()
    assert "Phones cannot" not in lobby()


@on_sqlite_only
def test_typing_errors_in_the_projectors_hall_lock_nobody_out(client, researcher, web_app):
    teacher = Teacher(researcher)
    teacher.screen()
    elsewhere = TestClient(web_app, client=("192.0.2.9", 1))
    for phones, status in (client, 200), (elsewhere, 429):
        refusals = [phones.post("/api/v1/join/WRONG", json={}).status_code for _ in range(22)]
        assert (refusals[0], refusals[-1]) == (404, 429)
        assert phones.post(f"/api/v1/join/{teacher.study['code']}", json={}).status_code == status


@on_sqlite_only
def test_students_pages_can_be_framed_and_the_teachers_cannot(client, researcher):
    teacher = Teacher(researcher)
    assert (
        "frame-ancestors"
        not in client.get(f"/join/{teacher.study['code']}").headers["content-security-policy"]
    )
    for path in ("/lessons", "/lessons/normal", *(teacher.path + end for end in ("/projector", "/remote"))):
        assert "frame-ancestors 'none'" in ok(researcher.get(path)).headers["content-security-policy"]


@on_sqlite_only
def test_students_cannot_read_the_notes_which_give_the_answers_away(client, researcher):
    for slug in lessons.ready_lessons():
        assert "After the reveal" in ok(researcher.get(f"/lessons/{slug}")).text
        assert "After the reveal" not in ok(client.get(f"/lessons/{slug}")).text


@on_sqlite_only
def test_each_kind_of_rorschach_round_can_be_taught(researcher, idle_worker):
    for entry in RORSCHACH.values():
        assert f"/gallery/{entry.slug}/class" in ok(researcher.get(f"/gallery/{entry.slug}")).text
        assert f'value="{entry.slug}"' in ok(researcher.get("/lessons/normal")).text
        study = study_of(researcher.submit(f"/gallery/{entry.slug}/class"))
        (lineup,) = lineups_in(study)
        assert (lineup.rorschach, lineup.question) == (True, entry.question)
        assert study.design.ask_comment


@on_sqlite_only
@pytest.mark.parametrize(
    ("design", "ticked", "names"),
    [
        ({"leaderboard": True, "names": "optional"}, {}, "off"),
        ({"leaderboard": True, "names": "required"}, {"leaderboard": "true"}, "required"),
        ({"names": "required"}, {"keep_names": "true"}, "required"),
        ({"names": "required"}, {}, "off"),
        ({}, {"leaderboard": "true"}, "optional"),
    ],
)
def test_run_again_asks_for_names_only_where_its_form_says_so(researcher, design, ticked, names):
    lineup_ids = researcher.lineups()
    again = f"{Teacher(researcher, lineup_ids, **design).path}/again"
    assert ('name="keep_names"' in researcher.get(again).text) == (design == {"names": "required"})
    fields = {"title": "Again", "lineup_ids": lineup_ids, "use": "draft", **ticked}
    assert study_of(researcher.submit(again, fields)).design.names == names


@on_sqlite_only
def test_ones_own_lineup_is_taught_as_it_is_and_then_with_fresh_decoys(researcher, idle_worker):
    here = ok(researcher.submit("/gallery/tips/lineup")).headers["location"]
    assert f'action="{here}/class"' in researcher.get(here).text
    first, second = (study_of(researcher.submit(f"{here}/class")) for _ in range(2))
    assert (first.kind, first.status, first.title) == ("class", "open", RECIPES["tips"].title)
    (own,), (fresh,) = lineups_in(first), lineups_in(second)
    assert here.endswith(own.id)
    assert (fresh.spec, fresh.seed != own.seed) == (own.spec, True)
